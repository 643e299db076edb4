"""The Python blocks of each page run, top to bottom, and the pages' links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import swarmfuse as sf
from swarmfuse._problem.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = {
    str(page.relative_to(ROOT)): page.read_text() for page in sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
}
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
# As in a notebook, child processes find no main script to run again.
RUNNER = "import sys; exec(compile(open(sys.argv[1]).read(), sys.argv[1], 'exec'))"


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if BLOCK.search(text)])
def test_the_code_runs(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text("\n".join(BLOCK.findall(PAGES[page])))
    environment = {**os.environ, "MPLBACKEND": "Agg", "PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
    done = subprocess.run(
        [sys.executable, "-c", RUNNER, script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    if absent := re.search(r"No module named '(distributed)'", done.stderr):
        pytest.skip(f"{absent[1]} is not installed")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES)
def test_the_links_resolve(page):
    targets = re.findall(
        r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page], flags=re.DOTALL)
    )
    assert [target for target in targets if not ((ROOT / page).parent / target).exists()] == []


def test_the_reference_names_everything_public():
    assert set(sf.Options.__annotations__) == set(Settings.__annotations__)
    assert [name for name in (*sf.__all__, *sf.Options.__annotations__) if f"`{name}" not in PAGES["docs/api.md"]] == []
