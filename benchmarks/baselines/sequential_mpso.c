// Plain MPSO on a ring as sequential C, for the CEC 2010 functions of the paper's Table IV in 16 dimensions.
#include "sequential_swarms.h"

static void evaluate(Swarm *s, const Instance *f) {
  for (Particle *p = s->particles; p < s->particles + PARTICLES; p++) {
    p->f = value(f, p->x);
    keep_best(s, p);
  }
}

// Returns the best value found.
double mpso(long number, long groups, const float *shift, const int64_t *permutation, const float *rotation, long count,
            long iterations, long seed) {
  FLUSH_SUBNORMALS;
  const Instance f = instance_of(number, groups, shift, permutation, rotation);
  uint64_t state = seeded(seed);
  Swarm *swarms = scattered_swarms(count, &state);
  for (Swarm *s = swarms; s < swarms + count; s++) evaluate(s, &f);
  for (int i = 0; i < iterations; i++) {
    if (i > 0 && i % EXCHANGE_INTERVAL == 0) exchange(swarms, count);
    for (Swarm *s = swarms; s < swarms + count; s++) move(s, &state), evaluate(s, &f);
  }
  const float best = best_of(swarms, count);
  free(swarms);
  RESTORE_SUBNORMALS;
  return best;
}
