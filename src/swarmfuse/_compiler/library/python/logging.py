"""`logging`. A call compiles, to nothing, for as long as no handler would get its record."""

import functools
import logging
from typing import Any

from ...dispatch import calls, folding
from ...dispatch.guards import CAPTURES, MISSING, read_attribute
from ...dispatch.registry import Builtin, handles
from ...program import Remediable

_LEVELS = {name: getattr(logging, name.upper()) for name in ("debug", "info", "warning", "error", "critical")}
_LEVELS |= {"warn": logging.WARNING, "exception": logging.ERROR}


def _is_heard(logger: logging.Logger, level: int) -> bool:
    if not logger.isEnabledFor(level):
        return False
    handlers: list[Any] = []
    link: logging.Logger | None = logger
    while link:
        handlers += link.handlers
        link = link.parent if link.propagate else None
    listening = [each for each in handlers or [logging.lastResort] if each and type(each) is not logging.NullHandler]
    return bool(logger.filters) or any(level >= handler.level for handler in listening)


def _log(logger: logging.Logger, level: int, /, *args: Any, **options: Any) -> None:
    CAPTURES.pin(logger)
    if CAPTURES.read(logger, _is_heard, folding.static(level, "the level")):
        raise Remediable(
            f"it logs a message of level {logging.getLevelName(level)}",
            f"Raise the level of the logger {logger.name!r}, and follow the search with `callback`",
        )


def _of_logger(owner: Any, name: str) -> Any:
    if type(owner) is logging.LoggerAdapter:
        return _of_logger(read_attribute(owner, "logger"), name)
    if type(owner) not in (logging.Logger, logging.RootLogger) or name in vars(owner):
        return MISSING
    if name in _LEVELS or name == "log":
        return Builtin(functools.partial(_log, owner, *([_LEVELS[name]] if name in _LEVELS else [])))
    CAPTURES.pin(owner)
    if name == "isEnabledFor":
        return Builtin(lambda level: CAPTURES.read(owner, logging.Logger.isEnabledFor, folding.static(level)))
    if name == "getChild":
        return Builtin(lambda suffix: CAPTURES.read(owner, logging.Logger.getChild, folding.static(suffix)))
    if name == "getEffectiveLevel":
        return Builtin(lambda: CAPTURES.read(owner, lambda logger, _: logger.getEffectiveLevel(), None))
    return MISSING


@handles(logging.getLogger, folds=False)
def _get_logger(name: str | None = None) -> logging.Logger:
    logger = logging.getLogger(folding.static(name, "the logger's name"))
    CAPTURES.pin(logger)
    return logger


calls.ATTRIBUTE_HOOKS.append(_of_logger)
handles(logging.log, folds=False)(functools.partial(_log, logging.root))
for _name, _level in _LEVELS.items():
    handles(getattr(logging, _name, None), folds=False)(functools.partial(_log, logging.root, _level))
