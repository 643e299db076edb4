"""The C text of one scalar node, in the language of docs/internals/kernels.md."""

import math
from collections import ChainMap
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from ..ir import ops
from ..ir.nodes import GRAPH, INT_LIMIT, Node, Table
from ..ir.operations import BOOL, INT, LONG, REAL, Op
from ..program import Fatal

_SUFFIX = {REAL: "", INT: "_slot", LONG: "_long", BOOL: "_mask"}
_C_TYPES = {REAL: ("scalar", "real"), INT: ("int", "slot"), LONG: ("u64", "longs"), BOOL: ("bool", "mask")}
_FLOAT32_MAX = float(np.finfo(np.float32).max)
_LARGE_POOL = 1 << 16
_large_pools: WeakValueDictionary[object, NDArray[np.float64]] = WeakValueDictionary()


def literal(value: float) -> str:
    if isinstance(value, int):
        return str(int(value)) if value >= 0 else f"({value})"
    if math.isnan(value):
        return "NOT_A_NUMBER"
    if math.isinf(value) or (not GRAPH.double and abs(value) > _FLOAT32_MAX):
        return "INF" if value > 0 else "(-INF)"
    if not GRAPH.double and abs(value) < 1e-45:
        value = math.copysign(0.0, value)
    return f"K({value!r})" if math.copysign(1, value) > 0 else f"(-K({-value!r}))"


class ConstantPool:
    """Tables laid end to end, in the order of their first use."""

    def __init__(self) -> None:
        self.offsets: dict[Table, int] = {}
        self.size = 0

    def offset(self, table: Table) -> int:
        if table not in self.offsets:
            self.offsets[table] = self.size
            self.size += table.values.size
            if self.size > INT_LIMIT:
                raise Fatal(f"the function reads more than the limit of {INT_LIMIT:,} numbers", "Use less data")
        return self.offsets[table]

    def values(self) -> NDArray[np.float64]:
        """A copy of them all. Programs that read the same large tables share it."""
        key = tuple(table.digest for table in self.offsets) if self.size >= _LARGE_POOL else None
        if (joined := _large_pools.get(key)) is None:
            joined = np.concatenate([np.zeros(0), *(table.values for table in self.offsets)])
            if key:
                _large_pools[key] = joined
        return joined


