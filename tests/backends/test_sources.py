"""The text of the kernels, as compilers that the tests may not have will read it."""

import re
from pathlib import Path

import swarmfuse as sf
from swarmfuse._backends import sources

OPENCL_WORDS = re.compile(r"\b(half|quad|complex|kernel|global|local|constant|private|generic|uniform|pipe)\b")


def test_no_shared_kernel_file_names_anything_with_a_word_that_opencl_reserves():
    package = Path(sf.__file__).parent
    files = [path for path in package.rglob("*.h") if not path.is_relative_to(package / "_backends")]
    code = {path: re.sub(r'//.*|/\*.*?\*/|"[^"\n]*"', "", path.read_text()) for path in files}
    assert len(code) > 50
    assert {path: words for path, text in code.items() if (words := OPENCL_WORDS.findall(text))} == {}


def test_a_line_of_a_joined_source_is_traced_to_its_file(tmp_path):
    (tmp_path / "inner.h").write_text("one\ntwo\n")
    (tmp_path / "outer.h").write_text('first\n#include "inner.h"\nthird\nfourth\n')
    source = sources.read([tmp_path / "outer.h"])
    places = {text: sources.origin(source, number) for number, text in enumerate(source.split("\n"), 1)}
    found = [Path(places[text]).name for text in ("first", "two", "third", "fourth")]
    assert found == ["outer.h:1", "inner.h:2", "outer.h:3", "outer.h:4"]
