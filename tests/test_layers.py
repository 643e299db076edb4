"""The packages import one another only as docs/architecture.md says."""

import ast
from pathlib import Path

import pytest

import swarmfuse

ROOT = Path(swarmfuse.__file__).parent
ALLOWED = {
    "_problem": set(),
    "_compiler": set(),
    "_backends": set(),
    "_methods": {"_problem"},
    "_engine": {"_problem", "_compiler", "_backends", "_methods"},
}


@pytest.mark.parametrize("package", ALLOWED)
def test_imports(package):
    used = set()
    for path in (ROOT / package).rglob("*.py"):
        depth = len(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and (
                node.level == depth or (node.module or "").startswith("swarmfuse")
            ):
                used.add((node.module or "").partition(".")[0])
    assert used == ALLOWED[package]