class Expressions:
    """Knows the C name of every node in scope."""

    def __init__(self, data: ConstantPool, ints: ConstantPool) -> None:
        self.names: ChainMap[Node, str] = ChainMap()
        self.data, self.ints = data, ints
        self.reads_all = False
        self.mine: dict[Node, str] = {}  # the indices of an open EACH_SHARE over DIM, with their iterations
        self.rows: list[Node] = []  # the indices of the latest shared loop
        self.transposes: dict[Table, Table] = {}  # of the matrices whose rows those count, while it is open
        self.in_lanes: Node | None = None  # the index of an open loop whose terms lie in consecutive lanes

    def c_type(self, node: Node) -> str:
        return _C_TYPES[node.kind][node.varying]

    def name(self, node: Node) -> str:
        if node.constant and node.kind is LONG:
            return f"((u64){node.attr:#x}u)"
        return literal(node.attr) if node.constant else self.names[node]

    def lane(self, node: Node) -> str:
        """The node as a lane value."""
        return self.name(node) if node.varying else self.splat(node, self.name(node))

    def splat(self, like: Node, word: str) -> str:
        return f"splat{_SUFFIX[like.kind]}({word})"

    def text(self, node: Node) -> str:
        """The expression that computes a node from its arguments."""
        op, args, lanes = node.op, node.args, node.varying
        if op.row.function:
            return self._function(node)
        if op in (Op.X, Op.DATA, Op.INTS, Op.ROW, Op.LOAD):
            return self._read(node)
        if op in (Op.BIT, Op.POPCOUNT):
            return self._bits(node)
        mixes = op not in (Op.SELECT, Op.SCALE, Op.STRONG_MUL)  # C's operators take a uniform real beside lanes
        words = [self.lane(arg) if lanes and not (mixes and arg.kind == REAL) else self.name(arg) for arg in args]
        if op in (Op.CLAMP, Op.TO_INT):
            return self._clamp(node, words[0])
        if op is Op.LINEAR:
            return self._linear(node, words)
        spelling = (lanes and op.row.lanes) or op.row.c
        assert spelling, f"{op.name} is not an expression"
        return spelling.format(*words, suffix=_SUFFIX[node.kind])

    def _function(self, node: Node) -> str:
        call = f"sf_{node.op.name.lower()}({', '.join(self.lane(arg) for arg in node.args)})"
        return call if node.varying else f"LANE_OF({call}, 0)"

    def _read(self, node: Node) -> str:
        index = node.args[-1]
        gather = index.varying
        if node.op is Op.LOAD:
            array = self.names[node.args[0]]
            return f"LANES_AT({array}, {self.name(index)})" if gather else f"{array}[{self.name(index)}]"
        offset = 0
        if node.op is Op.X:
            if index in self.mine:
                return f"X_MINE({self.mine[index]}, {self.name(index)})"
            self.reads_all = True
        elif node.op is not Op.ROW:
            offset = self.data.offset(node.attr) if node.op is Op.DATA else self.ints.offset(node.attr[0])
        if index.constant:
            position = str(offset + index.attr)
        else:
            position = f"{self.name(index)} + {offset}" if offset else self.name(index)
        if node.op is Op.DATA and not gather and (transposed := self._transposed_position(node)):
            position = f"TEAM > 1 ? {transposed} : {position}"
        if node.op in (Op.DATA, Op.ROW) and self._is_consecutive(index):
            return f"{node.op.name}_FROM(LANE_OF({position}, 0))"
        read = f"{node.op.name}{'_AT' if gather else ''}({position})"
        if node.op is Op.INTS:
            return f"integer_to_slot({read})" if gather else f"(int){read}"
        return read

    def _is_consecutive(self, position: Node) -> bool:
        """Whether it rises by one from each lane to the next."""
        if not (self.in_lanes and position.varying):
            return False
        return {node: step for node, step in ops.terms_of(position)[0].items() if node.varying} == {self.in_lanes: 1}

    def _transposed_position(self, node: Node) -> str | None:
        """Where an entry of a matrix lies in the transposed copy, if it has one and a team shares the rows."""
        if copy := self.transposes.get(node.attr):
            position, rows = node.args[0], self.rows[0].high + 1
            columns = copy.values.size // rows
            if (row := ops.split(position, columns)[0]) in self.rows:
                column = f"({self.name(position)} - {columns} * {self.name(row)})"
                return f"{rows} * {column} + {self.name(row)} + {self.data.offset(copy)}"
        return None

    def _clamp(self, node: Node, word: str) -> str:
        low, high = (literal(end if node.op is Op.CLAMP else float(end)) for end in node.attr)
        if not node.varying:
            return f"{word} > {low} ? ({word} < {high} ? (int){word} : {node.high}) : {node.low}"
        if node.op is Op.TO_INT:
            return f"to_slot(clamp_real({word}, splat({low}), splat({high})))"
        low, high = f"splat_slot({low})", f"splat_slot({high})"
        return f"pick_slot({word} > {low}, pick_slot({word} < {high}, {word}, {high}), {low})"

    def _bits(self, node: Node) -> str:
        self.reads_all = True
        word = f"X_WORD({self.name(node.args[0])})"
        if node.op is Op.BIT:
            word = f"({word} >> (u32){self.name(node.args[1])}) & 1u"
        else:
            word = f"popcount_word({word}{''.join(f' & (u32){self.name(arg)}' for arg in node.args[1:])})"
        return f"slot_to_real(word_to_slot({word}))"

    @staticmethod
    def _linear(node: Node, words: list[str]) -> str:
        weights, offset = node.attr
        parts = [(w, word if abs(w) == 1 else f"{abs(w)} * {word}") for w, word in zip(weights, words, strict=True)]
        parts += [(offset, str(abs(offset)))] if offset else []
        return " ".join(f"{'+' if sign > 0 else '-'} {part}" for sign, part in parts).removeprefix("+ ")
