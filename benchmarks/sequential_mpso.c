// Plain MPSO on a ring as sequential C, for the CEC 2010 functions of the paper's Table IV in 16 dimensions.
#include "sequential.h"

enum { DIM = 16, GROUP = 4, PARTICLES = 128, MIGRANTS = 24, EXCHANGE_INTERVAL = 100 };
#define HALF_WIDTH 100.f
#define INERTIA 0.729f
#define PULL 1.49445f

typedef struct {
  long number;
  const float *shift, *rotation;
  const int64_t *permutation;
  int groups;
  Problem group, rest;
} Instance;

static inline float value(const Instance *f, const float *x) {
  float z[DIM], sum = 0;
  for (int d = 0; d < DIM; d++) z[d] = x[f->permutation[d]] - f->shift[f->permutation[d]];
  if (f->number == 20) return rosenbrock(&f->rest, z);
  for (int g = 0; g < f->groups; g++) {
    float turned[GROUP] = {0};
    for (int i = 0; i < GROUP; i++)
      for (int k = 0; k < GROUP; k++) turned[k] += z[g * GROUP + i] * f->rotation[i * GROUP + k];
    sum += elliptic(&f->group, turned);
  }
  return (f->number == 4 ? 1e6f : 1) * sum + elliptic(&f->rest, z + f->groups * GROUP);
}

typedef struct {
  float f, best_f, x[DIM], v[DIM], best_x[DIM];
} Particle;

typedef struct {
  Particle particles[PARTICLES], leaving[MIGRANTS];
  float best_f, best_x[DIM];
} Swarm;

static inline float clamp(float a) { return a < -HALF_WIDTH ? -HALF_WIDTH : a > HALF_WIDTH ? HALF_WIDTH : a; }

static inline void offer(Swarm *s, const Particle *p) {
  if (p->best_f < s->best_f) s->best_f = p->best_f, memcpy(s->best_x, p->best_x, sizeof s->best_x);
}

static void evaluate(Swarm *s, const Instance *f) {
  for (Particle *p = s->particles; p < s->particles + PARTICLES; p++) {
    p->f = value(f, p->x);
    if (p->f < p->best_f) p->best_f = p->f, memcpy(p->best_x, p->x, sizeof p->x), offer(s, p);
  }
}

static void move(Swarm *s, uint64_t *state) {
  for (Particle *p = s->particles; p < s->particles + PARTICLES; p++)
    for (int d = 0; d < DIM; d++) {
      const float own = uniform(state) * (p->best_x[d] - p->x[d]), social = uniform(state) * (s->best_x[d] - p->x[d]);
      p->v[d] = clamp(INERTIA * p->v[d] + PULL * (own + social));
      p->x[d] = clamp(p->x[d] + p->v[d]);
    }
}

static int by_value(const void *a, const void *b) {
  const Particle *p = a, *q = b;
  return (p->f > q->f) - (p->f < q->f);
}

static void exchange(Swarm *swarms, int count) {
  for (Swarm *s = swarms; s < swarms + count; s++) {
    qsort(s->particles, PARTICLES, sizeof(Particle), by_value);
    memcpy(s->leaving, s->particles, sizeof s->leaving);
  }
  for (int j = 0; j < count; j++)
    for (int k = 0; k < MIGRANTS; k++) {
      Swarm *next = swarms + (j + 1) % count;
      next->particles[PARTICLES - 1 - k] = swarms[j].leaving[k];
      offer(next, swarms[j].leaving + k);
    }
}

// Returns the best value found.
double mpso(long number, long groups, const float *shift, const int64_t *permutation, const float *rotation, long count,
            long iterations, long seed) {
  FLUSH_SUBNORMALS;
  const Instance f = {number, shift, rotation, permutation, groups, problem_of(GROUP), problem_of(DIM - groups * GROUP)};
  uint64_t state = seeded(seed);
  Swarm *swarms = calloc(count, sizeof(Swarm));
  for (Swarm *s = swarms; s < swarms + count; s++) {
    for (Particle *p = s->particles; p < s->particles + PARTICLES; p++) {
      for (int d = 0; d < DIM; d++) p->x[d] = HALF_WIDTH * (2 * uniform(&state) - 1);
      p->best_f = s->best_f = INFINITY;
    }
    evaluate(s, &f);
  }
  for (int i = 0; i < iterations; i++) {
    if (i > 0 && i % EXCHANGE_INTERVAL == 0) exchange(swarms, count);
    for (Swarm *s = swarms; s < swarms + count; s++) move(s, &state), evaluate(s, &f);
  }
  float best = INFINITY;
  for (int j = 0; j < count; j++) best = fmin(best, swarms[j].best_f);
  free(swarms);
  RESTORE_SUBNORMALS;
  return best;
}
