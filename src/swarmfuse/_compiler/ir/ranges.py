"""Interval analysis, which tells where a real holds a whole number exactly.

While a function is traced, nothing is known of what its loops and arrays hold. Arithmetic on such numbers is marked as
ASSUMED to stay small. Once the graph is whole, `assumptions_hold` follows the numbers through loops and arrays too.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from .nodes import GRAPH, Node, inputs, make, reachable
from .operations import INT, MARKS, Op

_HUGE = 2**200
_ROUNDING = 1e-3
"""The relative error that a float may have gathered before it is rounded to a whole number."""


class Span(NamedTuple):
    """Bounds on the finite values of a number."""

    low: float
    high: float
    stored: bool = False
    """Whether it comes from a loop or an array, so that the whole graph may show more."""

    @property
    def size(self) -> float:
        return max(-self.low, self.high, 0)

    def within(self, low: float, high: float) -> bool:
        return low <= self.low and self.high <= high

    def cut(self, low: float, high: float) -> Span:
        return Span(min(max(self.low, low), high), max(min(self.high, high), low), self.stored)


ANY = Span(-math.inf, math.inf)
_NONE = Span(math.inf, -math.inf)
_STORAGE = {Op.CARRY, Op.RESULT, Op.LOAD, Op.PARAMETER, Op.OUTPUT}
_MOVES = {Op.SELECT, Op.CARRY, Op.RESULT, Op.LOAD, Op.STORE, Op.FILL, Op.UNIFORM, *MARKS} - {Op.KNOWN}
_ROUNDINGS = {Op.FLOOR, Op.CEIL, Op.TRUNC, Op.RINT}
_FIXED = {Op.BIT: Span(0, 1), Op.POPCOUNT: Span(0, 32), **dict.fromkeys((Op.SIN, Op.COS, Op.TANH), Span(-1, 1))}


def exact_limit() -> int:
    """Reals add, multiply and divide the whole numbers below this size without rounding."""
    return 2**52 if GRAPH.double else 2**23


def between(ends: Iterable[float], *sources: Span) -> Span:
    ends = [end if abs(end) < _HUGE else math.inf if end > 0 else -math.inf for end in ends]
    return Span(min(ends), max(ends), any(source.stored for source in sources))


def hull(*spans: Span) -> Span:
    ends = [end for each in spans if each.low <= each.high for end in each[:2]]
    return between(ends, *spans) if ends else _NONE


def plus(a: Span, b: Span) -> Span:
    return between((min(a.low, _HUGE) + min(b.low, _HUGE), max(a.high, -_HUGE) + max(b.high, -_HUGE)), a, b)


def negated(a: Span) -> Span:
    return Span(-a.high, -a.low, a.stored)


def times(a: Span, b: Span) -> Span:
    return between((p * q if p and q else 0 for p in a[:2] for q in b[:2]), a, b)


def absolute(a: Span) -> Span:
    return Span(max(a.low, -a.high, 0), a.size, a.stored)


def power(a: Span, most: float) -> Span:
    """Of a product of up to `most` whole numbers."""
    size = 1 if a.size <= 1 else a.size ** int(most) if most * math.log2(a.size) < 200 else math.inf
    return Span(-size if a.low < 0 else 0, size, a.stored)


def _marked(op: Op, node: Node, low: float, high: float) -> Node:
    if node.constant and low <= node.attr <= high:
        return node
    GRAPH.marked = True
    GRAPH.requests -= 1  # it is no code
    return make(op, (node,), (low, high))


def unmarked(node: Node) -> Node:
    while node.op in (Op.KNOWN, Op.ASSUMED):
        node = node.args[0]
    return node


def assumed(node: Node, limit: int | None = None) -> Node:
    """A whole REAL that is taken to be below a size, by default the `exact_limit`."""
    limit = limit or exact_limit()
    return node if span(node).within(-limit, limit - 1) else _marked(Op.ASSUMED, node, -limit, limit - 1)


def known(node: Node, low: float, high: float) -> Node:
    """A whole number whose range does not follow from those of its arguments."""
    return node if span(node).within(low, high) else _marked(Op.KNOWN, node, low, high)


def _sources(node: Node) -> tuple[Node, ...]:
    """The nodes from whose spans its own follows."""
    op, args = node.op, node.args
    if node.kind is INT or op is Op.KNOWN:
        return ()
    if op is Op.CARRY:
        return inputs(node)
    if op is Op.RESULT:
        return (node.attr,)
    if op in (Op.SELECT, Op.REDUCE):
        return args[1:]
    if op is Op.STORE:
        return args[::2]
    if op in (Op.ADD, Op.SUB, Op.MUL, Op.DIV):
        return args
    return args[:1] if op in _MOVES or op in _ROUNDINGS or op in (Op.NEG, Op.ABS, Op.TO_REAL, Op.EXP2) else ()


def _whole(value: float) -> float:
    return int(value) if abs(value) < _HUGE and value == int(value) else value


def _of_leaf(node: Node) -> Span:
    if node.kind is INT:
        return Span(node.low, node.high)
    if node.constant:
        return between([_whole(node.attr)]) if math.isfinite(node.attr) else _NONE
    if node.op is Op.DATA:  # other values must not change the kernel's text
        values = node.attr.values
        return between([_whole(values.min()), _whole(values.max())]) if node.attr.whole and values.size else ANY
    if node.op is Op.X:
        return Span(0, 1) if GRAPH.bits else Span(-GRAPH.reach, GRAPH.reach)
    if node.op in (Op.KNOWN, Op.ROW, Op.FROM_SIGNED, Op.FROM_UNSIGNED) and node.attr:
        return Span(*node.attr)
    return _NONE if node.op is Op.FILL else _FIXED.get(node.op, ANY._replace(stored=node.op in _STORAGE))


def _arm(test: Node, holds: bool, arm: Node, found: Span) -> Span:
    """A select's arm that its test has compared with a constant, as in `min` and `clip`."""
    if test.op in (Op.LT, Op.LE) and arm in test.args and found.low <= found.high:
        other = test.args[test.args[0] is arm]
        if other.constant and math.isfinite(other.attr):
            bound = _whole(other.attr)
            return found.cut(-math.inf, bound) if (test.args[0] is arm) == holds else found.cut(bound, math.inf)
    return found


