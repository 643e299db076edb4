"""Local solvers: L-BFGS, Levenberg-Marquardt and neighbourhood search, and the polish that uses them.

`solver.h` states the interface of a local solver, and says how to add one.
"""
