"""The commands, as a user types them."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from swarmfuse._api import fit as fitting
from swarmfuse._cli import main
from swarmfuse._cli.commands import curves
from tests.api.fit.curves import T, assert_as_scipy, noisy

FORMULA = ["--model", "a*exp(-k*t)+c", "--x", "t"]
BOUNDS = ["--bound", "a=0:10", "--bound", "k=0:5", "--bound", "c=-1:1"]
FIT = ["fit", "data.csv", *FORMULA, "--y", "signal", *BOUNDS]
QUICK = ["--method", "pso", "--evaluate", "python", "--max-iters", "80", "--seed", "0"]
Y = noisy(2)
PROBLEM = """
import numpy as np
print("loading")
bounds = [(-5, 5)] * 2
def bowl(x): return (x[0] - 1) ** 2 + (x[1] + 2) ** 2
def edge(x): return 2 - x[0]
def nowhere(x): return np.nan
def broken(x): return x[7]
def decay(t, a, k, c): return a * np.exp(-k * t) + c
def ripple(x): return np.sum(np.sin(x[0] * np.arange(40_000.0)) * np.exp(np.cos(x[1] * np.arange(40_000.0))))
def beam(width, metal, order): return (width - 30) ** 2 + (metal == "steel") + order[0] + order[1] / 4
if __name__ == "__main__": raise SystemExit("ran as a script")
"""
SCRIPT = """import argparse, sys
bounds = [(0, 1)]
argparse.ArgumentParser().parse_args()
def leaves(x): sys.exit(0)
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with a problem and a table. Gives its exit code, output and messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("problem.py").write_text(PROBLEM)
    Path("typo.py").write_text("def f(x):\n    return (\n")
    Path("script.py").write_text(SCRIPT)
    write("data.csv", ["t", "signal", "other", "debt"], zip(T, *Y, T - 1, strict=True))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return stop.value.code, *capsys.readouterr()

    return run


def write(path, header, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def read(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def answer(outcome):
    code, out, err = outcome
    assert code == 0, err
    return json.loads(out)


def assert_fits(found, y, t=T, **options):
    assert_as_scipy(np.array([found["params"][name] for name in "akc"]), np.array(found["cov"]), y, t, **options)
    assert [found["stderr"][name] ** 2 for name in "akc"] == pytest.approx(np.diag(found["cov"]))


def test_the_module_runs_and_importing_stays_light():
    done = subprocess.run([sys.executable, "-m", "swarmfuse", "--help"], capture_output=True, text=True, check=True)
    assert all(command in done.stdout for command in ("demo", "devices", "minimize", "fit", "bench"))
    light = "import sys, swarmfuse; assert not {'matplotlib', 'typer', 'scipy'} & set(sys.modules); swarmfuse.plot.fit"
    subprocess.run([sys.executable, "-c", light], check=True)


def test_demo(run):
    code, out, _ = run("demo", "--device", "cpu")
    assert code == 0
    assert "0.012665" in out  # the best known design
    assert "short" not in out


def test_devices(run):
    assert run("devices")[1].splitlines()[2].split()[:2] == ["cpu", "yes"]
    assert all(d["available"] or d["reason"] for d in answer(run("devices", "--json"))["devices"])


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], (1, -2)),
        (["--bound", "-1:5", "--dim", "2"], (1, -1)),
        (["--bound", "n=2:9:int", "--bound", "-7,-3,4"], (2, -3)),
        (["--bound", "0.01:100:log", "--bound", "-5:5:0.7"], (1, -2.2)),
        (["--maximize"], (-5, 5)),
        (["--constraint", "problem.py:edge"], (2, -2)),
        (["--x0", "1,-2", "--max-evals", "1e0"], (1, -2)),
    ],
)
def test_minimize(run, flags, expected):
    found = answer(run("minimize", "problem.py:bowl", *QUICK, *flags, "--json"))
    np.testing.assert_allclose(found["x"], expected, atol=0.05)


def test_minimize_prints_names_and_fails_with_its_search(run):
    code, out, _ = run("minimize", "problem.py:bowl", *QUICK, "--bound", "width=3:3", "--bound", "depth=0:0")
    assert code == 0
    assert ["width", "3"] in map(str.split, out.splitlines())
    assert "fun = 8" in out
    code, out, err = run("minimize", "problem.py:nowhere", *QUICK, "--json")
    assert (code, json.loads(out)["fun"]) == (1, None)
    assert "No point had a usable value" in err


def test_a_checkpoint_may_be_trusted(run):
    command = ["minimize", "problem.py:bowl", *QUICK, "--checkpoint", "state", "--stall", "1e3", "--json"]
    first = answer(run(*command))
    Path("problem.py").write_text(PROBLEM.replace("(x[0] - 1)", "(1 - x[0])"))
    assert run(*command)[0] == 1
    assert answer(run(*command, "--trust-checkpoint", "--chunk-size", "1"))["x"] == first["x"]


