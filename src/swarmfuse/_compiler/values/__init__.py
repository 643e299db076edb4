"""The proxies for numbers, arrays and containers while a function is traced."""

from . import complexes, reals, whole_numbers  # noqa: F401 (they register their ufuncs)
