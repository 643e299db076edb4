"""Every synchronous kernel under Oclgrind, which simulates an OpenCL device and reports races and bad accesses."""

import importlib.util
import os
import shutil
import subprocess
import sys

import pytest

from tests.backends.race_run import SYNCHRONOUS
from tests.devices import missing


class Simulator:
    """A process that makes one search after another, so that it need start only once."""

    def __init__(self, folder):
        self.folder, self.log, self.errors, self.process = folder, folder / "log", folder / "errors", None

    def start(self):
        inlining = "-mllvm -use-noalias-intrinsic-during-inlining=false"  # the simulator does not know that intrinsic
        limits = ["--max-wgsize", "64", "--max-errors", "3"]
        checker = ["oclgrind", "--data-races", *limits, "--log", self.log, "--build-options", inlining]
        command = [*checker, sys.executable, "-m", "tests.backends.race_run", "opencl", "-"]
        environment = {**os.environ, "SWARMFUSE_CACHE": str(self.folder)}
        with self.errors.open("w") as errors:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
            return subprocess.Popen(command, env=environment, text=True, **pipes)

    def stop(self):
        if process := self.process:
            self.process = None
            process.communicate()
            assert process.returncode == 0, self.errors.read_text()

    def report(self, name):
        """Oclgrind goes on whatever it finds, so its log is the verdict."""
        self.process = self.process or self.start()
        print(name, file=self.process.stdin, flush=True)
        searched = [self.process.stdout.readline().split()[:2] for _ in range(2)]
        found = self.log.read_text() if all(searched) else None
        if found != "" or name == "linked":  # it logs only its first errors, and "linked" changes the device
            self.stop()
        assert searched == [[name, "fused"], [name, "staged"]]
        return found


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    if not (shutil.which("oclgrind") and importlib.util.find_spec("pyopencl")):
        missing("oclgrind", "needs Oclgrind and pyopencl")
    simulator = Simulator(tmp_path_factory.mktemp("oclgrind"))
    yield simulator
    simulator.stop()


def test_a_planted_race_is_found(simulator):
    assert simulator.report("pso") == ""
    assert "data race" in simulator.report("planted")


@pytest.mark.parametrize("name", SYNCHRONOUS)
def test_no_races(simulator, name):
    assert simulator.report(name) == ""
