"""The methods that the common suite runs over. A new method adds its lines here."""

import swarmfuse as sf

# Each takes a population and gives a method of about that many points per iteration.
METHODS = {
    "pso": lambda population: sf.PSO(population=population),
    "pso-random": lambda population: sf.PSO(population=population, topology="random"),
}
