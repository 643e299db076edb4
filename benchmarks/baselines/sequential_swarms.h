// What the multi-swarm baselines share: a swarm, and CEC 2010's F1, F4, F9, F13, F14 and F20 in 16 dimensions.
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

static Instance instance_of(long number, int groups, const float *shift, const int64_t *permutation, const float *rotation) {
  return (Instance){number, shift, rotation, permutation, groups, problem_of(GROUP), problem_of(DIM - groups * GROUP)};
}

static inline float value(const Instance *f, const float *x) {
  float z[DIM], sum = 0;
  for (int d = 0; d < DIM; d++) z[d] = x[f->permutation[d]] - f->shift[f->permutation[d]];
  if (f->number == 20) return rosenbrock(&f->rest, z);
  if (f->number == 13)
    return rosenbrock(&f->group, z) + rosenbrock(&f->group, z + GROUP) + sphere(&f->rest, z + 2 * GROUP);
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
  Particle particles[PARTICLES], *ranking[PARTICLES];
  float best_f, best_x[DIM];
} Swarm;

static inline float clamp(float a) { return a < -HALF_WIDTH ? -HALF_WIDTH : a > HALF_WIDTH ? HALF_WIDTH : a; }

static inline void offer(Swarm *s, const Particle *p) {
  if (p->best_f < s->best_f) s->best_f = p->best_f, memcpy(s->best_x, p->best_x, sizeof s->best_x);
}

// Returns whether the particle has a new personal best.
static inline int keep_best(Swarm *s, Particle *p) {
  const int improved = p->f < p->best_f;
  if (improved) p->best_f = p->f, memcpy(p->best_x, p->x, sizeof p->x), offer(s, p);
  return improved;
}

static void move(Swarm *s, uint64_t *state) {
  for (Particle *p = s->particles; p < s->particles + PARTICLES; p++)
    for (int d = 0; d < DIM; d++) {
      const float own = uniform(state) * (p->best_x[d] - p->x[d]), social = uniform(state) * (s->best_x[d] - p->x[d]);
      p->v[d] = clamp(INERTIA * p->v[d] + PULL * (own + social));
      p->x[d] = clamp(p->x[d] + p->v[d]);
    }
}

static Swarm *scattered_swarms(int count, uint64_t *state) {
  Swarm *swarms = calloc(count, sizeof(Swarm));
  for (Swarm *s = swarms; s < swarms + count; s++)
    for (Particle *p = s->particles; p < s->particles + PARTICLES; p++) {
      for (int d = 0; d < DIM; d++) p->x[d] = HALF_WIDTH * (2 * uniform(state) - 1);
      p->best_f = s->best_f = INFINITY;
    }
  return swarms;
}

static int by_value(const void *a, const void *b) {
  const Particle *p = *(Particle *const *)a, *q = *(Particle *const *)b;
  return (p->f > q->f) - (p->f < q->f);
}

// Each swarm's best particles overwrite the worst of the next, on a ring. The others keep their places.
static void exchange(Swarm *swarms, int count) {
  for (Swarm *s = swarms; s < swarms + count; s++) {
    for (int k = 0; k < PARTICLES; k++) s->ranking[k] = s->particles + k;
    qsort(s->ranking, PARTICLES, sizeof *s->ranking, by_value);
  }
  for (int j = 0; j < count; j++)
    for (int k = 0; k < MIGRANTS; k++) {
      Swarm *next = swarms + (j + 1) % count;
      *next->ranking[PARTICLES - 1 - k] = *swarms[j].ranking[k];
      offer(next, swarms[j].ranking[k]);
    }
}

static float best_of(const Swarm *swarms, int count) {
  float best = INFINITY;
  for (int j = 0; j < count; j++) best = fmin(best, swarms[j].best_f);
  return best;
}
