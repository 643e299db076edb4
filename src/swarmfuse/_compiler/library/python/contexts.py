"""The context managers of `warnings` and `contextlib`."""

import contextlib
import warnings
from typing import Any

from ...dispatch.registry import handles
from ...frontend.interpreter import QUIET, Suppress
from ...program import Unsupported


@handles(warnings.catch_warnings, folds=False)
def quiet(**options: Any) -> object:
    if not set(options.values()) <= {"ignore", "warn", None}:
        raise Unsupported("turning floating-point warnings into errors does not compile", "Test with np.isfinite")
    return QUIET


@handles(warnings.simplefilter, warnings.filterwarnings, folds=False)
def _filter_warnings(action: str, *args: Any, **options: Any) -> None:
    quiet(action=action)


handles(contextlib.suppress, folds=False)(lambda *errors: Suppress(errors))