def test_ctrl_c_during_the_build(run, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("swarmfuse._engine.solve.set_up", interrupt)
    assert run("minimize", "problem.py:bowl")[:2] == (130, "")


def test_bench(run):
    functions = ["--functions", "schwefel,f1-f2", "--function", "problem.py:bowl", "--dim", "2", "--runs", "3"]
    rows = answer(run("bench", *QUICK, *functions, "--tolerance", "1e-3", "--json", "--csv", "out.csv"))["results"]
    assert [row["function"] for row in rows] == ["schwefel", "F1", "F2", "problem.py:bowl"]
    assert rows[0]["best"] == pytest.approx(min(rows[0]["values"]) + 2 * 418.98288727, abs=1e-6)
    assert (rows[3]["solved"], rows[3]["nfev"]) == (3, 32 * 81)
    assert [float(row["median"]) for row in read("out.csv")] == [row["median"] for row in rows]


def test_fit(run):
    (found,) = answer(run(*FIT, "--json"))["fits"]
    assert_fits(found, Y[0])
    code, out, _ = run(*FIT, "--plot", "fit.png")
    assert code == 0
    assert f"{found['params']['k']:.8g}" in out
    assert Path("fit.png").read_bytes().startswith(b"\x89PNG")


def test_fit_a_function_with_bounds_in_any_order(run):
    flags = ["--model", "problem.py:decay", "--x", "t", "--y", "signal", "--y", "other", *BOUNDS[2:], *BOUNDS[:2]]
    fits = answer(run("fit", "data.csv", *flags, "--json"))["fits"]
    assert [found["y"] for found in fits] == ["signal", "other"]
    assert_fits(fits[1], Y[1])


def test_fit_a_file_from_a_spreadsheet(run):
    lines = [
        "Run 7;;",
        "",
        " T ;Signal;Notes",
        *(f"{t!r};{y!r};" for t, y in zip(T.tolist(), Y[0].tolist(), strict=True)),
    ]
    clean = answer(run(*FIT, "--json"))["fits"][0]
    Path("data.csv").write_text("\r\n".join(lines).replace(".", ","), encoding="utf-16")
    assert answer(run(*FIT, "--json"))["fits"][0]["params"] == clean["params"]


def test_fit_columns_by_number_and_groups_in_batches_of_like_length(run, monkeypatch):
    monkeypatch.setattr(curves, "_FREE_PADDING", 0)
    lengths, shapes, fit = [5, 24, 5, 5, 5, 5], [], fitting.fit
    monkeypatch.setattr(
        fitting, "fit", lambda *given, **named: shapes.append(named["ydata"].shape) or fit(*given, **named)
    )
    rows = [(f"w{g}", t, g + 2 * t) for g, count in enumerate(lengths) for t in range(count)]
    write("data.csv", ["w0", 9, 99], rows)
    flags = ["--model", "a+b*x", "--x", "2", "--y", "3", "--group", "1", "--rows", "2:", "--x0", "a=1,b=1"]
    fits = answer(run("fit", "data.csv", *flags, "--evaluate", "python", "--checkpoint", "state", "--json"))["fits"]
    assert [(found["group"], found["points"]) for found in fits] == [(f"w{g}", n) for g, n in enumerate(lengths)]
    assert [found["params"]["a"] for found in fits] == pytest.approx(range(6), abs=1e-6)
    assert shapes == [(2, 24), (4, 5)]


def test_fit_uneven_groups_with_errors_and_hostile_names(run):
    errors = np.linspace(0.02, 0.1, len(T))
    parts = [("=1+1", 0, 24), ("$b^$", 1, 17), ("short", 0, 2)]
    rows = [(name, T[k], Y[curve, k], errors[k]) for k in range(len(T)) for name, curve, n in parts if k < n]
    write("data.csv", ["well", "t", "signal", "error"], rows)
    code, out, err = run(*FIT, "--group", "well", "--sigma", "error", "--json", "--csv", "out.csv", "--plot", "out.svg")
    fits = json.loads(out)["fits"]
    assert_fits(fits[1], Y[1, :17], T[:17], sigma=errors[:17])
    assert (code, fits[2]["params"]["a"]) == (1, None)
    assert "'short, signal' was not fitted" in err
    assert [(row["well"], row["status"]) for row in read("out.csv")][::2] == [
        ("'=1+1", "converged"),
        ("short", "failed"),
    ]
    assert float(read("out.csv")[1]["k_stderr"]) == fits[1]["stderr"]["k"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["minimize", "problem.py"], "problem.py:FUNCTION"),
        (["minimize", "absent.py:f"], "no file absent.py"),
        (["minimize", "problem.py:bowel"], "it has bowl, edge"),
        (["minimize", "typo.py:f"], "typo.py:2: SyntaxError"),
        (["minimize", "problem.py:broken", *QUICK], "problem.py:8: IndexError"),
        (["minimize", "script.py:leaves", *QUICK], "script.py:4: SystemExit: 0"),
        (["bench", "--function", "problem.py:bowl", "--csv", "problem.py"], "would overwrite problem.py"),
        ([*FIT, "--loss", "poisson", "--y", "debt"], "row 2: --loss poisson needs counts, but 'debt' is -1"),
        (["minimize", "problem.py:bowl", "--bound", "5:1"], "swap them"),
        (["minimize", "problem.py:bowl", "--bound", "0,5"], "write a range as 0:5"),
        (["minimize", "problem.py:bowl", "--bound", "0:inf"], "not finite"),
        (["minimize", "problem.py:bowl", "--method", "psoo"], "did you mean 'pso'"),
        (["minimize", "swarmfuse.functions:sphere"], "--dim"),
        (["bench", "--function", "rastrigan"], "did you mean 'rastrigin'"),
        (FIT[:-2], "unknown name: c"),
        ([*FIT, "--bound", "0:1"], "needs its parameter's name"),
        ([*FIT, "--bound", "a=0:1"], "gives a twice"),
        ([*FIT, "--y", "sginal"], "sginal"),
        ([*FIT, "--sigma", "t"], "row 2: the error 't' must be above 0"),
        ([*FIT, "--csv", "./data.csv"], "would overwrite data.csv"),
        ([*FIT, "--csv", "nowhere/out.csv"], "does not exist"),
        ([*FIT, "--plot", "fit.doc"], "must end in .png"),
        ([*FIT, "--model", "__import__('os').getcwd()"], "^"),
        ([*FIT[:-2], "--model", "problem.py:decay"], "each of a, k, c, but got a, k"),
        (["fit", "absent.csv", *FIT[2:]], "cannot read absent.csv"),
    ],
)
def test_a_mistake_gets_a_message(run, arguments, message):
    code, out, err = run(*arguments)
    assert (code, out) == (1, "")
    assert message in err
    assert "Traceback" not in err


