"""What both modes of differentiation share: the edges that derivatives follow, and the partials along them."""

from ..ir import loops, ops
from ..ir.functions import Function
from ..ir.nodes import Node, const, inputs, make, reachable
from ..ir.operations import ARRAY, REAL, Op, Term

_EDGES = {
    Op.SELECT: slice(1, 3),
    Op.FILL: slice(1),
    Op.LOAD: slice(1),
    Op.STORE: slice(0, 3, 2),
    Op.REDUCE: slice(1, 2),
    Op.SEED: slice(1),
    Op.TANGENT_SQUARE: slice(1),
    Op.WITH_DERIVATIVE: slice(1, 2),
}


def smooth_inputs(node: Node) -> tuple[Node, ...]:
    """The nodes that this one varies smoothly with."""
    if node.kind not in (REAL, ARRAY):
        return ()
    if node.op is Op.CARRY:
        return inputs(node)
    if node.op is Op.RESULT:
        return (node.attr,)
    if node.op is Op.OUTPUT:
        return tuple(node.args[0].args[k] for k in _smooth_parameters(node.args[0].attr)[node.attr])
    return node.args if node.op.row.partials else node.args[_EDGES.get(node.op, slice(0))]


def _smooth_parameters(function: Function) -> list[list[int]]:
    """For each result, the numbers of the parameters that it varies smoothly with."""
    if "smooth" not in function.derived:
        behind = (set(reachable([result], smooth_inputs)) for result in function.results)
        function.derived["smooth"] = [[k for k, p in enumerate(function.parameters) if p in each] for each in behind]
    return function.derived["smooth"]  # type: ignore[no-any-return]


def partials(node: Node) -> list[Node]:
    """The derivative of an arithmetic node by each of its arguments."""
    assert node.op.row.partials
    formulas = node.op.row.partials(*(Term(each, ops.build) for each in (node, *node.args)))
    return [each.node if isinstance(each, Term) else const(float(each)) for each in formulas]


def product(a: Node, b: Node, a_wins: bool, b_wins: bool) -> Node:
    """`a * b`, in which a zero of a factor that wins beats an infinity or NaN in the other."""
    if const(0.0) in (a, b):
        return const(0.0)
    a_wins = a_wins and not (a.constant or ops.is_finite(b))
    b_wins = b_wins and not (b.constant or ops.is_finite(a))
    if a_wins and b_wins:
        return make(Op.STRONG_MUL, (a, b))
    return ops.scale(a, b) if a_wins else ops.scale(b, a) if b_wins else ops.mul(a, b)


def zero_like(node: Node) -> Node:
    return loops.fill(loops.size_of(node), const(0.0)) if node.kind is ARRAY else const(0.0)


def is_zero(node: Node) -> bool:
    return node is const(0.0) or (node.op is Op.FILL and node.args == (const(0.0),))
