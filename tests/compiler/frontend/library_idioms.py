"""What libraries do around their mathematics. Each function in `IDIOMS` takes six numbers."""

import abc
import collections
import functools
import importlib
import inspect
import logging
import warnings

import numpy as np

IDIOMS = []
GRID = np.linspace(0.5, 3, 8)
SWITCHED_OFF = logging.getLogger("tests.switched_off")
SWITCHED_OFF.setLevel(logging.ERROR)
UNHEARD = logging.Logger("unheard")  # out of the reach of pytest, which adds handlers
UNHEARD.addHandler(logging.NullHandler())


def idiom(function):
    IDIOMS.append(function)
    return function


class Backend:
    def __getattr__(self, name):
        return getattr(importlib.import_module("numpy"), name)


xp = Backend()


@idiom
def lazy_imports(x):
    import os.path
    from xml import dom

    from scipy import special

    return xp.sin(x[0]) + special.erf(x[1]) + dom.INDEX_SIZE_ERR + len(os.path.sep) + hasattr(xp, "nothing")


@idiom
def optional_import(x):
    try:
        from an_absent_accelerator import exp
    except ImportError:
        from math import exp
    return exp(x[0])


@idiom
def error_state(x):
    old = np.seterr(divide="ignore", invalid="ignore")
    value = np.log(x)
    np.seterr(**old)
    return value


@idiom
def cleans_up(x):
    steps = []

    def inner(v):
        try:
            if v > 1:
                return 5.0
            return 1 / int(v)
        finally:
            steps.append(v)

    try:
        return inner(x[0]) + steps[0]
    except ZeroDivisionError:
        return -steps[0]


class Doubling:
    def __init__(self, settings):
        self.settings = settings

    def __enter__(self):
        self.settings["factor"] *= 2
        return self

    def __exit__(self, *error):
        self.settings["factor"] /= 2


@idiom
def own_context_manager(x):
    settings = {"factor": x[0]}

    def inner():
        with np.errstate(all="ignore"), Doubling(settings) as doubled:
            if x[1] > 0:
                return doubled.settings["factor"]
        return settings["factor"] * x[2]

    return inner() + settings["factor"]


class Scaled(abc.ABCMeta):
    scale = 3.0

    @property
    def shift(cls):
        return len(cls.__name__) + len(cls.__mro__)

    def __call__(cls, *args):
        made = super().__call__(*args)
        made.stamp = 0.25
        return made

    def __instancecheck__(cls, value):
        return isinstance(value, tuple)


class Positive:
    def __set_name__(self, owner, name):
        self.name = "_" + name

    def __get__(self, instance, owner=None):
        return -1.0 if instance is None else instance.__dict__[self.name]

    def __set__(self, instance, value):
        instance.__dict__[self.name] = abs(value)


class Shape(metaclass=Scaled):
    width = Positive()

    def __new__(cls, *args):
        made = super().__new__(cls)
        made.offset = 7.0
        return made

    def __init__(self, width):
        self.width = width

    @classmethod
    def unit(cls):
        return cls(1.0)

    @property
    def area(self):
        if self.width > 1:
            raise AttributeError("too wide")
        return self.width**2

    def times(self, factor, value):
        return factor * value * self.width

    twice = functools.partialmethod(times, 2)


class Square(Shape):
    @classmethod
    def unit(cls):
        return super().unit()


WIDE = Shape(-4.0)


@idiom
def metaclasses(x):
    shape = Shape(x[0])
    checks = isinstance((), Shape), isinstance(1, (str, Shape)), hasattr(shape, "scale"), type(Square.unit()) is Square
    return getattr(Shape, "scale", -5.0), Shape.shift, shape.stamp + shape.offset, *checks


@idiom
def descriptors(x):
    shape = Shape(x[0])
    return shape.width, WIDE.width, Shape.width, shape.twice(x[1]), getattr(shape, "area", -1.0), hasattr(shape, "area")


class Aliases:
    def __getattribute__(self, name):
        return object.__getattribute__(self, "gain" if name == "amplitude" else name)


ALIASES = Aliases()
ALIASES.gain = 1.5


@idiom
def duck_typing(x):
    asked = [hasattr(value, name) for value in (x, x[0], 1.0, [], np) for name in ("__array__", "__len__", "unit")]
    return *asked, ALIASES.amplitude * x[0]


class Table(collections.OrderedDict):
    def __getitem__(self, name):
        return 2 * super().__getitem__(name)


TABLE = Table(a=1.0, b=2.0)
TABLE.move_to_end("a")


@idiom
def subclass_of_a_dictionary(x):
    return [TABLE[name] * x[k] for k, name in enumerate(TABLE)], "a" in TABLE, len(TABLE)


def sinc(value):
    value = np.asarray(value)
    result, far = np.ones_like(value), np.abs(value) > 0.5
    result[far] = np.sin(value[far]) / value[far]
    result[value < -1] *= 3
    return result


@idiom
def masks_with_no_axes(x):
    return sinc(x[0]), sinc(2.0), sinc(0.1), sinc(x), np.sum(x[1][x[1] > 0]), x[2][..., None], GRID[1][()]


@idiom
def mask_within_a_mask(x):
    positive = x[x > 0]
    positive[positive > 1] = np.log(positive[positive > 1])
    return np.sum(positive)


@idiom
def names_a_series_if_it_is_one(x):
    result = np.zeros_like(x, subok=False) + x
    try:  # noqa: SIM105
        result.name = "angle"
    except AttributeError:
        pass
    return result, inspect.isclass(Shape), inspect.isclass(x), inspect.isfunction(sinc)


@idiom
def writes_through_empty_masks(x):
    GRID[GRID <= 0] = 1e-15
    GRID[np.where(GRID > 9)] = x[0]
    return np.log(GRID) * x[1]


@idiom
def loggers(x):
    message = f"at {x[0]:.3f}" + " and " + str(x[1])
    SWITCHED_OFF.warning(message)
    logging.getLogger("tests.switched_off").debug("%s of %d" % (x, 6))  # noqa: UP031
    UNHEARD.error("at %s", ", ".join(f"{v:.2f}" for v in x))
    if SWITCHED_OFF.isEnabledFor(logging.INFO):
        print(x)
    return x[0]


@idiom
def ignored_warning(x):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.warn("never seen", RuntimeWarning, stacklevel=2)
        return x[0]


@idiom
def list_that_becomes_an_array(x):
    total = [0j] * 6
    total += 1j * x + x[::-1]
    return total, total < x[2], total >= total[0]


@idiom
def rarer_instructions(x):
    def values(*, scale=x[0], shift=2):
        yield from (scale * v for v in x[:3])
        if x[1] > 0:
            yield from [shift]

    table = {f"{name!r}": v for name, v in zip("ab", x, strict=False)}
    del table["'a'"]
    return sum(values()), sum(values(shift=5)), table["'b'"], len(table)