def test_minimize_passes_names_to_a_function_that_takes_them(run):
    bounds = ["--bound", "metal=steel,alu", "--bound", "width=0:", "--bound", "order=permutation:3"]
    command = ["minimize", "problem.py:beam", *bounds, "--x0", "width=1,metal=steel", *QUICK, "--timeout", "1e6"]
    code, out, _ = run(*command, "--json")
    assert code == 0
    assert json.loads(out)["params"] == {"metal": "alu", "width": pytest.approx(30, abs=0.1), "order": [0, 1, 2]}
    assert ["metal", "alu"] in [line.split() for line in run(*command)[1].splitlines()]
    assert json.loads(run(*command[:-1], "1e-9", "--json")[1])["status"] == "max_time"


def test_names_only_label_the_array_of_a_function_that_takes_one(run):
    bounds = ["--bound", "x=-inf:inf", "--bound", "y=:0"]
    _, out, _ = run("minimize", "problem.py:bowl", *bounds, "--x0", "y=-1,x=3", *QUICK, "--json")
    assert json.loads(out)["params"] == pytest.approx({"x": 1, "y": -2}, abs=0.05)


def test_profile_shows_both_drivers(run):
    command = ["profile", "problem.py:ripple", "--method", "pso", "--max-iters", "9", "--device", "cpu"]
    code, output, _ = run(*command)
    assert code == 0
    assert all(words in output for words in ("fused on cpu", "whole steps", "propose and evaluate", "whole device"))
    profiles = json.loads(run(*command, "--json")[1])
    assert profiles["staged"]["kernels"]["move"]["launches"] >= profiles["staged"]["iterations"] == 10


@pytest.mark.parametrize(
    "given",
    [
        [*FORMULA, "--x0", "c=0,k=1,a=1"],
        [*FORMULA, "--bound", "k=0:", "--x0", "a=1,k=1,c=0"],
        ["--model", "problem.py:decay", "--x", "t", "--x0", "1,1,0"],
    ],
)
def test_fit_from_a_start(run, given):
    code, output, _ = run("fit", "data.csv", *given, "--y", "signal", "--evaluate", "python", "--json")
    document = json.loads(output)
    (fit,), order = document["fits"], [document["parameters"].index(name) for name in "akc"]
    assert code == 0
    assert_as_scipy([fit["params"][name] for name in "akc"], np.array(fit["cov"])[np.ix_(order, order)], Y[0])


def test_fit_with_a_shared_parameter_and_intervals(run):
    flags = ["--y", "other", "--shared", "k", "--interval", "linear", "--level", "0.5", "--evaluate", "python"]
    assert run(*FIT, *flags, "--csv", "fits.csv")[0] == 0
    first, second = csv.DictReader(Path("fits.csv").read_text(encoding="utf-8-sig").splitlines())
    assert first["k"] == second["k"]
    assert first["a"] != second["a"]
    half = (float(first["k_high"]) - float(first["k_low"])) / 2
    assert half / float(first["k_stderr"]) == pytest.approx(stats.t.ppf(0.75, 43), rel=1e-4)
    assert run(*FIT, "--interval", "profile", "--evaluate", "python")[1].split()[:5] == [
        *("parameter", "value", "stderr", "low", "high")
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--shared", "rate"], "unknown parameter in --shared 'rate'"),
        (["--interval", "profil"], "did you mean 'profile'"),
        (["--level", "95"], "between 0 and 1"),
        (["--x0", "k=9"], "puts 'k' at 9"),
    ],
)
def test_fit_refuses_bad_flags(run, flags, message):
    code, _, errors = run(*FIT, *flags)
    assert code == 1
    assert message in errors
