"""Print a graph as the C function `objective`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

import numpy as np

from ..ir import ops
from ..ir.loops import size_of
from ..ir.nodes import Node, const
from ..ir.operations import ARRAY, Op
from ..ir.rewrite import without_marks
from ..ir.scopes import plain, trips
from ..program import Fatal, Program
from .expressions import Expressions, literal
from .schedule import Scheduler, Step

MAX_STATEMENTS = 8_000
MAX_SCRATCH = 60_000
STACK_ENTRIES = 256
SHARED_WORK = 40
"""A team shares a loop that adds to arrays if it has this much work for each entry, since each takes a team sum."""


def print_program(outputs: Sequence[Node], dim: int) -> Program:
    """The program that computes these nodes. An ARRAY among them gives all its entries."""
    outputs = without_marks([node if node.kind == ARRAY else ops.real(node) for node in outputs])
    *starts, count = accumulate((size_of(node) if node.kind == ARRAY else 1 for node in outputs), initial=0)
    printer = _Printer(Scheduler(outputs), dim)
    printer.outputs(outputs, starts)
    data, ints = printer.data.values(), printer.ints.values().astype(np.int64)
    data.flags.writeable = ints.flags.writeable = False
    return Program(
        source="\n".join(["INLINE void objective(Point *p, real *out) {", *printer.lines, "}", ""]),
        data=data,
        ints=ints,
        outputs=count,
        serial_cost=printer.cost - sum(work for work, _ in printer.shares),
        shared_cost=sum(work for work, _ in printer.shares),
        widest=max(printer.shares, default=(0, 1))[1],
        reads_all=printer.reads_all,
        scratch=printer.scratch,
    )


class _Printer(Expressions):
    def __init__(self, scheduler: Scheduler, dim: int) -> None:
        super().__init__()
        self.scheduler = scheduler
        self.dim = dim
        self.lines: list[str] = []
        self.count = 0
        self.scratch = 0
        self.cost = 0.0
        self.iterations = 1.0  # how often the current block runs
        self.shares: list[tuple[float, int]] = []  # the cost and length of each EACH_SHARE
        self.finals: dict[Node, dict[Node, str]] = {}  # for each loop, where its carries have ended up
        self.homes: dict[Node, int] = {}  # the first writer of each array of outputs, and its place in `out`

    def outputs(self, outputs: Sequence[Node], starts: Sequence[int]) -> None:
        """Compute the outputs. An array is built in its place in `out`."""
        uses = self.scheduler.block(None, outputs)[1] if any(node.kind == ARRAY for node in outputs) else Counter()
        self.homes = {_first_writer(node, uses): k for node, k in zip(outputs, starts, strict=True) if uses[node] == 1}
        self.block(None, outputs)
        for node, k in zip(outputs, starts, strict=True):
            if node.kind != ARRAY:
                self.write(f"out[{k}] = {self.lane(node)};")
            elif self.names.get(node) != _in_out(k):
                self.copy(_in_out(k), node, size_of(node))

    def write(self, line: str, work: float = 0) -> None:
        self.lines.append("    " * len(self.names.maps) + line)
        self.cost += work * self.iterations
        if len(self.lines) > MAX_STATEMENTS:
            raise Fatal(
                f"the function needs more than the limit of {MAX_STATEMENTS:,} statements",
                "Use array operations, or loops whose iterations all have the same shape",
            )

    def fresh(self, prefix: str) -> str:
        self.count += 1
        return f"{prefix}{self.count}"

    @contextmanager
    def nested(self, header: str, iterations: float) -> Iterator[None]:
        self.write(header + " {")
        names, outer = self.names, self.iterations
        self.names, self.iterations = names.new_child(), outer * iterations
        yield
        self.names, self.iterations = names, outer
        self.write("}")

    def block(self, index: Node | None, roots: Sequence[Node]) -> None:
        steps, uses = self.scheduler.block(index, roots)
        for step in steps:
            node = step[0]
            if node.op is Op.REDUCE:
                self.reductions(step, shared=index is None)
            elif node.op is Op.LOOP:
                self.loop(step, uses, outermost=index is None)
            elif node.op is Op.STORE:
                self.store(node, uses)
            elif node.op is Op.RESULT:
                self.names[node] = self.finals[node.args[0]][node.attr]
            elif node.op not in (Op.CONST, Op.INDEX, Op.CARRY):
                name = self.fresh("t")
                self.write(f"const {self.c_type(node)} {name} = {self.text(node)};", node.op.row.cost)
                self.names[node] = name
            uses.subtract(arg for arg in self.scheduler.step_needs(step) if arg in uses)

    def declare(self, size: int) -> str:
        name = self.fresh("a")
        self.scratch += size
        if self.scratch > MAX_SCRATCH:
            raise Fatal(
                f"the function keeps more than the limit of {MAX_SCRATCH:,} numbers per point in arrays",
                "Accumulate results as you go instead of storing them",
            )
        self.write(f"SCRATCH(real, {name}, {size});" if size > STACK_ENTRIES else f"real {name}[{max(size, 1)}];")
        return name

    def copy(self, target: str, source: Node | str, size: int) -> None:
        if isinstance(source, str):
            value = f"{source}[k]"
        elif source.op is not Op.FILL:
            value = f"{self.names[source]}[k]"
        elif source.args:
            value = self.lane(source.args[0])
        else:
            return
        self.write(f"for (int k = 0; k < {size}; k++) {target}[k] = {value};", size)

    def writable(self, writer: Node, array: Node, uses: Counter[Node]) -> str:
        """A C array with these contents that may be overwritten: the array itself, on its last use."""
        if uses[array] == 1:
            return self.names[array]
        at_top = len(self.names.maps) == 1
        name = _in_out(self.homes.pop(writer)) if at_top and writer in self.homes else self.declare(size_of(array))
        self.copy(name, array, size_of(array))
        return name

    def store(self, node: Node, uses: Counter[Node]) -> None:
        array, index, value = node.args
        name = self.names[node] = self.writable(node, array, uses)
        if index.varying:
            self.write(f"SET_LANES_AT({name}, {self.name(index)}, {self.lane(value)}, splat_mask(1));", 4)
        else:
            self.write(f"{name}[{self.name(index)}] = {self.lane(value)};", 1)

    def held(self, carry: Node, value: Node) -> str:
        return self.lane(value) if carry.varying else self.name(value)

    def loop(self, step: Step, uses: Counter[Node], outermost: bool) -> None:
        node, carries = step[0], self.scheduler.carries(*step)
        for carry in carries:
            if carry.kind == ARRAY:
                self.names[carry] = self.writable(carry, carry.attr.init, uses)
            else:
                self.names[carry] = self.fresh("v")
                self.write(f"{self.c_type(carry)} {self.names[carry]} = {self.held(carry, carry.attr.init)};")
        index, active = node.attr.index, node.attr.active
        self.finals.update({loop: {carry: self.names[carry] for carry in carries} for loop in step})
        entries = sum(carry.attr.size for carry in carries)
        if outermost and node.attr.additive and self.scheduler.cost(node) > SHARED_WORK * entries:
            return self.shared_loop(index, carries)
        i = self.fresh("i")
        test = f"{i} < {self.name(node.args[1])}"
        if active is not None:
            test += f" && any_lane({self.names[active]})"
        with self.nested(f"for (int {i} = {self.name(node.args[0])}; {test}; {i}++)", trips(node)):
            self.names[index] = i
            self.block(index, [carry.attr.next for carry in carries])
            self.assign_carries(carries)

    def shared_loop(self, index: Node, carries: list[Node]) -> None:
        """Each member of a team adds up its share of the iterations, and only the first keeps the starting values."""

        def each_entry(carry: Node, condition: str, value: str) -> None:
            loop = f"for (int k = 0; k < {carry.attr.size}; k++) " if carry.kind == ARRAY else ""
            entry = self.names[carry] + ("[k]" if loop else "")
            self.write(f"if ({condition}) {loop}{entry} = {value.format(entry)};", max(carry.attr.size, 1))

        for carry in carries:
            if plain([carry.attr.init]) != [const(0.0)]:
                each_entry(carry, "THREAD % TEAM", "splat(K(0.0))")
        with self.each(index, shared=True):
            self.block(index, [carry.attr.next for carry in carries])
            self.assign_carries(carries)
        for carry in carries:
            each_entry(carry, "TEAM > 1", "team_sum(p->team, {})")

    @contextmanager
    def each(self, index: Node, shared: bool) -> Iterator[None]:
        """A loop over the whole range of an index, which a team may share."""
        count, i, before = index.high + 1, self.fresh("i"), self.cost
        header = f"for (int {i} = 0; {i} < {count}; {i}++)"
        if shared:
            iteration = self.fresh("j")
            header = f"EACH_SHARE({iteration}, {i}, {'DIM' if count == self.dim else count})"
            self.mine = (index, iteration) if count == self.dim else None
        with self.nested(header, count):
            self.names[index] = i
            yield
        if shared:
            self.mine = None
            self.shares.append((self.cost - before, count))

    def assign_carries(self, carries: list[Node]) -> None:
        """Assign all carries at once: a value that lives in another carry is set aside first."""
        homes = {self.names[carry] for carry in carries}
        moves: list[tuple[Node, Node | str]] = []
        for carry in carries:
            value = carry.attr.next
            home = self.names.get(value.args[0] if value.op is Op.FILL and value.args else value)
            if home == self.names[carry]:
                continue
            if home not in homes:
                moves.append((carry, value))
            elif carry.kind == ARRAY:
                moves.append((carry, spare := self.declare(size_of(carry))))
                self.copy(spare, value, size_of(carry))
            else:
                moves.append((carry, spare := self.fresh("t")))
                self.write(f"const {self.c_type(carry)} {spare} = {self.held(carry, value)};")
        for carry, source in moves:
            if carry.kind == ARRAY:
                self.copy(self.names[carry], source, size_of(carry))
            else:
                self.write(f"{self.names[carry]} = {source if isinstance(source, str) else self.held(carry, source)};")

    def reductions(self, step: Step, shared: bool) -> None:
        """One loop for several reductions. Only the outermost are shared: a team must meet in uniform control flow."""
        index = step[0].args[0]
        totals = [self.fresh("s") for _ in step]
        for node, total in zip(step, totals, strict=True):
            self.write(f"real {total} = splat({literal(ops.NEUTRAL[node.attr])});")
        with self.each(index, shared):
            self.block(index, [node.args[1] for node in step])
            for node, total in zip(step, totals, strict=True):
                self.write(f"{total} = {_accumulate(node.attr, total, self.lane(node.args[1]))};", 1)
        if shared:
            for node, total in zip(step, totals, strict=True):
                self.write(f"{total} = team_{node.attr}(p->team, {total});", 5)
        self.names.update(zip(step, totals, strict=True))


def _in_out(start: int) -> str:
    return f"(out + {start})"


def _first_writer(array: Node, uses: Counter[Node]) -> Node:
    """The store or carry that begins the changes in place which end in this array."""
    writer = array
    while uses[array] == 1:
        writer = array if array.op is Op.STORE else array.attr
        array = array.args[0] if array.op is Op.STORE else array.attr.attr.init
    return writer


def _accumulate(op: str, total: str, term: str) -> str:
    if op in ("sum", "product"):
        return f"{total} {'+' if op == 'sum' else '*'} {term}"
    return f"pick(({term} {'<' if op == 'min' else '>'} {total}) | ({term} != {term}), {term}, {total})"
