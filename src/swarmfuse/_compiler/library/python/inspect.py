"""The questions that `inspect` and `dataclasses` answer from an object's class."""

import dataclasses
import inspect
import types
from typing import Any

from ...dispatch import classes
from ...dispatch.registry import handles

handles(inspect.isclass, folds=False)(lambda value: issubclass(classes.class_of(value), type))
handles(inspect.ismodule, folds=False)(lambda value: issubclass(classes.class_of(value), types.ModuleType))
handles(inspect.isfunction, folds=False)(lambda value: classes.class_of(value) is types.FunctionType)


@handles(dataclasses.is_dataclass, folds=False)
def _is_dataclass(value: Any) -> bool:
    return dataclasses.is_dataclass(value if isinstance(value, type) else classes.class_of(value))
