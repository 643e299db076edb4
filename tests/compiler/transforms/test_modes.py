"""Forward mode, written out and in a loop, and reverse mode, each against differences of the Python function."""

import itertools

import numpy as np
import pytest
from scipy import special

from swarmfuse._compiler import Signature
from swarmfuse._compiler.library.intrinsics import jvp
from swarmfuse._compiler.tracing import trace
from swarmfuse._compiler.transforms import columns, jacobians, reverse
from swarmfuse._problem.outputs import OutputSpec
from tests.compiler.frontend import programs
from tests.compiler.harness import describe, in_python, uniform
from tests.probe import evaluate

DIM = 6
T = np.linspace(0, 2, 24)
PAIRS = np.triu_indices(DIM, 1)


def in_every_mode(blocks, dim):
    variables, roots = columns.Variables(dim), [rows.node for rows in blocks]
    written_out = [entry for row in columns.unrolled(roots, variables, budget=10**6) for entry in row]
    return [*written_out, columns.in_a_loop(blocks, variables), *(reverse.gradient(root, dim) for root in roots)]


@pytest.fixture
def gradients(monkeypatch):
    """From functions and points, their values, and their gradients indexed by point, mode, function and variable."""
    monkeypatch.setattr(jacobians, "jacobian", in_every_mode)

    def as_constraints(x, functions):
        return 0.0, [function(x.copy()) for function in functions]

    def compute(functions, points, device="cpu", team=1):
        count = len(functions)
        signature = Signature(DIM, True, outputs=OutputSpec(DIM, constraints=count, jacobian=True))
        program, _ = trace((as_constraints, functions), signature)
        assert not isinstance(program, Exception), program
        got = evaluate(program, signature, points, device, team)[:, 1 : program.outputs]
        return got[:, :count], got[:, count:].reshape(len(points), 3, count, DIM)

    return compute


def compare(function, points, values, gradients, step=1e-6):
    """Check the gradients wherever the differences to both sides agree, and return the share of such places."""
    here = in_python(function, points)
    left, right = (
        np.hstack([(in_python(function, points + shift) - here) / side for shift in side * np.eye(DIM)])
        for side in (-step, step)
    )
    scale = 1 + np.abs(here) + np.abs(right)
    smooth = (np.abs(left - right) < 1e-4 * scale) & np.isclose(values[:, None], here, 1e-9, 1e-9)
    for mode, got in zip(("written out", "in a loop", "reverse"), gradients.transpose(1, 0, 2), strict=True):
        wrong = smooth & ~(np.abs(got - (left + right) / 2) < 1e-6 * scale)
        assert not wrong.any(), f"{mode}: {describe(function)}\n{got[wrong]} != {right[wrong]} at {np.argwhere(wrong)}"
    return smooth.mean()


class SmoothWriter(programs.Writer):
    """Adds products and waves to the piecewise linear programs, so that adjoints need the values."""

    def number(self, depth=2):
        plain = super().number(depth)
        return f"(np.sin({plain}) * {super().number(0)})" if self.rng.random() < 0.25 else plain

    def array(self, depth=2):
        plain = super().array(depth)
        return f"({plain} * np.cos({super().array(0)} / 9))" if depth and self.rng.random() < 0.25 else plain


def generated(first_seed):
    """The first function from this seed on that compiles to little code, with loops."""
    for seed in itertools.count(first_seed):
        scope = {}
        exec(programs.HEADER + SmoothWriter(seed, with_try=False).function("f"), scope)
        program, _ = trace((scope["f"],), Signature(DIM, True))
        if not isinstance(program, Exception) and program.source.count("\n") < 130 and "for (" in program.source:
            return scope["f"]


@pytest.mark.parametrize("seed", [5, 106, 272, 348])  # few seeds qualify, and each that is tried costs a trace
def test_generated_programs(gradients, seed):
    function, points = generated(seed), uniform(DIM, count=8)
    values, got = gradients([function], points)
    assert compare(function, points, values[:, 0], got[:, :, 0]) > 0.5


def scatter_and_gather(x):
    total = np.zeros(40)
    for k in range(100):
        total[k * 7 % 40] += np.sin(x[k % DIM] * k / 50)
    return np.sum(total[::-1] * total) + np.sum((x[PAIRS[0]] - x[PAIRS[1]] + 3) ** -2) + x[int(3 * x[0])] ** 2


def recurrence(x):
    y = np.zeros(60)
    y[:2] = x[:2]
    for k in range(2, 60):
        y[k] = np.tanh(x[2] * y[k - 1]) - x[3] * y[k - 2] / 2
    return y @ y


