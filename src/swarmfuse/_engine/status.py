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


class Signal(IntEnum):
    """What the host asks of a kernel that is running."""

    SKIP = 1
    """Start no more evaluations."""
    ABANDON = 2
    """Also leave the long loops of those under way."""
