"""The genetic algorithm, for bits, permutations and real numbers."""
