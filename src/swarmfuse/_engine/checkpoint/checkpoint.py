"""Save a search between slices, and take it up again."""

from __future__ import annotations

import time
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._kernel.scheme import Task
from ..._problem.problem import Problem
from ..._problem.settings import Settings
from .. import npz
from ..device.snapshot import divided, joined, reopen
from ..failed_solves import solver_warnings
from ..objective import quiet_arithmetic, score
from ..plan.prepare import Choices, Setup
from ..plan.schemes import scheme_for
from ..run.host_runner import HostRunner
from ..run.runner import Runner
from ..status import Status
from ..verify.samples import sample_points
from ..warnings import warn
from .evaluations import forget, restore_evaluations, stored_evaluations
from .identity import differs, identify, identify_code
from .journal import Journal
from .lock import Claim
from .migrations import current_state, must_restart, versions_of
from .stored_names import arrays_from_stored, arrays_to_stored, plan_from_stored, plan_to_stored

_RULES = ("max_iters", "max_evals", "target", "stall", "budgeted")
_LEAST_SECONDS = 0.2
_SAVING_SHARE = 0.05
_MOST_NAMED = 6


def read_checkpoint(path: Path) -> tuple[dict[str, Any], npz.Arrays]:
    """What a checkpoint holds: nothing if there is no file, or only an empty one such as `mkstemp` leaves."""
    return npz.read(path, "checkpoint") if path.exists() and path.stat().st_size else ({}, {})


