"""What methods with restarts share.

A restart is one run of a solver, such as CMA-ES or L-BFGS, among several that follow one another in a swarm.
`restart.h` opens one, `point_list.h` has its points evaluated, `termination.h` decides when it ends, and `agreement.h`
counts the restarts that found the same minimum.
"""