def diffusion(x):
    u = np.sin(np.linspace(0, 3, 40) * x[0])
    for _ in range(25):
        u[1:-1] += 0.2 * x[1] * np.diff(u, 2) - 0.01 * u[1:-1] * np.mean(u * u)
    return u @ np.arange(40) / 40


def too_long_to_tape(x):
    a, b = x[0], x[1]
    for _ in range(16_000):
        a, b = a + 1e-4 * b * x[2], b - 1e-4 * np.sin(a)
    return a * x[3] + b


def stops_early(x):
    total = x[0]
    for k in range(50):
        total = total * x[1] / 2 + np.sqrt(x[k % DIM] + k)
        if total > 6 * x[2]:
            break
    return total


def iterates_in_a_sum(x):
    def root(a):
        y = 1.0
        while abs(y**3 + y - a) > 1e-14:
            y -= (y**3 + y - a) / (3 * y * y + 1)
        return y

    return sum(root(x[k % DIM] + k) * x[0] for k in range(20))


def reductions(x):
    wave = np.cos(T * x[0] + x[1])
    return (
        wave.max() * wave.min() + np.prod(1 + wave / 9) + np.prod(T * x[2] - T[3] * x[2] + x[3] - x[3]) + np.std(wave)
    )


def linear_algebra(x):
    matrix = np.cos(np.outer(T[:7], T[:7]) * x[0]) + 4 * np.eye(7)
    return np.linalg.solve(matrix, np.resize(x, 7)) @ np.sort(np.sin(T[:7] * 9 * x[1])) + np.cumprod(x)[-1]


def zero_times_infinity(x):
    a, b, c = x[:3]
    flat = np.exp(-a / T) + np.exp(-((np.log(T) - a) ** 2) / b) + 1 / (1 + (a / T) ** b) + np.arctan2(a / T, b)
    flat += np.tanh(a / T) + np.arctan(b / T) + special.erfc(a / np.sqrt(b * T)) + np.expm1(-c / T) + (a / 2) ** (b / T)
    steep = np.sqrt(a * T) + T**b + np.cbrt(c * T) + np.hypot(a * T, b * T) + np.arccos(np.exp(-a * T)) + (a * T) ** c
    return np.sum(flat + steep + 1 / (1 + np.exp(2000 * a * (T + 1))))


def untaken_nan(x):
    differences = x[:, None] - x
    distances = np.sqrt(differences**2 + (x[0] * differences) ** 2)
    logs = np.where(T > 0, x[0] * np.log(T * x[1]) / T, x[2]) + np.where(T > 1, np.sqrt(x[3] * (T - 1)), 0)
    return distances.sum() + logs.sum() + np.logaddexp(x[0] + x[1], x[1] + x[0]) + np.linalg.norm(x * T[0])


BY_HAND = [
    [scatter_and_gather, recurrence, diffusion, stops_early],
    [too_long_to_tape, iterates_in_a_sum, reductions],
    [linear_algebra],
    [zero_times_infinity, untaken_nan],
]


@pytest.mark.parametrize("functions", BY_HAND, ids=lambda functions: functions[0].__name__)
def test_each_kind_of_code(gradients, functions):
    points = uniform(DIM, 0.5, 1.5, 2)
    values, got = gradients(functions, points)
    for k, function in enumerate(functions):
        assert compare(function, points, values[:, k], got[:, :, k]) == 1


def test_reverse_over_forward(gradients):
    def slope(x):
        return jvp(lambda a: recurrence(x * a), (1.0,), (1.0,))[1]

    points = uniform(DIM, 0.5, 1.0, 2)
    (values, got), h = gradients([slope], points), 1e-4

    def by_differences(x):
        return (
            (
                8 * recurrence(x * (1 + h))
                - 8 * recurrence(x * (1 - h))
                - recurrence(x * (1 + 2 * h))
                + recurrence(x * (1 - 2 * h))
            )
            / 12
            / h
        )

    assert compare(by_differences, points, values[:, 0], got[:, :, 0], step=1e-5) > 0.9


def on_a_team(x):
    waves = np.sum(np.sin(np.arange(300) * x[np.arange(300) % DIM] / 99) * x[0])
    return waves * np.sum(np.exp(-T * x[1])) + x @ np.cos(x)


def test_a_team_shares_the_scatter_adds(gradients, device):
    points = uniform(DIM, 0.5, 1.5, 2)
    values, got = gradients([on_a_team], points, device, team=2)
    assert compare(on_a_team, points, values[:, 0], got[:, :, 0]) == 1
