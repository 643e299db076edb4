"""Integers of every width, and float32 data, against Python and NumPy."""

import math

import numpy as np
import pytest
from scipy import special

import swarmfuse as sf
from swarmfuse._compiler import CompileError, Signature, translate
from tests.backends.cuda.test_nvrtc import compiles, nvrtc  # noqa: F401 (a fixture)
from tests.compiler.frontend.long_run import dyadic_points, joined
from tests.compiler.frontend.typed_programs import pieces
from tests.compiler.harness import agree, in_python
from tests.probe import flags_at, written
from tests.registry import Call

PIXELS = np.array([250, 3, 128, 77, 255, 0, 19, 200, 90, 100, 31, 64], np.uint8)
SINGLE = np.array([0.1, 0.3, 0.5, 0.7, 0.3, 0.9], np.float32)
KEYS = np.array([2**62 + 1, -(2**63), 2**53 + 1, 2**53, -5, 2**24 + 1])


def congruential(x):
    state = int(4 * x[0]) + 12345
    for _ in range(40):
        state = (state * 0x5DEECE66D + 11) % 2**48
    return pieces(state)


def mixed_bits(x):
    z = np.uint64(int(4 * x[0]) + 9) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return *pieces(z), *pieces(z // np.uint64(1000003)), z > KEYS[0]


def cubes(x):
    n = 1_000_898 + int(4 * x[1])
    return ((n + 1) ** 3 - n**3) % 1000, -(n**3) // 7 % 11, (n + 1) ** 3 == n**3 + 3 * n * n + 3 * n + 1


def pixels(x):
    shifted = PIXELS + np.uint8(int(4 * x[0]) + 8)
    total = 0
    for value in shifted:
        total += value
    return total, shifted.sum(), shifted @ PIXELS, np.median(shifted), *np.diff(shifted)[:3], (-shifted).max()


def keys(x):
    moved = KEYS + (4 * x).astype(int)
    return *pieces(moved.sum()), *pieces(moved[x > -9].max()), np.argmax(moved[2:4]), *pieces(np.sort(moved)[3])


def thresholds(x):
    level = float(np.round(abs(x[0]))) + 0.3
    return np.sum(level < SINGLE), np.sum(SINGLE[int(abs(x[1]))] == 0.3), np.sum(SINGLE[int(abs(x[2]))] <= SINGLE)


def counts(x):
    k = int(4 * x[0]) + 12
    return math.factorial(k) % 1009, math.comb(60, k) % 1013, math.comb(k + 20, 9) % 97, math.isqrt(k**13) % 1000


EXACT = [congruential, mixed_bits, cubes, pixels, keys, thresholds, counts]


@pytest.mark.parametrize("double", [True, False])
def test_values_are_exact(device, double):
    signature, points = Signature(6, double), dyadic_points(finite=True)
    parts = [translate(function, (), signature) for function in EXACT]
    rows = written(joined(parts), signature, points, device)
    for function, part in zip(EXACT, parts, strict=True):
        own, rows = rows[:, : part.outputs], rows[:, part.written :]
        np.testing.assert_array_equal(own, in_python(function, points), function.__name__)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_they_build_for_cuda(nvrtc, dtype):  # noqa: F811
    arguments = lambda x: sum(sum(map(float, f(x))) for f in (mixed_bits, cubes)) + np.float32(x[0]), [(-2, 2)] * 6
    call = Call(sf.minimize, arguments, {"method": "pso", "dtype": dtype})
    assert compiles(nvrtc, call)


def taylor(x):
    total, factorial = 0.0, 1
    for k in range(1, 40):
        factorial *= k
        total += x[0] ** k / factorial + 2**k / math.factorial(k + 30)
    return total


def test_narrow_floats_and_long_integers_as_floats():
    def halves(x):
        return np.sqrt(PIXELS + np.uint8(abs(x[0]))) * 3

    agree([taylor, lambda x: SINGLE * float(x[0]) + 0.1, halves], dyadic_points(finite=True), rtol=1e-13)


def test_library_functions_take_and_give_the_types_that_numpy_does():
    def of_pixels(x):
        pixels = PIXELS + np.uint8(4 * x[0] + 8)
        wrapped = np.r_[1, pixels] * 2, np.outer(pixels[:2], pixels[:2]) + 9, np.trapezoid(pixels)
        return *wrapped, np.var(pixels), np.interp(x[1] * 99, np.sort(pixels), PIXELS), special.erf(pixels[0] // 99)

    agree(of_pixels, dyadic_points(finite=True), rtol=1e-6)


def test_assignments_convert_and_raise_as_numpy_does():
    def assigned(x):
        wide, narrow = np.zeros(2, np.uint64), PIXELS.copy()
        wide[0] -= np.uint64(4 * x[0] + 8)
        narrow[0] = np.int64(400 * x[1])
        narrow[1] = int(100 * x[2]) + 150  # raises beyond the type's range
        return *pieces(wide[0]), *narrow[:2]

    agree(assigned, dyadic_points(finite=True))


def test_an_int_that_outgrows_the_kernel_sets_a_flag_there_and_nowhere_else():
    def remainder(x):
        return int(4 * x[0]) ** 25 % 1000

    signature, points = Signature(6, True), dyadic_points(finite=True)
    program = translate(remainder, (), signature)
    rows = written(program, signature, points)
    ((flag, told),) = flags_at(program, rows).items()
    assert flag.inexact
    assert np.array_equal(told, np.abs(4 * points[:, 0]) ** 25 >= 2**63)
    assert np.array_equal(rows[~told, :1], in_python(remainder, points[~told]))


@pytest.mark.parametrize("double", [True, False])
def test_indices_and_counters_stay_in_reals_and_sums_stay_shared(double):
    def objective(x):
        count, seen, steps = 0, np.zeros(8, int), np.array([1, 2], np.int32)
        for value in x:
            count += steps[int(value > 0)]
        for k in range(20):
            seen[(k + int(abs(x[k]))) % 8] += k
        return count * count + seen.max() - seen[count % 8]

    source = translate(objective, (), Signature(50, double, reach=15)).source
    assert "longs" not in source
    assert "team_sum" in source


def test_an_array_whose_integer_type_depends_on_the_point_falls_back():
    with pytest.raises(CompileError, match="uint8 or int64"):
        translate(lambda x: np.sum((PIXELS if x[0] > 0 else PIXELS.astype(int)) + 9), (), Signature(1, True))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rows_of_a_batch_keep_their_types(dtype):
    def objective(x, key, row):
        return (x[0] - key % 10 - np.sum(row > 0.3)) ** 2

    data = np.array([12, 2**61 + 5]), np.array([[0.1, 0.5], [0.3, 0.7]], np.float32)
    result = sf.minimize_batch(objective, [(0, 20)], data, method="de", seed=0, dtype=dtype, evaluate="compiled")
    np.testing.assert_allclose(result.x[:, 0], [3, (2**61 + 5) % 10 + 1], atol=1e-2)


def test_a_row_whose_range_is_not_known_is_checked_in_the_kernel():
    """As one that lies on a GPU is, which is rounded on its way to the kernel."""
    signature = Signature(1, False, rows=(((2,), "int64"),), unchecked_rows=(0,))
    program = translate(lambda x, keys: x[0] + keys[1] % 10, (), signature)
    small, large = (written(program, signature, np.ones((1, 1)), row=[5.0, key]) for key in (12, 2**24 + 1))
    assert small[0].tolist() == [3, 0]
    assert [flag.inexact for flag, at in flags_at(program, large).items() if at[0]] == [True]


def test_integers_that_numpy_combines_as_float64_are_not_rounded_in_silence():
    """It has no integer type for a uint64 and a signed number, and a float32 search has no float64."""
    offsets, signature = np.array([1, 2**30 + 1], np.int32), Signature(1, False)
    functions = (
        lambda x: (np.cumsum(np.full(2, x[0]).astype(np.uint8)) + offsets).astype(np.uint8)[1],
        lambda x: np.uint8(np.uint64(x[0]) + offsets[1]),
    )
    for function in functions:
        assert any("uint64" in flag.message for flag in translate(function, (), signature).flags)
        assert not translate(function, (), Signature(1, True)).flags


@pytest.mark.parametrize("double", [True, False])
def test_an_integer_is_never_a_negative_zero(double):
    def signs(x):
        n, cells = int(x[0] / 2), np.ceil(x[:3] / 2).astype(int)
        angles = math.atan2(n, -1), math.atan2(-round(x[1]) * 0.5, -1), *np.arctan2(-cells, -1)
        return *angles, *(3 / (cells * -2)), *np.signbit(-cells), *np.copysign(1, -cells), math.copysign(1, float(n))

    agree(signs, dyadic_points(finite=True), rtol=1e-6, double=double)


def test_remainders_of_floats_are_exact_and_have_the_sign_that_python_gives():
    def remainders(x):
        nearest = math.remainder(x[0], 0.1), math.remainder(x[1], -0.5), math.remainder(x[2] * 1e17, 7)
        return *nearest, math.remainder(x[0], math.inf), 1 / (x[0] % 1), 1 / (x[0] % -1)

    agree(remainders, dyadic_points(finite=True))


def test_ldexp_takes_exponents_whose_power_of_two_is_out_of_range():
    def scaled(x):
        n = int(1100 + 4 * x[1])
        return np.ldexp(x[0] * 1e-300, n), np.ldexp(x[0] * 1e300, -n), np.ldexp(x[0], 9 * n), np.ldexp(x[0], -9 * n)

    agree(scaled, dyadic_points(finite=True), atol=0)
