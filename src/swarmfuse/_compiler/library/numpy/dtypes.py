"""NumPy's questions about types, and its error state."""

import numpy as np

from ...dispatch import classes, folding
from ...dispatch.registry import handles
from ...values.objects import Dict
from ...values.scalars import Scalar
from ..python.contexts import quiet

handles(np.isscalar, folds=False)(lambda value: isinstance(value, Scalar) or np.isscalar(value))
handles(np.iterable, folds=False)(
    lambda value: hasattr(classes.class_of(value), "__iter__") and getattr(value, "ndim", 1) > 0
)


handles(np.errstate, folds=False)(quiet)
handles(np.geterr, folds=False)(lambda: Dict(dict(np.geterr())))
handles(np.seterr, folds=False)(lambda all=None, **actions: quiet(all=all, **actions) and Dict(dict(np.geterr())))
for _pure in (np.dtype, np.finfo, np.iinfo):
    handles(_pure)(lambda *args: folding.static(args))
