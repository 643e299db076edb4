"""NumPy's rules for indexing, broadcasting and reducing traced arrays, with the exceptions that it would raise."""
