"""`operator`. Where a built-in function does the same, both are in `builtins.py`."""

import functools
import operator
from collections.abc import Callable
from typing import Any

from ...arrays import indexing
from ...dispatch import attributes, operators, sequences, subscripts
from ...dispatch.registry import Builtin, handles
from ...ir import ops

handles(operator.not_, folds=False)(lambda value: operators.boolean(ops.logical_not(operators.truth(value))))
handles(operator.index)(lambda value: sequences.integer(indexing.as_index(value)))
handles(operator.getitem, folds=False)(subscripts.getitem)
for _name in operators.UFUNCS.keys() - {"abs"}:
    _apply = operators.unary if _name in ("neg", "pos", "invert") else operators.binary
    handles(getattr(operator, f"__{_name}__"), folds=False)(functools.partial(_apply, _name))


def _getter(get: Callable[[Any, Any], Any], *keys: Any) -> Builtin:
    return Builtin(lambda owner: tuple(get(owner, key) for key in keys) if len(keys) > 1 else get(owner, keys[0]))


handles(operator.itemgetter, folds=False)(functools.partial(_getter, subscripts.getitem))
handles(operator.attrgetter, folds=False)(
    functools.partial(_getter, lambda owner, name: functools.reduce(attributes.get, name.split("."), owner))
)
