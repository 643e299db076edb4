"""Matrix products, of which a loop computes several entries at a time."""

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._compiler import Signature, translate
from swarmfuse._compiler.codegen import tiling
from tests import state
from tests.compiler.harness import agree, uniform

RNG = np.random.default_rng(0)
TALL, SQUARE, SMALL = RNG.normal(size=(27, 34)), RNG.normal(size=(34, 34)), RNG.normal(size=(17, 17))


def constant_on_the_left(x):
    return np.max(TALL @ x)


def quadratic_form(x):
    return x @ SQUARE @ x


def rotated_rows(x):
    return np.sum((x.reshape(2, 17) @ SMALL) ** 2)


def two_layers(x):
    return np.sum(np.abs(SMALL.T @ np.abs(TALL[:17] @ x - 1)))


def smoothed(x):
    """The loop carries a number and an array."""
    level, levels = 0.0, np.zeros(17)
    for i in range(17):
        level = 0.5 * level + SMALL[i] @ x[:17]
        levels[i] = level
    return np.max(levels)


def each_needs_the_last(x):
    y = x[:17].copy()
    for i in range(17):
        y[i] = 0.1 * (SMALL[i] @ y)
    return y


PRODUCTS = (constant_on_the_left, quadratic_form, rotated_rows, two_layers, smoothed)


def test_products_agree_with_numpy(quick_device):
    agree((*PRODUCTS, each_needs_the_last), uniform(34), device=quick_device, team=2)


def test_a_team_shares_the_tiles_and_the_rest(device):
    agree(constant_on_the_left, uniform(34), device=device, team=4)


@pytest.mark.parametrize("function", PRODUCTS)
def test_a_product_is_tiled(function):
    assert "in_register(" in translate(function, (), Signature(34, True)).source


def test_a_tile_keeps_the_order_of_each_sum(monkeypatch):
    """The products are exact, so fusing them with the additions changes nothing, but any other order would."""
    matrix = np.ldexp(RNG.choice([-1.0, 1.0], (27, 34)), RNG.integers(-20, 20, (27, 34)))

    def scores():
        own = matrix.copy()
        swarms = state.start(lambda x: np.sum(own @ x), [(-1, 1)] * 34, method=sf.PSO(32), device="cpu")
        state.step(swarms)
        return swarms.setup.program.source, state.field(swarms, "scores")

    source, tiled = scores()
    monkeypatch.setattr(tiling, "TILE", 1)
    matrix = np.concatenate([matrix, np.zeros((1, 34))])  # another shape, for another translation
    plain_source, plain = scores()
    assert ("_TILE" in source, "_TILE" in plain_source) == (True, False)
    np.testing.assert_array_equal(tiled, plain)