def _of(node: Node, spans: Sequence[Span]) -> Span:
    """From the spans of its `_sources`."""
    op, a, b = node.op, spans[0], spans[-1]
    if op is Op.SELECT:
        return hull(_arm(node.args[0], True, node.args[1], a), _arm(node.args[0], False, node.args[2], b))
    if op is Op.ASSUMED:
        return a.cut(*node.attr)._replace(stored=True)
    if op in _MOVES or op is Op.TO_REAL or (op is Op.REDUCE and node.attr in ("min", "max")):
        return hull(*spans)
    if _NONE in spans:
        return ANY if op in (Op.DIV, Op.EXP2) else _NONE
    if op is Op.REDUCE:
        count = node.args[0].high + 1
        return times(a, Span(0, count)) if node.attr == "sum" else power(a, count)
    if op in _ROUNDINGS:
        slack = (a.size if a.size < _HUGE else 0) * _ROUNDING
        low, high = (round(end) if abs(end) < _HUGE else end for end in (a.low - slack - 0.5, a.high + slack + 0.5))
        return Span(max(low, 0) if a.low >= 0 else low, high, a.stored and a.size < _HUGE)
    if op is Op.DIV:
        return times(a, between((1 / b.low, 1 / b.high))) if b.low > 0 or b.high < 0 else ANY
    if op is Op.EXP2:
        return Span(0, 2 ** math.ceil(max(a.high, 0)) if a.high < 200 else math.inf)
    if op is Op.MUL:
        return times(absolute(a), absolute(a)) if node.args[0] is node.args[1] else times(a, b)
    if op in (Op.ADD, Op.SUB):
        return plus(a, b if op is Op.ADD else negated(b))
    return negated(a) if op is Op.NEG else absolute(a)


def _of_cycle(cycle: frozenset[Node], found: Mapping[Node, Span]) -> Span:
    """Numbers that a loop only moves, shrinks and adds others to grow by at most those others in each iteration."""
    start, growth, trips = 0.0, 0.0, dict[int, int]()
    for node in cycle:
        outer = [found[arg].size for arg in _sources(node) if arg not in cycle]
        factor = abs(node.args[-1].attr) if node.args and node.args[-1].constant else math.nan
        if node.op is Op.CARRY:
            trips[node.free] = max(trips.get(node.free, 1), node.attr.trips)
        if node.op in _MOVES or node.op in (Op.NEG, Op.ABS) or (node.op is Op.REDUCE and node.attr in ("min", "max")):
            start = max([start, *outer])
        elif node.op in _ROUNDINGS or (node.op in (Op.ADD, Op.SUB) and outer):
            growth += outer[0] if outer else 1
        elif not (factor <= 1 if node.op is Op.MUL else node.op is Op.DIV and factor >= 1):
            return ANY
    size = start + growth * math.prod(trips.values())
    return between((-size, size))


def _solve(
    root: Node,
    found: dict[Node, Span],
    sources: Callable[[Node], tuple[Node, ...]],
    cycles: Mapping[Node, frozenset[Node]],
) -> Span:
    stack = [root]
    while stack:
        node = stack[-1]
        cycle = cycles.get(node, ())
        needs = () if node in found else [arg for member in cycle or (node,) for arg in sources(member)]
        if waiting := [arg for arg in needs if arg not in found and arg not in cycle]:
            stack += waiting
        elif stack.pop() in found:
            continue
        elif cycle:
            found.update(dict.fromkeys(cycle, _of_cycle(cycle, found)))
        else:
            found[node] = _of(node, [found[arg] for arg in needs]) if needs else _of_leaf(node)
    return found[root]


def span(node: Node) -> Span:
    """What is known of a number without looking into arrays and open loops."""
    if node.op is Op.RESULT and not node.free and node not in GRAPH.spans:
        (final,) = _through_storage([node])
        GRAPH.spans[node] = Span(*final[:2]) if final.size < exact_limit() else ANY._replace(stored=True)
    found = GRAPH.spans.get(node) or _solve(node, GRAPH.spans, lambda n: () if n.op in _STORAGE else _sources(n), {})
    return Span(0, 0) if found.low > found.high else found


def assumptions_hold(roots: Sequence[Node]) -> bool:
    """Whether each ASSUMED number that the roots need stays in its range."""
    live = reachable(roots, lambda node: (*inputs(node), *(node.attr.results if node.op is Op.CALL else ())))
    marks = [node for node in live if node.op is Op.ASSUMED]
    found = _through_storage([mark.args[0] for mark in marks])
    return all(each.within(*mark.attr) for mark, each in zip(marks, found, strict=True))


def _through_storage(roots: Sequence[Node]) -> list[Span]:
    """The spans of numbers that depend on no open loop."""
    nodes = reachable(roots, _sources)
    users: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in nodes:
        for arg in _sources(node):
            users[arg].append(node)
    cycles: dict[Node, frozenset[Node]] = {}
    for node in nodes:
        if node.op is Op.CARRY and node not in cycles:
            cycle = frozenset(reachable([node], _sources)) & frozenset(reachable([node], users.__getitem__))
            cycles.update(dict.fromkeys(cycle, cycle))
    found: dict[Node, Span] = {}
    return [_solve(root, found, _sources, cycles) for root in roots]
