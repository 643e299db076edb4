// The default for bits and permutations: rounds of the genetic algorithm, each from a new random population.
#include "../ga/ga.h"

INLINE void rounds_begin(Swarm *s) { s->next_sync = ROUNDS_MEETING; }

INLINE void rounds_propose(Swarm *s) {
  if (s->steps > 0) s->job.start_count = 0;  // only the first round starts from x0
  if (s->round_age == 0) ga_initialise(s);
  else ga_breed(s);
}

INLINE void rounds_accept(Swarm *s) {
  keep_as_parents(s, splat_mask(s->round_age == 0) | (ME != s->elite) | not_worse_than_parent(s));
}

// Equal to rounding: a tour has the same length from wherever it is summed.
INLINE bool rounds_agree(Score a, Score b) {
  const scalar rounding = (DOUBLE ? K(0x1p-46) : K(0x1p-21)) * fabs(b.value);
  return b.value < LARGEST && a.violation == b.violation && fabs(a.value - b.value) <= rounding;
}

INLINE bool rounds_are_sure(const Swarm *s, int agreed, int rounds) {
  const bool enough = agreed >= (agreed == rounds ? 3 : 5) && rounds >= s->job.rounds_least;
  return enough && s->job.may_converge && !(s->job.target > -INF);
}

// A round ends when its best has stood for half of its life, and for some generations more.
INLINE bool rounds_update(Swarm *s) {
  ga_find_elite(s);
  const Score best = SCORE_AT(s->parent_scores, s->elite);
  if (!rounds_agree(make_score(s->rounds_value, s->rounds_violation), incumbent_of(s))) s->rounds_agreed = 0;
  if (s->round_age == 0 || beats(best, make_score(s->round_value, s->round_violation)))
    s->round_value = best.value, s->round_violation = best.violation, s->round_improved = s->round_age;
  if (++s->round_age > 2 * s->round_improved + s->job.rounds_patience) {
    s->round_age = 0, s->rounds++, s->rounds_agreed += rounds_agree(best, incumbent_of(s));
    s->rounds_value = s->incumbent_value, s->rounds_violation = s->incumbent_violation;
    s->has_converged = !SYNCHRONISES && rounds_are_sure(s, s->rounds_agreed, s->rounds);
  }
  if (!SYNCHRONISES) s->agreed = s->rounds_agreed;
  return true;
}

#if SYNCHRONISES
INLINE i64 rounds_sync(Swarm *s, int leader) {
  int agreed = 0, rounds = 0;
  for (int k = 0; k < SWARMS; k++) {
    GLOBAL const Head *head = s->heads + k;
    rounds += head->rounds;
    if (rounds_agree(make_score(head->incumbent_value, head->incumbent_violation), incumbent_of(s)))
      agreed += head->rounds_agreed;
  }
  EACH_ITEM(k, SWARMS) s->heads[k].agreed = agreed;
  s->has_converged = rounds >= SWARMS && rounds_are_sure(s, agreed, rounds);
  return s->iteration + ROUNDS_MEETING;
}

INLINE void rounds_after_sync(Swarm *s) {}
#endif
