"""Compares the compiled objective with the user's Python function, before a search and after it."""
