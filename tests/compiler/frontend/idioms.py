"""Small functions of six variables in [-2, 2], one for each habit of Python that must compile."""

import bisect
import cmath
import copy
import dataclasses
import enum
import functools
import heapq
import itertools
import math
import operator
import statistics
from collections import defaultdict, namedtuple
from math import exp, pi
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from numpy import array, sqrt

IDIOMS = []
TIMES = np.linspace(0, 5, 60)
READINGS = np.sin(TIMES) + 0.1 * TIMES
EDGES = [(i, (7 * i + 3) % 6, 1.0 + i / 10) for i in range(40)]
SETTINGS = {"gain": 2.5, "limits": (-1.0, 1.5), "mode": "soft", "stages": [{"k": 0.5 + i, "n": i} for i in range(20)]}


def idiom(function):
    IDIOMS.append(function)
    return function


@idiom
def elif_chain(x):
    if x[0] < -1:
        y = 1
    elif -1 <= x[0] < x[1] < 1 or not x[2] > 0:
        y = x[1] and x[2]
    elif x[3] > 0 and math.log(x[3]) > -1:
        return math.sqrt(x[3])
    else:
        y = x[4] if x[5] > 0 else -x[4]
    return y


@idiom
def break_continue_else(x):
    total = 0
    for v in x:
        if v < -1:
            continue
        if v > 1.5:
            break
        total += v
    else:
        total = -total
    return total


@idiom
def return_from_nested_long_loops(x):
    for i in range(30):
        for j in range(i, 30):
            if x[0] * i + x[1] * j > 40:
                return i + j / 100
        if i * x[2] > 30:
            break
    return -i


@idiom
def bisection(x):
    low, high = -10.0, 10.0
    while True:
        middle = (low + high) / 2
        if high - low < 1e-6:
            return middle
        if middle**3 + middle > x[0]:
            high = middle
        else:
            low = middle


@idiom
def nested_whiles(x):
    n, steps = int(abs(x[0]) * 20) + 1, 0
    while n != 1 and steps < 50:
        while n % 2 == 0:
            n //= 2
            steps += 1
        if n > 1:
            n = 3 * n + 1
    return steps


@idiom
def computed_range(x):
    return sum(k * x[1] for k in range(int(5 * x[0]), int(4 * x[2]) + 3)) + sum(range(int(9 * x[3]), 0, -2))


@idiom
def grows_lists(x):
    positions, velocity = [x[0]], x[1]
    for _ in range(300):
        velocity -= 0.05 * positions[-1]
        positions.append(positions[-1] + 0.05 * velocity)
    return np.mean((np.array(positions[::5][:60]) - READINGS) ** 2) + max(positions) + len(positions)


@idiom
def list_of_states(x):
    def rates(state):
        s, i, _ = state
        return np.array([-(x[0] ** 2) * s * i, x[0] ** 2 * s * i - x[1] ** 2 * i, x[1] ** 2 * i])

    state, history = np.array([0.99, 0.01, 0.0]), []
    for step in range(600):
        state = state + 0.02 * rates(state)
        if step % 10 == 0:
            history.append(state.copy())
    return np.sum((np.array(history)[:, 1] - READINGS) ** 2)


@idiom
def list_of_tuples(x):
    path = []
    a, b = x[:2]
    for t in TIMES:
        a, b = a + 0.1 * b, b - 0.1 * a
        path.append((t, a, b))
    times, first, _ = zip(*path, strict=True)
    return np.dot(times, first) + sum(b for _, _, b in path)


@idiom
def appends_under_a_condition(x):
    kept = []
    for v in x:
        if v > 0:
            kept.append(v * v)
    if not kept:
        return -1.0
    return sum(kept) / len(kept) + max(kept) + kept[0] + np.std(kept) + np.median(kept)


@idiom
def appends_in_a_while_loop(x):
    height, speed, heights = 0.0, 5 + x[0], []
    while height >= 0:
        heights.append(height)
        height += 0.01 * speed
        speed -= 0.01 * (9.81 + 0.1 * x[1] ** 2 * speed * abs(speed))
    return max(heights) + len(heights) + np.mean(heights) + heights[-1] + np.argmax(heights)


@idiom
def time_stepping_while(x):
    t, y, out = 0.0, x[0], []
    while t < 5.95:
        y += 0.1 * (x[1] - y)
        out.append(y)
        t += 0.1
    return np.sum((np.array(out) - READINGS) ** 2)


