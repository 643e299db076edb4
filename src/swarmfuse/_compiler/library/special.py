"""SciPy special functions."""
