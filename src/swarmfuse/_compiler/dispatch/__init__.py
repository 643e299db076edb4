"""Decides what a call, an attribute, an operator or a subscript means for the values of a trace."""

from . import instances  # noqa: F401 (registers itself)
