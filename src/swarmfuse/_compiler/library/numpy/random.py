"""Generators of `numpy.random` that the function makes itself from a constant seed."""

import copy
from typing import Any

import numpy as np

from ...control import flow
from ...dispatch import calls, folding, operators
from ...dispatch.guards import MISSING
from ...dispatch.registry import Builtin, Partial, handles
from ...program import Unsupported
from ...values.conversions import as_tensor
from ...values.state import Box


class Draws(Box):
    """A random generator made inside the function from a static seed, so that every call draws the same numbers."""


def _seeded(make: Any, seed: Any = None) -> Draws:
    if seed is None:
        raise calls.unsupported_call(make)
    return Draws(make(folding.static(seed, "the seed")))


def _draw(owner: Draws, name: str, /, *args: Any, **options: Any) -> Any:
    generator = copy.deepcopy(owner.read())
    try:
        drawn = folding.run(getattr(generator, name), *args, **options)
    except folding.NotStatic:
        if name != "normal":
            raise Unsupported(f"{name} with computed parameters does not compile", "Scale fixed samples") from None
        given = {"loc": 0, "scale": 1} | dict(zip(("loc", "scale", "size"), args, strict=False)) | options
        shape = np.broadcast_shapes(*(as_tensor(given[key]).shape for key in ("loc", "scale")))
        flow.throw_if(operators.truth(calls.call(np.any, calls.call(np.less, given["scale"], 0))), ValueError)
        unit = folding.run(generator.standard_normal, given.get("size") or shape or None)
        drawn = calls.call(np.add, given["loc"], calls.call(np.multiply, given["scale"], unit))
    owner.write(generator)
    return drawn


def _generator_method(owner: Any, name: str) -> Any:
    return Partial(Builtin(_draw), (owner, name)) if isinstance(owner, Draws) and name != "shuffle" else MISSING


for _name in ("default_rng", "RandomState"):
    handles(f"numpy.random.{_name}", folds=False)(lambda seed=None, name=_name: _seeded(getattr(np.random, name), seed))


calls.ATTRIBUTE_HOOKS.append(_generator_method)
