// Jovanovic and Tuba's two cuckoo searches on one core, with the constants of swarmfuse's Cuckoo().
#include "sequential.h"

enum { NESTS = 25, ABANDONED = 6 };
static const real FIRST_STEP = 0.08, LAST_STEP = 2e-4, BLEND = 0.4, LEAP = 1.5, BETA = 1.5, SIGMA = 0.6965745;

typedef struct {
  Problem problem;
  real high, record, nest[NESTS][MOST_DIMS], value[NESTS];
  long evals, budget;
  uint64_t state;
} Colony;

static real evaluate(Colony *c, const real *x) {
  const real value = FUNCTION(&c->problem, x);
  if (c->evals++ < c->budget && value < c->record) c->record = value;
  return value;
}

static Colony scattered(int dim, real high, long budget, long seed) {
  Colony c = {problem_of(dim), high, INFINITY, .budget = budget, .state = seeded(seed)};
  for (int i = 0; i < NESTS; i++) {
    for (int d = 0; d < dim; d++) c.nest[i][d] = high * (2 * uniform(&c.state) - 1);
    c.value[i] = evaluate(&c, c.nest[i]);
  }
  return c;
}

static real step_size(const Colony *c) {
  return 2 * c->high * FIRST_STEP * pow(LAST_STEP / FIRST_STEP, (real)c->evals / c->budget);
}

// A Levy flight by Mantegna's method, on normal numbers from the polar method.
static void fly(Colony *c, const real *from, real *to, real scale) {
  for (int d = 0; d < c->problem.dim; d++) {
    real a, b, radius;
    do a = 2 * uniform(&c->state) - 1, b = 2 * uniform(&c->state) - 1, radius = a * a + b * b;
    while (radius >= 1 || b == 0);
    const real factor = sqrt(-2 * log(radius) / radius);
    const real x = from[d] + scale * SIGMA * a * factor * pow(fabs(b * factor), -1 / BETA);
    to[d] = x < -c->high ? -c->high : x > c->high ? c->high : x;
  }
}

// The parallel algorithm, a nest after another.
double every_nest(long dim, double half_width, long budget, long seed) {
  Colony c = scattered(dim, half_width, budget, seed);
  real egg[NESTS][dim], egg_value[NESTS];
  int moved[NESTS] = {0};
  while (c.evals < budget) {
    const real step = step_size(&c);
    for (int i = 0; i < NESTS; i++) {
      if (moved[i]) memcpy(egg[i], c.nest[i], sizeof egg[i]);
      else fly(&c, c.nest[i], egg[i], step);
      egg_value[i] = evaluate(&c, egg[i]);
      if (moved[i] || egg_value[i] <= c.value[i]) c.value[i] = egg_value[i], memcpy(c.nest[i], egg[i], sizeof egg[i]);
      moved[i] = 0;
    }
    for (int group = 0; group < ABANDONED; group++) {
      int worst = group;
      for (int i = group; i < NESTS; i += ABANDONED)
        if (c.value[i] >= c.value[worst]) worst = i;
      fly(&c, c.nest[worst], c.nest[worst], LEAP * step);
      moved[worst] = 1;
    }
    const int offset = below(&c.state, NESTS), distance = 1 + below(&c.state, NESTS / 2);
    for (int k = 0; k < NESTS; k++) {
      const int partner = (k + distance) % NESTS;
      if ((k + offset) / distance % 2 || egg_value[k] >= c.value[partner]) continue;
      for (int d = 0; d < dim; d++) c.nest[partner][d] += BLEND * (egg[k][d] - c.nest[partner][d]);
      moved[partner] = 1;
    }
  }
  return c.record;
}

// The pseudo-code of their section 2: one cuckoo lays in a random nest, then the worst nests are built anew.
double one_cuckoo(long dim, double half_width, long budget, long seed) {
  Colony c = scattered(dim, half_width, budget, seed);
  real egg[dim];
  int order[NESTS];
  for (int i = 0; i < NESTS; i++) order[i] = i;
  while (c.evals < budget) {
    const real step = step_size(&c);
    fly(&c, c.nest[below(&c.state, NESTS)], egg, step);
    const real value = evaluate(&c, egg);
    const int host = below(&c.state, NESTS);
    if (value < c.value[host]) c.value[host] = value, memcpy(c.nest[host], egg, sizeof egg);
    for (int i = 1; i < NESTS; i++)  // an insertion sort, worst first, since the order changes little
      for (int k = i; k && c.value[order[k]] > c.value[order[k - 1]]; k--) {
        const int worse = order[k];
        order[k] = order[k - 1], order[k - 1] = worse;
      }
    for (int k = 0; k < ABANDONED; k++) {
      fly(&c, c.nest[order[k]], c.nest[order[k]], LEAP * step);
      c.value[order[k]] = evaluate(&c, c.nest[order[k]]);
    }
  }
  return c.record;
}
