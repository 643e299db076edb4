"""The list of commands, and how their failures reach the user."""

import os
import sys
import traceback
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from .. import CompileError, DeviceError, __version__
from . import loading
from .commands import bench, demo, devices, fit, minimize, pareto, profile
from .output import note

_MISTAKES = (ValueError, TypeError, OSError, MemoryError, ImportError, CompileError, DeviceError)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command()(minimize.minimize)
app.command()(pareto.pareto)
app.command()(fit.fit)
app.command()(bench.bench)
app.command()(profile.profile)
app.command()(devices.devices)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"swarmfuse {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Global optimisation and curve fitting, compiled for GPUs and SIMD cores."""


def run(arguments: Sequence[str] | None) -> None:
    """A mistake in the input or in the user's code gets a message; only a fault of ours gets a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # names from a file may not fit the terminal's encoding
            stream.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: note(f"warning: {message}")
        try:
            app(arguments, prog_name="swarmfuse")
        except (Exception, SystemExit) as error:  # an exit from the user's code leaves no result, whatever its status
            place = loading.place_in_user_code(error)
            if os.environ.get("SWARMFUSE_TRACEBACK") or not (place or isinstance(error, _MISTAKES)):
                raise
            note(
                f"error: {place}: {traceback.format_exception_only(error)[-1].strip()}" if place else f"error: {error}"
            )
            sys.exit(1)
