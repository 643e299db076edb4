"""NumPy's questions about types, and its error state."""

from typing import Any

import numpy as np

from ...dispatch import classes, folding
from ...dispatch.registry import handles
from ...frontend.interpreter import QUIET
from ...program import Unsupported
from ...values.objects import Dict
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
