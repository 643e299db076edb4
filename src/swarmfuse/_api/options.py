"""The keyword arguments that every search takes, for readers and type checkers."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import numpy as np
    from numpy.typing import DTypeLike

    from .._engine.result import Result
    from .._kernel.scheme import Method


class Options(TypedDict, total=False):
    """The keyword arguments of `minimize` and its relatives. None stands for an option's default.

    `max_iters`, `max_evals` and `max_time` are budgets. Without any of them the method's default budget applies, which
    grows with the number of variables.
    """

    method: str | Method
    """A preset such as "auto" (the default), "pso" or "de", or an object such as `PSO(population=64)`."""
    runs: int
    """How many independent runs to make side by side, by default 1. The result is the best of them."""
    max_iters: int | None
    """The most iterations of a run after its start, which is iteration 0."""
    max_evals: int | None
    """The most evaluations of a run. This hard cap includes the start, restarts and the polish, so the last generation
    may be partial."""
    max_time: float | None
    """Seconds for the whole call, not counting compilation. An evaluation under way is finished, and chunks that have
    not begun are left out."""
    timeout: float | None
    """A cap in seconds, not counting compilation. Unlike `max_time` it is no budget to spend: the search stops by its
    usual rules if it can, and otherwise with the status "max_time". Chunks that have not begun are then left out."""
    target: float | None
    """Stop at a feasible value that is at least this good."""
    stall: int | None
    """Stop after this many iterations with no improvement."""
    constraints: Any
    """One constraint or a list of them. Each is a function `g(x, *args)` that must be at most 0, an `Equal`, SciPy's
    `LinearConstraint` or `NonlinearConstraint`, or `Returned` for values that the objective returns. With named
    variables the functions take the names, as the objective does."""
    x0: Any
    """A start point inside the bounds, or a list of several. With named variables a point may be a dictionary, which
    can leave out those with finite bounds. A discrete variable takes its nearest value."""
    jac: Callable[..., Any] | bool | None
    """For an objective that runs in Python: a function that is called like it and returns the gradient as an array in
    the order of `x`, or True if the objective returns `(value, gradient)`. "auto" and the polish use it, unless there
    are constraints or discrete variables. A compiled objective is differentiated for you."""
    seed: int | np.random.Generator | None
    """An int, or a NumPy `Generator` or `SeedSequence` from which one is drawn. By default each call has a new seed."""
    polish: bool | None
    """Whether to refine the best point at the end by a local search, which may use up to a tenth of `max_evals`. It is
    on for "auto" and `fit`, and off for the other methods. A search ended by the clock or a callback has no polish."""
    device: str | Sequence[str]
    """Where the search runs: "auto" (the default), "cpu", "cuda", "cuda:N", "opencl" or "opencl:N". A compiled
    objective can use a list of several GPUs of one model."""
    dtype: DTypeLike
    """The search's precision: "float64" (the default) or "float32"."""
    fast_math: bool
    """Allow approximate sines, exponentials, logarithms, roots and divisions. It is off by default."""
    evaluate: Literal["auto", "compiled", "python", "vectorized", "device"]
    """How the objective runs.

    - "auto", the default, compiles it if possible, and otherwise warns and uses "python".
    - "compiled" compiles it, or raises `CompileError`.
    - "python" calls it once for each point.
    - "vectorized" calls it with an `(n, dim)` array of points. Named variables each gain a leading axis of `n`.
    - "device" does the same with a DLPack array on the search's device.

    With the last two, constraints still take one point, and a batch's data comes with a row for each point.
    """
    driver: Literal["auto", "fused", "staged"]
    """How the steps of a search are launched. "fused" runs many steps in one kernel, and "staged" launches three
    kernels for each step. "auto", the default, chooses by the shape of the job. On CUDA, naming a driver also
    builds the default method as a whole, which takes much longer."""
    rng: Literal["auto", "xoshiro", "mwc64x", "philox"]
    """The random number generator. "auto", the default, means xoshiro128++ on a CPU and MWC64X on CUDA and OpenCL."""
    workers: int | Executor | None
    """Where to spread the work: a number of processes (-1 for one per core), an `Executor` or a Dask client."""
    asynchronous: bool
    """With `workers`, for an objective that runs in Python: a worker that is free gets a new point at once. The result
    then depends on timing, and a seed no longer repeats it. It is off by default."""
    callback: Callable[[Result], Any] | None
    """A function that is called with the result so far. If it returns a true value, the search stops."""
    callback_every: int | None
    """Iterations between calls of the callback. By default it is called after each iteration of an objective that runs
    in Python, and about every 50 ms for a compiled one."""
    progress: bool | None
    """Whether to show a progress bar, which appears only on terminals and in notebooks. By default it comes after two
    seconds and goes at the end. True shows it at once and keeps it, and False never shows it. A long build has a
    bar too."""
    history: bool
    """Keep the best value against the number of evaluations, in `result.history`. It is off by default."""
    checkpoint: str | os.PathLike[str] | None
    """A file to save the search to, and to resume it from."""
    trust_checkpoint: bool
    """Resume although the objective, its `args` or the constraints look different, as after mending a crash. It is off
    by default."""
    chunk_size: int | None
    """How many problems of a batch, or runs of one problem, are in memory at a time. The default follows from their
    memory and cost. It never changes the result."""
    profile: bool
    """Put each kernel's time and resources in `result.profile`. It is off by default."""
