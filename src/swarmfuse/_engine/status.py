"""Why a search ended."""

from enum import IntEnum


class Status(IntEnum):
    """The kernels set the first six, and the host the rest. Checkpoints store these numbers, so they never change."""

    RUNNING = 0
    TARGET = 1
    CONVERGED = 2
    STALL = 3
    MAX_ITERS = 4
    MAX_EVALS = 5
    MAX_TIME = 6
    CALLBACK = 7
    INTERRUPTED = 8
