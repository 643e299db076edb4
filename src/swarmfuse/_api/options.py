"""The keyword arguments that every search takes, for readers and type checkers."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import numpy as np
    from numpy.typing import DTypeLike

    from .._engine.result import Result
    from .._kernel.scheme import Method


class Options(TypedDict, total=False):
    """The options of `minimize` and its relatives. None stands for an option's default."""

    method: str | Method
    """A preset such as "auto" (the default), "pso" or "de", or an object such as `PSO(population=64)`."""
    runs: int
    """Independent runs, side by side. The result is the best; `result.runs` has them all."""
    max_iters: int | None
    """Iterations per run, after the start."""
    max_evals: int | None
    """Evaluations per run: a hard cap that includes the start, restarts and polish."""
    max_time: float | None
    """Seconds for all runs together, not counting compilation."""
    target: float | None
    """Stop at a feasible value at least this good."""
    stall: int | None
    """Stop after this many iterations with no improvement."""
    constraints: Any
    """Callables `g(x, *args) <= 0`, `Equal`, or SciPy's `LinearConstraint` and `NonlinearConstraint`."""
    x0: Any
    """One start point, or a row for each of several."""
    seed: int | np.random.Generator | None
    polish: bool | None
    """A local refinement at the end. On for "auto" and `fit`, off for the other methods."""
    device: str
    """"auto", "cpu", "cuda", "cuda:N", "opencl" or "opencl:N"."""
    dtype: DTypeLike
    """The search's precision: "float64" (the default) or "float32"."""
    fast_math: bool
    """Allow approximate sines, exponentials and divisions."""
    evaluate: Literal["auto", "compiled", "python", "vectorized", "device"]
    """How the objective runs. "auto" compiles it, or warns and calls it point by point."""
    driver: Literal["auto", "fused", "staged"]
    rng: Literal["auto", "xoshiro", "mwc64x", "philox"]
    """The generator. "auto" is the fastest for the device: xoshiro128++ on a CPU, MWC64X on a GPU."""
    workers: int | Executor | None
    """Processes (-1 for one per core), or an executor, over which to spread the work."""
    callback: Callable[[Result], Any] | None
    """Called with the result so far; a true return value stops the search."""
    callback_every: int | None
    """Iterations between callbacks. By default one for a Python objective, else one launch."""
    progress: bool | None
    """A bar, on terminals and in notebooks only. By default it appears after two seconds, and goes at the end."""
    history: bool
    """Keep rows of (evaluations, best value) in `result.history`."""
    checkpoint: str | os.PathLike[str] | None
    """A file to save to, and to resume from."""
    trust_checkpoint: bool
    """Resume although the objective, its `args` or the constraints look different, as after mending a crash."""
    chunk_size: int | None
    """How many problems of a batch, or runs of one problem, are in memory at a time."""
    profile: bool
    """Put the time of each phase, and the kernels' resources, in `result.profile`."""
