"""The default method, a portfolio of the others."""
