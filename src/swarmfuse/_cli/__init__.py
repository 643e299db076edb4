"""The command line. `app.py` lists the commands; each has a file of its own."""

from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    from .app import run

    run(arguments)
