"""Trace a loop: unrolled if that is short, else rolled into a loop of the kernel."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, NoReturn

from ..codegen.statements import MAX_STATEMENTS
from ..ir import interpret, loops, ops
from ..ir.nodes import GRAPH, Node, const, counter
from ..ir.operations import Op
from ..program import Fatal, Flag, Unsupported
from ..values.objects import Sequence
from ..values.scalars import lift
from ..values.state import STATE, Cell, changes_since
from . import flow
from .flow import FLOW, JoinPoint, Savepoint, Unreachable
from .loop_state import CONDITION, AbstractType, LoopState, past_limit

WHILE_LIMIT = 100_000
"""A `while` loop that needs more iterations gives NaN, and sets a flag."""
SHORT, SHORT_WORK = 12, 400
"""A loop is unrolled if it has this few iterations and asks for this few nodes."""
STATIC_ITERATIONS = 200
"""A loop that computes nothing from the point runs at compile time up to this length."""
UNROLL_LIMIT = 20_000
MAX_WORK = 100_000
"""A loop that cannot be rolled is unrolled up to this many iterations, and requests for nodes."""
MAX_PASSES = 10


class _TooLong(BaseException):
    """Unrolling is not worth it."""


class _Counted(BaseException):
    """A `while` loop ends in the same iteration at every point."""


def for_each(sequence: Sequence, body: Callable[[Any], None]) -> None:
    """Run `body` on each item. It may leave for any enclosing target."""

    def iteration(k: Any) -> None:
        if sequence.mask:
            flow.branch(sequence.mask(k), lambda: body(sequence.item(k)))
        else:
            body(sequence.item(k))

    length = sequence.length

    def unrolled(first: int, stop: int, only_if_short: bool) -> None:
        start = GRAPH.requests
        for k in range(first, stop):
            if length.constant:
                iteration(k)
            else:
                flow.branch(ops.compare(Op.LT, const(k), length), lambda k=k: iteration(k))  # type: ignore[misc]
            work = (GRAPH.requests - start) * stop / (k + 1)
            if only_if_short and work and k + 1 < stop > 2 and (stop > SHORT or work > SHORT_WORK):
                raise _TooLong
            if k >= SHORT and work and (work > MAX_WORK or stop > MAX_STATEMENTS // 2):
                raise _TooLong

    def rolled(first: int) -> None:
        unrolled(0, first, False)
        if sequence.start and sequence.stop and not (sequence.start.varying or sequence.stop.varying):
            offset = sequence.start
            span = ops.add(offset, const(first)), sequence.stop
            if span[0].low < span[1].high:
                _RolledLoop(span, lambda i: iteration(ops.sub(i, offset))).run()
        elif not length.varying:
            _RolledLoop((const(first), length), iteration).run()
        else:

            def guarded(end: JoinPoint) -> None:
                def tested(k: Node) -> None:
                    flow.branch(ops.compare(Op.LT, k, length), lambda: iteration(k), lambda: flow.leave(end))

                _RolledLoop((const(first), const(length.high)), tested, unbounded=length.high >= WHILE_LIMIT // 2).run()

            flow.scope(guarded)

    if length.high <= 0:
        return
    strategies: list[Callable[[], None]] = [lambda: rolled(0)] if length.high > 1 else []
    if length.high > 2:
        strategies.append(lambda: rolled(1))  # the first iteration often differs: `if previous is not None`
    if length.constant and length.high <= STATIC_ITERATIONS:
        strategies.insert(0, lambda: unrolled(0, length.high, True))
    if length.high <= (UNROLL_LIMIT if length.constant else STATIC_ITERATIONS):
        strategies.append(lambda: unrolled(0, length.high, False))
    _first_that_works(strategies)


def repeat(iteration: Callable[[Any], None]) -> None:
    """Run `iteration(count)` until every path has left for an enclosing target."""

    def unrolled(most: int, only_if_short: bool) -> None:
        start, path = GRAPH.requests, FLOW.path
        for k in range(most):
            iteration(k)
            work = GRAPH.requests - start
            if FLOW.path != path or work > MAX_WORK or (only_if_short and work and (k >= SHORT or work > SHORT_WORK)):
                break
        raise _TooLong

    def rolled(first: int) -> None:
        for k in range(first):
            iteration(k)
        try:
            _RolledLoop((const(first), const(WHILE_LIMIT)), iteration, endless=True).run()
        except _Counted as counted:
            # No exit is taken before this iteration, and one is taken in it, whatever the kernel's precision.
            (last,) = counted.args
            if last > first:
                _RolledLoop((const(first), const(last)), iteration, sealed=True).run()
            errors = FLOW.errors
            try:
                iteration(last)
            finally:
                FLOW.errors = errors
            raise Unreachable from None

    _first_that_works(
        [
            lambda: unrolled(STATIC_ITERATIONS, True),
            lambda: rolled(0),
            lambda: rolled(1),
            lambda: unrolled(UNROLL_LIMIT, False),
        ]
    )


def _first_that_works(strategies: list[Callable[[], None]]) -> None:
    savepoint, errors = Savepoint(), []
    for strategy in strategies:
        try:
            return strategy()
        except Fatal:
            raise
        except Unsupported as error:
            errors.append(error)
        except _TooLong:
            pass
        savepoint.restore()
    raise errors[-1]


class _RolledLoop:
    """Traces the body with a symbolic index until what it carries is stable."""

    def __init__(
        self,
        span: tuple[Node, Node],
        iteration: Callable[[Node], None],
        endless: bool = False,
        unbounded: bool = False,
        sealed: bool = False,
    ) -> None:
        """An `endless` loop must be left by an exit. The span of an `unbounded` one is only the limit of all loops."""
        self.span, self.iteration, self.endless = span, iteration, endless
        self.sealed = sealed  # it is known that no path leaves
        self.stopped = Cell(False)
        self.exits: dict[JoinPoint, tuple[Cell, Cell]] = {}  # whether the loop was left for a target, and with what
        self.iterations = span[1].high - span[0].low
        self.carried = LoopState(STATE.cells, None if endless or unbounded else self.iterations)
        self.stopped.created = STATE.cells  # each iteration starts it afresh
        self.stops = endless

    def run(self) -> None:
        savepoint = Savepoint()
        for _ in range(MAX_PASSES):
            with counter(self.span[0].low, self.span[1].high - 1, 30 if self.endless else None) as index:
                finish = self._trace(index, savepoint)
            if finish:
                return finish()
        raise Unsupported("the variables of this loop do not keep one type and shape")

    def _body(self, index: Node) -> None:
        def intercept(target: JoinPoint, value: Any) -> NoReturn:
            if self.sealed:
                raise Unreachable
            if target not in self.exits:
                self.exits[target] = Cell(False), Cell()
                for cell in self.exits[target]:
                    cell.created = self.carried.created - 1
            self.exits[target][0].set(True)
            self.exits[target][1].set(value)
            self.stopped.set(True)
            flow.leave(end)

        end = JoinPoint(intercept=intercept)
        try:
            flow.scope(lambda _: self.iteration(index), end)
        except Unreachable:
            raise flow.always_raises("every iteration of this loop") from None

    def _trace(self, index: Node, savepoint: Savepoint) -> Callable[[], None] | None:
        """One pass. If nothing had to widen, gives the step that closes the loop."""
        carried, carries, types = self.carried, list[Node](), list[AbstractType]()
        inits = iter(carried.nodes({}))

        def carry(abstract: AbstractType) -> Node:
            types.append(abstract)
            carries.append(loops.carry(next(inits), self.stops or abstract.varying or abstract.tag == "tensor"))
            return carries[-1]

        active = loops.carry(ops.logical_and(*FLOW.path, ops.logical_not(FLOW.errors[0]))) if self.stops else None
        FLOW.path = (*FLOW.path, active) if active else FLOW.path
        flow.forget_errors()
        carried.install(carry, ops.sub(index, self.span[0]), ended=False)
        self._body(index)
        end, errors, stop = changes_since(savepoint.mark), FLOW.errors, lift(self.stopped.value).node
        flags = FLOW.flags
        savepoint.restore()
        grew = carried.widen(end)
        if grew or (stop is not const(False) and not self.stops):
            self.stops |= stop is not const(False)
            return None
        steps = list(zip(carries, carried.nodes(end), strict=True))
        if self.endless:
            for k, stopped in enumerate(interpret.iterations(index, steps, stop), index.low):
                if stopped:
                    raise _Counted(k)
        known = {
            k: self._length(index, steps, k)
            for k, abstract in enumerate(types)
            if abstract.tag == "packed" and abstract.varying
        }
        if not self.stops and self.span[0].high < self.span[1].low:  # a sum that starts as 0 has ceased to be an int
            ends = enumerate(end for _, end in steps)
            known |= {k: node for k, node in ends if types[k] is CONDITION and node.constant}
        # Errors are counted rather than flagged, so that a loop which only adds up stays a sum.
        events = [*flags.values(), *errors]
        counts = [loops.carry(const(0.0)) for _ in events]
        steps += [(count, ops.add(count, event)) for count, event in zip(counts, events, strict=True)]
        goes_on = (active, ops.logical_not(ops.logical_or(stop, errors[0]))) if active else None
        return lambda: self._close(
            [known.get(k) or final for k, final in enumerate(loops.close(index, steps, self.span, goes_on))],
            list(flags),
        )

    def _length(self, index: Node, steps: list[tuple[Node, Node]], k: int) -> Node | None:
        """The final length of a list that grows on some iterations, if those are the same at every point."""
        if self.stops or not (self.span[0].constant and self.span[1].constant):
            return None
        lengths = list(itertools.islice(interpret.iterations(index, steps, steps[k][1]), self.iterations))
        return const(int(lengths[-1])) if len(lengths) == self.iterations else None

    def _close(self, finals: list[Node], flags: list[Flag]) -> None:
        results = iter(finals)
        iterations = None if self.stops else ops.extreme("max", ops.sub(self.span[1], self.span[0]), const(0))
        self.carried.install(lambda _: next(results), iterations, ended=True)
        flow.add_flags({flag: ops.truth(next(results)) for flag in flags})
        FLOW.errors = [ops.logical_or(before, ops.truth(next(results))) for before in FLOW.errors]
        if self.endless:
            past_limit(next(results), f"A loop needed more than the limit of {WHILE_LIMIT:,} iterations")
        for k, (target, (taken, value)) in enumerate(self.exits.items()):
            # Every lane that has not failed left an endless loop by some exit.
            last = self.endless and k == len(self.exits) - 1
            left = const(True) if last else lift(taken.value).node
            flow.branch(left, lambda target=target, value=value: flow.leave(target, value.value))  # type: ignore[misc]
        if self.endless:
            flow.throw(RuntimeError, "the loop never ends")
