"""Find the steps of a block that only one arm of a select needs, so that they can be skipped if no lane takes it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from ..ir.nodes import Node
from ..ir.operations import Op
from ..ir.scopes import plain

WORTH_SKIPPING = 60
"""The least cost of an arm that gets a real branch."""

Step = tuple[Node, ...]
"""One node, reductions that share one loop, or loops or calls that run as one."""
Test = tuple[Node, bool]
"""A BOOL and a value of it."""
Guard = tuple[Test, ...]
"""A step is needed only in the lanes where all of these hold."""


def guards(
    steps: Sequence[Step],
    roots: Sequence[Node],
    needs: Callable[[Step], list[Node]],
    cost: Callable[[Step], float],
    active: Node | None,
) -> dict[Step, Guard]:
    """The guard of each step that has one. The steps are in order, and some lane is known to be `active`."""
    holds: dict[Node, frozenset[Test]] = dict.fromkeys(plain(roots), frozenset())
    tests: dict[Step, frozenset[Test]] = {}
    for step in reversed(steps):
        own = frozenset.intersection(*(holds[node] for node in step if node in holds))
        if own and step[0].op not in (Op.CONST, Op.INDEX, Op.CARRY, Op.PARAMETER):
            tests[step] = own
        for arg, test in _uses(step, needs):
            needed = own | {test} if test and test[0] is not active else own
            holds[arg] = holds.get(arg, needed) & needed
    saved: Counter[Test] = Counter()
    for step, own in tests.items():
        saved.update(dict.fromkeys(own, int(cost(step))))
    worthwhile = {step: [test for test in own if saved[test] >= WORTH_SKIPPING] for step, own in tests.items()}
    return {
        step: tuple(sorted(own, key=lambda test: (test[0].serial, test[1]))) for step, own in worthwhile.items() if own
    }


def _uses(step: Step, needs: Callable[[Step], list[Node]]) -> Iterator[tuple[Node, Test | None]]:
    """Each node that a step reads, with the test under which it matters."""
    node = step[0]
    if node.op is Op.SELECT:
        test, yes, no = node.args
        yield from ((test, None), (yes, (test, True)), (no, (test, False)))
    elif node.op is Op.AND:  # as in `path and failure`
        older, newer = node.args
        yield from ((older, None), (newer, (older.args[0], False) if older.op is Op.NOT else (older, True)))
    else:
        yield from ((arg, None) for arg in needs(step))
