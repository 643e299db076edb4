"""Compare generated programs with Python, many to a build.

    python -m tests.compiler.frontend.long_run 20000 --processes 16

Three in four come from `typed_programs.py`, and the rest from `programs.py`. The exit status is 1 if a kernel differs
from Python at a point without setting a flag.
"""

import argparse
import collections
import gc
import linecache
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np

from swarmfuse._compiler import CompileError, Signature, translate
from tests.compiler.frontend import programs, typed_programs
from tests.compiler.harness import in_python
from tests.probe import flags_at, written

MOST_LINES = 1500


def dyadic_points(finite=False):
    rng = np.random.default_rng(0)
    points = rng.integers(-8, 9, (32, 6)) / 4
    if not finite:
        special = rng.random((12, 6)) < 0.2
        points[20:] = np.where(special, rng.choice([np.nan, np.inf, -np.inf], (12, 6)), points[20:])
    return points


def function_of(family, seed):
    text, name = family.source([seed]), f"<{family.__name__} {seed}>"
    linecache.cache[name] = len(text), None, text.splitlines(True), name
    namespace = {"__name__": "generated"}
    exec(compile(text, name, "exec"), namespace)
    return namespace[f"f{seed}"]


def joined(parts):
    """One program that writes what each of several does. A failure in one leaves the others alone."""
    texts, calls, data, ints, out = [], [], 0, 0, 0
    for k, part in enumerate(parts):
        texts.append(part.source.replace("INLINE void objective(", f"NOINLINE_ON_CPU void part{k}("))
        calls.append(f"own.data = p->data + {data}, own.ints = p->ints + {ints}, part{k}(&own, out + {out});")
        data, ints, out = data + len(part.data), ints + len(part.ints), out + part.written
    source = "\n".join([*texts, "INLINE void objective(Point *p, real *out) {", "Point own = *p;", *calls, "}"])
    tables = {name: np.concatenate([getattr(part, name) for part in parts]) for name in ("data", "ints")}
    worst = max(part.worst_cost for part in parts)
    return replace(
        parts[0], source=source, worst_cost=worst, outputs=out, raises=False, flags=(), reads_all=True, **tables
    )


def check(family, seeds, double=True, device="cpu"):
    """How many programs had each outcome, and a line for each that differs in silence."""
    signature, points = Signature(6, double), dyadic_points(finite=family is typed_programs)
    counts, compiled, wrong = collections.Counter(), {}, []
    for seed in seeds:
        function = function_of(family, seed)
        try:
            program = translate(function, (), signature)
        except CompileError as error:
            counts["fall back"] += 1
            wrong += [f"{family.__name__} {seed}: {error}"] * ("could not be traced" in str(error))
            continue
        if program.source.count("\n") > MOST_LINES:
            counts["too long to build"] += 1
        else:
            compiled[seed] = function, program
    rows = (
        written(joined([program for _, program in compiled.values()]), signature, points, device) if compiled else None
    )
    for seed, (function, program) in compiled.items():
        own, rows = rows[:, : program.written], rows[:, program.written :]
        want = in_python(function, points, width=program.outputs, also=(TypeError,))
        told = np.any(
            [np.zeros(len(points), bool), *(at for flag, at in flags_at(program, own).items() if flag.inexact)], 0
        )
        got = own[:, : program.outputs]
        bad = np.argwhere(~np.isclose(got, want, 1e-9, 1e-11, equal_nan=True) & ~told[:, None])
        counts["differ" if len(bad) else "agree or report" if told.any() else "agree"] += 1
        wrong += [f"{family.__name__} {seed} at {points[k]}, [{c}]: {got[k, c]} != {want[k, c]}" for k, c in bad[:1]]
    return counts, wrong


def _block(first):
    """Of 128 programs, in three builds."""
    seeds = range(first * 96, first * 96 + 96)
    groups = [
        (typed_programs, [s for s in seeds if typed_programs.is_double(s) == double], double) for double in (1, 0)
    ]
    found = [check(family, some, bool(double)) for family, some, double in groups]
    found.append(check(programs, range(first * 32, first * 32 + 32)))
    return sum((counts for counts, _ in found), collections.Counter()), [line for _, lines in found for line in lines]


def _collect_seldom():
    """By default, the garbage collector takes a tenth of the time of tracing."""
    gc.freeze()
    gc.set_threshold(200_000)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("count", type=int)
    parser.add_argument("--skip", type=int, default=0, help="how many programs to leave out at the start")
    parser.add_argument("--processes", type=int, default=1)
    given, total, failed = parser.parse_args(), collections.Counter(), False
    pool = ProcessPoolExecutor(given.processes, initializer=_collect_seldom)
    with tempfile.TemporaryDirectory() as folder, pool:
        os.environ["SWARMFUSE_CACHE"] = folder
        for counts, wrong in pool.map(_block, range(given.skip // 128, -(-(given.skip + given.count) // 128))):
            total, failed = total + counts, failed or bool(wrong)
            print(*wrong, f"{total.total():,} programs: {dict(total)}", sep="\n", flush=True)
    sys.exit(failed)
