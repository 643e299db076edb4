"""`warnings`. A warning becomes a flag, which the host issues if the search gets there."""

import re
import warnings
from typing import Any

from ...control import flow
from ...control.flow import FLOW
from ...dispatch import calls, folding
from ...dispatch.registry import handles
from ...frontend.interpreter import QUIET
from ...program import Flag, Unsupported


@handles(warnings.filterwarnings, folds=False)
def _filter_warnings(action: str, message: str = "", category: Any = Warning, *args: Any, **options: Any) -> None:
    if action == "error":
        raise Unsupported("turning warnings into errors does not compile", "Test with np.isfinite")
    FLOW.filters = ((action, folding.static(message), category), *FLOW.filters)


@handles(warnings.simplefilter, folds=False)
def _simple_filter(action: str, category: Any = Warning, *args: Any, **options: Any) -> None:
    _filter_warnings(action, "", category)


@handles(warnings.catch_warnings, folds=False)
def _catch_warnings(*, action: str | None = None, category: Any = Warning) -> object:
    if action:
        _simple_filter(action, category)
    return QUIET


@handles(warnings.warn, folds=False)
def _warn(message: Any, category: Any = None, *args: Any, **options: Any) -> None:
    if isinstance(message, calls.Raised):
        message, category = calls.Text.joined(*message.args[:1]), message.cls
    text, category = calls.Text.joined(message).template, category or UserWarning
    if any(target.catches and all(issubclass(cls, Warning) for cls in target.catches) for target in FLOW.join_points):
        raise Unsupported("it catches a warning as an error", "Test with if")
    fitting = (how for how, start, cls in FLOW.filters if issubclass(category, cls) and re.match(start, text, re.I))
    if next(fitting, None) != "ignore":
        flow.flag(Flag(text, category, FLOW.place()))
