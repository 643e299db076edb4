"""A method's scheme for a task. Laying one out is a large part of a warm call, so recent ones are kept."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache

from ... import _methods
from ..._kernel.scheme import Method, Scheme, Task
from ..._methods.local.polish import with_polish

_OUR_METHODS = _methods.__name__ + "."
_PLAIN = frozenset((type(None), bool, int, float, str))


@dataclass(frozen=True)
class _Request:
    options: tuple[object, ...] | None
    task: Task
    polish: bool
    method: Method = field(compare=False)


def scheme_for(method: Method, task: Task, polish: bool | None) -> Scheme:
    """With the polish, if that is asked for or is the method's default."""
    request = _Request(_options(method), task, method.polishes if polish is None else polish, method)
    return _remembered(request) if request.options else _laid_out(request)


def _options(method: object) -> tuple[object, ...] | None:
    """All that a method's scheme depends on; None if it holds an array, or is a user's, which may read anything."""
    if not type(method).__module__.startswith(_OUR_METHODS):
        return None
    options: list[object] = [type(method)]
    for value in vars(method).values():
        if type(value) not in _PLAIN and not (isinstance(value, Method) and (value := _options(value))):
            return None
        options.append(value)
    return tuple(options)


def _laid_out(request: _Request) -> Scheme:
    scheme = request.method.scheme(request.task)
    return with_polish(scheme, request.task) if request.polish and not scheme.sampler else scheme


_remembered = lru_cache(maxsize=64)(_laid_out)
