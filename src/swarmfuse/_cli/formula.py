"""Read a formula such as `a*exp(-k*t)+c` as mathematics. Its text is never run as Python."""

import difflib
import importlib
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import numpy as np

_CONSTANTS = {"pi": np.pi, "\N{GREEK SMALL LETTER PI}": np.pi, "e": np.e}
_NUMPY_NAMES = (
    "abs arccos arccosh arcsin arcsinh arctan arctan2 arctanh cbrt ceil cos cosh exp exp2 expm1 floor hypot "
    "log log10 log1p log2 maximum minimum power sign sin sinh sqrt tan tanh"
)
_FUNCTIONS: dict[str, np.ufunc] = {name: getattr(np, name) for name in _NUMPY_NAMES.split()}
_FUNCTIONS |= {"a" + name[3:]: function for name, function in _FUNCTIONS.items() if name.startswith("arc")}
_FUNCTIONS |= {"ln": np.log, "pow": np.power, "min": np.minimum, "max": np.maximum}
_SCIPY_FUNCTIONS = {"erf": "erf", "erfc": "erfc", "gamma": "gamma", "lgamma": "gammaln"}
_SUMS: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract}
_PRODUCTS: dict[str, np.ufunc] = {"*": np.multiply, "/": np.divide}

# Signs that come along when a formula is copied from a paper. One character each, so columns stay true.
_TYPESET = str.maketrans("\u2212\u2013\u00d7\u00b7\u22c5\u00f7", "--***/")
_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?:(?:np|numpy|math)\.)?(?P<name>[^\W\d\u00b2\u00b3][^\W\u00b2\u00b3]*)
      | \{(?P<braced>[^{}]+)\}
      | (?P<sign>\*\*|\S)""",
    re.VERBOSE,
)
_HINTS = {
    ",": "write decimals with a point, as in 0.5",
    "=": "give only the right-hand side",
    "[": "group with ( and )",
    ")": "it has no matching (",
    "\u00b2": "write ^2",
    "\u00b3": "write ^3",
}
# Parsing and evaluating recurse, and so does the compiler when it traces the model.
_DEEPEST = 64


@dataclass(frozen=True)
class _Number:
    value: float

    def __call__(self, inputs: tuple[Any, ...]) -> Any:
        return self.value


@dataclass(frozen=True)
class _Input:
    position: int

    def __call__(self, inputs: tuple[Any, ...]) -> Any:
        return inputs[self.position]


_Node = Callable[[tuple[Any, ...]], Any]


@dataclass(frozen=True)
class _Call:
    function: np.ufunc
    arguments: tuple[_Node, ...]

    def __call__(self, inputs: tuple[Any, ...]) -> Any:
        return self.function(*[argument(inputs) for argument in self.arguments])


@dataclass(frozen=True)
class _Chain:
    """Terms or factors, combined from the left. A long sum stays one level deep."""

    first: _Node
    rest: tuple[tuple[np.ufunc, _Node], ...]

    def __call__(self, inputs: tuple[Any, ...]) -> Any:
        value = self.first(inputs)
        for combine, operand in self.rest:
            value = combine(value, operand(inputs))
        return value


@dataclass(frozen=True)
class Model:
    """A formula as `model(x, *params)`. With several variables, they are `x[0]`, `x[1]` and so on."""

    text: str
    variables: tuple[str, ...]
    parameters: tuple[str, ...]
    tree: _Node = field(repr=False)

    @property
    def __signature__(self) -> inspect.Signature | None:
        """From this `fit` takes the names for its messages. There is none if Python would not accept them."""
        names = ("_" * (1 + max(map(len, self.parameters), default=0)), *self.parameters)
        try:
            return inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names])
        except ValueError:
            return None

    def __call__(self, x: Any, *params: Any) -> Any:
        if len(params) != len(self.parameters):
            raise TypeError(f"{self.text!r} takes the parameters {', '.join(self.parameters)}, but got {len(params)}")
        columns = [x] if len(self.variables) == 1 else [x[i] for i in range(len(self.variables))]
        return self.tree((*columns, *params))


def parse_formula(text: str, variables: Sequence[str], parameters: Sequence[str]) -> Model:
    """The model that `text` describes, or a ValueError that points at the mistake.

    `^` and `**` are powers, and `log` is the natural logarithm. A name with spaces goes in braces, `{time (s)}`,
    and a lone variable may also be called `x`. The given names hide the constants `pi` and `e`.
    """
    names = [*variables, *parameters]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"the name {repeated[0]!r} is given twice: each variable and parameter needs its own")
    positions = {name: position for position, name in enumerate(names)}
    if len(variables) == 1:
        positions.setdefault("x", 0)
    parser = _Parser(text, positions)
    tree = parser.formula()

    unused = ", ".join(name for position, name in enumerate(names) if position not in parser.used)
    if parser.unknown:
        unknown = ", ".join(dict.fromkeys(token.text for token in parser.unknown))
        known = f"variables: {', '.join(variables)}; parameters: {', '.join(parameters) or 'none'}"
        remedy = f"Correct it, or give it a bound to make it a parameter ({known}{unused and '; unused: ' + unused})"
        parser.fail(parser.unknown[0], f"unknown name: {unknown}. {remedy}")
    if unused:
        raise ValueError(f"the formula {text!r} does not use {unused}: put it in the formula, or leave it out")
    return Model(text, tuple(variables), tuple(parameters), tree)


class _Token(NamedTuple):
    kind: str  # a group of _TOKEN, or "end"
    text: str
    start: int


class _Parser:
    """Recursive descent, with one method for each level of precedence."""

    def __init__(self, text: str, positions: dict[str, int]) -> None:
        self.text = re.sub(r"\s", " ", text)
        self.positions = positions
        self.used: set[int] = set()
        self.unknown: list[_Token] = []
        self.depth = 0
        self.ahead = [_Token("end", "", len(text))]  # the next token is the last
        for found in reversed(list(_TOKEN.finditer(text.translate(_TYPESET)))):
            kind = str(found.lastgroup)
            spelling = text[slice(*found.span(kind))].strip() if kind == "braced" else found[kind]
            self.ahead.append(_Token(kind, spelling, found.start()))

    def fail(self, token: _Token, problem: str) -> NoReturn:
        raise ValueError(f"column {token.start + 1} of the formula: {problem}\n  {self.text}\n  {' ' * token.start}^")

    def take(self, *signs: str) -> str:
        """Consume and return the next token if it is one of these signs, else return ""."""
        return self.ahead.pop().text if self.ahead[-1].kind == "sign" and self.ahead[-1].text in signs else ""

    def unexpected(self) -> NoReturn:
        token = self.ahead[-1]
        if token.kind != "sign" or token.text == "(":
            self.fail(token, f"an operator is missing before {token.text!r}: write * to multiply")
        self.fail(token, f"unexpected {token.text!r}: {_HINTS.get(token.text, 'the operators are + - * / and ^')}")

    def close(self, opening: _Token) -> None:
        if self.ahead[-1].kind == "end":
            self.fail(opening, "this ( is never closed: add a )")
        if not self.take(")"):
            self.unexpected()

    def formula(self) -> _Node:
        tree = self.sum()
        if self.ahead[-1].kind != "end":
            self.unexpected()
        return tree

    def chain(self, operators: dict[str, np.ufunc], operand: Callable[[], _Node]) -> _Node:
        first, rest = operand(), []
        while sign := self.take(*operators):
            rest.append((operators[sign], operand()))
        return _Chain(first, tuple(rest)) if rest else first

    def sum(self) -> _Node:
        return self.chain(_SUMS, self.product)

    def product(self) -> _Node:
        return self.chain(_PRODUCTS, self.signed)

    def signed(self) -> _Node:
        """A sign binds less tightly than a power: -t^2 is -(t^2)."""
        self.depth += 1
        if self.depth > _DEEPEST:
            self.fail(self.ahead[-1], f"it nests over {_DEEPEST} levels deep: write the model as a Python function")
        sign = self.take("+", "-")
        node = self.signed() if sign else self.power()
        self.depth -= 1
        if sign == "-":
            return _Number(-node.value) if isinstance(node, _Number) else _Call(np.negative, (node,))
        return node

    def power(self) -> _Node:
        base = self.atom()
        if not self.take("^", "**"):
            return base
        exponent = self.signed()
        return _Call(np.square, (base,)) if exponent == _Number(2.0) else _Call(np.power, (base, exponent))

    def atom(self) -> _Node:
        token = self.ahead[-1]
        if self.take("("):
            inner = self.sum()
            self.close(token)
            return inner
        if token.kind in ("sign", "end"):
            self.fail(
                token, f"expected a number, a name or (, but found {repr(token.text) if token.text else 'no more'}"
            )
        self.ahead.pop()
        if token.kind != "number":
            return self.named(token)
        if np.isinf(float(token.text)):
            self.fail(token, f"{token.text} is too large: numbers end near 1.8e308")
        return _Number(float(token.text))

    def named(self, token: _Token) -> _Node:
        name, following = token.text, self.ahead[-1]
        is_function = name in _FUNCTIONS or name in _SCIPY_FUNCTIONS
        is_value = name in self.positions or name in _CONSTANTS
        if (is_function or not is_value) and self.take("("):
            return self.call(token, following)
        if name in self.positions:
            self.used.add(self.positions[name])
            return _Input(self.positions[name])
        if is_function and following.kind in ("name", "number"):
            self.fail(following, f"{name} needs parentheses: write {name}(...)")
        if not is_value:
            self.unknown.append(token)  # all are reported together, once the syntax has passed
        return _Number(_CONSTANTS.get(name, np.nan))

    def call(self, token: _Token, opening: _Token) -> _Node:
        function = self.function(token)
        arguments = [self.sum()]
        while self.take(","):
            arguments.append(self.sum())
        self.close(opening)
        if len(arguments) != function.nin:
            hint = f" ({_HINTS[',']})" if len(arguments) > function.nin else ""
            wanted = "one argument" if function.nin == 1 else "two arguments"
            self.fail(token, f"{token.text} takes {wanted}, not {len(arguments)}{hint}")
        return _Call(function, tuple(arguments))

    def function(self, token: _Token) -> np.ufunc:
        if token.text in _FUNCTIONS:
            return _FUNCTIONS[token.text]
        if token.text not in _SCIPY_FUNCTIONS:
            known = sorted([*_FUNCTIONS, *_SCIPY_FUNCTIONS])
            close = difflib.get_close_matches(token.text.lower(), known, 1)
            remedy = f"did you mean {close[0]}?" if close else f"the functions are {', '.join(known)}"
            self.fail(token, f"unknown function {token.text!r}: {remedy}")
        function: np.ufunc = getattr(importlib.import_module("scipy.special"), _SCIPY_FUNCTIONS[token.text])
        return function
