"""What the benchmark scripts share: their command line, timing, C baselines and Markdown output."""

import argparse
import ctypes
import multiprocessing
import os
import platform
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np

import swarmfuse as sf

BASELINES = Path(__file__).with_name("baselines")
C_COMPILER = os.environ.get("CC", "cc")
C_FLAGS = ("-O3", "-march=native")
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def main(description, parts):
    """Run the chosen `parts`, a dict of functions that take the options: `devices` (a list) and `quick`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="part", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--device", dest="devices", nargs="+", default=["cpu"], help="one or several")
    parser.add_argument("--quick", action="store_true", help="a small size, to try the script")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"unknown part {', '.join(sorted(unknown))}: use {', '.join(parts)}")
    print(machine(options.devices), flush=True)
    for name in options.parts or parts:
        start = time.perf_counter()
        parts[name](options)
        print(f"\n<!-- {name} took {time.perf_counter() - start:.0f} s -->", flush=True)


def machine(devices=()):
    """A line that names the hardware and the versions."""
    wanted = {"cpu", *devices, *(f"{name}:0" for name in devices)}
    hardware = [str(device) for device in sf.devices() if device.name in wanted]
    compiler = subprocess.run([C_COMPILER, "--version"], capture_output=True, text=True, check=True).stdout
    versions = [f"swarmfuse {sf.__version__}", f"Python {platform.python_version()}", f"NumPy {np.__version__}"]
    return "; ".join([*hardware, *versions, f"C baselines: {compiler.splitlines()[0]} {' '.join(C_FLAGS)}"])


def on_cores(count):
    """A context in which searches on the CPU have so many threads."""
    return mock.patch.dict(os.environ, SWARMFUSE_THREADS=str(count))


def timed(call, clock=time.perf_counter):
    """The seconds that one call takes, and its result."""
    start = clock()
    result = call()
    return clock() - start, result


def timed_warm(call, repeats=3, clock=time.perf_counter):
    """The median seconds of `repeats` calls after one that is not timed, and the last result."""
    call()
    times, results = zip(*(timed(call, clock) for _ in range(repeats)), strict=True)
    return statistics.median(times), results[-1]


def in_parallel(calls):
    """The results of calls that release the GIL, such as builds and C baselines, made on all cores."""
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(lambda call: call(), calls))


def timed_in_parallel(calls):
    """(CPU seconds, result) of each of some single-threaded calls, made on all cores."""
    return in_parallel([lambda call=call: timed(call, time.thread_time) for call in calls])


def in_processes(function, *columns):
    """As `map`, with a process for each core. The function and its arguments must be picklable."""
    columns = [list(column) for column in columns]
    with ProcessPoolExecutor(min(CORES, len(columns[0])), multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(function, *columns))


def fill_cache(searches):
    """Build the kernels of some searches on all cores. Each is a picklable `partial` of `minimize`."""
    in_processes(_start_only, searches)


def _start_only(search):
    search(max_iters=0)


def build_c(path, **defines):
    """A C file as a loaded library, with a macro for each keyword."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "baseline.so")
        macros = [f"-D{name}={value}" for name, value in defines.items()]
        subprocess.run([C_COMPILER, *C_FLAGS, *macros, "-shared", "-fPIC", path, "-o", library, "-lm"], check=True)
        return ctypes.CDLL(str(library))


def call_c(function, *arguments):
    """Call a C function that returns a double. An int goes as `long`, a float as `double`, an array as a pointer."""

    def converted(value):
        if isinstance(value, np.ndarray):
            return ctypes.c_void_p(value.ctypes.data)
        return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_long(value)

    function.restype = ctypes.c_double
    return function(*map(converted, arguments))


def figure(value):
    """A table cell: three significant digits for a float, but every digit before the point up to a million."""
    if isinstance(value, float | np.floating):
        return f"{value:,.0f}" if 100 <= abs(value) < 1e6 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def print_table(title, header, rows):
    """A Markdown table under a line of text."""
    print("", title, "", sep="\n")
    print_row(header)
    print("|---" * len(header) + "|", flush=True)
    for row in rows:
        print_row(row)


def print_row(row):
    print("| " + " | ".join(map(figure, row)) + " |", flush=True)
