// The dynamic hybrid as sequential C, by its authors' rules where the library departs from them. It shares no code with
// the library, so it shows what those departures do to the quality.
#include "sequential_swarms.h"

enum { CROSSOVER_INTERVAL = 100, UNHEALTHY_ITERATIONS = 16, TOURNAMENT = 16, STAGNATION = 1000 };
#define UNHEALTHY_SHARE 0.4f
#define MUTATION_RATE 0.4f
#define CROSSOVER_RATE 0.8f

typedef struct {
  Particle before[PARTICLES];  // the last mutation
  int mutated, unhealthy, stagnant;
  float record;
} Health;

static void evaluate(Swarm *s, Health *h, const Instance *f, int breeding) {
  int failures = 0;
  for (int k = 0; k < PARTICLES; k++) {
    Particle *p = s->particles + k;
    p->f = value(f, p->x);
    if (h->mutated && p->f > h->before[k].f)
      p->f = h->before[k].f, memcpy(p->x, h->before[k].x, sizeof p->x), memcpy(p->v, h->before[k].v, sizeof p->v);
    failures += !keep_best(s, p);
  }
  if (h->mutated) h->mutated = h->unhealthy = 0;
  if (!breeding) h->unhealthy = failures > UNHEALTHY_SHARE * PARTICLES ? h->unhealthy + 1 : 0;
  h->stagnant = s->best_f < h->record ? 0 : h->stagnant + 1, h->record = s->best_f;
}

static void move_or_mutate(Swarm *s, Health *h, uint64_t *state) {
  h->mutated = h->unhealthy >= UNHEALTHY_ITERATIONS;
  if (h->mutated) memcpy(h->before, s->particles, sizeof h->before);
  move(s, state);
  for (int k = 0; h->mutated && k < PARTICLES; k++)
    for (int d = 0; d < DIM; d++)
      if (uniform(state) < MUTATION_RATE) {
        s->particles[k].x[d] = clamp(h->before[k].x[d] * (0.5f + uniform(state)));
        s->particles[k].v[d] = clamp(h->before[k].v[d] * (0.5f + uniform(state)));
      }
}

static void cross_personal_bests(Swarm *s, const Swarm *partners, uint64_t *state) {
  int order[PARTICLES] = {0};
  for (int k = 1; k < PARTICLES; k++) {
    const int other = below(state, k + 1);
    order[k] = order[other], order[other] = k;
  }
  for (int k = 0; k < PARTICLES; k++)
    for (int d = 0; d < DIM; d++)
      s->particles[k].x[d] = (s->particles[k].best_x[d] + partners->particles[order[k]].best_x[d]) / 2;
}

// In place and without walls. A child that is not a cross is copied from the first swarm.
static void breed(Swarm *s, const Swarm *first, uint64_t *state) {
  for (Particle *p = s->particles; p < s->particles + PARTICLES; p++) {
    int winner = below(state, PARTICLES);
    for (int round = 1; round < TOURNAMENT; round++) {
      const int entrant = below(state, PARTICLES);
      if (s->particles[entrant].f < s->particles[winner].f) winner = entrant;
    }
    const int crosses = uniform(state) < CROSSOVER_RATE, cut = crosses ? below(state, DIM + 1) : 0;
    for (int d = cut; d < DIM; d++) p->x[d] = (crosses ? s : first)->particles[winner].x[d];
    for (int d = 0; d < DIM; d++)
      if (uniform(state) < MUTATION_RATE) p->x[d] += 2 * uniform(state) - 1;
  }
}

// Returns the best value found. It stops early at 0.
double hybrid(long number, long groups, const float *shift, const int64_t *permutation, const float *rotation, long count,
              long iterations, long seed) {
  FLUSH_SUBNORMALS;
  const Instance f = instance_of(number, groups, shift, permutation, rotation);
  uint64_t state = seeded(seed);
  Swarm *swarms = scattered_swarms(count, &state);
  Health *health = calloc(count, sizeof(Health));
  for (int j = 0; j < count; j++) health[j].record = INFINITY;
  for (int done = 0, i = 0, breeding = 0; done < iterations && best_of(swarms, count) > 0; done++, i++) {
    int stagnant = 0;
    for (int j = 0; j < count; j++) {
      evaluate(swarms + j, health + j, &f, breeding);
      stagnant += health[j].stagnant >= STAGNATION;
    }
    for (int j = 0; j < count; j++)
      if (breeding) breed(swarms + j, swarms, &state);
      else if (i % CROSSOVER_INTERVAL) move_or_mutate(swarms + j, health + j, &state);
      else cross_personal_bests(swarms + j, swarms + (j + 1) % count, &state);
    if (!breeding && i % EXCHANGE_INTERVAL == EXCHANGE_INTERVAL / 2) exchange(swarms, count);
    if (stagnant < count) continue;
    breeding = !breeding, i = -1;
    for (int j = 0; j < count; j++) health[j].stagnant = 0;
  }
  const float best = best_of(swarms, count);
  free(swarms), free(health);
  RESTORE_SUBNORMALS;
  return best;
}
