"""What one evaluation yields, and where each part lies in its row of outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal, TypeVar

Part = Literal["value", "violation", "objectives", "constraints", "gradient", "jacobian", "gauss_newton", "sums"]
_T = TypeVar("_T")


@dataclass(frozen=True)
class OutputSpec:
    """The compiler, the host's evaluators and the kernel all take their offsets from this.

    The value and the violation make a point's score. All that follows them are its extra outputs.
    """

    dim: int
    constrained: bool = False
    """Whether the total violation of the constraints follows the value."""
    objectives: int = 0
    """The length of the vector of objectives, where there are several."""
    constraints: int = 0
    """The length of the vector of the constraints' values."""
    gradient: bool = False
    """Whether there is the gradient of the value. For least squares it is half the gradient."""
    jacobian: bool = False
    """Whether there is the gradient of each entry of the constraint vector, row by row."""
    gauss_newton: bool = False
    """Whether there is the lower triangle of a least-squares problem's Gauss-Newton matrix, row by row."""
    sums: int = 0
    """How many further sums over the data points a least-squares problem takes."""

    @cached_property
    def sizes(self) -> dict[Part, int]:
        """The length of each part, in the order of a row. A part that is absent has length 0."""
        return {
            "value": 1,
            "violation": int(self.constrained),
            "objectives": self.objectives,
            "constraints": self.constraints,
            "gradient": self.gradient * self.dim,
            "jacobian": self.jacobian * self.constraints * self.dim,
            "gauss_newton": self.gauss_newton * self.dim * (self.dim + 1) // 2,
            "sums": self.sums,
        }

    @cached_property
    def size(self) -> int:
        return sum(self.sizes.values())

    @property
    def score_size(self) -> int:
        return 1 + self.constrained

    @property
    def extra_size(self) -> int:
        return self.size - self.score_size

    @cached_property
    def slices(self) -> dict[Part, slice]:
        """Where each part lies in a row."""
        ends = accumulate(self.sizes.values())
        return {part: slice(end - size, end) for (part, size), end in zip(self.sizes.items(), ends, strict=True)}

    def among_extras(self, part: Part) -> slice:
        """Where a part lies in a row that lacks the score."""
        whole = self.slices[part]
        return slice(whole.start - self.score_size, whole.stop - self.score_size)

    def in_order(self, parts: Mapping[Part, Sequence[_T]]) -> list[_T]:
        """One row from its parts."""
        for part, size in self.sizes.items():
            assert len(parts.get(part, ())) == size, f"{part} must have {size} entries"
        return [entry for part in self.sizes for entry in parts.get(part, ())]

    def constants(self) -> dict[str, int]:
        """The offsets that `outputs.h` reads."""
        offsets = {f"OUTPUT_{part.upper()}_AT": place.start for part, place in self.slices.items()}
        counts = {"OUTPUTS": self.size, "EXTRA_OUTPUTS": self.extra_size, "CONSTRAINED": self.constrained}
        return {**offsets, **counts, "OUTPUT_OBJECTIVES": self.objectives, "OUTPUT_CONSTRAINTS": self.constraints}
