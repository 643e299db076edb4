"""Random Python functions of six variables on integers of every width and on float32 data, with rare branches.

Each returns its state in pieces that a float32 holds, and does no arithmetic whose rounding a kernel may choose.
"""

import random

import numpy as np

WIDTHS = ("int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64")
SIZE = 12
HEADER = f"""import numpy as np
from {__name__} import DATA, pieces
globals().update(DATA)
"""
_rng = np.random.default_rng(0)
DATA = {"single": (_rng.integers(-9, 10, SIZE) / 10).astype(np.float32)}
for _name in WIDTHS:
    _info = np.iinfo(_name)
    DATA[f"any_{_name}"] = np.array(
        [_info.min, _info.max, *_rng.integers(_info.min, _info.max, SIZE - 2, _name)], _name
    )
    DATA[f"few_{_name}"] = _rng.integers(max(_info.min, -9), 10, SIZE, _name)


def pieces(number):
    """Its lowest 64 bits, and its sign."""
    low = int(number) % 2**64
    return low % 2**22, low >> 22 & 2**22 - 1, low >> 44, number < 0


class Writer:
    """Writes one function. `i` and `j` are Python's integers, `m` and `n` NumPy's, and `u` and `v` arrays."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.width = WIDTHS[seed % len(WIDTHS)]
        self.double = is_double(seed)
        self.size = self.rng.choice([3, SIZE])
        self.counters = []

    def pick(self, *options):
        chosen = self.rng.choice(options)
        return chosen() if callable(chosen) else chosen

    def other_width(self):
        """One that does not make floats of the function's own."""
        return self.pick(*(each for each in WIDTHS if np.result_type(each, self.width).kind != "f"))

    def index(self):
        return self.pick(str(self.rng.randrange(3)), "int(abs(x[5]))", *(f"{k} % 3" for k in self.counters))

    def operator(self, left, right, small):
        """The second operand of the last kinds is kept small, or Python would take for ever."""
        return self.pick(
            *(f"({left} {sign} {right})" for sign in ("+", "-", "*", "+", "-", "*", "&", "|", "^")),
            f"({left} {self.pick('//', '%')} ({right} | 1))",
            f"({left} {self.pick('//', '%')} {self.pick(small, 3, 7, 8)})",
            f"({left} {self.pick('<<', '>>')} {self.pick(small, 1, 5)})",
            f"({left} ** {self.pick(2, 3, f'({small} % 4)')})",
            f"{self.pick('-', '~', 'abs')}({left})",
        )

    def python(self, depth=2):
        if depth == 0:
            large = self.pick(1000, 2**24 + 1, 2**31 - 1, 1103515245, 2**53 + 1, 2**63 - 25)
            return self.pick(
                "i", "j", "i", "j", *self.counters, f"int(4 * x[{self.rng.randrange(6)}])", "3", str(large)
            )
        p, q = self.python(depth - 1), self.python(self.rng.randrange(depth))
        return self.pick(
            *[lambda: self.operator(p, q, f"({self.python(0)} % {self.pick(5, 40, 70)})")] * 4,
            f"({p} {self.pick('% 1000003', '& 0xFFFFFFFF', '% 2**48', '& 2**64 - 1')})",
            f"{self.pick('min', 'max')}({p}, {q})",
            lambda: f"int({self.numpy(depth - 1)})",
            lambda: f"({p} if {self.condition(0)} else {q})",
            lambda: f"int(np.sum({self.floats()} {self.pick('>', '<=', '==')} {self.threshold()}))",
        )

    def numpy(self, depth=2):
        if depth == 0:
            return self.pick("m", "n", f"{self.array(0)}[{self.index()}]")
        p, q = self.numpy(depth - 1), self.numpy(self.rng.randrange(depth))
        return self.pick(
            *[lambda: self.operator(p, self.pick(q, q, 3, "(i % 100)"), f"({self.numpy(0)} % 70)")] * 4,
            f"np.{self.pick('minimum', 'maximum', 'fmod')}({p}, {q})",
            f"np.{self.other_width()}({p})",
            lambda: f"np.{self.pick('sum', 'max', 'min', 'prod', 'ptp')}({self.array(depth - 1)})",
            lambda: self.pick(f"({self.array(0)} @ {self.array(0)})", f"u[v > {q}].sum()", "sum(u)", "max(v)"),
            lambda: f"({p} if {self.condition(0)} else {self.pick(q, q, 0)})",
        )

    def array(self, depth=2):
        if depth == 0:
            return self.pick("u", "v", "u", "v", f"{self.pick('any', 'few')}_{self.width}[:{self.size}]")
        w, other = self.array(depth - 1), self.pick(lambda: self.array(depth - 1), lambda: self.numpy(0), 3)
        return self.pick(
            *[lambda: self.operator(w, other, f"({self.array(0)} % 70)")] * 4,
            f"{w}.astype(np.{self.other_width()})",
            f"({w} + any_{self.other_width()}[:{self.size}])",
            f"np.where({w} > {other}, {w}, {other})",
            self.pick(f"np.sort({w})", f"np.cumsum({w})", f"np.clip({w}, 2, 100)", f"np.sign({w})", f"{w}[::-1]"),
            f"np.diff({w}, append={w}[0])",
        )

    def threshold(self):
        return self.pick(str(self.rng.randint(-9, 9) / 10), "g", "single[2]", "x[1]")

    def floats(self):
        """In a float32 search, a product may be fused with a sum, and a float64 does not exist."""
        if not self.double:
            return self.pick("single", "abs(single)", "np.minimum(single, 0.3)")
        sign, other = self.pick("+", "-", "*", "/"), self.pick("0.7", "3", "float(x[2] + 3)", "np.float32(x[3] + 3)")
        return self.pick("single", f"(single {sign} {other})", f"(single * single + {other})", "np.sqrt(abs(single))")

    def condition(self, depth=1):
        left, right = (self.rng.choice([self.python, self.numpy])(each) for each in (depth, 0))
        compared = f"{left} {self.pick('<', '<=', '>', '==', '!=')} {right}"
        rare = f"x[{self.rng.randrange(6)}] == {self.rng.randint(-8, 8) / 4}"
        return self.pick(compared, compared, rare, f"x[{self.rng.randrange(6)}] > 0", f"g > {self.threshold()}")

    def simple(self):
        own = f".astype(np.{self.width})"
        return self.pick(
            lambda: f"{self.pick('i', 'j')} = {self.python()}",
            lambda: f"{self.pick('i', 'j')} {self.pick('+=', '+=', '-=', '^=')} {self.python(1)}",
            lambda: f"{self.pick('m', 'n')} = np.{self.width}(np.add({self.numpy()}, 0))",
            lambda: f"{self.pick('m', 'n')} {self.pick('=', '+=', '*=')} {self.numpy(1)}",
            lambda: f"{self.pick('u', 'v')} = {self.array()}{own}",
            lambda: f"{self.pick('u', 'v')} {self.pick('+=', '*=', '^=')} {self.array(1)}{own}",
            lambda: f"{self.pick('u', 'v')}[{self.index()}] {self.pick('=', '+=')} {self.pick('m', 'u[1]', 'i % 100')}",
            lambda: f"g = {self.pick(f'{self.floats()}[{self.index()}]', f'np.max({self.floats()})')}",
        )

    def block(self, depth):
        return [f"    {line}" for _ in range(self.rng.randint(1, 2)) for line in self.statement(depth)]

    def statement(self, depth):
        if depth == 0 or self.rng.random() < 0.5:
            return [self.simple()]
        if self.counters or self.rng.random() < 0.5:
            return [f"if {self.condition()}:", *self.block(depth - 1)]
        self.counters.append("k")
        lines = [f"for k in range({self.pick(2, 15, '14 + int(x[4])')}):", *self.block(depth - 1)]
        self.counters.pop()
        return [*lines, f"    i, j = {self.pick('i % 1009, j % 2**20', 'i % 2**61, j & 2**40 - 1')}"]

    def function(self, name):
        start = self.pick("few", "any")
        return "\n".join(
            [
                f"def {name}(x):",
                f"    u = np.resize(4 * x + 8, {self.size}).astype(np.{self.width})",
                f"    v = {start}_{self.width}[:{self.size}] + u",
                "    i, j, m, n, g = int(4 * x[0]), 1, u[1], v[2], single[0]",
                *self.block(2),
                *self.block(2),
                f"    mixed = np.sum(u + v * np.arange(1, {self.size + 1}, dtype=u.dtype))",
                "    return *pieces(i + 3 * j), *pieces(m ^ n), *pieces(mixed), g\n",
            ]
        )


def is_double(seed):
    """Whether the function of a seed is for a float64 search."""
    return seed // len(WIDTHS) % 2 == 0


def source(seeds):
    """A module with a function `f<seed>` for each seed."""
    return "\n\n".join([HEADER, *(Writer(seed).function(f"f{seed}") for seed in seeds)])
