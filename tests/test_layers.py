"""The package's parts depend on one another only as the manual's architecture page says, in Python and in C."""

import ast
import functools
import graphlib
import re
from collections import Counter
from pathlib import Path

import pytest

import swarmfuse

ROOT = Path(swarmfuse.__file__).parent
SOURCES = [path for path in ROOT.rglob("*") if path.suffix in (".py", ".h", ".cu")]
ALLOWED = {
    "_problem": set(),
    "_tables": set(),
    "_backends": set(),
    "_compiler": {"_problem"},
    "_kernel": {"_problem"},
    "_methods": {"_problem", "_kernel"},
    "_engine": {"_problem", "_compiler", "_backends", "_kernel", "_methods"},
    "_api": {"_problem", "_compiler", "_backends", "_kernel", "_methods", "_engine"},
}
VENDOR_WORDS = re.compile(r"\b(threadIdx|blockIdx|__sync\w+|__shfl\w+|get_local_id|get_group_id|__global|_mm\d*_\w+)\b")


def module_file(place):
    return next((path for path in (place.with_suffix(".py"), place / "__init__.py") if path.exists()), None)


def dependencies(path):
    """The package's files that one file imports or includes, wherever in the file it does so."""
    if path.suffix != ".py":
        for name in re.findall(r'#include "(.+?)"', path.read_text()):
            beside = (path.parent / name).resolve()
            yield beside if beside.exists() else ROOT / "_kernel" / "include" / name
        return
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            assert not (node.module or "").startswith("swarmfuse"), f"{path} must import relatively"
            if node.level:
                base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
                yield from (module_file(base / alias.name) or module_file(base) for alias in node.names)


@functools.cache
def edges():
    return {
        (path.relative_to(ROOT).parts, used.relative_to(ROOT).parts)
        for path in SOURCES
        for used in dependencies(path)
        if used != path
    }


@pytest.mark.parametrize("package", ALLOWED)
def test_the_layers(package):
    assert {used[0] for user, used in edges() if user[0] == package} - {package} == ALLOWED[package]


@pytest.mark.parametrize("folder", sorted({path.parent.relative_to(ROOT).parts for path in SOURCES}), ids="/".join)
def test_the_files_and_subfolders_of_a_folder_form_no_cycle(folder):
    depth, graph = len(folder), graphlib.TopologicalSorter()
    for user, used in edges():
        if user[:depth] == used[:depth] == folder and user[depth] != used[depth]:
            graph.add(user[depth], used[depth])
    graph.prepare()  # raises CycleError, which lists the cycle


def test_every_included_file_exists():
    assert [used for _, used in edges() if not ROOT.joinpath(*used).exists()] == []


def test_no_folder_is_crowded():
    assert [folder for folder, count in Counter(path.parent for path in SOURCES).items() if count > 20] == []


def headers(package):
    return {path: re.sub("//.*", "", path.read_text()) for path in (ROOT / package).rglob("*.h")}


def test_methods_use_no_vendors_words():
    texts = headers("_methods") | headers("_kernel")
    assert [path.name for path, text in texts.items() if VENDOR_WORDS.search(text)] == []


def defined_in(package):
    """The macros and functions of a package's headers."""
    pattern = re.compile(r"^#define (\w+)|^(?:INLINE|NOINLINE\w*|PARTICLE_PHASE) \w+ (\w+)\(", re.MULTILINE)
    return {macro or function for text in headers(package).values() for macro, function in pattern.findall(text)}


@pytest.mark.parametrize(
    ("lower", "upper"),
    [("_methods", "_engine"), ("_kernel", "_engine"), ("_kernel", "_methods"), ("_backends", "_kernel")],
)
def test_no_header_uses_a_word_of_a_higher_layer(lower, upper):
    """Headers are joined into one text, so nothing but this test keeps the layers apart in C."""
    theirs = defined_in(upper) - defined_in(lower) - defined_in("_backends")
    used = {word for text in headers(lower).values() for word in re.findall(r"\b(?:[A-Z_]{2,}\b|\w+(?=\())", text)}
    assert used & theirs == set()