@idiom
def heat_equation(x):
    u = np.linspace(x[0], x[1], 50) ** 2
    for _ in range(100):
        u[1:-1] += 0.2 * (u[2:] - 2 * u[1:-1] + u[:-2])
        u[-1] = u[-2]
    return u @ u


@idiom
def double_buffer(x):
    old, new = np.full(40, x[0]), np.zeros(40)
    for _ in range(25):
        for i in range(1, 39):
            new[i] = 0.5 * (old[i - 1] + old[i + 1]) + x[1]
        old, new = new, old
    return old.sum() - new[5]


@idiom
def table_of_lists(x):
    n = 30
    cost = [[0.0] * (n + 1) for _ in range(n + 1)]
    for i in range(1, n + 1):
        for j in range(1, n + 1):
            gap = abs(READINGS[i] - x[0] * READINGS[j])
            cost[i][j] = gap + min(cost[i - 1][j], cost[i][j - 1], cost[i - 1][j - 1])
    return cost[n][n]


@idiom
def previous_is_none(x):
    previous, total = None, 0.0
    for v in x[0] * READINGS:
        if previous is not None:
            total += abs(v - previous)
        previous = v
    return total


@idiom
def best_is_none(x):
    best = None
    for k, v in enumerate(x):
        if v > 0 and (best is None or v < best[0]):
            best = (v, k)
    return 9.0 if best is None else best[0] + best[1]


@idiom
def first_time_reached(x):
    y, reached = 0.0, None
    for step in range(2000):
        y += 0.002 * (1 + x[0] - y)
        if reached is None and y > 0.9:
            reached = step * 0.002
    return reached if reached is not None else 100.0


@idiom
def shared_counter(x):
    total, k = 0.0, 0
    for i in range(20):
        for j in range(i):
            total += x[k % 6] * (i - j)
            k += 1
    return total


@idiom
def triangular_slices(x):
    z = np.tile(x, 5)
    return sum(np.sum(z[: i + 1]) ** 2 for i in range(len(z))) + sum(z[i:] @ z[i:] + z[i : i + 1][0] for i in range(30))


@idiom
def sliding_windows(x):
    y = x[0] * READINGS
    return sum((y[t] - np.dot(x[1:4], y[t - 3 : t][::-1])) ** 2 for t in range(3, len(y)))


@idiom
def rows_against_later_rows(x):
    points = np.outer(READINGS[:20], x[:2]) + TIMES[:20, None]
    energy = 0.0
    for i in range(len(points) - 1):
        energy += np.sum(1 / np.linalg.norm(points[i + 1 :] - points[i], axis=1))
    return energy


@idiom
def edge_list(x):
    flows = [0.0] * 6
    for i, j, weight in EDGES:
        flows[i % 6] += weight * (x[j] - x[i % 6])
    return sum([f * f for f in flows])


@idiom
def builtins(x):
    return (
        *(min(x), max(x, key=abs), min(x[0], x[1], 0.5), round(x[0]), round(x[1], 2), int(x[2]), float(x[3] > 0)),
        *(any(v > 1.9 for v in x), all(x > -1.9), sorted(x)[2], sorted(x, key=abs, reverse=True)[0], pow(x[0], 3)),
        *divmod(x[0], 0.3),
        *(max((v for v in x if v < 0), default=7), list(x).index(max(x)), min(range(6), key=lambda i: x[i] ** 2)),
        *(
            sum(map(abs, x)),
            len(list(filter(lambda v: v > 0, x))),
            next((v for v in x if v > 1), 0),
            int(x[0]) in (0, 1),
        ),
        sum(a * b for a, b in zip(reversed(x), x, strict=True)),
        sorted(zip(x, range(6), strict=True))[1][1],
        {k: n for n, k in enumerate("abcdef")}[sorted(zip(x > 0, "fedcba", strict=True))[0][1]],
    )


