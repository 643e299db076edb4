"""The model's parameters: their names, from its signature, and their bounds and starts in that order."""

from __future__ import annotations

import contextlib
import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ..._problem import checks
from ..._problem.bounds import parse_bounds
from ..._problem.constraints import Constraint
from ..._problem.names import Entry, argument, by_name, mismatch, params_at
from ..._problem.variables import PerProblem

_OPEN = (-math.inf, math.inf)


class Signature(NamedTuple):
    """What a model takes after xdata."""

    positional: tuple[str, ...] = ()
    keywords: tuple[str, ...] = ()
    """Those that only a keyword can give."""
    required: tuple[str, ...] = ()
    rest: str | None = "p"
    """The name of its `*args`."""
    any_keyword: bool = False

    def names(self, count: int) -> tuple[str, ...]:
        """The names of so many parameters that are given in a list."""
        if self.rest is None:
            optional = [name for name in (*self.positional, *self.keywords) if name not in self.required]
            chosen = [*self.required, *optional][:count]
            return tuple(name for name in (*self.positional, *self.keywords) if name in chosen)
        return self.positional[:count] + tuple(f"{self.rest}{k}" for k in range(count - len(self.positional)))


def signature_of(model: Callable[..., Any]) -> Signature:
    """A wrapper that passes on whatever it gets has the signature of the function inside."""
    if isinstance(model, FunctionType) and not model.__defaults__ and not vars(model):
        code = model.__code__
        if not code.co_kwonlyargcount and not code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
            names = code.co_varnames[1 : code.co_argcount]
            return Signature(names, (), names, None)  # the usual case, without the cost of `inspect`
    try:
        found = inspect.signature(model, follow_wrapped=False)
        if not any(p.kind != p.VAR_POSITIONAL for p in _after_xdata(found) if p.kind < p.KEYWORD_ONLY):
            inner = model.pyfunc if isinstance(model, np.vectorize) else model
            found = inspect.signature(inner) if any(p.kind == p.VAR_POSITIONAL for p in _after_xdata(found)) else found
    except (TypeError, ValueError):
        return Signature()
    taken = _after_xdata(found)
    return Signature(
        positional=tuple(p.name for p in taken if p.kind <= p.POSITIONAL_OR_KEYWORD),
        keywords=tuple(p.name for p in taken if p.kind == p.KEYWORD_ONLY),
        required=tuple(
            p.name for p in taken if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        ),
        rest=next((p.name for p in taken if p.kind == p.VAR_POSITIONAL), None),
        any_keyword=any(p.kind == p.VAR_KEYWORD for p in taken),
    )


def _after_xdata(signature: inspect.Signature) -> list[inspect.Parameter]:
    taken = list(signature.parameters.values())
    return taken[1:] if taken and taken[0].kind < taken[0].VAR_POSITIONAL else taken


@dataclass(frozen=True)
class Parameters:
    """`bounds` and `x0` are as `minimize` takes them, in the model's order."""

    model: Callable[..., Any]
    """Called as `model(xdata, *x)`."""
    entries: tuple[Entry, ...]
    bounds: Any
    x0: Any

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in self.entries)

    def places(self, what: str, names: Any) -> tuple[int, ...]:
        """Where the parameters of one name, or of several, lie in `x`."""
        if names is None:
            return ()
        listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        chosen = {checks.choice(f"name in {what}", name, self.names) for name in listed}
        return tuple(k for entry in self.entries if entry.name in chosen for k in range(entry.start, entry.places.stop))

    def for_batch(self, arrange: Callable[[Any], Any], batch: tuple[int, ...]) -> tuple[Any, Any]:
        """`bounds` and `x0`, with `arrange` applied to each part that may differ between curves."""
        bounds = _mapped(arrange, self.bounds)
        if isinstance(bounds, Mapping):
            bounds = {name: _pairs(name, entry, batch) for name, entry in bounds.items()}
        return bounds, _mapped(arrange, self.x0)

    def constraint(self, constraint: Constraint) -> Constraint:
        """A constraint is a function of the parameters alone: of one array, or of their names if it takes no array."""
        fun, args = constraint.fun, constraint.args or ()
        takes_names = isinstance(fun, FunctionType) and not args and not mismatch(fun, 0, self.entries)
        if takes_names and (isinstance(self.bounds, Mapping) or mismatch(fun, 1, ())):
            fun = by_name(fun, self.entries)
        return constraint._replace(fun=fun, args=args)

    def of_one_curve(self) -> tuple[Any, Any]:
        """`bounds` and `x0` with no `PerProblem` in them."""
        axes = {entry.name: len(entry.shape) for entry in self.entries}
        if isinstance(self.x0, Mapping):
            return _one_box(self.bounds), {name: _first(value, axes.get(name, 0)) for name, value in self.x0.items()}
        return _one_box(self.bounds), _first(self.x0, 1)


