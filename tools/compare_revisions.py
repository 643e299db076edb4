"""Show that a refactor changes nothing, by comparing the working tree with a git revision over `tests/registry.py`.

    python tools/compare_revisions.py kernels HEAD     # the preprocessed C of each call, for each back end
    python tools/compare_revisions.py results 05be9df  # the bits of each call's result on the CPU

Two kernels count as the same if they differ only in comments, spacing and names that are new or gone, which
are listed. Comparing kernels builds nothing, so it takes seconds. The exit status is 1 if anything differs.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TARGETS = ("cpu", "cuda", "opencl")
TOKEN = re.compile(r"(?P<name>[A-Za-z_]\w*)|\.?\d(?:[eEpP][+-]|[\w.])*|\S")
RESULT_FIELDS = ("x", "fun", "violation", "nfev", "nit", "status", "stderr", "agreed")


def kernels(pattern):
    """The tokens of each kernel, after the preprocessor."""
    from tests.lowering import source_of
    from tests.registry import CALLS

    found = {}
    for name in filter(re.compile(pattern).search, CALLS):
        for target in TARGETS:
            source = re.sub(r"#include <.*>", "", source_of(CALLS[name], target))
            command = ["cc", "-E", "-P", "-w", "-march=native", "-x", "c", "-"]
            text = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
            found[f"{name} on {target}"] = [token[0] for token in TOKEN.finditer(text)]
    return found


def results(pattern):
    """A digest of each field of each result."""
    import numpy as np

    from tests.registry import CALLS

    found = {}
    for name in filter(re.compile(pattern).search, CALLS):
        function, arguments, options = CALLS[name]
        result = function(*arguments, **{"device": "cpu", "seed": 3, "runs": 2, "max_evals": 30_000, **options})
        fields = result if "objectives" in result else result.runs  # the runs of a front differ in length
        digests = {field: np.asarray(fields[field]).tobytes() for field in RESULT_FIELDS if field in fields}
        found[name] = [f"{field}={hashlib.sha256(data).hexdigest()[:8]}" for field, data in digests.items()]
    return found


def first_difference(old, new, renamed):
    """Where two lists of tokens part, or None. A name may differ if it is new or gone; it is added to `renamed`."""
    old_names, new_names = set(old), set(new)
    for place, (a, b) in enumerate(zip(old, new, strict=False)):
        if a != b and not (a.isidentifier() and b.isidentifier() and (a not in new_names or b not in old_names)):
            return place
        if a != b:
            renamed.setdefault(a, set()).add(b)
    return None if len(old) == len(new) else min(len(old), len(new))


def collect(what, pattern, source_tree, tests_tree):
    """Run `kernels` or `results` in a new process, with the package of one tree and the registry of another."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(source_tree / "src"), str(tests_tree)])}
    command = [sys.executable, __file__, what, "--collect", "--only", pattern]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


def compare(what, revision, pattern):
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        archive = subprocess.run(["git", "archive", revision], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        # Kernels are reached through internals, so each tree uses its own tests for those.
        trees = [(Path(folder), Path(folder) if what == "kernels" else ROOT), (ROOT, ROOT)]
        old, new = pool.map(lambda pair: collect(what, pattern, *pair), trees)
    renamed, differing, common = {}, 0, [name for name in new if name in old]
    for name in common:
        if (place := first_difference(old[name], new[name], renamed)) is not None:
            differing += 1
            print(f"{name} differs:")
            for label, tokens in (("then", old[name]), ("now", new[name])):
                print(f"  {label:>4}: {' '.join(tokens[max(place - 12, 0) : place + 12])}")
    if renamed:
        print("Renamed:", ", ".join(f"{a} -> {'/'.join(sorted(b))}" for a, b in sorted(renamed.items())))
    print(f"{len(common) - differing} of {len(common)} {what} are the same as at {revision}.")
    return bool(differing or not common)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("kernels", "results"))
    parser.add_argument("revision", nargs="?", default="HEAD")
    parser.add_argument("--only", default="", help="a regular expression for the names of the calls")
    parser.add_argument("--collect", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.collect:
        json.dump({"kernels": kernels, "results": results}[given.what](given.only), sys.stdout)
    else:
        sys.exit(compare(given.what, given.revision, given.only))
