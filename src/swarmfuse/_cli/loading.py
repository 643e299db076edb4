"""Find the function that `file.py:name` or `package.module:name` stands for."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

_loaded: dict[str, ModuleType] = {}


def load_function(reference: str) -> tuple[Callable[..., Any], ModuleType]:
    """The function, and the module that holds it."""
    where, _, name = reference.rpartition(":")
    if not where or not name.isidentifier():
        example = reference if reference.endswith(".py") else "problem.py"
        raise ValueError(f"{reference!r} names no function: write it as {example}:FUNCTION")
    module = _run_file(Path(where)) if where.endswith(".py") else _import(where)
    if not callable(function := getattr(module, name, None)):
        names = [key for key, value in vars(module).items() if inspect.isfunction(value) and key[0] != "_"]
        raise ValueError(f"{where} has no function {name!r}; it has {', '.join(names) or 'none'}")
    return function, module


def _run_file(path: Path) -> ModuleType:
    """Run it as Python would, with its folder on the path, but not as `__main__`."""
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    source, location = path.read_bytes(), str(path.resolve())
    if location not in _loaded or vars(_loaded[location]).get("__source__") != source:
        import cloudpickle

        # Under a name of its own it shadows no module, and other processes get its functions by value.
        module = _loaded[location] = ModuleType(f"_swarmfuse_user_{len(_loaded)}")
        vars(module).update(__file__=location)
        sys.modules[module.__name__] = module
        cloudpickle.register_pickle_by_value(module)
        sys.path.insert(0, str(path.resolve().parent))
        ours, sys.argv = sys.argv, [str(path)]  # a script may parse flags of its own
        try:
            exec(compile(source, location, "exec", dont_inherit=True), vars(module))
        finally:
            sys.argv = ours
        vars(module).update(__source__=source)
    return _loaded[location]


def _import(name: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise ValueError(f"{name!r} is neither a .py file nor the name of a module")
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise ValueError(f"there is no module {name!r}: for a file, write {name}.py") from None
    if getattr(module, "__file__", None) and module.__name__.partition(".")[0] != "swarmfuse":
        _loaded[str(module.__file__)] = module
    return module


def place_in_user_code(error: BaseException) -> str | None:
    """The innermost line of a loaded file that an error passed through, as `file:line`."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno))
    return next((f"{Path(file).name}:{line}" for file, line in reversed(places) if file in _loaded), None)
