"""A program in units: what an edit compiles again, and that linking changes no result."""

from dataclasses import replace

import numpy as np
import pytest

import swarmfuse as sf
from swarmfuse._backends.cpu import toolchain
from swarmfuse._engine.codegen.assemble import program_units
from swarmfuse._engine.plan import prepare
from tests.lowering import layout_of
from tests.objectives import same_bits
from tests.registry import Call


def ripples(x):
    return np.sum(x * x - np.cos(3 * x))


def edited(x):
    return np.sum(x * x - np.cos(3 * x)) + 0.25 * x[0] * x[-1]


def test_an_edit_compiles_only_the_objective(monkeypatch, tmp_path):
    compiled, compile_library = [], toolchain.compile_library
    monkeypatch.setenv("SWARMFUSE_CACHE", str(tmp_path))
    monkeypatch.setattr(toolchain, "compile_library", lambda *call: compiled.append(call[1]) or compile_library(*call))
    options = {"bounds": [(-2, 2)] * 2, "method": sf.PSO(23), "seed": 0, "device": "cpu"}
    sf.minimize(lambda x: (x[0] - 1) ** 2 + x[1] ** 2, **options)
    assert sorted("run_steps" in source for source in compiled) == [False, True]
    compiled.clear()
    second = sf.minimize(lambda x: (x[0] + 1) ** 2 + abs(x[1] - 0.5), **options)
    assert ["run_steps" in source for source in compiled] == [False]
    # Both searches have the same library for the method, and each must keep its own objective.
    assert second.x == pytest.approx([-1, 0.5], abs=1e-4)
    assert sf.minimize(lambda x: (x[0] - 1) ** 2 + x[1] ** 2, **options).x == pytest.approx([1, 0], abs=1e-4)


def test_another_population_keeps_the_objectives_unit():
    calls = (Call(sf.minimize, (ripples, [(-2, 2)] * 4), {"method": sf.PSO(size)}) for size in (32, 64))
    small, large = (program_units(layout_of(call, "cpu"), "cpu/cpu.h") for call in calls)
    assert [old == new for old, new in zip(small, large, strict=True)] == [False, True]


@pytest.mark.parametrize("target", ["cpu", "cuda"])
@pytest.mark.parametrize("dim", [3, 12, 30, 100])
def test_the_default_method_shares_all_other_units_between_objectives(target, dim):
    layouts = (layout_of(Call(sf.minimize, (fun, [(-2, 2)] * dim), {}), target) for fun in (ripples, edited))
    before, after = (program_units(layout, f"{target}/{target}.h") for layout in layouts)
    assert len(before) > (5 if target == "cuda" else 1)
    assert [old == new for old, new in zip(before, after, strict=True)].count(False) == 1


@pytest.mark.parametrize(
    ("options", "linked"),
    [({}, True), ({"runs": 100_000}, False), ({"driver": "fused"}, False), ({"method": sf.PSO(64)}, False)],
)
def test_a_gpu_links_only_the_default_method_on_a_moderate_job(options, linked):
    call = Call(sf.minimize, (ripples, [(-2, 2)] * 4), options)
    assert layout_of(call, "cuda").plan.linked == linked
    assert not layout_of(call, "opencl").plan.linked


@pytest.mark.parametrize("driver", ["fused", "staged"])
def test_a_cpu_gives_the_bits_of_the_whole_program(monkeypatch, driver):
    def search():
        return sf.minimize(ripples, [(-2, 2)] * 4, method=sf.PSO(20), seed=0, device="cpu", driver=driver)

    linked, choose_plan = search(), prepare.choose_plan
    monkeypatch.setattr(prepare, "choose_plan", lambda *arguments: replace(choose_plan(*arguments), linked=False))
    same_bits(linked, search())
