"""Constructors of loops, reductions and arrays.

An array is a value like any other: `store` gives a new one. The printer works in place wherever the old one is dead.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from . import ops, popcount, ranges
from .nodes import GRAPH, Carry, Loop, Node, const, counter, fresh_index, make, operands, outside, reachable
from .operations import ARRAY, BOOL, LONG, MARKS, REAL, TUPLE, Op

LONGEST_CHAIN = 256
"""How far to look back through stores."""


def size_of(array: Node) -> int:
    while array.op in (*MARKS, Op.OUTPUT):
        array = array.args[0].attr.results[array.attr] if array.op is Op.OUTPUT else array.args[0]
    attr = array.attr.attr if array.op is Op.RESULT else array.attr
    return attr.size if isinstance(attr, Carry) else int(attr)


def fill(size: int, value: Node | None = None) -> Node:
    """An array of one value, or of anything."""
    return make(Op.FILL, () if value is None else (ops.real(value),), size)


def store(array: Node, index: Node, value: Node) -> Node:
    if array.op is Op.STORE and array.args[1] is index:
        array = array.args[0]
    return make(Op.STORE, (array, index, ops.real(value)), size_of(array))


def load(array: Node, index: Node) -> Node:
    terms = ops.terms_of(index)[0]
    for _ in range(LONGEST_CHAIN):
        if array.op is not Op.STORE:
            break
        if array.args[1] is index:
            return array.args[2]
        if ops.terms_of(array.args[1])[0] != terms:
            break
        array = array.args[0]  # the two indices differ by a constant
    if array.op is Op.FILL:
        return array.args[0] if array.args else const(0.0)
    return make(Op.LOAD, (array, index))


def add_at(array: Node, index: Node, value: Node) -> Node:
    return store(array, index, ops.add(load(array, index), value))


def array_of(entries: Sequence[Node]) -> Node:
    """An array of these numbers. If many are zero, those take no stores."""
    zero = const(0.0)
    sparse = entries.count(zero) > len(entries) // 4
    array = fill(len(entries), zero if sparse else None)
    for k, entry in enumerate(entries):
        array = array if sparse and entry is zero else store(array, const(k), entry)
    return array


def tabulate(size: int, entry: Callable[[Node], Node]) -> Node:
    """An array of `entry(index)`."""
    index = fresh_index(0, size - 1)
    return over(index, fill(size), lambda array: store(array, index, entry(index)))


def mark(op: Op, *args: Node) -> Node:
    """One of the marks for differentiation, on a REAL or an ARRAY."""
    GRAPH.marked = True
    return make(op, args, GRAPH.serial if op is Op.SEED else None, kind=args[0].kind)


def _chain(array: Node) -> list[Node]:
    chain = [array]
    while chain[-1].op is Op.STORE and len(chain) < LONGEST_CHAIN:
        chain.append(chain[-1].args[0])
    return chain


def choose(condition: Node, a: Node, b: Node) -> Node:
    """`select` for arrays too. Arrays that differ by a few stores are merged by masking those stores."""
    if a.kind != ARRAY:
        return ops.select(condition, a, b)
    if a is b or condition.constant:
        return a if a is b or condition.attr else b
    left, right = _chain(a), _chain(b)
    shared = set(right)
    merged = next((array for array in left if array in shared), None)
    if merged is None:
        with counter(0, size_of(a) - 1) as i:
            target = carry(fill(size_of(a)))
            updated = store(target, i, ops.select(condition, load(a, i), load(b, i)))
        return close(i, [(target, updated)])[0]
    arms = (left[: left.index(merged)], condition), (right[: right.index(merged)], ops.logical_not(condition))
    for stores, mask in arms:
        for step in reversed(stores):
            _, index, value = step.args
            merged = store(merged, index, ops.select(mask, value, load(merged, index)))
    return merged


def carry(init: Node, varying: bool = True, depth: int | None = None) -> Node:
    """A value that the innermost open loop carries, starting from `init`."""
    init = init if init.kind in (ARRAY, BOOL, LONG) else ops.real(init)
    node = Node(Op.CARRY, init.kind, (), Carry(init, size_of(init) if init.kind == ARRAY else 0))
    node.varying = varying or init.varying
    node.free = 1 << (len(GRAPH.trips) - 1 if depth is None else depth)
    return node


def carry_in(index: Node, init: Node) -> Node:
    """A value that the loop over `index` carries."""
    return carry(init, depth=index.attr[0])


def result(loop: Node, node: Node) -> Node:
    """The value of a carry when its loop has ended."""
    final = make(Op.RESULT, (loop,), node, kind=node.kind)
    final.varying = node.varying
    return final


def loop_node(span: tuple[Node, ...], loop: Loop) -> Node:
    """The LOOP node itself, for carries that have their next values."""
    node = Node(Op.LOOP, TUPLE, span, loop)
    for carried in loop.carries:
        carried.attr.trips = loop.index.high - loop.index.low + 1
        node.free |= carried.attr.init.free | (carried.attr.next.free & ~loop.index.free)
    return node


def extended(loop: Node, steps: Sequence[tuple[Node, Node]]) -> Node:
    """A copy of a loop that also has each (carry, next value) in `steps`."""
    for node, updated in steps:
        node.attr.next = updated
    return loop_node(loop.args, replace(loop.attr, carries=[*loop.attr.carries, *(node for node, _ in steps)]))


def over(index: Node, init: Node, step: Callable[[Node], Node], span: tuple[Node, ...] | None = None) -> Node:
    """`init` after `step` has been applied for each value of an index."""
    carried = carry_in(index, init)
    return close(index, [(carried, step(carried))], span)[0]


def accumulate(index: Node, steps: Sequence[tuple[Node, Node]]) -> list[Node]:
    """As `close`, for carries that are only added to, by terms that depend on no carry. A team can share this loop."""
    for node, updated in steps:
        node.attr.next = updated
    carries = [node for node, _ in steps]
    loop = loop_node((const(0), const(index.high + 1)), Loop(index, carries, None, additive=True))
    return [result(loop, node) for node in carries]


def close(
    index: Node,
    steps: Sequence[tuple[Node, Node]],
    span: tuple[Node, ...] | None = None,
    active: tuple[Node, Node] | None = None,
    masked: bool = False,
    typical: float | None = None,
) -> list[Node]:
    """Finish a loop, and give the final value of each (carry, next value) in `steps`.

    `span` is a uniform start and stop, by default the whole range of the index. `active` is a BOOL carry and its next
    value: a lane in which it turns false keeps its state from then on, which `masked` steps have seen to themselves.
    `typical` is the usual number of iterations of such a loop, if that is known.
    """
    steps = [(node, ops.real(updated) if node.kind == REAL else updated) for node, updated in steps]
    if active is not None and not masked:
        with outside(index.attr[0]), counter(index.low, index.high):  # merging arrays may take an inner loop
            steps = [(node, choose(active[0], updated, node)) for node, updated in steps]
    if active is not None:
        steps.append((active[0], ops.logical_and(*active)))
    whole = const(index.low), const(index.high + 1)
    for node, updated in steps:
        node.attr.next = updated
    loop = loop_node(span or whole, Loop(index, [node for node, _ in steps], active[0] if active else None, typical))
    summable = active is None and loop.args == whole and index.low == 0
    finals = []
    for node, updated in steps:
        final = node.attr.init if updated is node else _as_reduction(index, node) if summable else None
        finals.append(final or result(loop, node))
    return finals


def _as_reduction(index: Node, node: Node) -> Node | None:
    """A carry that only adds up independent terms is a sum, which a team can share."""
    assumed: list[Node] = []
    term = _increment(node.attr.next, node, 0, assumed) if node.kind == REAL else None
    if term is None:
        return None

    def inside(user: Node) -> list[Node]:
        return [arg for arg in operands(user) if arg.free >= index.free]

    if any(found.op is Op.CARRY and found.free == index.free for found in reachable([term], inside)):
        return None
    total = ops.add(node.attr.init, reduction("sum", index, term))
    return ranges.assumed(total, min(mark.attr[1] for mark in assumed) + 1) if assumed else total


def _increment(value: Node, total: Node, depth: int, assumed: list[Node]) -> Node | None:
    """`value - total`, if `value` is `total` plus terms. The marks that it passes on the way go to `assumed`."""
    if value is total:
        return const(0.0)
    if depth > 6 or not value.free & total.free:
        return None
    if value.op is Op.ASSUMED:
        term = _increment(value.args[0], total, depth, assumed)
        assumed += [value] if term else []
        return term
    if value.op is Op.SELECT:
        a, b = (_increment(arm, total, depth + 1, assumed) for arm in value.args[1:])
        return ops.select(value.args[0], a, b) if a and b else None
    if value.op in (Op.ADD, Op.SUB):
        left, right = value.args
        if term := _increment(left, total, depth + 1, assumed):
            return ops.add(term, right) if value.op is Op.ADD else ops.sub(term, right)
        if value.op is Op.ADD and (term := _increment(right, total, depth + 1, assumed)):
            return ops.add(left, term)
    return None


def reduction(op: str, index: Node, term: Node) -> Node:
    """The "sum", "product", "min" or "max" of `term` over the whole range of `index`, which starts at 0."""
    term = ops.real(term)
    if not term.free & index.free and op != "product":
        return ops.mul(term, const(index.high + 1)) if op == "sum" else term
    if op == "sum" and index.high + 1 == GRAPH.bits and (packed := popcount.packed_sum(index, term)):
        return packed
    return ops.bind(op, index, term)


def reduce(op: str, count: int, term: Callable[[Node], Node]) -> Node:
    with counter(0, count - 1) as index:
        value = term(index)
    return reduction(op, index, value)
