"""Objectives of six variables in [0.1, 0.9], written as engineers and scientists write them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.linalg import norm
from scipy.special import expit, logsumexp
from scipy.stats import norm as gauss

PROBLEMS = []
RNG = np.random.default_rng(5)
SERIES = 10 + np.sin(np.arange(96) * np.pi / 6) + RNG.normal(0, 0.1, 96)
FEATURES, LABELS = RNG.normal(size=(80, 5)), RNG.integers(0, 3, 80)
JOBS = [{"name": f"job{k}", "time": 2 + k % 4, "due": 3.5 * k, "weight": 1 + k / 3} for k in range(6)]
QUOTES = [(90, 0.5, 12.1, "call"), (100, 1.0, 8.3, "put"), (110, 2.0, 9.9, "call")] * 7
ROSE = {0: (8.0, 0.3), 90: (10.0, 0.5), 225: (6.0, 0.2)}
LINKS = {("a", "b"): 0, ("b", "c"): 1, ("a", "c"): 2}


def problem(function):
    PROBLEMS.append(function)
    return function


@problem
def holt_winters(params):
    alpha, beta, gamma = params[:3]
    level, trend = SERIES[:12].mean(), 0
    season = list(SERIES[:12] - level)
    sse = 0
    for t, y in enumerate(SERIES):
        s = season[t % 12]
        sse += (y - level - trend - s) ** 2
        level, old = alpha * (y - s) + (1 - alpha) * (level + trend), level
        trend = beta * (level - old) + (1 - beta) * trend
        season[t % 12] = gamma * (y - level) + (1 - gamma) * s
    return sse


@problem
def tardiness(keys):
    clock = late = 0
    for i in sorted(range(len(keys)), key=lambda i: keys[i]):
        clock += JOBS[i]["time"]
        late += JOBS[i]["weight"] * max(0, clock - JOBS[i]["due"])
    for _, job in sorted(zip(keys, JOBS, strict=True), key=lambda pair: -pair[0]):
        late = late * 0.9 + job["due"]
    return late


def black_scholes(strike, years, vol, kind):
    d1 = (math.log(100 / strike) + (0.02 + vol**2 / 2) * years) / (vol * math.sqrt(years))
    call = 100 * gauss.cdf(d1) - strike * math.exp(-0.02 * years) * gauss.cdf(d1 - vol * math.sqrt(years))
    if kind == "call":
        return call
    elif kind == "put":
        return call - 100 + strike * math.exp(-0.02 * years)
    raise ValueError(f"unknown kind {kind!r}")


@problem
def smile(p):
    return sum((black_scholes(k, t, p[0] + p[1] * math.log(k / 100) ** 2, kind) - q) ** 2 for k, t, q, kind in QUOTES)


@problem
def binomial_tree(p):
    steps = 40
    up = np.exp(p[0] / np.sqrt(steps))
    prices = 100 * up ** np.arange(-steps, steps + 1, 2)
    values = np.maximum(100 - prices, 0)
    for _ in range(steps):
        values = (values[1:] + values[:-1]) / 2
    return values[0]


@problem
def wind_farm(x):
    turbines = 1000 * x.reshape(-1, 2)
    power = 0
    for degrees, (speed, share) in ROSE.items():
        c, s = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        turned = turbines.dot(np.array([[c, -s], [s, c]]))
        for i, (xi, yi) in enumerate(turned):
            deficits = []
            for j, (xj, yj) in enumerate(turned):
                if i == j or xj >= xi:
                    continue
                if abs(yi - yj) < 40 + 0.3 * (xi - xj):
                    deficits.append(0.6 / (1 + 0.002 * (xi - xj)) ** 2)
            power += share * (speed * (1 - math.sqrt(sum(d**2 for d in deficits)))) ** 3
    return -power


@problem
def side_lobes(weights):
    theta = np.linspace(-90, 90, 181)
    pattern = np.abs(np.exp(1j * np.pi * np.outer(np.sin(np.deg2rad(theta)), np.arange(6))) @ weights)
    db = 20 * np.log10(pattern / pattern.max() + 1e-12)
    peaks = (db[1:-1] > db[:-2]) & (db[1:-1] > db[2:])
    beam = theta[db > -3]
    return db[np.abs(theta) > 25].max() + beam[-1] - beam[0] + db[1:-1][peaks].mean()


@problem
def classifier(w):
    logits = np.stack([FEATURES @ w[:5], FEATURES.dot(w[1:]), np.zeros(80)], axis=-1)
    loss = np.mean(logsumexp(logits, axis=1) - logits[np.arange(80), LABELS])
    p = np.clip(expit(logits[:, 0]), 1e-9, 1 - 1e-9)
    return loss - np.log(p[LABELS == 1]).sum() + (logits.argmax(1) != LABELS).mean()


@problem
def clusters(x):
    centres = x.reshape(3, 2) - 0.5
    nearest = norm(FEATURES[:, None, :2] - centres, axis=2).argmin(axis=1)
    cost = 0.0
    for k in range(3):
        members = FEATURES[nearest == k, :2]
        if len(members) == 0:
            return 1e9
        cost += ((members - members.mean(axis=0)) ** 2).sum() + members.shape[0]
    return cost + np.sum((FEATURES[:, :2] - centres[nearest]) ** 2)


@problem
def orbit(p):
    residuals = np.empty(40)
    for k, t in enumerate(SERIES[:40]):
        anomaly = mean = (t * p[0]) % (2 * math.pi)
        for _ in range(50):
            step = (anomaly - p[1] * math.sin(anomaly) - mean) / (1 - p[1] * math.cos(anomaly))
            anomaly -= step
            if abs(step) < 1e-12:
                break
        residuals[k] = math.cos(anomaly) - p[2]
    return np.median(np.abs(residuals)) + np.sort(residuals**2)[:30].sum()


@problem
def orbit_at_once(p):
    mean = SERIES * p[0]
    anomaly = mean.copy()
    for _ in range(30):
        change = mean + p[1] / 2 * np.sin(anomaly) - anomaly
        anomaly += change
        if np.max(np.abs(change)) < 1e-13:
            break
    return anomaly.std()


@problem
def step_response(gains):
    t = np.arange(0, 8, 0.02)
    y, u = np.zeros_like(t), np.zeros(t.size)
    integral = 0
    for k in range(1, len(t)):
        error = 1 - y[k - 1]
        integral += error * 0.02
        u[k] = np.clip(8 * gains[0] * error + 9 * gains[1] * integral, -5, 5)
        delayed = u[k - 10] if k >= 10 else 0
        y[k] = y[k - 1] + 0.02 * (delayed - y[k - 1])
        if not np.isfinite(y[k]) or abs(y[k]) > 1.6:
            return 1e6 - k
    outside = np.where(np.abs(y - 1) > 0.02)[0]
    settling = t[outside[-1]] if outside.size else 0.0
    return settling + t[np.argmax(y >= 0.9)] + max(y.max() - 1, 0) + np.trapezoid(t * abs(1 - y), t)


@problem
def knapsack(x):
    chosen = [job for job, gene in zip(JOBS, x, strict=True) if gene > 0.5]
    picked = [k for k in range(6) if x[k] > 0.3]
    used = sum(job["time"] for job in chosen)
    return (
        -sum(job["weight"] for job in chosen) + 10 * max(0, used - 9) + SERIES[picked].sum() + len(set(np.round(x * 4)))
    )


@problem
def drawdown(w):
    wealth = np.cumprod(1 + FEATURES @ (w[:5] / w[:5].sum()) / 50)
    losses = 1 - wealth / np.maximum.accumulate(wealth)
    threshold = np.percentile(losses, 95)
    return losses[losses >= threshold].mean() + float(np.sqrt(w[:5].T @ np.cov(FEATURES.T) @ w[:5]))


@problem
def gaussian_process(p):
    t, y = FEATURES[:20, 0], SERIES[:20] - 10
    kernel = p[0] * np.exp(-(np.subtract.outer(t, t) ** 2) / p[1])
    kernel[np.diag_indices_from(kernel)] += p[2]
    lower = np.linalg.cholesky(kernel)
    alpha = np.linalg.solve(lower.T, np.linalg.solve(lower, y))
    return 0.5 * y.dot(alpha) + np.log(np.diagonal(lower)).sum()


@problem
def fin(p):
    n = 30
    a, b = np.zeros((n, n)), np.zeros(n)
    for i in range(1, n - 1):
        a[i, i - 1 : i + 2] = [1, -2 - p[0] * p[1 + i % 5], 1]
    a[0, 0] = a[-1, -1] = 1
    a[-1, -2], b[0] = -1, 100
    return np.linalg.solve(a, b).mean()


@problem
def plate(p):
    field = np.zeros((12, 12))
    field[0, :], field[:, -1] = p[0], p[1]
    for _ in range(60):
        new = field.copy()
        new[1:-1, 1:-1] = (field[2:, 1:-1] + field[:-2, 1:-1] + field[1:-1, 2:] + field[1:-1, :-2]) / 4
        new[int(p[2] * 10), int(p[3] * 10)] += p[4]
        field = new
    return field.var()


@dataclass(frozen=True)
class Battery:
    capacity: float = 5.0
    efficiency: float = 0.9

    def step(self, charge, power):
        charge += power * self.efficiency if power > 0 else power / self.efficiency
        return min(max(charge, 0.0), self.capacity), charge < 0 or charge > self.capacity


@problem
def dispatch(x, battery=Battery()):
    state = {"charge": 2.0, "cost": 0, "faults": 0}
    log = {"charge": []}
    for hour, price in enumerate(SERIES[:48]):
        power = 2 * x[hour // 8] - 1
        state["charge"], fault = battery.step(state["charge"], power)
        state["cost"] += price * power
        state["faults"] += fault
        log["charge"].append(state["charge"])
    return state["cost"] + 100 * state["faults"] + np.ptp(log["charge"])


@problem
def list_runge_kutta(p):
    def rates(t, y):
        return [p[0] * (y[1] - y[0]), y[0] * (p[1] - y[2]) - y[1] + math.sin(t), y[0] * y[1] - p[2] * y[2]]

    y, t, trajectory = [1, 0, 0], 0, [[1, 0, 0]]
    for _ in range(200):
        half = [a + 0.01 * b for a, b in zip(y, rates(t, y), strict=True)]
        y = [a + 0.02 * b for a, b in zip(y, rates(t + 0.01, half), strict=True)]
        t += 0.02
        trajectory.append(y)
    return sum(row[2] ** 2 for row in trajectory[::10]) + np.array(trajectory)[:, 0].max()


@problem
def growing_array(p):
    path = np.array([p[0]])
    for _ in range(60):
        path = np.append(path, 3 * p[1] * path[-1] * (1 - path[-1]))
    return path.sum()


@problem
def network(x):
    flow = dict.fromkeys("abc", 0.0)
    for (source, sink), k in LINKS.items():
        flow[source] -= x[k]
        flow[sink] += x[k]
    sizes = {f"pipe_{k + 1}": min([0.1, 0.25, 0.5, 1.0], key=lambda size: abs(size - x[k])) for k in range(3)}
    return max(flow.values()) + sizes["pipe_2"] + LINKS[max(LINKS, key=lambda link: x[LINKS[link]])]


@problem
def four_bar(x):
    errors = []
    for angle in np.radians(range(0, 360, 15)):
        reach = math.sqrt(x[0] ** 2 / 9 + 1 - 2 * x[0] / 3 * math.cos(angle))
        cosine = ((x[1] + 0.3) ** 2 + (x[2] + 0.3) ** 2 - reach**2) / (2 * (x[1] + 0.3) * (x[2] + 0.3))
        if not -1 <= cosine <= 1:
            return float("inf")
        errors += [math.acos(cosine) - 1.5]
    return norm(errors, ord=np.inf)


@problem
def bin_packing(x):
    bins = []
    for size in x:
        for k in range(len(bins)):
            if bins[k] + size <= 1:
                bins[k] += size
                break
        else:
            bins.append(size)
    return len(bins) - sum(load**2 for load in bins) / len(bins)


@problem
def inventory(x):
    stock, cost, arriving = 30.0, 0.0, np.zeros(len(SERIES) + 5)
    for day, demand in enumerate(SERIES):
        stock += arriving[day] - demand
        if stock + arriving[day + 1 :].sum() < 60 * x[0]:
            arriving[day + 1 + int(4 * x[2])] += math.ceil(80 * x[1])
            cost += 25
        cost += 0.1 * stock if stock > 0 else -2 * stock
    return cost


@problem
def bezier(x):
    control = np.vstack(([0, 0], x.reshape(3, 2), [1, 1]))
    t = np.linspace(0, 1, 50)[:, np.newaxis]
    curve = sum(math.comb(4, k) * t**k * (1 - t) ** (4 - k) * point for k, point in enumerate(control))
    dx, dy = np.gradient(curve, axis=0).T
    return np.hypot(dx, dy).sum() + np.abs(np.diff(np.unwrap(np.arctan2(dy, dx)))).max()


@problem
def hidden_markov(p):
    moves = np.array([[p[0], 1 - p[0]], [1 - p[1], p[1]]])
    belief, total = np.ones(2) / 2, 0
    for y in SERIES:
        belief = (belief @ moves) * gauss.pdf(y, loc=[9 + p[2], 10 + p[3]], scale=p[4:] + 0.3)
        total -= np.log(belief.sum())
        belief /= belief.sum()
    return total


@problem
def change_point(p):
    cut = int(p[0] * len(SERIES))
    before, after = SERIES[:cut], SERIES[cut:]
    model = np.concatenate([np.full(48, p[1]), p[2] * np.ones(48)])
    model[cut:] += p[3]
    return before.var() * len(before) + ((after - after.mean()) ** 2).sum() + model @ SERIES
