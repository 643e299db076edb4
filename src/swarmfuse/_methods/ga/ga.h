// The phases of a generational genetic algorithm, in which each individual's place gets one child. The file for the
// encoding supplies `ga_initialise`, `ga_cross` and `ga_mutate`.
// Requires `ga_component` (ga.py).
#include "parents.h"
#include "selection.h"

// A cut falls before a gene, or after the last. The father gives the genes from one cut up to the other.
INLINE void ga_draw_cuts(Swarm *s, slot *first, slot *second) {
  *first = random_below(GA_CHILD_RNG, DIM + 1);
  *second = GA_CROSSOVER_KIND == GA_CROSSOVER_KIND_ONE_POINT ? splat_slot(DIM) : random_below(GA_CHILD_RNG, DIM + 1);
}

#if PACKED
#include "bits.h"
#elif GA_ON_PERMUTATIONS
#include "permutation.h"
#else
#include "real.h"
#endif

INLINE void ga_breed(Swarm *s) {
  const slot father = ga_tournament(s);
  const slot mother = GA_MATING_KIND == GA_MATING_KIND_IN_TURN ? pick_slot(ME < POPULATION, ME, father) : ga_tournament(s);
  const mask crossing = random_unit(GA_CHILD_RNG) < s->job.crossover_rate;
  ga_cross(s, pick_slot(crossing, mother, father), father);  // every crossover of a parent with itself copies it
  ga_mutate(s);
}

#define ga_peels_start 1

INLINE void ga_begin(Swarm *s) {}

INLINE void ga_propose(Swarm *s) {
  if (s->starting) ga_initialise(s);
  else ga_breed(s);
}

// A child takes the place of the parent with its number, unless that parent is the elite, and better.
INLINE void ga_accept(Swarm *s) {
  const bool protecting = GA_ELITISM && !s->starting;
  keep_as_parents(s, splat_mask(!protecting) | (ME != s->elite) | not_worse_than_parent(s));
}

INLINE void ga_find_elite(Swarm *s) {
  if (GA_ELITISM) s->elite = best_of(s->team, s->parent_scores, POPULATION);  // nothing changes them before the next barrier
}

INLINE bool ga_update(Swarm *s) {
  if (s->improved) ga_find_elite(s);
  return true;
}
