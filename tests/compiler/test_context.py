"""Each trace has its own context."""

import numpy as np

from swarmfuse._compiler import Signature
from swarmfuse._compiler.dispatch import registry
from swarmfuse._compiler.tracing import trace


def test_a_trace_goes_on_unchanged_after_another_inside_it(monkeypatch):
    inner = []

    def marker():
        pass

    def objective(x):
        total = np.sum(x**2) * 1e300  # printed as infinite in float32
        if x[0] > 1:
            marker()
            total += 5.0
        return total

    def source_with(handler):
        monkeypatch.setitem(registry.LIBRARY, id(marker), (marker, registry.Builtin(handler)))
        return trace((objective,), Signature(20, True))[0].source

    def trace_another():
        inner.append(trace((lambda x: np.cos(x[1]),), Signature(2, False))[0].source)

    assert source_with(trace_another) == source_with(lambda: None)
    trace_another()
    assert inner[0] == inner[1]
