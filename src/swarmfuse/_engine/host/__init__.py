"""Evaluation of the objective outside the kernel."""
