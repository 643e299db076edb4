"""Lets an OpenCL device link units as CUDA does, so that the linked drivers can run where there is no NVIDIA GPU."""

import warnings
from dataclasses import dataclass, replace

import swarmfuse as sf
from swarmfuse import extend
from swarmfuse._backends import open_device
from swarmfuse._engine.plan import cost_model, linking

WORDS = """
#define EXPORT
#define IMPORT(type, name, parameters) type name parameters
#define DECLARE_LOCAL_VALUE(type, name) LOCAL type name
#define AS_LOCAL(type, place) (place)
#define AS_GLOBAL(type, place) (place)
"""


@dataclass(frozen=True)
class InUnits(extend.Method):
    """CMA-ES, which starts in one unit and goes on in another. It builds much sooner than the default method."""

    def scheme(self, task):
        return replace(sf.CMAES(8).scheme(task), pass_units=2)


def link_as_cuda(name):
    """For the rest of the process, and for either driver."""
    import pyopencl as cl

    from swarmfuse._backends.opencl.device import OpenClModule

    def link(units, fast_math=False, resident_threads=0):
        context = device.queue.context
        with warnings.catch_warnings(action="ignore"):  # of pyopencl's own cache
            compiled = [cl.Program(context, WORDS + unit.source).compile(["-cl-std=CL1.2", "-w"]) for unit in units]
        return OpenClModule(device, cl.link_program(context, compiled))

    device = open_device(name)
    device.link, device.properties = link, replace(device.properties, links=True)
    cost_model.with_linking = lambda *arguments: linking.with_linking(*arguments[:-1], "auto")
