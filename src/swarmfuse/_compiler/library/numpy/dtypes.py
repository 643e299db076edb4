"""NumPy's questions about types, and its error state."""

import types
from typing import Any

import numpy as np

from ...arrays import numbers
from ...dispatch import attributes, calls, classes, folding
from ...dispatch.guards import CAPTURES, MISSING, read_attribute, read_cell
from ...dispatch.registry import handles
from ...frontend.interpreter import QUIET
from ...program import Unsupported
from ...values.objects import Array, Dict, MaskedArray
from ...values.scalars import Scalar

handles(np.isscalar, folds=False)(lambda value: isinstance(value, Scalar) or np.isscalar(value))
handles(np.iterable, folds=False)(
    lambda value: hasattr(classes.class_of(value), "__iter__") and getattr(value, "ndim", 1) > 0
)


@handles(np.errstate, folds=False)
def _errstate(all: Any = None, **actions: Any) -> object:
    if not {all, *actions.values()} <= {"ignore", "warn", None}:
        raise Unsupported("turning floating-point warnings into errors does not compile", "Test with np.isfinite")
    return QUIET


@handles(np.seterr, np.geterr, folds=False)
def _seterr(all: Any = None, **actions: Any) -> Dict:
    _errstate(all, **actions)
    return Dict(dict(np.geterr()))


for _pure in (np.dtype, np.finfo, np.iinfo):
    handles(_pure)(lambda *args: folding.static(args))


@handles(np.result_type)
def _result_type(*values: Any) -> Any:
    def sample(value: Any) -> Any:
        numbers.check_dtype(value)
        if isinstance(value, Array | MaskedArray):
            return attributes.get(value, "dtype")
        return classes.sample_of(value) if isinstance(value, Scalar) else folding.static(value)

    return np.result_type(*map(sample, values))


def _under_errstate(owner: Any, name: str) -> Any:
    """A function that `np.errstate` decorates."""
    code = owner.__code__ if name == "__call__" and isinstance(owner, types.FunctionType) else None
    if code is None or not code.co_qualname.startswith("errstate.__call__"):
        return MISSING
    CAPTURES.pin(owner)
    state = CAPTURES.read(owner, read_cell, code.co_freevars.index("self"))
    _errstate(**{kind: read_attribute(state, f"_{kind}") for kind in ("all", *np.geterr())})
    return read_attribute(owner, "__wrapped__")


calls.ATTRIBUTE_HOOKS.append(_under_errstate)
