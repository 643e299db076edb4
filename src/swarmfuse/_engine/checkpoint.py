"""Save a search between slices, and take it up again."""

from __future__ import annotations

import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from .._methods.scheme import Task
from .._problem.problem import Problem
from .._problem.settings import Settings
from . import storage
from .drive import Search
from .identity import identify
from .layout import Plan
from .objective import quiet_arithmetic, score
from .prepare import Choices, Setup
from .snapshot import reopen, restore, snapshot
from .swarms import Status, Swarms
from .verify import sample_points

_RULES = ("max_iters", "max_evals", "target", "stall", "budgeted")
_LEAST_SECONDS = 0.2
_SAVING_SHARE = 0.05


class Checkpoint:
    """The file of one call. It is read, and refused if it belongs to another search, before anything is built."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        assert settings.checkpoint
        self._path, self._identity = settings.checkpoint, identify(problem, settings)
        self._facts: dict[str, Any] = {}
        self._arrays: storage.Arrays = {}
        self._due = 0.0
        self._samples: list[Any] | None = None
        if self._path.exists() and self._path.stat().st_size:  # an empty file is a name that `mkstemp` reserved
            self._facts, self._arrays = storage.read(self._path, "checkpoint")
            self._compare(settings)

    @property
    def choices(self) -> Choices | None:
        return Choices(Task(**self._facts["task"]), Plan(**self._facts["plan"])) if self._facts else None

    def settings(self, settings: Settings) -> Settings:
        """The call's options, with the seed, device and way of evaluating that the stored search had."""
        if not self._facts:
            return settings
        device = self._facts["device"] if settings.device == "auto" else settings.device
        evaluate = "compiled" if self._facts["task"]["compiled"] else settings.evaluate.replace("auto", "python")
        return replace(settings, seed=self._facts["seed"], device=device, evaluate=evaluate, driver="auto")

    def _compare(self, settings: Settings) -> None:
        stored, given = dict(self._facts["identity"]), dict(self._identity)
        if settings.seed is not None:
            stored["seed"], given["seed"] = self._facts["seed"], settings.seed
        if settings.device != "auto":
            stored["device"], given["device"] = (
                name.partition(":")[0] for name in (self._facts["device"], settings.device)
            )
        if settings.evaluate != "auto":
            stored["compiled"], given["compiled"] = self._facts["task"]["compiled"], settings.evaluate == "compiled"
        differing = (
            ["method"] if stored["method"] != given["method"] else [n for n in stored if stored[n] != given.get(n)]
        )
        if differing:
            self._refuse(
                [
                    n if str(stored[n]).startswith("sha256:") else f"{n} ({stored[n]!r} then, {given.get(n)!r} now)"
                    for n in differing
                ]
            )

    def _refuse(self, differences: list[str]) -> None:
        raise ValueError(
            f"the checkpoint {self._path} belongs to a search that differs in {', '.join(differences)}."
            " It was left as it is: repeat the earlier call, or name another file"
        )

    def attach(self, search: Search) -> None:
        """Put the stored state, if any, into a new search, and save that search from now on."""
        setup = search.setup
        if setup.program:  # a pure function's values show edits to data that its code only refers to
            with quiet_arithmetic():
                self._samples = [score(setup.problem, x) for x in sample_points(setup.problem, 4)]
        if self._facts:
            if self._samples and not np.allclose(self._samples, self._facts["samples"], 1e-9, 0, equal_nan=True):
                self._refuse(["the objective's values"])
            self._resume(search)
        else:
            self.save(search)  # a folder that cannot be written to should fail now, not after a night's work
        self._arrays = {}
        search.watchers.append(self.save_if_due)

    def _resume(self, search: Search) -> None:
        setup, outcome, facts = search.setup, search.outcome, self._facts
        for name, column in outcome.columns.items():
            column[...] = self._arrays[f"outcome.{name}"]
        outcome.notes = [self._arrays["notes"]]
        changed = facts["rules"] != _rules(setup)
        status = outcome.columns["status"]
        again = np.full(len(status), changed) | (status > Status.MAX_TIME)
        again |= (status == Status.MAX_TIME) & (facts["max_time"] != setup.settings.max_time)
        if facts["chunk"]:
            search.swarms = Swarms(setup, *facts["chunk"])
            restore(search.swarms, self._arrays)
            if changed:
                reopen(search.swarms)
            again[slice(*facts["chunk"])] = False
            outcome.collect(search.swarms)
        # Only the chunk on the device has its state saved; under new rules the others run again from the start.
        outcome.forget(again | ((status == Status.RUNNING) & ~search.under_way()))

    def save_if_due(self, search: Search) -> None:
        """Save, unless that would take more than a twentieth of the time."""
        if time.monotonic() >= self._due:
            self.save(search)

    def save(self, search: Search) -> None:
        start, setup, swarms = time.monotonic(), search.setup, search.swarms
        outcome = search.so_far()
        facts = {
            "identity": self._identity,
            "samples": self._samples,
            "seed": setup.settings.seed,
            "device": setup.device.name,
            "task": asdict(setup.task),
            "plan": asdict(setup.layout.plan),
            "rules": _rules(setup),
            "max_time": setup.settings.max_time,
            "chunk": swarms and (swarms.first, swarms.stop),
        }
        arrays = {f"outcome.{name}": column for name, column in outcome.columns.items()}
        arrays["notes"] = np.concatenate([np.zeros((0, 4)), *outcome.notes])
        storage.write(self._path, "checkpoint", facts, arrays | (snapshot(swarms) if swarms else {}))
        end = time.monotonic()
        self._due = end + max(_LEAST_SECONDS, (end - start) / _SAVING_SHARE)


def _rules(setup: Setup) -> dict[str, Any]:
    return {name: getattr(setup.settings, name) for name in _RULES}