def _mapped(arrange: Callable[[Any], Any], value: Any) -> Any:
    return {name: arrange(item) for name, item in value.items()} if isinstance(value, Mapping) else arrange(value)


def _first(value: Any, axes: int) -> Any:
    """Of a value per problem, which has so many axes of its own, the first that holds no NaN."""
    if not isinstance(value, PerProblem):
        return value
    array = checks.as_array(value.array)
    rows = array.reshape(-1, *array.shape[max(array.ndim - axes, 0) :])
    return next((row for row in rows if np.all(row == row)), rows[0])


def _one_box(bounds: Any) -> Any:
    return _mapped(_widest, bounds) if isinstance(bounds, Mapping) else _first(bounds, 2)


def _widest(entry: Any) -> Any:
    """The range that holds the bounds, or the held values, of every curve."""
    if not isinstance(entry, PerProblem):
        return entry
    values = checks.floats("bounds", entry.array)
    return np.fmin.reduce(values, axis=None, initial=np.inf), np.fmax.reduce(values, axis=None, initial=-np.inf)


def _pairs(name: str, entry: Any, batch: tuple[int, ...]) -> Any:
    """A number for each curve is held."""
    if not (isinstance(entry, PerProblem) and batch) or (shape := np.shape(entry.array)) == (*batch, 2):
        return entry
    if shape != batch:
        raise ValueError(
            f"the PerProblem bounds of {name!r} have shape {shape}, but must have {(*batch, 2)} for a (low, high) per"
            f" curve, or {batch} for a value to hold"
        )
    return PerProblem(np.stack([entry.array] * 2, axis=-1))


def parse_parameters(model: Callable[..., Any], bounds: Any, x0: Any) -> Parameters:
    """Match `bounds` and `x0`, in any of their forms, with what the model takes."""
    signature = signature_of(model)
    if isinstance(x0, PerProblem) and isinstance(x0.array, Mapping):
        x0 = {name: PerProblem(value) for name, value in x0.array.items()}
    bounds, x0 = _by_labels(bounds, signature), _by_labels(x0, signature)
    if hasattr(bounds, "iloc") and bounds.ndim == 2:  # it may have a column for each parameter
        bounds = turned if isinstance(turned := _by_labels(bounds.T, signature), dict) else bounds
    if _is_lmfit(x0):
        x0 = {name: parameter.value for name, parameter in x0.items()}
    if _is_lmfit(bounds):
        bounds, starts = _from_lmfit(bounds, signature)
        x0 = (starts or None) if x0 is None else starts | dict(x0) if isinstance(x0, Mapping) else x0
    if bounds is None and x0 is None:
        raise TypeError("fit needs bounds for the parameters, or a start for them in x0")
    started = _named_starts(x0)
    if bounds is None and not started:
        bounds = [_OPEN] * np.atleast_1d(checks.floats("x0", _first(x0, 1))).shape[-1]
    if bounds is None or isinstance(bounds, Mapping):
        named = dict(bounds or {})
        bounds = _in_order(signature, named | {name: _open(v) for name, v in started.items() if name not in named})
        entries = parse_bounds(_one_box(bounds)).entries
        return Parameters(_with_names(model, signature, entries), entries, bounds, x0)
    bounds = list(bounds) if isinstance(bounds, Iterator) else bounds
    listed = _one_box(bounds)
    count = len(listed) if isinstance(listed, list | tuple) else parse_bounds(listed).dim
    names = signature.names(count)
    entries = tuple(Entry(name, place) for place, name in enumerate(names))
    if len(names) == count and set(names) & set(signature.keywords):
        return Parameters(_with_names(model, signature, entries), entries, bounds, x0)
    if len(names) < count:  # the call will fail, unless the signature does not tell the truth
        entries = tuple(Entry(name, place) for place, name in enumerate(Signature().names(count)))
    return Parameters(model, entries, bounds, x0)


