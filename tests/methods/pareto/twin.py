"""Brute-force twins of the survival step, and a way to feed the kernel any objectives."""

import itertools

import numpy as np

import swarmfuse as sf
from tests import state


def dominates(f, violation, i, j):
    if violation[i] != violation[j]:
        return violation[i] < violation[j]
    return violation[i] == 0 and (f[i] <= f[j]).all() and (f[i] < f[j]).any()


def ranks(f, violation):
    """Peel off one front after another. A point with a NaN is dominated by all others."""
    violation = np.where(np.isnan(f).any(axis=1) | np.isnan(violation), np.inf, violation)
    rank, left = np.zeros(len(f), int), set(range(len(f)))
    for number in itertools.count():
        front = {j for j in left if not any(dominates(f, violation, i, j) for i in left)}
        rank[list(front)] = number
        if not (left := left - front):
            return rank


def crowding(f):
    distance = np.zeros(len(f))
    for column in f.T:
        order = np.argsort(column, kind="stable")
        if np.ptp(column):
            distance[order] += np.r_[np.inf, (column[order][2:] - column[order][:-2]) / np.ptp(column), np.inf]
    return distance


def hypervolume(f, reference):
    """By the cells of the grid that the points span."""
    edges = [np.unique(np.r_[column, end]) for column, end in zip(f.T, reference, strict=True)]
    corners = np.stack(np.meshgrid(*(edge[:-1] for edge in edges), indexing="ij"), axis=-1).reshape(-1, f.shape[1])
    sizes = np.prod(np.meshgrid(*map(np.diff, edges), indexing="ij"), axis=0).ravel()
    return sizes[(f[:, None] <= corners).all(axis=2).any(axis=0)].sum()


def looked_up(x, table):
    return table[int(x[0]), :-1]


def violated(x, table):
    return table[int(x[0]), -1]


def pools(method, table, generations, **options):
    """The pool after each generation of a search whose points are rows of `table`: objectives, then a violation."""
    problem = {"objectives": table.shape[1] - 1, "constraints": violated, **options}
    swarms = state.start(looked_up, [sf.Integer(0, len(table) - 1)], (table,), method=method, **problem)
    size = 2 * method.population
    for generation in range(generations):
        while swarms.heads["iteration"].max() <= generation:
            state.step(swarms)
        order, x, rank, key = (state.field(swarms, f"pool_{name}")[:size] for name in ("order", "x", "rank", "key"))
        if generation:  # the first leaves half of the pool empty
            yield table[np.minimum(x[order], len(table) - 1).astype(int)], rank, key
