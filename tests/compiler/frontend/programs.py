"""Random Python functions of six variables, as source text, from a seed.

All arithmetic stays exact (small multiples of 1/4, NaN and infinities), so no branch depends on rounding.
"""

import random

HEADER = "import math\nimport numpy as np\n"
NUMBERS = ("a", "b", "c")
ARRAYS = ("u", "v")


class Writer:
    """Writes one function."""

    def __init__(self, seed, with_try):
        self.rng = random.Random(seed)
        self.size = self.rng.choice([3, 6, 18, 42])
        self.counters = []
        self.names = 0
        self.with_try = with_try

    def pick(self, *options):
        chosen = self.rng.choice(options)
        return chosen() if callable(chosen) else chosen

    def index(self):
        counted = [f"({name} + {self.rng.randrange(3)}) % {self.size}" for name in self.counters]
        computed = f"int(np.clip(np.nan_to_num({self.pick(*NUMBERS)}), -3, 2))"
        return self.pick(str(self.rng.randrange(-3, 3)), computed, *counted, *counted)

    def number(self, depth=2):
        if depth == 0:
            return self.pick(
                *NUMBERS,
                *self.counters,
                lambda: f"x[{self.rng.randrange(6)}]",
                lambda: str(self.rng.randint(-6, 6) / 2),
                lambda: f"{self.pick(*ARRAYS)}[{self.index()}]",
                lambda: f"s[{self.pick(0, -1)}]",
                "d['k']",
                "(1.5 if o is None else o)",
            )
        p, q = self.number(depth - 1), self.number(self.rng.randrange(depth))
        return self.pick(
            p,
            f"({p} {self.pick('+', '-')} {q})",
            f"({p} * np.sign({q}))",
            f"{self.pick('min', 'max', 'np.minimum', 'np.fmax')}({p}, {q})",
            f"{self.pick('abs', 'np.floor', '-', 'float')}({p})",
            f"({p} {self.pick('%', '//')} {self.pick(2, -1.5)})" if self.rng.random() < 0.5 else f"({p} or {q})",
            lambda: f"({p} if {self.condition(depth - 1)} else {q})",
            lambda: f"{self.pick('np.sum', 'np.max', 'sum', 'min')}({self.array(depth - 1)})",
            lambda: self.pick("sum(s)", "len(s)", "max(s)", f"u[v > {p}].sum()", f"v[: {self.index()}].sum()"),
        )

    def array(self, depth=2):
        if depth == 0:
            return self.pick(*ARRAYS)
        w = self.array(depth - 1)
        return self.pick(
            w,
            f"{w}[::-1]",
            lambda: f"({w} {self.pick('+', '-')} {self.pick(lambda: self.array(depth - 1), lambda: self.number(0))})",
            lambda: f"np.where({w} > {self.number(0)}, {self.array(0)}, {self.number(0)})",
            lambda: self.pick(f"np.roll({w}, 1)", f"np.sort({w})", f"np.cumsum({w})", f"{w}.copy()"),
        )

    def condition(self, depth=1):
        test = f"{self.number(min(depth, 1))} {self.pick('<', '<=', '>', '==', '!=')} {self.number(0)}"
        return self.pick(test, test, f"not {test}", lambda: f"({test} {self.pick('and', 'or')} {self.condition(0)})")

    def simple(self):
        """Values are clipped as they are stored, so that sums stay exact."""
        number, array, target = (
            f"np.clip({self.number()}, -50, 50)",
            f"np.clip({self.array()}, -50, 50)",
            self.pick(*ARRAYS),
        )
        return self.pick(
            self.pick(*NUMBERS, "d['k']", "s[0]") + f" = {number}",
            f"{self.pick(*NUMBERS)} += {number}",
            f"{self.pick(*NUMBERS)} = {number}",
            f"{target} = {array}",
            f"{target}[{self.index()}] {self.pick('=', '+=')} {number}",
            f"{target}[{self.index()}] = {number}",
            self.pick(
                f"{target}[1:] = {array}[:-1]", f"{target} -= {array}", f"{target}[u > {self.number(0)}] = {number}"
            ),
            self.pick(
                "o = None",
                f"o = {number}",
                "a, b = b, a",
                "u, v = v, u",
                "u = v",
                f"s.append({number})",
                f"s.append({number})",
            ),
        )

    def block(self, depth, in_loop):
        lines = [line for _ in range(self.rng.randint(1, 3)) for line in self.statement(depth, in_loop)]
        return [f"    {line}" for line in lines]

    def loop(self, depth):
        self.names += 1
        name, turns = f"i{self.names}", self.pick(2, 5, 15)
        header = self.pick(
            [f"for {name} in range({turns}):"],
            [f"for {name} in range({self.index()}, {turns}):"],
            [f"for {name}, c in enumerate({self.pick('x', 'u.copy()')}):"],
            [f"{name} = 0", f"while {name} < {turns} and {self.pick('True', self.condition)}:", f"    {name} += 1"],
        )
        self.counters.append(name)
        body = self.block(depth - 1, True)
        self.counters.pop()
        return [*header, *body, *self.pick([], [], lambda: ["else:", f"    {self.simple()}"])]

    def statement(self, depth, in_loop):
        if depth == 0 or self.rng.random() < 0.4:
            return [self.simple()]
        if self.with_try and self.rng.random() < 0.15:
            risky = self.pick(
                f"b = s[{self.index()}]", f"if {self.condition()}: raise IndexError", f"c = int({self.number(0)})"
            )
            body = [*self.block(depth - 1, in_loop), f"    {risky}", f"    {self.simple()}"]
            return ["try:", *body, "except (IndexError, ValueError, OverflowError):", *self.block(depth - 1, in_loop)]
        leave = self.pick(f"return {self.number(1)}", *(["break", "continue"] * 2 if in_loop else []))
        return self.pick(
            lambda: [f"if {self.condition()}:", *self.block(depth - 1, in_loop)],
            lambda: [
                f"if {self.condition()}:",
                *self.block(depth - 1, in_loop),
                "else:",
                *self.block(depth - 1, in_loop),
            ],
            lambda: [f"if {self.condition()}:", f"    {self.simple()}", f"    {leave}"],
            lambda: self.loop(depth),
            lambda: self.loop(depth),
        )

    def function(self, name):
        return "\n".join(
            [
                f"def {name}(x):",
                f"    u, v = np.resize(x, {self.size}), np.arange({self.size}) / 2",
                "    o, a, b, c, s, d = None, x[0], 1.0, 0, [x[1]], {'k': 2}",
                *self.block(3, False),
                *self.block(2, False),
                f"    arrays = np.nansum((u - 2 * v) * (np.arange({self.size}) % 5))",
                "    return a + 2 * b + 4 * c + d['k'] + s[-1] + len(s) + arrays\n",
            ]
        )


def source(seeds, with_try=True):
    """A module with a function `f<seed>` for each seed."""
    return "\n\n".join([HEADER, *(Writer(seed, with_try).function(f"f{seed}") for seed in seeds)])
