"""The lines of one C function: declarations, nested blocks and real branches, with what they cost."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..ir.nodes import Node
from ..ir.operations import BOOL, INT, Op
from ..program import LONG_LOOP, Fatal
from .branches import Guard
from .expressions import ConstantPool, Expressions, literal

MAX_STATEMENTS = 8_000
MAX_STATEMENTS_WITH_ODES = 24_000
"""Each solve is much code, and so slow in Python that a long build pays."""
MAX_SCRATCH = 60_000
STACK_ENTRIES = 256
MAX_STACK_ENTRIES = 4096
"""Of all arrays together. An entry takes up to 64 bytes, and some threads have a stack of only 512 kB."""
_REGISTER_ENTRIES = 4
_WORK_BETWEEN_POLLS = 100_000


def rolled(is_long: bool) -> str:
    """Given a long loop over an array, a GPU's compiler can spend minutes on unrolling it."""
    return "ROLLED " if is_long else ""


@dataclass
class Unit:
    """What the functions of one program share."""

    data: ConstantPool = field(default_factory=ConstantPool)
    ints: ConstantPool = field(default_factory=ConstantPool)
    most_statements: int = MAX_STATEMENTS
    statements: int = 0
    scratch: int = 0
    on_stack: int = 0
    worst_costs: dict[str, float] = field(default_factory=dict)  # by function


class Statements(Expressions):
    """Writes the body of a function."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit.data, unit.ints)
        self.unit = unit
        self.lines: list[str] = []
        self.indent = 1
        self.count = 0
        self.cost = 0.0
        self.worst_cost = 0.0  # of one pass through the current block, so far
        self.iterations = 1.0  # how often the current block runs
        self.branch_at: int | None = None  # the line of the `if` that this block has open

    def write(self, line: str, work: float = 0) -> None:
        self.lines.append("    " * self.indent + line)
        self.cost += work * self.iterations
        self.worst_cost += work
        self.unit.statements += 1
        if self.unit.statements > self.unit.most_statements:
            raise Fatal(
                f"the function needs more than the limit of {self.unit.most_statements:,} statements",
                "Use array operations, or loops whose iterations all have the same shape",
            )

    def fresh(self, prefix: str) -> str:
        self.count += 1
        return f"{prefix}{self.count}".replace("i64", "i_64")  # that is a type

    @contextmanager
    def nested(self, header: str, iterations: float, most: int, counter: str) -> Iterator[None]:
        """A loop that typically has `iterations`, and at the `most` so many. A long one can be left at any time."""
        self.write(header + " {")
        before, self.worst_cost = self.worst_cost, 1.0
        outer = self.names, self.iterations, self.indent, self.branch_at
        self.names, self.iterations = self.names.new_child(), self.iterations * iterations
        self.indent, self.branch_at = self.indent + 1, None
        yield
        if self.worst_cost * most > LONG_LOOP:
            period = 1 << int(_WORK_BETWEEN_POLLS / 2 / self.worst_cost).bit_length()
            self.write(f"if (IS_ABANDONED({counter}, {period})) break;")
        self.worst_cost = before + self.worst_cost * most
        self.names, self.iterations, self.indent, self.branch_at = outer
        self.write("}")

    def open_branch(self, guard: Guard) -> None:
        """Skip what follows, up to `close_branch`, unless some lane passes all the tests."""
        if any(test.varying for test, _ in guard):
            lanes = (self.lane(test) if value else f"NOT({self.lane(test)})" for test, value in guard)
            condition = f"any_lane({' & '.join(lanes)})"
        else:
            condition = " && ".join(self.name(test) if value else f"!{self.name(test)}" for test, value in guard)
        self.branch_at = len(self.lines)
        self.write(f"if ({condition}) {{", 1)
        self.indent += 1

    def close_branch(self) -> None:
        if self.branch_at is not None:
            self.indent, self.branch_at = self.indent - 1, None
            self.write("}")

    def _declaration(self, line: str) -> None:
        """It goes before an open branch, so that the name outlives that."""
        if self.branch_at is None:
            return self.write(line)
        self.lines.insert(self.branch_at, "    " * (self.indent - 1) + line)
        self.branch_at += 1

    def variable(self, prefix: str, node: Node, value: str | None, work: float = 0) -> str:
        """A C variable of a node's type. If its branch is skipped it holds some value of the node's range."""
        name = self.fresh(prefix)
        if self.branch_at is None and value is not None:
            self.write(f"{self.c_type(node)} {name} = {value};", work)
            return name
        spare = literal(node.low if node.kind is INT else 0 if node.kind is BOOL else 0.0)
        self._declaration(f"{self.c_type(node)} {name} = {self.splat(node, spare) if node.varying else spare};")
        if value is not None:
            self.write(f"{name} = {value};", work)
        return name

    def declare(self, size: int) -> str:
        """A private array."""
        name = self.fresh("a")
        self.unit.scratch += size
        if self.unit.scratch > MAX_SCRATCH:
            raise Fatal(
                f"the function keeps more than the limit of {MAX_SCRATCH:,} numbers per point in arrays",
                "Accumulate results as you go instead of storing them",
            )
        if size > STACK_ENTRIES or (size > _REGISTER_ENTRIES and self.unit.on_stack + size > MAX_STACK_ENTRIES):
            self._declaration(f"SCRATCH(real, {name}, {size});")
        else:
            self.unit.on_stack += size
            self._declaration(f"real {name}[{max(size, 1)}];")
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
        self.write(f"{rolled(size > STACK_ENTRIES)}for (int k = 0; k < {size}; k++) {target}[k] = {value};", size)
