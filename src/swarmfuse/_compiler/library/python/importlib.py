"""`importlib`."""

import importlib

from ...dispatch.registry import handles
from ...frontend import imports

handles(importlib.import_module, folds=False)(imports.load)
