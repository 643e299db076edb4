"""The one description of an evaluation's outputs, as Python and C read it."""

import numpy as np
import pytest

from swarmfuse._backends import BUFFERS, open_device, sources
from swarmfuse._kernel import INCLUDE
from swarmfuse._problem.outputs import OutputSpec

FULL = OutputSpec(3, True, objectives=2, constraints=2, gradient=True, jacobian=True, gauss_newton=True, sums=2)
READER = """
typedef struct { int unused; } Job;
#define OWN(field, j) (field)[j]
KERNEL(read_parts, 1) {
  struct { const scalar *extra_outputs; } swarm = {(const scalar *)BUFFER(0)}, *s = &swarm;
  scalar *out = (scalar *)BUFFER(1);
  out[0] = OUTPUT_OBJECTIVE(1), out[1] = OUTPUT_CONSTRAINT(1), out[2] = OUTPUT_GRADIENT(2);
  out[3] = OUTPUT_JACOBIAN(1, 0), out[4] = OUTPUT_GAUSS_NEWTON(2, 1);
}
"""


def test_the_parts_fill_a_row_without_gaps():
    assert [k for place in FULL.slices.values() for k in range(FULL.size)[place]] == list(
        range(1 + 1 + 2 + 2 + 3 + 6 + 6 + 2)
    )
    assert (OutputSpec(3).size, OutputSpec(3, True).size, OutputSpec(3, True).extra_size) == (1, 2, 0)


def test_a_part_of_the_wrong_length_is_refused():
    with pytest.raises(AssertionError, match="gradient must have 3"):
        OutputSpec(3, gradient=True).in_order({"value": [0], "gradient": [1, 2]})


def test_c_finds_each_part_where_python_put_it():
    jacobian, matrix = 40.0 + np.arange(6).reshape(2, 3), 50.0 + np.arange(9).reshape(3, 3)
    parts = {"value": [1], "violation": [2], "objectives": [10, 11], "constraints": [20, 21], "gradient": [30, 31, 32]}
    parts |= {"jacobian": jacobian.ravel(), "gauss_newton": matrix[np.tril_indices(3)], "sums": [60, 61]}
    extras = np.array(FULL.in_order(parts), float)[FULL.score_size :]
    assert extras[FULL.among_extras("sums")].tolist() == [60, 61]

    device = open_device("cpu")
    constants = sources.defines({"DOUBLE": 1, "FAST_MATH": 0, "WIDTH": 1, "DIM": 3, **FULL.constants()})
    module = device.build(constants + sources.prelude(device.prelude) + sources.read([INCLUDE / "outputs.h"]) + READER)
    buffers, found = [device.allocate(extras.nbytes) for _ in range(BUFFERS)], np.empty(5)
    buffers[0].write(extras)
    module.bind("read_parts", np.zeros(1, np.int32), buffers, 1, 1)()
    buffers[1].read(found)
    assert found.tolist() == [11, 21, 32, jacobian[1, 0], matrix[2, 1]]
