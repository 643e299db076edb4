"""Methods for several objectives: NSGA-II, NSGA-III, a multi-objective particle swarm, and the default."""
