"""Recovers a syntax tree from bytecode."""