@idiom
def standard_library(x):
    return (
        *(math.prod(x), math.fsum(x), math.dist(x[:3], x[3:]), math.hypot(*x), math.floor(x[0]), math.ceil(x[1])),
        *(math.log(abs(x[0]), 3), math.atan2(x[0], x[1]), math.erf(x[2]), math.gamma(x[0] + 3), math.degrees(x[1])),
        *(math.factorial(int(abs(x[0]) * 4)), math.comb(9, int(abs(x[1]) * 3)), math.gcd(int(x[0] * 20), 12)),
        *(math.isclose(x[0], x[1], rel_tol=0.5), exp(-pi * x[0]), sqrt(abs(array(x))).sum(), math.copysign(1, x[0])),
        *(statistics.fmean(x), statistics.pstdev(x.tolist()), statistics.median(x), bisect.bisect([-1, 0, 1], x[0])),
        *(functools.reduce(operator.mul, x, 1), list(itertools.accumulate(x))[3], sum(heapq.nsmallest(2, x))),
        *(sum(a * b for a, b in itertools.combinations(x, 2)), sum(b - a * a for a, b in itertools.pairwise(x))),
        *(max(x[i] * x[j] for i, j in itertools.product(range(6), repeat=2)), sum(itertools.chain(x[:2], [1]))),
        sum(
            a * w + k * c
            for a, w, k, c in zip(x, itertools.cycle([1, -2.5]), itertools.count(3), itertools.repeat(x[0]))
        ),
        sum(itertools.islice(itertools.cycle(x), 2, 99, 2)),
    )


@idiom
def complex_numbers(x):
    z = complex(x[0], x[1])
    for _ in range(20):
        z = z * z / (1 + abs(z) ** 2) + 0.3j
    return abs(cmath.exp(z) + cmath.sqrt(x[2])) + cmath.phase(z) + (z.conjugate() * cmath.rect(1, x[3])).imag


@idiom
def transfer_matrices(x):
    reflected = []
    for wavelength in np.linspace(4, 7, 25):
        matrix = np.eye(2, dtype=complex)
        for index, thickness in zip([1.4, 2.3] * 3, x, strict=True):
            phase = 2 * np.pi * index * thickness / wavelength
            c, s = np.cos(phase), np.sin(phase)
            matrix = matrix @ np.array([[c, 1j * s / index], [1j * index * s, c]])
        b, c = matrix @ [1, 1.5]
        reflected.append(abs((b - c) / (b + c)) ** 2)
    return np.mean(reflected)


@idiom
def caught_errors(x):
    try:
        a = math.sqrt(x[0]) + math.log(x[1])
    except ValueError:
        a = -1.0
    try:
        b = 1 / int(x[2]) + [1, 2][int(x[3] * 2)]
    except (ZeroDivisionError, IndexError):
        b = 5
    else:
        b += 1
    finally:
        a += 2
    try:
        c = math.exp(500 * x[4])
    except OverflowError:
        return 1e9
    return a + b + math.tanh(c)


class Infeasible(Exception):
    pass


def checked_step(y, rate):
    if abs(y) > 20:
        raise Infeasible(f"diverged at {y}")
    return y * (1 + rate / 20)


@idiom
def raised_in_a_long_loop(x):
    y = 1.0
    try:
        for step in range(100):  # noqa: B007
            y = checked_step(y, x[0])
    except Infeasible:
        return 1000 - step
    return y


@idiom
def quiet_numpy(x):
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.log(x) / x
    assert ratio.shape == (6,), "one per variable"
    return np.sum(ratio[np.isfinite(ratio)])


@idiom
def dictionaries(x):
    p = {name: value for name, value in zip("abcdef", x, strict=True)}  # noqa: C416
    p["g"] = p.get("z", 1.5) * p["a"]
    p.update(h=SETTINGS["gain"])
    if p["b"] > 0:
        p["c"] = 0
    totals = defaultdict(float)
    for key, value in {**p, "i": 1}.items():
        totals[key in "aeiou"] += value
    price = {0: 1.0, 1: 2.5, -1: 4.0}[int(x[0])]
    return totals[True] - totals[False] + price + sum(s["k"] * x[1] ** s["n"] for s in SETTINGS["stages"]) / 1e6


@idiom
def chooses_by_name(x):
    material = ["steel", "wood", "glass"][int(abs(x[0]) * 1.4)]
    density = {"steel": 7.8, "wood": 0.6, "glass": 2.5}[material]
    activation = np.tanh if x[1] > 0 else abs
    return density * activation(x[2]) + (material == "wood")


@idiom
def matches(x):
    match SETTINGS["mode"], int(x[0]):
        case "hard", _:
            return 0
        case "soft", 0 | 1 if x[1] > 0:
            return x[1]
        case _, other:
            return other - 5


