"""A plain NumPy twin of the genetic operators, which draws the same random numbers as the kernels."""

import numpy as np

from tests.state import Stream


class Draws:
    """A swarm's two random streams, going on from their saved state. Every draw gives a value per particle."""

    def __init__(self, swarms, swarm=0):
        layout = swarms.setup.layout
        self.team, self.width = layout.plan.team, layout.plan.width
        self.count = layout.key.population
        self._threads = Stream(swarms, "stream", swarm)
        self._particles = Stream(swarms, "team_stream", swarm) if "team_stream" in layout.slots else self._threads

    def choice(self):
        """A word on which a particle's threads agree."""
        return self._particles.word()[:: self.team]

    def below(self, n):
        return self.choice().astype(np.int64) * n >> 32

    def word(self, d=0, where=None):
        """A word from the thread that has coordinate `d`. A SIMD register draws if any of its lanes is in `where`."""
        drawing = np.zeros((self.count, self.team), bool)
        drawing[:, d % self.team] = True if where is None else where.reshape(-1, self.width).any(1).repeat(self.width)
        before = self._threads.state
        words = self._threads.word()
        self._threads.state = list(np.where(drawing.ravel(), self._threads.state, before))
        return words[d % self.team :: self.team]

    def unit(self, d=0, where=None):
        return self.word(d, where) / 2**32

    def pair(self, d):
        word = self.word(d)
        return (word >> 16) / 2**16, (word & 0xFFFF) / 2**16


def tournament(draws, scores, size):
    """The first best of `size` entrants. A word holds four, for these small populations."""
    entrants = []
    for k in range(size):
        if k % 4 == 0:
            fraction = draws.choice().astype(np.int64)
        entrant, fraction = np.divmod(fraction * len(scores), 2**32)
        entrants.append(entrant)
    entrants = np.array(entrants)
    return entrants[scores[entrants].argmin(axis=0), np.arange(len(scores))]


def couples(draws, ga, parents, scores):
    """The genes of each child's mother and father."""
    father = tournament(draws, scores, ga.tournament)
    mother = np.arange(len(scores)) if ga.mating == "in_turn" else tournament(draws, scores, ga.tournament)
    crossing = draws.choice() / 2**32 < ga.crossover_rate
    return parents[np.where(crossing, mother, father)], parents[father]


def cuts(draws, dim, points=2):
    """A start and a stop per child."""
    return np.sort([draws.below(dim + 1), draws.below(dim + 1) if points == 2 else np.full(draws.count, dim)], axis=0)


def splice(draws, ga, mothers, fathers):
    children = mothers.copy()
    for k, (start, stop) in enumerate(cuts(draws, mothers.shape[1], 1 if ga.crossover == "one_point" else 2).T):
        children[k, start:stop] = fathers[k, start:stop]
    return children


def breed_bits(draws, ga, parents, scores):
    mothers, fathers = couples(draws, ga, parents, scores)
    count, dim = parents.shape
    if ga.crossover == "uniform":
        words = np.column_stack([draws.word() for _ in range(0, dim, 32)])
        children = np.where(words[:, np.arange(dim) // 32] >> np.arange(dim) % 32 & 1, fathers, mothers)
    else:
        children = splice(draws, ga, mothers, fathers)
    place, flipping = np.full(count, -1), np.ones(count, bool)
    while flipping.any():
        place += 1 + (np.log(1 - draws.unit(where=flipping)) / np.log(1 - ga.mutation_rate)).astype(int)
        flipping = place < dim
        children[flipping, place[flipping]] ^= 1
    return children


def breed_orders(draws, ga, parents, scores):
    mothers, fathers = couples(draws, ga, parents, scores)
    dim = parents.shape[1]
    children = np.empty_like(parents)
    for k, (start, stop) in enumerate(cuts(draws, dim).T):
        kept = list(mothers[k, start:stop])
        others = [item for item in np.roll(fathers[k], -stop) if item not in kept]
        children[k] = np.roll(kept + others, start)
    segments = cuts(draws, dim).T
    for k in np.flatnonzero(draws.unit() < ga.mutation_rate):
        children[k, slice(*segments[k])] = children[k, slice(*segments[k])][::-1].copy()
    return children


def breed_reals(draws, ga, parents, scores, low, high):
    mothers, fathers = couples(draws, ga, parents, scores)
    dim = parents.shape[1]
    if ga.crossover in ("one_point", "two_point"):
        children = splice(draws, ga, mothers, fathers)
    else:
        words = np.column_stack([draws.word(d) for d in range(dim)])
        children = np.where(words & 1, fathers, mothers)
    if ga.crossover == "sbx":
        beta = (1 - words / 2**32) ** (np.where(words & 1, 1, -1) / (ga.crossover_eta + 1))
        blend = (mothers + fathers) / 2 + np.where(words & 2, beta, -beta) * (fathers - mothers) / 2
        children = np.where(words & 4, np.clip(blend, low, high), mothers)
    for d in range(dim):
        if ga.mutation == "uniform":
            chance, amount = draws.pair(d)
            children[:, d] += (chance < ga.mutation_rate) * (2 * amount - 1) * ga.mutation_step
        else:
            mutating = draws.unit(d) < ga.mutation_rate
            word = draws.word(d, mutating)
            size = (high - low) * (1 - (1 - word / 2**32) ** (1 / (ga.mutation_eta + 1)))
            children[:, d] += mutating * np.where(word & 1, size, -size)
    return np.clip(children, low, high)
