"""The methods that the common suite runs over. A new method adds its lines here."""

import swarmfuse as sf

# Each takes a population and gives a method of about that many points per iteration.
METHODS = {
    "pso": lambda population: sf.PSO(population=population),
    "pso-random": lambda population: sf.PSO(population=population, topology="random"),
    "async-pso": lambda population: sf.PSO(population=population, asynchronous=True),
    "ga": lambda population: sf.GA(population=population),
    "mpso": lambda population: sf.MultiSwarm(population=max(population // 2, 1), swarms=2, exchange_interval=4),
    "hybrid": lambda population: sf.Hybrid(
        population=max(population // 2, 1),
        swarms=2,
        exchange_interval=4,
        crossover_interval=6,
        unhealthy_iterations=3,
        switch_after=4,
    ),
    "de": lambda population: sf.DE(population=max(population, 4)),
    "de-rand": lambda population: sf.DE(max(population, 4), "rand/1", mutation=0.8, crossover=0.9),
    "cmaes": lambda population: sf.CMAES(population=max(population, 2)),
    "cmaes-diagonal": lambda population: sf.CMAES(population=max(population, 2), sigma=0.4, diagonal=True),
    "auto": lambda population: "auto",
    "cuckoo": lambda population: sf.Cuckoo(population=population),
    "cuckoo-one": lambda population: sf.Cuckoo(population=population, flight="one"),
    "cuckoo-yang": lambda population: sf.Cuckoo(population=population, rule="yang"),
}
