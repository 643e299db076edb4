"""The headers of loops over an index: plain, shared by a team, divided among groups, in tiles or lanes."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..ir.nodes import Node
from ..program import Reductions
from .statements import Statements, Unit
from .tiling import Tile


class Headers(Statements):
    """Opens such loops, and keeps count of the work that a team or several groups can share."""

    def __init__(self, unit: Unit, dim: int | None) -> None:
        super().__init__(unit)
        self.dim = dim
        self.shares: list[tuple[float, int]] = []  # the cost and length of each shared loop
        self.divided = Reductions()
        self.tile: Tile | None = None  # the one that is open

    @contextmanager
    def each(
        self, index: Node, shared: bool, divides: bool, tile_size: int = 0, is_costly: bool = False
    ) -> Iterator[None]:
        """A loop over the whole range or, with a `tile_size`, over what `each_tile` has left of it."""
        count, i, before = index.high + 1, self.fresh("i"), self.cost
        left = count % tile_size if tile_size else count
        header, iteration = f"for (int {i} = {count - left}; {i} < {count}; {i}++)", i
        if shared:
            iteration = self.fresh("j")
            if is_costly and not divides:
                self.rows, header = [index], f"EACH_COSTLY_SHARE({iteration}, {i}, {count})"
            else:
                header = self._share("_REST" * bool(tile_size), {index: iteration}, iteration, i, divides, tile_size)
        with self.nested(header, left, tile_size or count, iteration):
            self.names[index] = i
            yield
        if shared:
            self.mine = {}
            self.shares.append((self.cost - before + (self.shares.pop()[0] if tile_size else 0), count))

    @contextmanager
    def each_tile(self, index: Node, tile: Tile, shared: bool, divides: bool) -> Iterator[None]:
        """A loop over the whole tiles of the range. Its copies do not count towards the limit on statements."""
        count, size, i, before = index.high + 1, tile.size, self.fresh("i"), self.cost
        header, iteration = f"ROLLED for (int {i} = 0; {i} < {count - count % size}; {i} += {size})", i
        if shared:
            iteration = self.fresh("j")
            iterations = {twin: f"{iteration} + {k}" for k, twin in enumerate(tile.indices)}
            header = self._share("_TILE", iterations, iteration, i, divides, size)
        outer, statements, self.tile = self.tile, self.unit.statements, tile
        with self.nested(header, count // size, count // size, f"{iteration} / {size}"):
            self.names.update({twin: f"({i} + {k}{' * TEAM' * shared})" for k, twin in enumerate(tile.indices)})
            yield
        is_all = not shared and count % size == 0
        self.tile, self.unit.statements = outer, statements + is_all * (self.unit.statements - statements) // size
        if shared:
            self.mine = {}
            self.shares.append((self.cost - before, count))

    @contextmanager
    def each_in_lanes(self, index: Node) -> Iterator[tuple[str, str]]:
        """A loop that `divides`, with a term in each lane. Gives its counter, and the mask of the lanes that count."""
        count, j, i, before = index.high + 1, self.fresh("j"), self.fresh("i"), self.cost
        self.in_lanes = index
        with self.nested(f"EACH_TERM_IN_LANES({self.divided.count}, {j}, {i}, {count})", count, count, j):
            self.names[index] = self.variable("i", index, f"{i} + lane_numbers()")
            yield j, f"IS_NEW_TERM({self.names[index]})"
        self.in_lanes = None
        self.shares.append((self.cost - before, count))

    def _share(self, suffix: str, iterations: dict[Node, str], j: str, i: str, divides: bool, tile_size: int) -> str:
        """Start a loop that a team shares, in the words of `point.h` and `reductions.h`."""
        self.rows = list(iterations)
        count, size = self.rows[0].high + 1, f", {tile_size}" * bool(tile_size)
        self.mine = iterations if count == self.dim and not divides else {}
        if divides:
            return f"EACH_TERM{suffix}({self.divided.count}, {j}, {i}, {count}{size})"
        return f"EACH_SHARE{suffix}({j}, {i}, {'DIM' if count == self.dim else count}{size})"

    def combine_parts(self, results: list[tuple[str, int, str, str]]) -> None:
        """End a loop that `divides`. Each result has its operation, its size, a loop over its entries, and one."""
        so_far, (cost, terms) = self.divided, self.shares[-1]
        place = so_far.results
        for op, size, loop, entry in results:
            self.write(f"{loop}COMBINE_PARTS({so_far.count}, {op}, {place}{' + k' * bool(loop)}, {entry});")
            place += size
        self.write(f"RETURN_IF_PART({so_far.count});")
        self.divided = Reductions(so_far.count + 1, place, max(so_far.terms, terms), so_far.cost + cost)
