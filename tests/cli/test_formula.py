"""Formulas: precedence against Python's own arithmetic, and errors that point at the mistake."""

import math
import pickle
import re

import numpy as np
import pytest

from swarmfuse._cli.formula import parse_formula

T = np.array([0.25, 0.5, 2.0])
A, B = 1.5, 0.7


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a*exp(-b*t)+1", lambda t: A * math.exp(-B * t) + 1),
        ("a - b - t", lambda t: (A - B) - t),
        ("a / b / t * 2", lambda t: ((A / B) / t) * 2),
        ("a + b*t^2", lambda t: A + B * t * t),
        ("-t^2 + a - -b + -2^2", lambda t: -(t * t) + A + B - 4),
        ("a^b**t", lambda t: A ** (B**t)),
        ("a^-b*t", lambda t: (A**-B) * t),
        ("(a + b) * (t - 1e-1) / .5E+1", lambda t: (A + B) * (t - 0.1) / 5),
        ("a*sin(2*pi*x/3) + e^b", lambda t: A * math.sin(2 * math.pi * t / 3) + math.exp(B)),
        ("ln(a) + log(b) + log10(t)", lambda t: math.log(A * B) + math.log10(t)),
        ("max(a, t) - min(b, t) + atan2(t, a)", lambda t: max(A, t) - min(B, t) + math.atan2(t, A)),
        ("np.sqrt(a) * math.cos(b*t) * np.pi", lambda t: math.sqrt(A) * math.cos(B * t) * math.pi),
        ("a \u00d7 t \u2212\n\tb\u00b7\u03c0", lambda t: A * t - B * math.pi),
        ("a*erf(t) + gamma(b)", lambda t: A * math.erf(t) + math.gamma(B)),
        ("a + b" + " + t" * 2000, lambda t: A + B + 2000 * t),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_values(text, expected):
    model = pickle.loads(pickle.dumps(parse_formula(text, ["t"], ["a", "b"])))
    np.testing.assert_allclose(model(T, A, B), [expected(t) for t in T], rtol=1e-12)


def test_any_name_serves():
    model = parse_formula(
        "lambda + e*{time (s)} + gamma*\u03c4 + x", ["time (s)", "\u03c4"], ["lambda", "e", "gamma", "x"]
    )
    np.testing.assert_allclose(model(np.array([T, 2 * T]), 1, 2, 3, 4), 5 + 8 * T)


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("a*exp(-k*t)+c+k", 8, "unknown name: k, c"),
        ("a*T", 3, "unknown name: T.*unused: t"),
        ("a*exp(-t", 6, "never closed"),
        ("a*t)", 4, "no matching"),
        ("2t + a", 2, r"write \* to multiply"),
        ("a(t + 1)", 2, r"write \* to multiply"),
        ("a*t +", 6, "expected a number"),
        ("", 1, "expected a number"),
        ("a*/t", 3, "found '/'"),
        ("y = a*t", 3, "right-hand side"),
        ("0,5*a*t", 2, "decimals with a point"),
        ("a*exp(0,5*t)", 3, "takes one argument, not 2"),
        ("a*Exp(t)", 3, "did you mean exp"),
        ("a*sin t", 7, "needs parentheses"),
        ("a*t\u00b2", 4, r"write \^2"),
        ("1e999*a*t", 1, "too large"),
        ("(" * 500 + "a*t" + ")" * 500, 65, "nests over 64"),
        ("__import__('os')", 1, "unknown function '__import__'"),
        ("a*t.real", 4, "unexpected '.'"),
        ("a if t else 0", 3, "operator is missing"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_point_at_the_mistake(text, column, message):
    with pytest.raises(ValueError, match=f"column {column} of the formula: .*{message}") as caught:
        parse_formula(text, ["t"], ["a"])
    assert str(caught.value).splitlines()[-2:] == ["  " + text, " " * (column + 1) + "^"]


def test_unused_and_repeated_names():
    with pytest.raises(ValueError, match="does not use b, c"):
        parse_formula("a*t", ["t"], ["a", "b", "c"])
    with pytest.raises(ValueError, match="'t' is given twice"):
        parse_formula("t", ["t"], ["t"])
    with pytest.raises(TypeError, match="parameters a, but got 2"):
        parse_formula("a*t", ["t"], ["a"])(T, 1, 2)


def test_random_text_is_read_as_python_reads_it_or_refused():
    rng = np.random.default_rng(0)
    words = ["a", "t", "a", "t", "2.0", "+", "-", "*", "/", "**", "(", ")", "exp("]
    accepted = 0
    for _ in range(20_000):
        text = " ".join(rng.choice(words, rng.integers(3, 10)))
        try:
            model = parse_formula(text, ["t"], ["a"])
        except ValueError:
            continue
        accepted += 1
        with np.errstate(all="ignore"):
            expected = eval(re.sub(r"2\.0", "two", text), {"a": T[::-1], "t": T, "exp": np.exp, "two": np.float64(2)})
            np.testing.assert_allclose(model(T, T[::-1]), expected, rtol=1e-12, err_msg=text)
    assert accepted > 50
