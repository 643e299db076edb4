"""The kernel source of a registered call, for a device that need not be here."""

from dataclasses import replace

from swarmfuse._api.fit.inputs import parse_fit
from swarmfuse._api.fit.labels import Data
from swarmfuse._api.pareto.api import for_several_objectives
from swarmfuse._backends import open_device
from swarmfuse._engine.codegen.lower import lower
from swarmfuse._engine.plan.prepare import prepare
from swarmfuse._methods.local.levenberg import Levenberg
from swarmfuse._problem.problem import parse_problem
from swarmfuse._problem.settings import parse_settings
from tests.devices import h100


def source_of(call, target, opener=None):
    """`target` is "cpu", "cuda" or "opencl"."""
    return lower(*_parsed(call, target), opener or (open_device if target == "cpu" else h100))


def layout_of(call, target, opener=None):
    problem, settings = _parsed(call, target)
    compiled = settings.evaluate in ("auto", "compiled")
    return prepare(problem, settings, compiled, opener=opener or (open_device if target == "cpu" else h100)).layout


def _parsed(call, target):
    settings = parse_settings({**call.options, "device": target})
    if call.function.__name__ == "fit":
        model, xdata, ydata, bounds = call.arguments
        problem = parse_fit(model, Data(xdata, ydata), bounds, settings).problem
        settings = replace(settings, method=Levenberg())
    elif call.function.__name__ == "pareto":
        problem = replace(parse_problem(*call.arguments, (), settings), objectives=3)
        settings = for_several_objectives(settings, 100)
    else:
        problem = parse_problem(*call.arguments, (), settings)
    return problem, settings
