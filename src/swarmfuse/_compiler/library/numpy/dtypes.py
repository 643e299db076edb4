"""NumPy's questions about types, and its error state."""

import numpy as np

from ...dispatch import classes, folding
from ...dispatch.registry import handles
from ...values.scalars import Scalar
from ..python.contexts import quiet

handles(np.isscalar, folds=False)(lambda value: isinstance(value, Scalar) or np.isscalar(value))
handles(np.iterable, folds=False)(
    lambda value: hasattr(classes.class_of(value), "__iter__") and getattr(value, "ndim", 1) > 0
)


handles(np.errstate, folds=False)(quiet)
for _pure in (np.dtype, np.finfo, np.iinfo):
    handles(_pure)(lambda *args: folding.static(args))
