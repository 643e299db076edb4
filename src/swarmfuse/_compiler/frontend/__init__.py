"""Reads Python: finds the syntax tree of a function, and interprets it on proxies."""
