"""The `sf_` functions against higher precision: on each device, and in each form that the CPU's can take."""

import functools

import numpy as np
import pytest

from swarmfuse._backends import BUFFERS, sources
from tests.backends.forms import CPU_FORMS, Target, build_program
from tests.backends.math_cases import BINARY, FUNCTIONS, cases, ulps

pytestmark = pytest.mark.skipif(np.finfo(np.longdouble).nmant < 60, reason="the references need a long double")

BLOCKS_PER_GROUP = 16
DTYPES = [np.float32, np.float64]
PROGRAM = """
typedef struct { int function; } Job;
KERNEL(apply, THREADS) {
  GLOBAL real *x = (GLOBAL real *)BUFFER(0), *y = (GLOBAL real *)BUFFER(1);
  for (int turn = 0; turn < BLOCKS_PER_GROUP; turn++) {
    int i = (GROUP * BLOCKS_PER_GROUP + turn) * THREADS + THREAD;
    switch (job.function) { CASES }
  }
}
"""


@functools.cache
def build(target, dtype):
    calls = (f"sf_{name}(x[i], y[i])" if name in BINARY else f"sf_{name}(x[i])" for name in FUNCTIONS)
    arms = "".join(f"case {number}: x[i] = {call}; break;\n" for number, call in enumerate(calls))
    program = sources.defines({"BLOCKS_PER_GROUP": BLOCKS_PER_GROUP}) + PROGRAM.replace("CASES", arms)
    return build_program(target, dtype, program)


def apply(target, name, x, y=None):
    """`sf_name` of each entry."""
    device, module, threads, width = build(target, x.dtype.type)
    group_size = BLOCKS_PER_GROUP * threads * width
    groups = -(-x.size // group_size)
    padded = [np.resize(array, groups * group_size) for array in (x, x if y is None else y)]
    buffers = [device.allocate(padded[0].nbytes) for _ in range(BUFFERS)]
    for buffer, array in zip(buffers, padded, strict=False):
        buffer.write(array)
    module.bind("apply", np.array([list(FUNCTIONS).index(name)], np.int32), buffers, groups, threads)()
    buffers[0].read(padded[0])
    return padded[0][: x.size]


def too_far(name, errors, allowed, x, y):
    """A list that describes the worst error, if that is over the allowance."""
    worst = errors.argmax()
    return [] if errors[worst] <= allowed else [f"{name}({x[worst]!r}, {y[worst]!r}): {errors[worst]:.3g} ulp"]


@pytest.fixture(params=CPU_FORMS.values(), ids=CPU_FORMS)
def cpu(request):
    return request.param


@pytest.mark.parametrize("dtype", DTYPES)
def test_cpu_accuracy(cpu, dtype):
    faults = []
    for name, (_, allowed) in FUNCTIONS.items():
        x, y, true = cases(name, dtype)
        faults += too_far(name, ulps(apply(cpu, name, x, y), true), allowed, x, y)
    assert not faults


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_device_is_as_accurate_as_opencl_demands(device, dtype):
    faults = []
    for name, (_, on_cpu) in FUNCTIONS.items():
        x, y, true = cases(name, dtype)
        found = apply(Target(device), name, x, y)
        errors = ulps(found, true)
        # Vendors may fail on the very brink of overflow, and their tgamma drops the sign of a result that underflows.
        errors[np.isclose(np.abs(true) / 2, np.finfo(dtype).max / 2, rtol=1e-3) & ~np.isfinite(found)] = 0
        if name == "tgamma":
            errors[np.abs(true) + np.abs(found) < np.finfo(dtype).tiny] = 0
        if name == "lgamma":  # no vendor bounds the error near its zeros, or between the poles
            errors[np.isclose(found, true, rtol=64 * np.finfo(dtype).eps, atol=64 * np.finfo(dtype).eps)] = 0
        faults += too_far(name, errors, 16 if on_cpu else 0, x, y)
    assert not faults


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_lane_does_not_depend_on_its_neighbours(cpu, dtype):
    for name in FUNCTIONS:
        x, y, _ = cases(name, dtype)
        order = np.argsort(x)  # sorted, like values share a register and most branches are skipped
        mixed, alike = apply(cpu, name, x, y), apply(cpu, name, x[order], y[order])
        np.testing.assert_array_equal(alike, mixed[order], err_msg=name)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("name", "reference"), [("sin", np.sin), ("cos", np.cos)])
def test_every_zero_of_sine_and_cosine(cpu, dtype, name, reference):
    x = (np.arange(2**18) * (np.pi / 2)).astype(dtype)
    assert not too_far(name, ulps(apply(cpu, name, x), reference(x.astype(np.longdouble))), 2.5, x, x)


@pytest.mark.parametrize("dtype", DTYPES)
def test_cosine_falls_steadily_from_one(cpu, dtype):
    """Otherwise Rastrigin's function would have false minima, or negative values, around its optimum."""
    values = apply(cpu, "cos", np.linspace(0, 100 * np.sqrt(np.finfo(dtype).eps), 100_000, dtype=dtype))
    assert values[0] == values[100] == 1 > values[-1]
    assert np.all(np.diff(values) <= 0)


@pytest.mark.parametrize("dtype", DTYPES)
def test_results_that_fit_the_type_are_exact(cpu, dtype):
    """`floor(log10(1000))` and `3.0 ** 2 == 9` must not depend on rounding."""
    limit = 2 ** (np.finfo(dtype).nmant + 1)
    powers = [(base, n, base**n) for base in range(-300, 300) for n in range(54) if abs(base**n) < limit]
    base, exponent, power = np.array(powers, dtype).T
    np.testing.assert_array_equal(apply(cpu, "pow", base, exponent), power)
    for name, chosen, expected in [
        ("cbrt", exponent == 3, base),
        ("log10", base == 10, exponent),
        ("log2", base == 2, exponent),
    ]:
        np.testing.assert_array_equal(apply(cpu, name, power[chosen]), expected[chosen])
    np.testing.assert_array_equal(apply(cpu, "exp2", exponent[base == 2]), power[base == 2])
    assert apply(cpu, "exp", np.zeros(1, dtype)) == 1
    assert 4 * apply(cpu, "atan", np.ones(1, dtype)) == dtype(np.pi)


@pytest.mark.parametrize("dtype", DTYPES)
def test_fast_math_on_the_cpu(dtype):
    fast, eps = Target(fast_math=True), np.finfo(dtype).eps
    x = np.linspace(-20, 20, 10_001, dtype=dtype)
    np.testing.assert_allclose(apply(fast, "sin", x), np.sin(x), rtol=0, atol=30 * eps)
    np.testing.assert_allclose(apply(fast, "cos", x), np.cos(x), rtol=0, atol=30 * eps)
    np.testing.assert_allclose(apply(fast, "pow", x, np.full_like(x, 3)), x**3, rtol=30 * eps)
    assert apply(fast, "cos", np.zeros(1, dtype)) == 1
    # A search would exploit a sine that left its range.
    anything = cases("sin", dtype)[0]
    for name in ("sin", "cos"):
        assert np.abs(apply(fast, name, anything[np.isfinite(anything)])).max() <= 1 + 8 * eps


def test_ulps_notices_each_kind_of_error():
    true = np.array([1, 1, 0, np.inf, np.nan, 1], np.longdouble)
    found = np.array([1, 1 + 3 * 2**-23, -0.0, 3e38, 0, np.nan], np.float32)
    np.testing.assert_array_equal(ulps(found, true), [0, 3, np.inf, np.inf, np.inf, np.inf])