def _by_labels(given: Any, signature: Signature) -> Any:
    """A Series or a DataFrame whose labels are names of parameters, as a dictionary."""
    names, table = {*signature.positional, *signature.keywords}, given.array if isinstance(given, PerProblem) else given
    if not hasattr(table, "iloc"):
        return given
    if table is not given:
        return {name: PerProblem(table[name]) for name in table} if set(table.keys()) <= names else given
    if table.ndim == 2 and set(table.index) <= names:
        return dict(zip(table.index, map(tuple, table.to_numpy()), strict=True))
    if table.ndim == 1 and set(table.index) <= names:
        return dict(table)
    return given


def _named_starts(x0: Any) -> dict[str, Any]:
    points = x0 if isinstance(x0, list | tuple) else [x0]
    return {name: value for point in points if isinstance(point, Mapping) for name, value in point.items()}


def _open(start: Any) -> Any:
    """No bounds, for a parameter with the shape of its start."""
    return _OPEN if isinstance(start, PerProblem) else np.broadcast_to(_OPEN, (*np.shape(start), 2))


def _is_lmfit(value: Any) -> bool:
    return isinstance(value, Mapping) and bool(value) and all(hasattr(item, "vary") for item in value.values())


def _from_lmfit(parameters: Mapping[str, Any], signature: Signature) -> tuple[dict[str, Any], dict[str, float]]:
    """The bounds and the starts. A parameter that is only derived from others, such as a peak's width, is left out."""
    bounds, starts = dict[str, Any](), {}
    for name, parameter in parameters.items():
        if getattr(parameter, "expr", None):
            if name not in (*signature.positional, *signature.keywords) and not (
                signature.rest or signature.any_keyword
            ):
                continue
            raise ValueError(
                f"the parameter {name!r} has expr={parameter.expr!r}, which fit does not read: leave the parameter out,"
                " and compute it in the model"
            )
        bounds[name] = (parameter.min, parameter.max) if parameter.vary else float(parameter.value)
        with contextlib.suppress(TypeError):  # one that was given no value has None or -inf
            if parameter.vary and math.isfinite(parameter.value):
                starts[name] = parameter.value
    return bounds, starts


def _in_order(signature: Signature, bounds: Mapping[str, Any]) -> dict[str, Any]:
    """The names that the signature lists come first, in its order."""
    listed = [*signature.positional, *signature.keywords]
    others = [name for name in bounds if name not in listed]
    if others and signature.rest is None and not signature.any_keyword:
        raise TypeError(f"the model has no parameter {checks.quote(others[0])}: {checks.suggest(others[0], listed)}")
    needed = signature.positional if others and not signature.any_keyword else ()
    if lacking := [name for name in listed if name in (*signature.required, *needed) and name not in bounds]:
        raise TypeError(
            f"the model needs {', '.join(map(repr, lacking))}: give each an entry in bounds, which may be a number to"
            " hold, or a start in x0"
        )
    return {name: bounds[name] for name in (*listed, *others) if name in bounds}


def _with_names(model: Callable[..., Any], signature: Signature, entries: tuple[Entry, ...]) -> Callable[..., Any]:
    """The model as a function of xdata and the entries of `x`."""
    names = [entry.name for entry in entries]
    count = next((k for k, name in enumerate(signature.positional) if name not in names), len(signature.positional))
    in_place = names[:count]
    if not signature.any_keyword and signature.rest is not None:
        in_place += [name for name in names if name not in (*signature.positional, *signature.keywords)]
    if in_place == names and not any(entry.shape or entry.integer for entry in entries):
        return model
    return partial(_from_entries, partial(_call, model, tuple(in_place)), entries)


def _call(model: Callable[..., Any], in_place: Sequence[str], xdata: Any, /, **params: Any) -> Any:
    keywords = {name: value for name, value in params.items() if name not in in_place}
    return model(xdata, *[params[name] for name in in_place], **keywords)


def _from_entries(call: Callable[..., Any], entries: tuple[Entry, ...], xdata: Any, *x: Any) -> Any:
    if not (axes := np.ndim(x[0])):
        return call(xdata, **{entry.name: argument(entry, np.array(x)) for entry in entries})
    # Several points at once: an array's own axes come first, so that each of its entries is a column.
    columns = params_at(entries, np.stack(x, axis=-1))
    return call(xdata, **{name: np.moveaxis(v, range(axes), range(-axes, 0)) for name, v in columns.items()})
