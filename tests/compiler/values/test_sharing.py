"""Two names for one object: a change through either shows through both, or the function falls back."""

import functools
from dataclasses import dataclass

import numpy as np
import pytest

from swarmfuse._compiler import CompileError, Signature, translate
from tests.compiler.harness import agree, uniform


def writes_through_flat(x):
    a = np.outer(x, x)
    before = a.flat[::5]
    a[:3, :3].flat[::4] += 1.0
    a.T.flat[1] = 7
    return a, before


def scales_a_selection(x):
    def halve(values):
        values /= 2

    chosen = x[x > 0]
    same, copied = chosen, chosen.copy()
    halve(chosen)
    np.sqrt(chosen, out=chosen)
    chosen[chosen > 0.8] = 0.8
    return same.sum(), copied.sum()


def edits_what_a_loop_may_have_replaced(x):
    first = y = x.copy()
    for _ in range(int(9 * x[0])):
        y = np.sin(y)
    y = y if x[1] > 0 else first
    y[0] = 1
    y[1] = 2
    return y


def test_arrays():
    agree([writes_through_flat, scales_a_selection, edits_what_a_loop_may_have_replaced], uniform(4))


@dataclass
class Machine:
    speed: float
    free: float = 0.0

    @functools.cached_property
    def first_free(self):
        return self.free


def changes_one_of_two_arrays(x):
    gains, losses = np.zeros(2), np.zeros(2)
    for value in x:
        side = gains if value > 0 else losses
        side += value
    return gains, losses


def loads_the_idlest_machine(x):
    machines = [Machine(speed) for speed in (1.0, 2.0, 3.0)]
    for work in abs(x):
        idlest = min(machines, key=lambda machine: machine.free)
        idlest.free += work / idlest.speed
        machines[int(work)].free += 0.1
    return [machine.free for machine in machines]


def groups_by_a_computed_index(x):
    groups, pairs, totals = [[] for _ in range(3)], [[0, 0], [0, 0]], dict.fromkeys(range(2), 0.0)
    for value in x:
        k = int(abs(value))
        groups[k].append(value)
        pairs[k][int(value > 0)] += 1
        totals[k] += value
    return [sum(group) for group in groups], pairs, list(totals.values())


def reads_a_dictionary_as_it_changes(x):
    stock, total = dict(zip("abcd", x, strict=True)), 0
    levels = stock.values()
    for _, level in stock.items():
        stock["d"] += level
        total += level
    return total, max(levels), [stock[key] for key in sorted(stock.keys() & {"b", "z"})]


def mean_square(value):
    return np.mean(value**2)


def grows_a_set(x):
    seen = same = {0}
    seen |= {5}
    for value in x:
        seen.add(int(value))
    return len(same), sum(f(x[0]) for f in {mean_square})


def caches_a_property(x):
    machine = Machine(1.0, x[0])
    machine.free += machine.first_free
    return machine.first_free


def test_containers_and_objects():
    functions = [changes_one_of_two_arrays, loads_the_idlest_machine, groups_by_a_computed_index]
    agree([*functions, reads_a_dictionary_as_it_changes, grows_a_set, caches_a_property], uniform(4))


def changes_a_row_after_choosing_it(x):
    rows = [[1.0, 2.0], [3.0, 4.0]]
    row = rows[int(x[0] > 0)]
    rows[0][0] = x[1]
    return row[0]


def feeds_its_generator(x):
    level = 1.0
    for k, flow in enumerate(value * level for value in x):
        level += k * flow
    return level


def yields_one_buffer(x):
    def states():
        state = np.ones(2)
        for value in x:
            state += value
            yield state

    return sum(k * state[0] for k, state in enumerate(states()))


def adds_a_computed_key(x):
    table = {0: 1.0}
    table[int(x[0])] = 2.0
    return len(table)


def changes_a_view_of_a_selection(x):
    chosen = x[x > -1]
    tail = chosen[1:]
    tail *= 2
    return chosen.sum()


def through_ravel(make):
    def changes_one_and_reads_the_other(x):
        matrix = make(x)
        matrix.ravel()[1] = 7
        return matrix[0, 1]

    return changes_one_and_reads_the_other


FORTRAN = np.asfortranarray([[1.0, 2.0], [3.0, 4.0]])


def test_ravel_gives_a_view_of_what_is_surely_in_c_order():
    functions = [
        through_ravel(lambda x: 2 * x.reshape(2, 2)),
        through_ravel(lambda x: x.reshape(2, 2).T.copy()),
        through_ravel(lambda x: np.zeros((2, 2))),
        lambda x: np.add(flat := (FORTRAN * x[0]).reshape(-1), 1, out=flat),
    ]
    agree(functions, uniform(4))


FALLBACKS = [
    (through_ravel(lambda x: 2 * x.reshape(2, 2).T), "may or may not refer"),
    (through_ravel(lambda x: (2 * x.reshape(2, 2).T).T), "may or may not refer"),
    (through_ravel(lambda x: FORTRAN * x[0]), "may or may not refer"),
    (through_ravel(lambda x: np.zeros((2, 2), order="F")), "may or may not refer"),
    (through_ravel(lambda x: x.reshape(2, 2)[:, [1, 0]]), "may or may not refer"),
    (through_ravel(lambda x: x.reshape(2, 2).copy("F")), "may or may not refer"),
    (changes_a_row_after_choosing_it, "may or may not refer"),
    (feeds_its_generator, "generator shares"),
    (yields_one_buffer, "generator shares"),
    (adds_a_computed_key, "may be added"),
    (changes_a_view_of_a_selection, "may or may not refer"),
    (lambda x: (x.reshape(2, 2).T + 1).ravel("K")[1], "in memory"),
]


@pytest.mark.parametrize(("function", "why"), FALLBACKS)
def test_what_cannot_be_followed_falls_back(function, why):
    with pytest.raises(CompileError, match=why):
        translate(function, (), Signature(4, True))
