"""Global optimisation of plain Python functions, compiled into one kernel for CUDA, OpenCL or SIMD cores."""

from importlib import import_module
from types import ModuleType

from . import functions
from ._api.fit import FitResult, fit
from ._api.minimize import Explanation, explain, maximize, minimize, minimize_batch
from ._api.optimizer import Optimizer
from ._api.options import Options
from ._api.pareto.api import pareto
from ._api.pareto.front import Front
from ._backends import DeviceError, DeviceInfo, devices
from ._compiler import CompileError
from ._engine.result import Result
from ._engine.warnings import CompileWarning
from ._methods.cmaes.cmaes import CMAES
from ._methods.cuckoo.cuckoo import Cuckoo
from ._methods.de.de import DE
from ._methods.ga.ga import GA
from ._methods.islands.hybrid import Hybrid
from ._methods.islands.multiswarm import MultiSwarm
from ._methods.models.method import ModelBased
from ._methods.pareto.mopso import MOPSO
from ._methods.pareto.nsga import NSGA2, NSGA3
from ._methods.pso.pso import PSO
from ._problem.constraints import Equal
from ._problem.returned import Returned
from ._problem.variables import Bits, Choice, Integer, Log, Permutation, PerProblem, Step

__version__ = "0.1.0"

__all__ = [
    "CMAES",
    "DE",
    "GA",
    "MOPSO",
    "NSGA2",
    "NSGA3",
    "PSO",
    "Bits",
    "Choice",
    "CompileError",
    "CompileWarning",
    "Cuckoo",
    "DeviceError",
    "DeviceInfo",
    "Equal",
    "Explanation",
    "FitResult",
    "Front",
    "Hybrid",
    "Integer",
    "Log",
    "ModelBased",
    "MultiSwarm",
    "Optimizer",
    "Options",
    "PerProblem",
    "Permutation",
    "Result",
    "Returned",
    "Step",
    "devices",
    "explain",
    "fit",
    "functions",
    "maximize",
    "minimize",
    "minimize_batch",
    "pareto",
]


def __getattr__(name: str) -> ModuleType:
    """`plot` loads Matplotlib, so it waits until it is asked for."""
    if name not in ("extend", "plot", "scipy"):
        raise AttributeError(f"module 'swarmfuse' has no attribute {name!r}")
    return import_module(f".{name}", __name__)
