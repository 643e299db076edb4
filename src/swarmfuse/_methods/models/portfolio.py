"""The sampler of model-based search: it chooses each restart, and shares out the workers among them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from ..._kernel.sampler import Sampler, Search
from ..._problem.space import Floats
from .agreement import Agreement, Chain, Kind
from .descent import Descent
from .domain import Domain
from .evaluations import Evaluations, key_of
from .evolution import Evolution
from .exploration import Exploration
from .progress import Progress
from .restart import Restart, Verdict

_FIRST_SPREAD = 0.3  # the part of a continuous variable's range, around its middle, in which the first start lies
_RADIUS = 0.2  # box widths, of a descent from a random start
_LATER_RADIUS = 0.1  # of one from a point that is known to be good
_SIGMA = 0.2  # of a wide restart of CMA-ES
_WIDE_SHARE = 1.5  # of the evaluations, beside 1 for the descents
_CONSTRAINED_WIDE_SHARE = 0.1
_FAVOUR = 2.0  # multiplies the share of the kind that found the incumbent
_MOST_LINKS = 4  # restarts in a chain
_MOST_ATTEMPTS = 6  # new restarts that may fail to give a point, before a random one is taken
_MOSTLY_KNOWN = 0.7  # the share of a finite space after which the rest is taken at random
_MOST_LISTED = 200_000  # points of a finite space that are gone through in order, once random ones are all known


def _step_size(search: Search) -> int:
    """The points that workers can share. Their number must not change the result, so only the budget decides."""
    per_variable = (search.max_evals or 0) / (search.space.dim + 1) if search.budgeted else 0
    return 4 if per_variable >= 128 else 2 if per_variable >= 32 else 1  # each doubling costs some progress


class Portfolio(Sampler):
    """Descents take turns with CMA-ES. If workers are waiting, several restarts run at once.

    Nothing depends on the size of the budget, so a larger one goes on where a smaller one ends.
    """

    def __init__(self, search: Search, radius: float) -> None:
        self._search, self._rng, self._radius = search, search.rng, radius
        self._domain = Domain(search.space, search.linear)
        self._known = Evaluations(self._domain)
        self._agreement = Agreement(self._known, 2e-3 if search.budgeted else 1e-4)
        self._starts = list(np.asarray(search.starts, np.float64))
        self._out: dict[bytes, tuple[Floats, Chain | None, Restart | None]] = {}
        self._active: list[Chain] = []
        self._begun: dict[Kind, int] = {"local": 0, "wide": 0}
        self._spent: dict[Kind, float] = dict.fromkeys(self._begun, 20.0 * self._domain.dim)
        self._shares: dict[Kind, float] = {
            "local": 1.0,
            "wide": _CONSTRAINED_WIDE_SHARE if search.constrained else _WIDE_SHARE,
        }
        self._favourite: Kind | None = None
        self._newcomer: int | None = None  # an incumbent that no restart has found
        self._listed = self._all_points()
        self._least_violating = self._domain.unless_feasible(self._rng)

    def ask(self, count: int | None) -> Floats:
        with np.errstate(all="ignore"):
            asked = list(itertools.islice(self._points(), count or max(len(self._starts), _step_size(self._search))))
        return np.reshape(asked, (-1, self._search.space.dim))

    def tell(self, points: Floats, values: Floats, constraints: Floats) -> None:
        with np.errstate(all="ignore"):
            for x, value, row in zip(np.asarray(points, np.float64), values, constraints, strict=True):
                point, chain, restart = self._out.pop(key_of(x), (None, None, None))
                index = self._known.add(x, self._domain.points(x) if point is None else point, value, row)
                if chain and restart:
                    restart.tell(index)
                    self._spent[chain.kind] += 1
                    if np.isnan(chain.first_value) and np.isfinite(value):
                        chain.first_value = value
                elif index == self._known.best and any(self._begun.values()):
                    self._newcomer = index
            self._review()

    def report(self) -> dict[str, int]:
        return {"agreed": len(self._agreement.agreeing())}

    def _points(self) -> Iterator[Floats]:
        while self._starts:
            x = self._starts.pop(0)
            point = self._known.claim(self._domain.points(x))
            if point is not None and self._domain.meets_linear(x):
                self._out[key_of(x)] = point, None, None
                yield x
            elif point is not None:
                yield self._send(point)
        if self._least_violating is not None and self._known.best is None:
            if not (self._known.count or self._out):
                yield self._send(self._least_violating)  # it is not evaluated, but gives the result its violation
            return
        while len(self._known.claimed) < self._domain.size and (asked := self._next()) is not None:
            yield asked

    def _send(self, point: Floats, chain: Chain | None = None) -> Floats:
        x = self._domain.variables(point)
        self._out[key_of(x)] = point, chain, chain.restart if chain else None
        return x

    def _next(self) -> Floats | None:
        """A point from the first restart that has one."""
        known, domain = self._known, self._domain
        if self._newcomer is not None and self._newcomer == known.best:
            self._follow(self._newcomer)
        self._newcomer = None
        waiting: list[Restart] = []
        is_worthwhile = domain.dim and len(known.claimed) < _MOSTLY_KNOWN * domain.size
        for _ in range(len(self._active) + _MOST_ATTEMPTS if is_worthwhile else 0):
            chain = next((chain for chain in self._active if chain.restart not in waiting), None) or self._begin()
            if (point := chain.restart.ask()) is not None:
                return self._send(point, chain)
            waiting.append(chain.restart)
            self._review()
        for candidate in itertools.chain(domain.sample(self._rng, 100), self._listed):
            if (point := known.claim(candidate)) is not None:
                return self._send(point)
        return None

    def _all_points(self) -> Iterator[Floats]:
        domain = self._domain
        for indices in itertools.product(*map(range, domain.counts)) if domain.size <= _MOST_LISTED else ():
            yield domain.snap(domain.low + domain.cell * indices)

    def _follow(self, index: int) -> None:
        """Go on from an incumbent that was told unasked, or is a late `x0`."""
        if not any(isinstance(chain.restart, Descent) and chain.restart.adopt(index) for chain in self._active):
            self._active.insert(0, Chain("local", False, self._descent(index, self._radius)))

    def _begin(self) -> Chain:
        """A new chain, of the kind that is furthest behind its share."""
        is_wide = self._known.has_contrast() and self._lead("wide") < self._lead("local")
        if not any(self._begun.values()):
            chain = Chain("local", True, self._first_restart())
        else:
            chain = self._wide_chain(self._begun["wide"]) if is_wide else self._local_chain(self._begun["local"])
        self._begun[chain.kind] += 1
        self._active.append(chain)
        return chain

    def _lead(self, kind: Kind) -> float:
        planned = sum(chain.restart.capacity for chain in self._active if chain.kind == kind)
        return (self._spent[kind] + planned) / (self._shares[kind] * (_FAVOUR if kind == self._favourite else 1))

    def _first_restart(self) -> Restart:
        """A descent from the best point so far, or from `x0`, or from near the middle of the box."""
        domain = self._domain
        if self._known.best is not None:
            return self._descent(self._known.best, self._radius)
        if self._out:
            return self._descent(next(iter(self._out.values()))[0], self._radius)
        if domain.unordered.any():  # it has no middle
            return self._exploration(0)
        middle = (
            domain.corner + 0.5 + np.where(domain.discrete, 1, _FIRST_SPREAD) * (self._rng.random(domain.dim) - 0.5)
        )
        return self._descent(domain.snap(middle), self._radius)

    def _local_chain(self, number: int) -> Chain:
        """One start in three is random, and two without a budget. The surrogate chooses the others."""
        if number % 3 == 2 or (number % 3 == 0 and not self._search.budgeted):
            start = self._domain.sample(self._rng, 1, self._spread(number))[0]
            return Chain("local", True, self._descent(start, _RADIUS, since=self._known.count))
        return Chain("local", False, self._exploration(number))

    def _wide_chain(self, number: int) -> Chain:
        """The first begins at the incumbent. The population then grows, as in IPOP-CMA-ES."""
        known, domain = self._known, self._domain
        is_independent = number > 0 and domain.size == np.inf
        mean = domain.sample(self._rng, 1, self._spread(number))[0] if number else known.points[known.best]
        size, since = 1.5 ** min(number, 5), known.count * is_independent
        return Chain(
            "wide", is_independent, Evolution(known, self._rng, mean, _SIGMA, size, self._agreement.minima, since)
        )

    def _spread(self, number: int) -> float:
        """How far from its start an open variable is drawn."""
        return float(2 ** self._rng.uniform(0, min(number, 3)))

    def _exploration(self, number: int) -> Exploration:
        ends = np.array([chain.restart.best for chain in self._agreement.ended], np.intp)
        return Exploration(self._known, self._rng, self._known.points[ends], self._spread(number))

    def _descent(self, start: int | Floats, axes: float | Floats, since: int = 0) -> Descent:
        if not isinstance(axes, np.ndarray):
            axes = axes * np.eye(self._domain.dim)
        progress = Progress(self._known, self._agreement.minima, self._agreement.same_place)
        return Descent(self._known, self._rng, start, axes, progress, since)

    def _review(self) -> None:
        """Go on from the restarts that have ended."""
        agreement = self._agreement
        for chain in [chain for chain in self._active if chain.restart.verdict]:
            if agreement.ended and chain.restart.best == self._known.best:
                self._favourite = chain.kind
            if successor := self._successor(chain):
                chain.restart = successor
                chain.links += 1
                continue
            self._active.remove(chain)
            if not agreement.ended and chain.restart.verdict == Verdict.CONVERGED:
                # The objective looks smooth, so a second descent goes before CMA-ES.
                self._spent["wide"] += 1.5 * self._shares["wide"] * chain.restart.evaluations
            agreement.add(chain)
        self.converged = not self._search.budgeted and agreement.is_convincing()

    def _successor(self, chain: Chain) -> Restart | None:
        """A descent refines what the others have found, and CMA-ES takes over where a descent's models fail."""
        known, restart, best = self._known, chain.restart, chain.restart.best
        if best is None or restart.verdict in (Verdict.CONVERGED, Verdict.DUPLICATE) or chain.links == _MOST_LINKS:
            return None
        if isinstance(restart, Evolution):
            is_promising = best == known.best or restart.verdict == Verdict.STALLED
            return self._descent(best, 2 * restart.axes) if is_promising and restart.is_wide else None
        if not isinstance(restart, Descent):
            return self._descent(best, _LATER_RADIUS)
        is_finely_rough = restart.verdict == Verdict.ROUGH and restart.region.radius < 1e-3
        if (restart.verdict == Verdict.STALLED or is_finely_rough) and (
            best == known.best or not self._search.budgeted
        ):
            sigma = float(np.clip(30 * restart.region.extents.max(), 1e-8, 0.01))
            return Evolution(known, self._rng, known.points[best], sigma)
        return None
