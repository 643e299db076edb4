"""The restarts that have ended, and whether enough of them agree on the incumbent."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from .evaluations import Evaluations
from .restart import Restart, Verdict

Kind = Literal["local", "wide"]

_AGREEMENT = 4  # independent chains
_PATIENCE = 150  # evaluations for each variable, before an agreement is trusted that some chain has contradicted


@dataclass(eq=False)
class Chain:
    """A restart, and those that go on from its end. It begins with a descent or an exploration, or with CMA-ES."""

    kind: Kind
    is_independent: bool
    """Whether its start and its models owe nothing to the chains before it."""
    restart: Restart
    links: int = 1
    first_value: float = np.nan


class Agreement:
    """Chains agree if they end at the same place, or converge to values that rounding cannot tell apart."""

    def __init__(self, known: Evaluations, tolerance: float) -> None:
        self._known = known
        self.same_place = np.where(known.domain.discrete, known.domain.cell / 2, tolerance)
        """The distance in each variable within which two points count as one."""
        self.ended: list[Chain] = []
        self.minima: list[int] = []
        """The points at which chains have converged."""
        self._counted: tuple[tuple[int | None, int], list[Chain]] = (None, 0), []

    def add(self, chain: Chain) -> None:
        best = chain.restart.best
        if best is None:
            return
        self.ended.append(chain)
        if chain.restart.verdict == Verdict.CONVERGED and best not in self.minima:
            self.minima.append(best)

    def agreeing(self) -> list[Chain]:
        """The independent chains that ended at the incumbent, provided that some chain has converged there."""
        state = self._known.best, len(self.ended)
        if state != self._counted[0]:
            chains = [chain for chain in self.ended if self._agrees(chain)]
            is_settled = any(chain.restart.verdict == Verdict.CONVERGED for chain in chains)
            self._counted = state, [chain for chain in chains if chain.is_independent and is_settled]
        return self._counted[1]

    def is_convincing(self) -> bool:
        """Whether the search has converged. CMA-ES must have had a turn, since a kink can stop every descent."""
        agreeing, known = self.agreeing(), self._known
        if len(agreeing) < _AGREEMENT or not any(chain.kind == "wide" for chain in self.ended):
            return False
        if len(agreeing) == sum(chain.is_independent for chain in self.ended):
            return True
        found_at = min(chain.restart.best or 0 for chain in agreeing)
        return known.count >= 3 * found_at + _PATIENCE * (known.domain.dim + 1)

    def _agrees(self, chain: Chain) -> bool:
        known, end, incumbent = self._known, chain.restart.best, self._known.best
        if end is None or incumbent is None or known.violations[end] > 0:
            return False
        if (np.abs(known.points[end] - known.points[incumbent]) < self.same_place).all():
            return True
        if chain.restart.verdict != Verdict.CONVERGED or known.domain.discrete.all():  # ties are common on a grid
            return False
        precision = 1e-12 * abs(chain.first_value - known.values[end]) + 1e-14 * abs(known.values[end])
        return bool(known.gap(end, incumbent) <= precision)
