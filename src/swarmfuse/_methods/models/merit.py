"""How a descent weighs the objective against the constraints."""

from __future__ import annotations

import numpy as np

from ..._problem.space import Floats
from .quadratic import Quadratics
from .subproblem import half_widths

_OVERSHOOT = 0.3  # a step aims inside a broken constraint by this share of its violation
_PENALTY = 6.0  # a constraint's least weight, over the ratio of the objective's slope to its own
_DECAY = 0.8  # a weight falls by no more than this factor in a step
_MOST_WEIGHT = 100.0  # nor does it stay above this multiple of the least
_ROUNDING = 1e-13  # and inside every constraint by this many box widths


class Merit:
    """The value plus a multiple of the distance to the feasible set, as each constraint's model measures it."""

    def __init__(self) -> None:
        self._weights = np.zeros(0)
        self._penalty = _PENALTY

    def scaled(self, models: Quadratics, extent: float) -> Quadratics:
        """The models, with constraints of about unit slope that ask for a margin, so that steps end strictly inside."""
        if len(models.c) == 1:
            return models
        constraints = models.rows(slice(1, None))
        scales = np.maximum(constraints.reach(), 1e-6 * np.abs(constraints.c)) + 1e-300
        c, g, H = constraints.c / scales, constraints.g / scales[:, None], constraints.H / scales[:, None, None]
        near = c > -1
        margins = _OVERSHOOT * np.maximum(c[near], 0) + _ROUNDING / extent
        c[near] += np.minimum(margins, half_widths(g[near], -c[near]))
        weights = np.minimum(self._penalty * (models.reach()[0] or 1.0) / scales, 1e150)
        self._weights = (
            np.clip(_DECAY * self._weights, weights, _MOST_WEIGHT * weights) if len(self._weights) else weights
        )
        return Quadratics(*(np.concatenate([part[:1], rest]) for part, rest in zip(models, (c, g, H), strict=True)))

    def favour(self, before: Floats, after: Floats) -> None:
        """Raise the weights until a step that reduces the violation is a gain."""
        if (restored := self._distance(before) - self._distance(after)) > 1e-6 * self._distance(before):
            self._weights *= max(1, 2 * (after[0] - before[0]) / restored)

    def note_move(self, before: Floats, after: Floats) -> None:
        """A descent that goes from one infeasible point to a more infeasible one has too low a penalty."""
        if len(self._weights):
            is_drifting = self._distance(after) > self._distance(before) > 0
            self._penalty = float(np.clip(self._penalty * (2 if is_drifting else 0.9), _PENALTY, 1e9))

    def gain(self, before: Floats, after: Floats) -> float:
        """How much better one row of outputs is than another."""
        if not np.isfinite(after[0]):
            return -np.inf
        if len(before) > 1 + len(self._weights):  # there is no model yet
            restored = np.maximum(before[1:], 0).sum() - np.maximum(after[1:], 0).sum()
            return float(restored or before[0] - after[0])
        return float(before[0] - after[0] + self._distance(before) - self._distance(after))

    def _distance(self, outputs: Floats) -> float:
        return float(np.linalg.norm(np.maximum(outputs[1:], 0) * self._weights)) if len(outputs) > 1 else 0.0
