"""`contextlib`."""

import contextlib

from ...dispatch.registry import handles
from ...frontend.interpreter import QUIET, Suppress

handles(contextlib.suppress, folds=False)(lambda *errors: Suppress(errors))
handles(contextlib.nullcontext, folds=False)(lambda: QUIET)
