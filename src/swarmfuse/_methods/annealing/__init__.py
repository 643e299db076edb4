"""Simulated annealing for bits and permutations, which the default method runs.

`solver.h` is one restart. `permutation.h` and `bits.h` make the moves, `move_choice.h` chooses among their kinds, and
`schedule.h` sets the temperature and the weight of a violation.
"""