@dataclasses.dataclass
class Beam:
    width: float
    height: float = 2.0
    loads: list = dataclasses.field(default_factory=list)

    def __post_init__(self):
        self.area = self.width * self.height

    @property
    def inertia(self):
        return self.area * self.height**2 / 12


class Vector(NamedTuple):
    x: float
    y: float = 1.0

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def norm(self):
        return math.hypot(*self)


class Kind(enum.Enum):
    SOFT = 0.5
    HARD = 2.0


Point = namedtuple("Point", "u v")
TEMPLATE = Beam(1.0, 3.0)
BEAMS = [Beam(1 + k / 10) for k in range(30)]
WORLD = SimpleNamespace(gravity=9.81, kind=Kind.HARD)


@idiom
def records(x):
    beam, other = Beam(*x[:2]), dataclasses.replace(TEMPLATE, width=x[2])
    beam.loads.append(x[3])
    third = copy.deepcopy(TEMPLATE)
    third.height = x[4]
    point = Point(u=x[0], v=(Vector(x[1]) + Vector(*x[2:4])).norm())._replace(u=2)
    stiff = WORLD.kind.value if WORLD.kind is Kind.HARD else 0
    chosen = BEAMS[int(abs(x[5]) * 10)].width + sum(each.inertia * x[0] for each in BEAMS)
    return (
        beam.inertia + other.area + sum(beam.loads) + third.inertia + point.u * point.v + stiff * WORLD.gravity + chosen
    )


class Controller:
    def __init__(self, gain):
        self.__gain = gain

    def output(self, error):
        return self.__gain * error


class Integrating(Controller):
    LIMIT = 3.0

    def __init__(self, gain, rate):
        super().__init__(gain)
        self.rate, self.total = rate, 0.0

    def output(self, error):
        self.total = self.clamp(self.total + 0.01 * error)
        return super().output(error) + self.rate * self.total

    @classmethod
    def clamp(cls, value):
        return max(-cls.LIMIT, min(cls.LIMIT, value))


@idiom
def objects_with_state_made_inside(x):
    controller, y, cost = Integrating(abs(x[0]), abs(x[1])), 0.0, 0.0
    for k in range(1000):
        error = (1.0 if k >= 10 else 0.0) - y
        y += 0.01 * (controller.output(error) - y)
        cost += k * 0.01 * abs(error)
    return cost


def scaled(factor):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(*args, **options):
            return factor * function(*args, **options)

        return wrapper

    return decorate


@scaled(2.0)
def weighted(a, b=1.0, *rest, power=2, **others):
    return (a - b) ** power + sum(rest) + others.get("shift", 0)


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def pairs(values):
    for k, value in enumerate(values):
        if value > -1:
            yield k, value


@idiom
def functions(x):
    total = 0.0

    def add(value, times=2):
        nonlocal total
        total += times * value

    first, *middle, last = x
    if (gap := first - last) > 0:
        add(gap)
    for k, value in pairs(middle):
        add(value, k)
    cubed = functools.partial(weighted, power=3, shift=1)
    return total + cubed(*x[:4]) + fibonacci(7) + sum(f(x) for f in [lambda v, k=k: v[k] ** k for k in range(3)])


@idiom
def aliases_in_branches(x):
    w = np.abs(x)
    if w.sum() > 5:
        w = w / w.sum()
    w[0] = 0
    same = w
    if x[1] > 0:
        same *= 2
    return w @ x


@idiom
def kalman_filter(x):
    a, h = np.array([[1, 0.1], [0, x[0] / 2]]), np.array([[1.0, 0.0]])
    mean, covariance, likelihood = np.zeros((2, 1)), np.eye(2), 0.0
    for reading in READINGS:
        mean, covariance = a @ mean, a @ covariance @ a.T + np.diag(x[1:3] ** 2)
        spread = h @ covariance @ h.T + 0.1
        gain, surprise = covariance @ h.T @ np.linalg.inv(spread), reading - h @ mean
        mean += gain @ surprise
        covariance = (np.eye(2) - gain @ h) @ covariance
        likelihood += (np.log(spread) + surprise**2 / spread).item()
    return likelihood


