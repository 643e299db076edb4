"""The CPU's ranking and its widening of 32-bit lanes against NumPy, in each form that its code can take."""

import functools

import numpy as np
import pytest

from swarmfuse._backends import BUFFERS
from tests.backends.forms import CPU_FORMS, build_program

ROOM = 4096
PROGRAM = """
typedef struct { int count; } Job;
KERNEL(rank, THREADS) { rank_values((scalar *)BUFFER(0), job.count, (real *)BUFFER(2), (int *)BUFFER(1)); }
KERNEL(sort, THREADS) { sort_keys((scalar *)BUFFER(0), job.count, (real *)BUFFER(1)); }
KERNEL(widen, THREADS) {
  for (int k = 0; k < job.count; k += WIDTH) {
    const word a = LANES_OF(word, (u32 *)BUFFER(0) + k);
    const real results[] = {
      to_real(word_to_slot(a >> !DOUBLE)), to_real(word_mask(a > 0x80000000u)),
      to_real(load_slot((int *)BUFFER(0) + k)), unit(a), scaled_half(a, true, 1), scaled_half(a, false, 1)
    };
    for (int row = 0; row < 6; row++) LANES_OF(real, (scalar *)BUFFER(1) + row * job.count + k) = results[row];
  }
}
"""

pytestmark = [pytest.mark.parametrize("form", CPU_FORMS), pytest.mark.parametrize("dtype", [np.float32, np.float64])]
build = functools.cache(build_program)


def run(form, dtype, kernel, given, out):
    """Fills `out` and returns it. Past its end, the input holds numbers that would beat any other."""
    device, module, _, _ = build(CPU_FORMS[form], dtype, PROGRAM)
    buffers = [device.allocate(8 * ROOM) for _ in range(BUFFERS)]
    buffers[0].write(np.full(ROOM, -np.inf, dtype))
    buffers[0].write(given)
    buffers[1].write(out)
    module.bind(kernel, np.array([len(given)], np.int32), buffers, 1, 1)()
    buffers[1].read(out)
    return out


def value_sets(rng, count, dtype):
    limits = np.finfo(dtype)
    yield rng.standard_normal(count)
    yield rng.integers(-2, 3, count)
    yield np.zeros(count)
    yield -np.arange(count)
    yield 1 + limits.eps * rng.permutation(count)
    yield np.append(rng.standard_normal(count - 1), -1e30)
    yield rng.choice([-np.inf, -limits.max, -1, -0.0, 0.0, limits.smallest_subnormal, 1, limits.max, np.inf], count)
    yield np.full(count, np.inf)


def test_ranks_are_those_of_a_stable_sort(form, dtype):
    rng, width = np.random.default_rng(0), build(CPU_FORMS[form], dtype, PROGRAM)[3]
    for count in (*range(1, 70), 255, 256, 257, 404, 1000, 2049):
        for values in value_sets(rng, count, dtype):
            values = values.astype(dtype)
            ranks = run(form, dtype, "rank", values, np.full(count + width, -1, np.int32))
            spare = -count % width
            expected = [*np.argsort(np.argsort(values, kind="stable")), *[0] * spare, *[-1] * (width - spare)]
            assert ranks.tolist() == expected


def test_the_network_leaves_well_spaced_values_nothing_to_mend(form, dtype):
    """The insertion sort would hide a faulty network, at a quadratic cost."""
    rng = np.random.default_rng(1)
    for count in (*range(1, 70), 404, 1000):
        values = rng.permutation(count).astype(dtype)
        order = run(form, dtype, "sort", values, np.zeros(count, f"i{values.itemsize}"))
        np.testing.assert_array_equal(order % 2 ** count.bit_length(), np.argsort(values))
        assert order.view(dtype).min() >= np.finfo(dtype).smallest_normal  # a process may flush the rest to 0


def test_widening(form, dtype):
    words = np.random.default_rng(2).integers(2**32, size=64, dtype=np.uint32)
    words[:4] = 0, 2**31 - 1, 2**31, 2**32 - 1
    single = dtype is np.float32
    expected = [
        words >> int(single),
        -1.0 * (words > 2**31),
        words.view(np.int32),
        (words >> 8) / 2**24 if single else (words >> 1) / 2**31,
        (words >> 16) / 2**16,
        (words & 0xFFFF) / 2**16,
    ]
    np.testing.assert_array_equal(run(form, dtype, "widen", words, np.zeros((6, 64), dtype)), np.array(expected, dtype))
