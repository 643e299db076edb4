"""Let an adaptive loop answer for the errors of its tangents too.

A solver whose state rests at an equilibrium takes long steps, on which the tangents may be far off. So it marks its
error with TANGENT_ERROR, and forward mode raises that to the worst error of a tangent. The loop then takes other steps
than it did, and so the tangents get a copy of it, and of all that follows from it.
"""

from collections.abc import Callable, Mapping, Sequence

from ..ir import loops, ops
from ..ir.nodes import GRAPH, Node, reachable
from ..ir.operations import Op
from ..ir.rewrite import redirected


def marks_of(loop: Node) -> list[Node]:
    """The TANGENT_ERROR marks that decide when a loop ends."""
    if not GRAPH.marked or loop.attr.active is None:
        return []
    bit = loop.attr.index.free
    body = reachable([loop.attr.active.attr.next], lambda node: node.args if node.free & bit else ())
    return [node for node in body if node.op is Op.TANGENT_ERROR and node.free & bit]


def worst_error(mark: Node, tangents: Mapping[Node, Mapping[int, Node]]) -> Node:
    worst, errors, allowed = mark.args[0], tangents[mark.args[1]], tangents[mark.args[2]]
    for k in sorted(errors.keys() & allowed.keys()):
        share = ops.div(errors[k], allowed[k])
        worst = ops.select(ops.compare(Op.LT, worst, share), share, worst)
    return loops.mark(Op.STOP_GRADIENT, worst)


def controlled(
    roots: Sequence[Node], errors: dict[Node, Node], extensions: dict[Node, Node], is_given: Callable[[Node], bool]
) -> list[Node]:
    """The roots, with the marks replaced by `errors`, and with each loop replaced by its extension by tangents."""
    copies = redirected(roots, errors | extensions, is_given)
    for loop, extension in extensions.items():
        if not loop.free and (copy := copies.get(extension)) and not copy.free:
            results = {loops.result(loop, c): loops.result(copy, copies.get(c, c)) for c in loop.attr.carries}
            GRAPH.stand_ins.append((copy, results))
    return [copies.get(root, root) for root in roots]
