"""The covariance matrix adaptation evolution strategy, CMA-ES.

`update.h` updates the mean, the step size and the covariance. `solver.h` orders the passes of one restart, and
`cmaes.h` makes a method of its restarts.
"""
