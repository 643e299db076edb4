// A generational genetic algorithm: each lane breeds one child. The file for the genome supplies `ga_scatter`,
// `ga_cross` and `ga_mutate`.
#include "parents.h"

#define GA_ONE_POINT 0
#define GA_TWO_POINT 1
#define GA_UNIFORM 2
#define GA_SBX 3

// The stream for choices that concern a whole child, on which the threads of a team must agree.
#if TEAM_RANDOM
#define GA_CHOICES (&s->team_rng)
#else
#define GA_CHOICES (&s->rng)
#endif

// A cut falls before a gene, or after the last. The father gives the genes from one cut up to the other.
INLINE void ga_draw_cuts(Swarm *s, slot *first, slot *second) {
  *first = random_below(GA_CHOICES, DIM + 1);
  *second = GA_CROSSOVER == GA_ONE_POINT ? splat_slot(DIM) : random_below(GA_CHOICES, DIM + 1);
}

#if PACKED
#include "bits.h"
#elif GA_ORDER
#include "permutation.h"
#else
#include "real.h"
#endif

// The entrants are the leading digits, in base POPULATION, of a random fraction: a word holds several.
#define GA_ENTRANTS_PER_WORD (POPULATION <= 128 ? 4 : POPULATION <= 16384 ? 2 : 1)

// The best of GA_TOURNAMENT parents, drawn with replacement. The earlier entrant wins a tie.
INLINE slot ga_tournament(Swarm *s) {
  word fraction = random_word(GA_CHOICES);
  slot winner = word_to_slot(high_product(fraction, POPULATION));
  Scores best = PEER_SCORE(s->parent_scores, winner);
  for (int k = 1; k < GA_TOURNAMENT; k++) {
    fraction = k % GA_ENTRANTS_PER_WORD ? fraction * (u32)POPULATION : random_word(GA_CHOICES);
    const slot entrant = word_to_slot(high_product(fraction, POPULATION));
    const Scores score = PEER_SCORE(s->parent_scores, entrant);
    const mask wins = better(score, best);
    winner = pick_slot(wins, entrant, winner), best = pick_scores(wins, score, best);
  }
  return winner;
}

INLINE void ga_breed(Swarm *s) {
  const slot father = ga_tournament(s);
  const slot mother = GA_IN_TURN ? pick_slot(ME < POPULATION, ME, father) : ga_tournament(s);
  const mask crossing = random_unit(GA_CHOICES) < s->job.crossover_rate;
  ga_cross(s, pick_slot(crossing, mother, father), father);  // every crossover of a parent with itself copies it
  ga_mutate(s);
}

#define ga_peels_start 1

INLINE void ga_begin(Swarm *s) {}

INLINE void ga_propose(Swarm *s) {
  if (s->starting) ga_scatter(s);
  else ga_breed(s);
}

// A child takes the place of the parent with its number, unless that parent is the elite, and better.
INLINE void ga_accept(Swarm *s) {
  const bool protecting = GA_ELITISM && !s->starting;
  keep_as_parents(s, splat_mask(!protecting) | (ME != s->elite) | not_worse_than_parent(s));
}

INLINE void ga_find_elite(Swarm *s) {
  if (GA_ELITISM) s->elite = best_of(s->team, s->parent_scores, POPULATION);  // which stay until after the next barrier
}

INLINE bool ga_update(Swarm *s) {
  if (s->improved) ga_find_elite(s);
  return true;
}
