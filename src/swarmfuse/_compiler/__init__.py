"""Python function -> small typed IR -> C.

`frontend` interprets the function's syntax tree on the stand-ins of `values`, with `library` in place of NumPy and
its like. That builds a graph in `ir`, which prints it in the language of docs/kernels.md.
"""

import threading
from collections import OrderedDict
from typing import Any

from .program import CompileError, Program, Signature

__all__ = ["CompileError", "Program", "Signature", "translate"]

MOST_FUNCTIONS = 64
MOST_VARIANTS = 4

_lock = threading.Lock()
_cache: OrderedDict[Any, list[tuple[Program | CompileError, Any]]] = OrderedDict()


def translate(fun: Any, args: tuple[Any, ...], signature: Signature) -> Program:
    """Trace ``fun(x, *rows, *args)``, or raise `CompileError`. A repeated call only checks what the trace read."""
    from . import tracing  # loading the library takes longer than importing swarmfuse should
    from .frontend.capture import holds

    root = (fun, *args)
    key = signature, tuple(map(_identity, root))
    with _lock:
        variants = _cache.get(key, [])
    outcome = next((outcome for outcome, guards in variants if holds(guards, root)), None)
    if outcome is None:
        outcome, guards = tracing.trace(root, signature)
        variants = [(outcome, guards), *variants[: MOST_VARIANTS - 1]]
    with _lock:
        _cache[key] = variants
        _cache.move_to_end(key)
        while len(_cache) > MOST_FUNCTIONS:
            _cache.popitem(last=False)
    if isinstance(outcome, CompileError):
        raise CompileError(*outcome.args)
    return outcome


def _identity(value: Any) -> Any:
    """Sorts calls into buckets; the guards decide."""
    return (
        value.__code__ if type(value).__name__ in ("function", "method") and hasattr(value, "__code__") else type(value)
    )