@idiom
def schedule(x):
    machines = [0.0, 0.0, 0.0]
    for job in np.argsort(np.tile(x, 3) + READINGS[:18]):
        k = machines.index(min(machines))
        machines[k] += TIMES[job] + 1
    return max(machines)


@idiom
def closed_tour(x):
    order = list(np.argsort(x))
    route = [0, *order, order[0]]
    return sum(abs(READINGS[a] - READINGS[b]) for a, b in zip(route, route[1:] + route[:1], strict=True))


@idiom
def number_types(x):
    v = x if isinstance(x, np.ndarray) and not np.isscalar(x) else None
    flags = (x[0] > 0) + (x[1] > 0), bool(x[0] > 0) + bool(x[1] > 0)
    return (
        *flags,
        isinstance(v[0], float),
        int(x[0] * 5) // 2,
        int(x[1] * 5) % -3,
        2 ** int(x[2]),
        (-1) ** int(x[3] * 3),
    )


@idiom
def layers(x):
    weights = np.outer(x, READINGS[:8]).ravel()
    activity, start = np.column_stack([TIMES, READINGS]), 0
    for before, after in itertools.pairwise([2, 5, 4, 1]):
        matrix = weights[start : start + before * after].reshape(before, after)
        start += before * after
        activity = np.tanh(activity @ matrix + weights[start : start + after])
        start += after
    return np.mean((activity.squeeze() - READINGS) ** 2)


@idiom
def common_random_numbers(x):
    rng = np.random.default_rng(3)
    demand = rng.normal(x[0], abs(x[1]), size=50) + rng.uniform(0, 1, 50)
    return np.mean(np.minimum(demand, x[2])) + np.histogram(demand, 5, (-3, 3))[0] @ TIMES[:5]


@idiom
def nearest_first(x):
    left, here, length = list(range(6)), 0.0, 0.0
    while left:
        nearest = min(left, key=lambda k: abs(x[k] - here))
        left.remove(nearest)
        length, here = length + (x[nearest] - here) ** 2, x[nearest]
    return length


def regime(reynolds):
    if reynolds < 0:
        return 64 * reynolds
    elif reynolds >= 0:
        return reynolds**0.25


@idiom
def falls_off_the_end(x):
    return regime(x[0]), sum(regime(v * x[1]) for v in READINGS), np.array([regime(v) for v in x]) @ x


@idiom
def one_object_under_two_names(x):
    rows = [[0.0] * 3] * 2
    a = b = np.zeros(3)
    scale = 1.0
    later = (scale * v for v in x)
    rows[0][1], a[2], scale = x[0], x[1], x[2]
    for k, v in enumerate(x):
        x[(k + 1) % 6] += v
    return rows[1][1] + b[2] + sum(later) + sum(f() for f in [lambda: k for k in range(3)])  # noqa: B023


@idiom
def nested_comprehensions(x):
    k = 2
    sums = [sum(x[j] * k for j in range(k)) + min(x, key=lambda v: abs(v - k)) for k in range(1, 6)]
    return sum(sums) + sum(x[j] * k for j in range(3))


@idiom
def sets(x):
    seen = set()
    repeats = 0
    for v in x:
        repeats += int(v) in seen
        seen.add(int(v))
    return repeats + 10 * len(seen) + 100 * len({round(v) for v in x}) + sum(set(range(4)) - {1})


@idiom
def list_from_a_computed_range(x):
    terms = [x[1] / (k + 1) for k in range(int(20 * x[0]))]
    rows, columns = np.nonzero(np.outer(x, x) > 1)
    return sum(terms) + len(terms) + np.outer(x, x)[rows, columns].sum()


def simulate_or_give_up(x):
    y, history = x[:2], []
    for _ in range(2000):
        y = y + 0.002 * np.array([y[1], x[2] * y[0]])
        if np.abs(y).max() > 5:
            return None
        history.append((y[0], y[1]))
    return history


@idiom
def none_for_a_failure(x):
    history = simulate_or_give_up(x)
    if history is None:
        return 1e9
    first, second = zip(*history, strict=True)
    return np.mean(first) + max(second)


@idiom
def delay_line(x):
    from collections import deque

    line, y, total = deque([0.0] * 8, maxlen=8), 0.0, 0.0
    queue = [0.0] * 5
    for _ in range(300):
        line.append(x[0] * (1 - y))
        queue.append(line[0])
        y += 0.05 * (queue.pop(0) - y)
        total += y * y
    return total
