"""`importlib`."""

import importlib
import importlib.util
from typing import Any

from ...dispatch import folding
from ...dispatch.guards import CAPTURES
from ...dispatch.registry import handles
from ...frontend import imports

handles(importlib.import_module, folds=False)(imports.load)


@handles(importlib.util.find_spec, folds=False)
def _find_spec(name: str) -> Any:
    return CAPTURES.read(CAPTURES.found[0], _read_spec, folding.static(name, "the module's name"))


def _read_spec(_: object, name: str) -> Any:
    return importlib.util.find_spec(name)
