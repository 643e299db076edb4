"""A plain NumPy twin of MultiSwarm and Hybrid. It never synchronises: it looks at every rule in every iteration."""

import numpy as np

import swarmfuse as sf
from swarmfuse._problem.settings import seed_words
from tests import state
from tests.methods.ga import genetics


def philox(counter, key):
    (a, b, c, d), (k0, k1) = counter, key
    for _ in range(10):
        (high0, low0), (high1, low1) = divmod(a * 0xD2511F53, 2**32), divmod(c * 0xCD9E8D57, 2**32)
        a, b, c, d = high1 ^ b ^ k0, low1, high0 ^ d ^ k1, low0
        k0, k1 = (k0 + 0x9E3779B9) % 2**32, (k1 + 0xBB67AE85) % 2**32
    return a, b, c, d


class Twin:
    """Goes on from the first step of some swarms in the box (low, high). Arrays are (swarm, particle, coordinate)."""

    def __init__(self, swarms, method, fun, low, high):
        self.method, self.fun, self.low, self.high = method, fun, low, high
        self.numbers = np.arange(method.swarms)
        self.key = philox((0, 0, 0, 0), seed_words(swarms.setup.settings.seed))[:2]
        self.draws = [genetics.Draws(swarms, k) for k in self.numbers]
        self.x = np.array([state.field(swarms, "x", k) for k in self.numbers])
        self.v, self.f = np.zeros_like(self.x), fun(self.x)
        self.best_x, self.best_f = self.x.copy(), self.f.copy()
        self.swarm_best_x, self.swarm_best_f = self.x[self.numbers, self.f.argmin(axis=1)], self.f.min(axis=1)
        self.form = method.form if isinstance(method, sf.Hybrid) else None
        self.runs_ga = self.numbers % 2 == 1 if self.form == "mixed" else np.full(method.swarms, self.form == "static")
        self.unhealthy, self.stagnant = np.zeros((2, method.swarms), int)
        self.iteration = self.age = self.exchanges = self.mutations = 0
        self.switched_at = []

    def step(self):
        """One iteration. Returns the points that it evaluated."""
        method = self.method
        self.iteration += 1
        self.stagnant += 1
        switching = self.switch_is_due()
        offset = method.exchange_interval // 2 if method.crossover else 0
        exchanging = self.age % method.exchange_interval == offset and self.age > 0
        if exchanging and (self.form == "mixed" or not self.runs_ga.any()):
            self.exchange()
        if switching:
            self.runs_ga, self.age = ~self.runs_ga, 0
            self.unhealthy[:], self.stagnant[:] = 0, 1
            self.switched_at.append(self.iteration)
        crossing = method.crossover and self.age % method.crossover_interval == 0 and (self.age > 0 or self.form)
        partners = self.best_x.copy()
        evaluated = np.array([self.step_swarm(k, crossing, partners) for k in self.numbers])
        self.age += 1
        return evaluated

    def switch_is_due(self):
        if self.form == "static":
            return self.iteration == self.method.ga_iterations + 1
        return self.form == "dynamic" and (self.stagnant > self.method.switch_after).all()

    def exchange(self):
        count, swarms = self.method.migrants, self.method.swarms
        order = np.argsort(self.f, axis=1, kind="stable")
        arrays = (self.x, self.v, self.f, self.best_x, self.best_f)
        before = [array.copy() for array in arrays]
        for k in self.numbers:
            donors = [(k - 1) % swarms if self.method.topology == "ring" else 0] * count
            if self.method.topology == "star" and k == 0:
                donors = [1 + (self.exchanges * count + turn) % (swarms - 1) for turn in range(count)]
            for turn, donor in enumerate(donors):
                giving, leaving = order[donor, donors[:turn].count(donor)], order[k, -1 - turn]
                for array, old in zip(arrays, before, strict=True):
                    array[k, leaving] = old[donor, giving]
                self.update_swarm_best(k, self.best_x[k, leaving], self.best_f[k, leaving])
        self.exchanges += 1

    def update_swarm_best(self, k, x, value):
        if value < self.swarm_best_f[k]:
            self.swarm_best_x[k], self.swarm_best_f[k], self.stagnant[k] = x, value, 0

    def step_swarm(self, k, crossing, partners):
        method, v, mutating = self.method, self.v[k].copy(), False
        if self.runs_ga[k]:
            x = genetics.breed_reals(self.draws[k], method.ga, self.x[k], self.f[k], self.low, self.high)
        elif crossing:
            x = (self.best_x[k] + self.partners(k, partners)) / 2
        else:
            mutating = method.mutation and self.unhealthy[k] >= method.unhealthy_iterations
            x, v = self.move(k, mutating)
        f = self.fun(x)
        kept = f <= self.f[k] if mutating else np.ones(len(f), bool)
        if self.runs_ga[k] and method.ga.elitism:
            elite = self.f[k].argmin()
            kept[elite] = f[elite] <= self.f[k, elite]
        self.x[k, kept], self.v[k, kept], self.f[k, kept] = x[kept], v[kept], f[kept]
        improved = f < self.best_f[k]
        self.best_x[k, improved], self.best_f[k, improved] = x[improved], f[improved]
        self.update_swarm_best(k, x[f.argmin()], f.min())
        if mutating:
            self.mutations, self.unhealthy[k] = self.mutations + 1, 0
        self.unhealthy[k] = self.unhealthy[k] + 1 if np.mean(~improved) > method.unhealthy_ratio else 0
        return x

    def partners(self, k, best_x):
        own = self.method.crossover == "own"
        word = philox((0, int(k) | 2 << 24, self.iteration, 0), self.key)[0]
        offset = own + (word * (self.method.population - own) >> 32)
        return np.roll(best_x[k if own else (k + 1) % len(best_x)], -offset, axis=0)

    def move(self, k, mutating):
        method, draws, x, v = self.method, self.draws[k], self.x[k], self.v[k]
        coordinates = range(x.shape[1])
        r1, r2 = np.transpose([draws.pair(d) for d in coordinates], (1, 2, 0))
        acceleration = method.cognitive * r1 * (self.best_x[k] - x) + method.social * r2 * (self.swarm_best_x[k] - x)
        cap = (self.high - self.low) / 2
        new_v = np.clip(method.inertia * v + acceleration, -cap, cap)
        new_x = x + new_v
        if mutating:
            chance, for_x, for_v = np.transpose([(draws.unit(d), *draws.pair(d)) for d in coordinates], (1, 2, 0))
            new_x = np.where(chance < method.mutation_rate, x * (0.5 + for_x), new_x)
            new_v = np.where(chance < method.mutation_rate, v * (0.5 + for_v), new_v)
        return np.clip(new_x, self.low, self.high), np.clip(new_v, -cap, cap)


def terraces(x):
    """Whole numbers, so that rounding cannot change a comparison, and swarms soon stagnate."""
    return np.sum(np.floor(3 * (x - 1.7) ** 2 - 4 * np.cos(5 * x) + 0.3), axis=-1)


def follow(method, iterations, **options):
    """Check every point that the swarms evaluate against the twin's. Returns both."""
    swarms = state.start(terraces, [(-3, 4)] * 5, method=method, **options)
    state.step(swarms)
    twin = Twin(swarms, method, terraces, -3, 4)
    for iteration in range(1, iterations + 1):
        state.step(swarms)
        evaluated = [state.field(swarms, "x", k) for k in range(method.swarms)]
        np.testing.assert_allclose(evaluated, twin.step(), atol=1e-5, err_msg=f"iteration {iteration}")
    assert swarms.heads["mutations"].sum() == twin.mutations
    return swarms, twin
