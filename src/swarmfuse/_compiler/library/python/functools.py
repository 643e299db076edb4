"""`functools`. A cache changes no value, so it is left out."""

import functools
from typing import Any

from ...dispatch.registry import Builtin, Closure, Partial, handles, traced

handles(functools.partial, folds=False)(lambda function, /, *args, **options: Partial(function, args, options))
handles(functools.wraps, folds=False)(lambda _: Builtin(lambda function: function))
handles(functools.cache, folds=False)(lambda function: function)
handles(functools.lru_cache, folds=False)(
    lambda maxsize=None, typed=False: maxsize if isinstance(maxsize, Closure) else Builtin(lambda function: function)
)


_NOTHING = object()


@traced(functools.reduce, folds=False)
def _reduce(function: Any, items: Any, initial: Any = _NOTHING) -> Any:
    values = list(items)
    total = values[0] if initial is _NOTHING else initial
    for value in values[1:] if initial is _NOTHING else values:
        total = function(total, value)
    return total
