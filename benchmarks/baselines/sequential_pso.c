// The PSO papers' baseline: Standard PSO 2006, whose particles move in turn, on one core.
#include "sequential.h"

typedef struct {
  int count[MOST_POINTS];
  unsigned char of[MOST_POINTS][3 * MOST_POINTS];
} Informants;

static void inform(Informants *links, int informant, int listener) {
  links->of[listener][links->count[listener]++] = informant;
}

static void link_particles(Informants *links, int size, int ring, uint64_t *state) {
  memset(links->count, 0, sizeof links->count);
  for (int i = 0; i < size; i++) {
    if (ring) inform(links, i, (i + 1) % size), inform(links, i, (i + size - 1) % size);
    else for (int k = 0; k < 3; k++) inform(links, i, below(state, size));
  }
}

// The best value of one run in the box [-half_width, half_width]: on a ring, or with three random links per particle.
double pso(long dim, double half_width, long size, long ring, double inertia, double pull, long iterations, long seed) {
  FLUSH_SUBNORMALS;
  const Problem problem = problem_of(dim);
  const real high = half_width, w = inertia, c = pull;
  real x[size][dim], v[size][dim], best_x[size][dim], best[size], record = INFINITY;
  uint64_t state = seeded(seed);
  Informants links;

  for (int i = 0; i < size; i++) {
    for (int d = 0; d < dim; d++) {
      best_x[i][d] = x[i][d] = high * (2 * uniform(&state) - 1);
      v[i][d] = (high * (2 * uniform(&state) - 1) - x[i][d]) / 2;
    }
    best[i] = FUNCTION(&problem, x[i]);
    record = fmin(record, best[i]);
  }
  link_particles(&links, size, ring, &state);

  for (long iteration = 0; iteration < iterations; iteration++) {
    const real before = record;
    for (int i = 0; i < size; i++) {
      int guide = i;
      for (int k = 0; k < links.count[i]; k++)
        if (best[links.of[i][k]] < best[guide]) guide = links.of[i][k];
      for (int d = 0; d < dim; d++) {
        const real r1 = uniform(&state), r2 = uniform(&state);
        v[i][d] = w * v[i][d] + c * r1 * (best_x[i][d] - x[i][d]) + c * r2 * (best_x[guide][d] - x[i][d]);
        x[i][d] += v[i][d];
        if (fabs(x[i][d]) > high) x[i][d] = copysign(high, x[i][d]), v[i][d] = 0;
      }
      const real value = FUNCTION(&problem, x[i]);
      if (value < best[i]) best[i] = value, memcpy(best_x[i], x[i], sizeof x[i]);
      if (value < record) record = value;
    }
    if (!ring && !(record < before)) link_particles(&links, size, ring, &state);
  }
  RESTORE_SUBNORMALS;
  return record;
}
