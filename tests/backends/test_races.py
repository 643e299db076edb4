"""Every synchronous kernel under Oclgrind, which simulates an OpenCL device and reports races and bad accesses."""

import importlib.util
import os
import shutil
import subprocess
import sys

import pytest

from tests.backends.race_run import SYNCHRONOUS
from tests.devices import missing


def report(name, tmp_path):
    """Oclgrind exits with 0 whatever it finds, so its log is the verdict."""
    if not (shutil.which("oclgrind") and importlib.util.find_spec("pyopencl")):
        missing("oclgrind", "needs Oclgrind and pyopencl")
    log = tmp_path / "log"
    inlining = "-mllvm -use-noalias-intrinsic-during-inlining=false"  # the simulator does not know that intrinsic
    limits = ["--max-wgsize", "64", "--max-errors", "3"]
    checker = ["oclgrind", "--data-races", *limits, "--log", log, "--build-options", inlining]
    environment = {**os.environ, "SWARMFUSE_CACHE": str(tmp_path)}
    command = [*checker, sys.executable, "-m", "tests.backends.race_run", "opencl", name]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) == 2
    return log.read_text()


@pytest.mark.parametrize("name", SYNCHRONOUS)
def test_no_races(name, tmp_path):
    assert report(name, tmp_path) == ""


def test_a_planted_race_is_found(tmp_path):
    assert "data race" in report("planted", tmp_path)
