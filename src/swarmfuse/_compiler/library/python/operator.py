"""`operator`. Where a built-in function does the same, both are in `builtins.py`."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from ...arrays import indexing, numbers
from ...dispatch import attributes, operators, subscripts
from ...dispatch.registry import Builtin, handles
from ...ir import ops
from ...values.conversions import as_scalar
from .numbers import to_integer

handles(operator.not_, folds=False)(lambda value: operators.boolean(ops.logical_not(operators.truth(value))))
handles(operator.index)(
    lambda value: indexing.as_index(value) and to_integer("trunc", as_scalar(value))  # the first refuses a float
)
handles(operator.getitem, folds=False)(subscripts.getitem)
for _name in numbers.UFUNCS.keys() - {"abs"}:
    _apply = operators.unary if _name in ("neg", "pos", "invert") else operators.binary
    handles(getattr(operator, f"__{_name}__"), folds=False)(functools.partial(_apply, _name))


def _getter(get: Callable[[Any, Any], Any], *keys: Any) -> Builtin:
    return Builtin(lambda owner: tuple(get(owner, key) for key in keys) if len(keys) > 1 else get(owner, keys[0]))


handles(operator.itemgetter, folds=False)(functools.partial(_getter, subscripts.getitem))
handles(operator.attrgetter, folds=False)(
    functools.partial(_getter, lambda owner, name: functools.reduce(attributes.get, name.split("."), owner))
)
