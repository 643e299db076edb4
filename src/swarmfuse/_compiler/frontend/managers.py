"""`with` on an object whose class defines `__enter__` and `__exit__` in Python."""

from collections.abc import Callable
from typing import Any

from ..control import flow
from ..dispatch import calls, classes, operators
from ..ir.nodes import const
from ..program import Unsupported
from ..values.state import Poison

_ERROR = Poison("a context manager looks at the error that ends its block", "Use try and except")


def run(manager: Any, block: Callable[[Any], None]) -> None:
    """Trace `block` on what the manager gives. It must let every error pass."""
    enter, leave = (classes.special(manager, name) for name in ("__enter__", "__exit__"))
    if not (enter and leave):
        raise Unsupported("this context manager does not compile", "Move it outside the function")

    def cleanup(error: type | None) -> None:
        details = (_ERROR,) * 3 if error else (None,) * 3
        swallows = calls.call(leave, *details)
        if error and operators.truth(swallows) is not const(False):
            raise Unsupported("a context manager that swallows errors does not compile", "Use try and except")

    value = calls.call(enter)
    savepoint = flow.Savepoint()
    cleanup(Exception)  # for the errors that nothing catches, which take no path
    savepoint.restore()
    flow.always(lambda: block(value), cleanup)
