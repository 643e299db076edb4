"""Python function -> small typed IR -> C.

`frontend` interprets the function's syntax tree on the proxies of `values`, with `library` in place of NumPy and its
like. That builds a graph in `ir`, which `codegen` prints in the kernel language. See docs/internals/compiler.md.
"""

from typing import Any

from .program import FAILED_SOLVE, LONG_LOOP, CompileError, Flag, Program, Reductions, Signature, Variable

__all__ = [
    "FAILED_SOLVE",
    "LONG_LOOP",
    "CompileError",
    "Flag",
    "Program",
    "Reductions",
    "Signature",
    "Variable",
    "translate",
]


def translate(fun: Any, args: tuple[Any, ...], signature: Signature) -> Program:
    """Trace ``fun(x, *rows, *args)``, or raise `CompileError`. A repeated call only checks what the trace read."""
    from .cache import translation  # loading the library takes longer than importing swarmfuse should

    outcome = translation((fun, *args), signature)
    if isinstance(outcome, CompileError):
        raise CompileError(*outcome.args)
    return outcome