class Checkpoint:
    """The file of one call. It is read, and refused if it belongs to another search, before anything is built."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        assert settings.checkpoint
        self._path, self._identity = settings.checkpoint, identify(problem, settings)
        self._code, self._trusted = identify_code(problem), settings.trust_checkpoint
        self._problem, self._saves = problem, 0
        self._data_at_start = identify_code(problem, data_only=True)
        self._fitting = bool(problem.identity)
        self._due = 0.0
        self._samples: list[Any] | None = None
        self._failing = False
        self._journal: Journal | None = None
        self._claim: Claim | None = Claim(self._path, runs=problem.fun is not None)
        try:
            self._metadata, self._arrays = read_checkpoint(self._path)
            if self._metadata:
                self._compare(settings)
        except BaseException:
            self.release()
            raise

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own claim, when it first needs one."""
        return vars(self) | {"_claim": None}

    def claim(self) -> Claim:
        """Raises `ValueError` if the file is another search's by now."""
        self._claim = self._claim or Claim(self._path, runs=False)
        self._claim.check()
        return self._claim

    def release(self) -> None:
        """Let other searches use the file."""
        if self._claim:
            self._claim.release()
            self._claim = None

    def choices(self, settings: Settings) -> Choices | None:
        """What the stored search had decided. One that must restart is planned afresh."""
        if not self._metadata:
            return None
        task = Task(**self._metadata["task"])
        restarts = must_restart(scheme_for(settings.method, task, settings.polish), self._metadata.get("versions", {}))
        return Choices(task, None if restarts else plan_from_stored(self._metadata["plan"]))

    def settings(self, settings: Settings) -> Settings:
        """The call's options, with the seed, device and way of evaluating that the stored search had."""
        if not self._metadata:
            return settings
        device = self._metadata["device"] if settings.device == "auto" else settings.device
        evaluate = "compiled" if self._metadata["task"]["compiled"] else settings.evaluate_after(False)
        return replace(settings, seed=self._metadata["seed"], device=device, evaluate=evaluate, driver="auto")

    def _compare(self, settings: Settings) -> None:
        stored, given = dict(self._metadata["identity"]), dict(self._identity)
        if settings.seed is not None:
            stored["seed"], given["seed"] = self._metadata["seed"], settings.seed
        if settings.device != "auto":
            stored["device"], given["device"] = (
                name.partition(":")[0] for name in (self._metadata["device"], settings.device)
            )
        if settings.evaluate != "auto":
            stored["compiled"], given["compiled"] = self._metadata["task"]["compiled"], settings.evaluate == "compiled"
        if stored["method"] != given["method"]:
            stored = {"method": stored["method"]}
        differing = [
            name if "sha256:" in f"{then}{given.get(name)}" else f"{name} ({then!r} then, {given.get(name)!r} now)"
            for name, then in stored.items()
            if then != given.get(name)
        ]
        edited = [name for name, then in self._metadata["code"].items() if differs(name, then, self._code)]
        if differing or (edited and not self._trusted):
            named = [name.replace("args[0]", "the model") for name in edited] if self._fitting else edited
            self._refuse(differing or named, may_trust=not differing)
        if not edited:
            self._code = self._metadata["code"]  # a log that has filled since must not come to count

    def _refuse(self, differences: list[str], may_trust: bool) -> None:
        raise ValueError(
            f"the checkpoint {self._path} belongs to a search that differs in {', '.join(differences[:_MOST_NAMED])}."
            " It was left as it is: repeat the earlier call, or name another file"
            + ". If the values stay the same, pass trust_checkpoint=True"
            * may_trust
        )

    def attach(self, runner: Runner) -> None:
        """Put the stored state, if any, into a new search, and save that search from now on."""
        setup = runner.setup
        if setup.program:  # a pure function's values show edits to data that its code only refers to
            with quiet_arithmetic(), solver_warnings() if setup.has_solver else nullcontext():
                self._samples = [score(setup.problem, x) for x in sample_points(setup.problem, 4)]
        if self._metadata:
            now, then = self._samples, self._metadata["samples"]
            if now and not self._trusted and not np.allclose(now, then, 1e-9, 0, equal_nan=True):
                self._refuse(["the objective's values"], may_trust=False)
            self._resume(runner)
        if isinstance(runner, HostRunner) and self._problem.fun is not None:
            self._journal = Journal(self._path)
        if not self._metadata:
            self._write(runner)  # a folder that cannot be written to should fail now, not after a night's work
        elif self._journal:
            self.save(runner, last=False)  # what the old journal held is safe before the new one replaces it
        if isinstance(runner, HostRunner) and self._journal and not self._failing:
            runner.journal = self._journal.append
        self._arrays = {}
        runner.watchers.append(self.save_if_due)

    def _resume(self, runner: Runner) -> None:
        setup, outcome, metadata = runner.setup, runner.outcome, self._metadata
        arrays = arrays_from_stored(self._arrays, setup.layout)
        for name, column in outcome.columns.items():
            column[...] = arrays.get(f"outcome.{name}", column)  # a later version may report more
        outcome.history = [arrays["notes"]]
        changed = metadata["rules"] != _rules(setup)
        if chunks := [range(*ends) for ends in metadata["chunks"]]:
            stored = {name: a for name, a in self._arrays.items() if name.startswith(("head.", "state.", "values"))}
            rows = [row for chunk in chunks for row in chunk]
            state = current_state(stored, metadata.get("versions", {}), setup, outcome, rows)
            if changed:
                reopen(state, setup)
            runner.swapped_out = divided(state, chunks)
        if isinstance(runner, HostRunner):
            restore_evaluations(runner, self._path, metadata, self._arrays, changed)
        status, swapped_out = outcome.columns["status"], runner.swapped_out_rows()
        status[swapped_out & (changed | (status >= Status.MAX_TIME))] = Status.RUNNING
        # A search whose state was not kept can only run again from the start.
        timed_out = (status == Status.MAX_TIME) & (outcome.columns["evals"] > 0)
        final = (status > Status.RUNNING) & (status < Status.MAX_TIME)
        # Only one that had its whole `max_time` is over; one that `timeout` cut short is not.
        final |= timed_out & (metadata["max_time"] == setup.settings.time_limit and not setup.scheme.sampler)
        forget(runner, ~swapped_out & (changed | ~final))

    def save_if_due(self, runner: Runner) -> None:
        """Save, unless that would take more than a twentieth of the time."""
        if time.monotonic() >= self._due:
            self.save(runner, last=False)

    def save(self, runner: Runner, last: bool = True) -> None:
        """A disk that fills up or drops out must not end the search, or cost its result."""
        self._saves += 1
        if last or self._saves.bit_count() == 1:  # ever more rarely, since the objective may hold much data
            self._forget_what_has_changed(runner)
        start = time.monotonic()
        try:
            self._write(runner)
            self._failing = False
            if last and self._journal and isinstance(runner, HostRunner) and runner.journal_taken == self._journal.rows:
                self._journal.remove()
        except OSError as error:
            if not self._failing:
                warn(f"The checkpoint {self._path} could not be saved ({error}). The search goes on.", RuntimeWarning)
            self._failing = True
        end = time.monotonic()
        self._due = end + max(_LEAST_SECONDS, (end - start) / _SAVING_SHARE)

    def _forget_what_has_changed(self, runner: Runner) -> None:
        """Data that was seen to change during the search is the objective's own counter, log or scratch space.

        It must not block a resume. All else that the objective reads is compared, whatever its name.
        """
        if not runner.setup.program or runner.setup.program.assigns:
            now = identify_code(self._problem, data_only=True)
            changed = {name for name, digest in self._data_at_start.items() if now.get(name) != digest}
            self._code = {name: digest for name, digest in self._code.items() if name not in changed}

    def _write(self, runner: Runner) -> None:
        claim, states = self.claim(), runner.states()
        setup, outcome = runner.setup, runner.so_far()
        metadata: dict[str, Any] = {
            "identity": self._identity,
            "code": self._code,
            "samples": self._samples,
            "seed": setup.settings.seed,
            "device": setup.device.name,
            "task": asdict(setup.task),
            "plan": plan_to_stored(setup.layout.plan),
            "versions": versions_of(setup.scheme),
            "rules": _rules(setup),
            "max_time": setup.settings.max_time,
            "chunks": [(chunk.start, chunk.stop) for chunk in states],
        }
        arrays = {f"outcome.{name}": column for name, column in outcome.columns.items()}
        arrays["notes"] = np.concatenate([np.zeros((0, 4)), *outcome.history])
        if isinstance(runner, HostRunner):
            arrays |= stored_evaluations(runner)
            metadata["journal"] = self._journal and (self._journal.token, runner.journal_taken)
        claim.note_save()
        npz.write(
            self._path, "checkpoint", metadata, arrays_to_stored(arrays | joined(list(states.values())), setup.layout)
        )


def _rules(setup: Setup) -> dict[str, Any]:
    return {name: getattr(setup.settings, name) for name in _RULES}
