"""Everything that shapes a kernel, apart from the device and the plan: the key under which builds are reused."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..._compiler import Program
from ..._kernel import scheme as fields
from ..._kernel.scheme import Field, Scheme, Type
from ..._problem.problem import Problem
from ..._problem.settings import GENERATORS, Settings

_STREAM_WORDS = {"xoshiro": 4, "mwc64x": 2, "philox": 8}

_MEETING_FIELDS = ("until", "due", "met", "meetings", "closed")
_POLISH_FIELDS = ("polishing", "ending", "held")
_DRIVER_FIELDS = (
    *(
        fields.uniform(name, "i64")
        for name in ("steps", "iteration", "evals", "budget", "improved_at", "until", "due", "notes")
    ),
    *(fields.uniform(name, "scalar") for name in ("record_value", "record_violation")),
    *map(fields.uniform, ("status", "begun", "wanted", "done", "proposed", "improved", "settled")),
    *map(fields.uniform, (*_POLISH_FIELDS, "met", "meetings", "closed")),
    fields.own_vector("x"),
    fields.scores("scores"),
)


class Decode(IntEnum):
    """How the kernel gets the objective's variables from a particle's coordinates."""

    NONE = 0
    TABLE = 1
    KEYS = 2
    COPY = 3


@dataclass(frozen=True)
class Blueprint:
    prefix: str
    sources: tuple[Path, ...]
    objective: str | None
    """The translated objective; None when the host evaluates."""
    fields: tuple[Field, ...]
    constants: tuple[tuple[str, int], ...]
    options: tuple[tuple[str, Type], ...]
    tables: tuple[tuple[str, Type], ...]
    lanes: int
    swarms: int
    meets: bool
    coords: int
    """Stored values per point: the variables, or the words that hold them."""
    packed: bool
    decode: Decode
    reads_all: bool
    constrained: bool
    outputs: int
    double: bool
    fast_math: bool

    def __hash__(self) -> int:
        """From the parts that are quick to hash and tell most blueprints apart."""
        return hash((self.prefix, self.objective, self.constants, self.lanes, self.swarms, self.double))

    @property
    def polishes(self) -> bool:
        return bool(dict(self.constants)["POLISH"])

    @property
    def idle(self) -> set[str]:
        """The driver's fields that this kernel has no use for. Never saving them frees their registers."""
        return {*(() if self.meets else _MEETING_FIELDS), *(() if self.polishes else _POLISH_FIELDS)}


class _Setting(NamedTuple):
    """What a blueprint takes from the problem, the options and the device."""

    dim: int
    cube: bool
    decode: Decode
    constrained: bool
    extras: int
    objective: str | None
    reads_all: bool
    raises: bool
    generator: str
    double: bool
    fast_math: bool


def draw_blueprint(
    problem: Problem, settings: Settings, scheme: Scheme, program: Program | None, threaded: bool
) -> Blueprint:
    """Combine a method's needs with those of the problem and the driver."""
    space, decode = problem.space, Decode.NONE
    if program and scheme.encoding == "box":
        decode = Decode.KEYS if space.family == "permutation" else Decode(space.codes is not None)
    # A GPU multiplies 32 by 32 bits in one instruction and is short of logic units; SIMD lanes are the other way round.
    generator = settings.rng if settings.rng != "auto" else "mwc64x" if threaded else "xoshiro"
    setting = _Setting(
        dim=space.dim,
        cube=threaded and space.is_cube,
        decode=decode,
        constrained=bool(problem.limits),
        extras=space.dim * (space.dim + 3) // 2 + problem.tallies if scheme.derivatives else 0,
        objective=program.source if program else None,
        reads_all=bool(program and program.reads_all),
        raises=bool(program and program.raises),
        generator=generator,
        double=settings.dtype.itemsize == 8,
        fast_math=settings.fast_math,
    )
    return _draw(scheme, setting)


@lru_cache(maxsize=64)
def _draw(scheme: Scheme, setting: _Setting) -> Blueprint:
    packed, words = scheme.encoding == "bits", _STREAM_WORDS[setting.generator]
    state = (*_DRIVER_FIELDS, fields.own("stream", words, "u32"), *scheme.fields)
    if scheme.team_random:
        state += (fields.own("team_stream", words, "u32"),)
    if setting.extras:
        state += (fields.own("extras", setting.extras),)
    outputs = 1 + setting.constrained + setting.extras
    constants = {
        "DIM": setting.dim,
        "RNG": GENERATORS.index(setting.generator),
        "CUBE": setting.cube,
        "RNG_WORDS": words,
        "TEAM_RANDOM": scheme.team_random,
        "POLISH": scheme.polish_evals > 0,
        "RAISES": setting.raises,
        "WRITTEN": outputs + setting.raises,
        **scheme.constants,
    }
    tables: dict[str, Type] = {"low": "scalar", "high": "scalar", "starts": "gene", "codes": "scalar", "data": "scalar"}
    tables |= {name: "scalar" if table.dtype.kind == "f" else "int" for name, table in scheme.tables.items()}
    blueprint = Blueprint(
        prefix=scheme.prefix,
        sources=scheme.sources,
        objective=setting.objective,
        fields=state,
        constants=tuple(constants.items()),
        options=tuple(
            (name, "scalar" if isinstance(value, float) else "int") for name, value in scheme.options.items()
        ),
        tables=(*tables.items(), ("ints", "whole")),
        lanes=scheme.lanes,
        swarms=scheme.swarms,
        meets=scheme.meets,
        coords=-(-setting.dim // 32) if packed else setting.dim,
        packed=packed,
        decode=setting.decode,
        reads_all=setting.reads_all,
        constrained=setting.constrained,
        outputs=outputs,
        double=setting.double,
        fast_math=setting.fast_math,
    )
    return _first_equal(blueprint)


@lru_cache(maxsize=512)
def _first_equal(blueprint: Blueprint) -> Blueprint:
    """One object for equal blueprints, so that the caches of plans and layouts need not compare their fields."""
    return blueprint
