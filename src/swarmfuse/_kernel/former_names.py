"""Names that an earlier release documented. Methods that were written with them keep working."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection
from operator import attrgetter
from typing import Any, TypeVar

SCHEME_ENTRIES = {
    "lanes": "population",
    "meets": "synchronises",
    "meeting_steps": "sync_interval",
    "settles": "converges",
}
KERNEL_WORDS = {
    "APART": "NOINLINE_ON_CPU",
    "LANES": "POPULATION",
    "MEETS": "SYNCHRONISES",
    "RARELY": "UNLIKELY",
    "due": "next_sync",
    "extras": "extra_outputs",
    "meetings": "sync_count",
    "record_of": "incumbent_of",
    "record_value": "incumbent_value",
    "record_violation": "incumbent_violation",
    "record_x": "incumbent_x",
    "settled": "has_converged",
}
JOB_MEMBERS = {"may_settle": "may_converge"}
PHASE_SUFFIXES = {"_meet": "_sync", "_after_meeting": "_after_sync", "_starts_apart": "_peels_start"}

_WORD = re.compile(r"\b[A-Za-z_]\w*")
_Class = TypeVar("_Class", bound=type)


def accept_former_names(scheme: _Class) -> _Class:
    """Let `Scheme`, and with it `dataclasses.replace`, take each entry by its former name too."""
    initialise = scheme.__init__  # type: ignore[misc]

    @functools.wraps(initialise)
    def renaming(self: Any, *entries: Any, **named: Any) -> None:
        renamed = {name: named.pop(former) for former, name in SCHEME_ENTRIES.items() if former in named}
        initialise(self, *entries, **(named | renamed))

    scheme.__init__ = renaming  # type: ignore[misc]
    for former, name in SCHEME_ENTRIES.items():
        setattr(scheme, former, property(attrgetter(name)))
    return scheme


def own_macro(name: str) -> str:
    """What stands in C for an outside method's constant or macro. It may have a name that was free, and now is ours."""
    return f"{name}_OF_METHOD" if name in KERNEL_WORDS.values() else name


def with_current_words(source: str, declared: Collection[str], constants: Collection[str]) -> str:
    """A kernel file from outside the package, in today's words. The names that its method declares are its own."""
    macros = {*constants, *re.findall(r"#\s*define\s+(\w+)", source)}

    def current(found: re.Match[str]) -> str:
        word = found[0]
        if word in macros and not word.endswith(tuple(PHASE_SUFFIXES)):
            return own_macro(word)
        if source.endswith("job.", 0, found.start()):
            return JOB_MEMBERS.get(word, word)
        if word in declared:
            return word
        for former, suffix in PHASE_SUFFIXES.items():
            if word.endswith(former):
                return word.removesuffix(former) + suffix
        return KERNEL_WORDS.get(word, word)

    return _WORD.sub(current, source)
