"""`cmath`."""

import cmath
import functools
from typing import Any

from ...dispatch import calls
from ...dispatch.registry import handles
from ...values import complexes
from ...values.scalars import apply, cast, fn
from .numbers import number_of, python_number, real_of


def _cmath(name: str, value: Any) -> Any:
    return python_number(apply(name, cast(number_of(value), "c")))


for _name in ("sqrt", "exp", "log", "log10", "sin", "cos", "tan", "sinh", "cosh", "tanh", "isnan", "isinf", "isfinite"):
    handles(getattr(cmath, _name))(functools.partial(_cmath, _name))
for _name in ("sin", "cos", "tan", "tanh"):
    handles(getattr(cmath, f"a{_name}"))(functools.partial(_cmath, f"arc{_name}"))
handles(cmath.polar)(lambda z: (python_number(abs(cast(number_of(z), "c"))), calls.call(cmath.phase, z)))
handles(cmath.rect)(
    lambda r, phi: python_number(
        complexes.pair(real_of(r) * fn("cos", real_of(phi)), real_of(r) * fn("sin", real_of(phi)))
    )
)


@handles(cmath.phase)
def _phase(z: Any) -> Any:
    return python_number(fn("atan2", complexes.im(number_of(z)), complexes.re(number_of(z))))
