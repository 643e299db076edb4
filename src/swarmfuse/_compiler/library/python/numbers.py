"""The arguments and results of Python's functions of one number."""

import functools
import operator
from typing import Any

from ...control import flow
from ...dispatch import calls, classes
from ...ir.operations import FUNCTIONS
from ...program import Unsupported
from ...values.conversions import as_scalar
from ...values.objects import Array
from ...values.scalars import Scalar, apply, cast, fold, rounded


def python_number(value: Scalar) -> Any:
    return fold(value.as_python())


def number_of(value: Any) -> Scalar:
    """The argument of a function that takes one number."""
    if isinstance(value, Array) and value.shape:
        raise Unsupported("an array is passed where Python needs one number", "Index it, or use NumPy's function")
    if special := classes.special(value, "__float__"):
        value = calls.call(special)
    return as_scalar(value)


def real_of(value: Any) -> Scalar:
    return cast(number_of(value), "f")


def to_integer(name: str, value: Any) -> Any:
    number = number_of(value)
    if number.kind not in "bi":
        flow.throw_if(apply("isnan", number).node, ValueError)
        flow.throw_if(apply("isinf", number).node, OverflowError)
        number = Scalar("i", rounded(FUNCTIONS[name], cast(number, "f").node))
    return python_number(cast(number, "i") if number.kind == "b" else number)


def all_finite(*numbers: Scalar) -> Scalar:
    return functools.reduce(operator.and_, (apply("isfinite", number) for number in numbers))
