// The phases of the default method for bits and permutations: restarts of the genetic algorithm, each from a new random
// population. Requires the scheme of `ga_restarts_scheme`.
#include "../ga/ga.h"

#define GA_RESTARTS_ROUNDING (DOUBLE ? K(0x1p-46) : K(0x1p-21))  // relative; a tour's length depends on where its sum starts
#define GA_RESTARTS_UNANIMOUS_AGREEMENT 3                        // restarts that must agree, if all do
#define GA_RESTARTS_AGREEMENT 5                                  // and otherwise

INLINE void ga_restarts_begin(Swarm *s) { s->next_sync = GA_RESTARTS_SYNC_INTERVAL; }

INLINE void ga_restarts_propose(Swarm *s) {
  if (s->steps > 0) s->job.start_count = 0;  // only the first restart begins from x0
  if (s->ga_restart_generations == 0) ga_initialise(s);
  else ga_breed(s);
}

INLINE void ga_restarts_accept(Swarm *s) {
  keep_as_parents(s, splat_mask(s->ga_restart_generations == 0) | (ME != s->elite) | not_worse_than_parent(s));
}

INLINE bool ga_restarts_agree(Score a, Score b) {
  const scalar rounding = GA_RESTARTS_ROUNDING * fabs(b.value);
  return b.value < LARGEST && a.violation == b.violation && fabs(a.value - b.value) <= rounding;
}

INLINE bool ga_restarts_trust_agreement(const Swarm *s, int agreed, int finished) {
  const int needed = agreed == finished ? GA_RESTARTS_UNANIMOUS_AGREEMENT : GA_RESTARTS_AGREEMENT;
  return agreed >= needed && finished >= s->job.ga_least_restarts && s->job.may_converge && !(s->job.target > -INF);
}

INLINE void ga_restarts_conclude(Swarm *s, Score best) {
  s->ga_restart_generations = 0;
  s->ga_restarts_finished++;
  s->ga_restarts_agreeing += ga_restarts_agree(best, incumbent_of(s));
  s->ga_restarts_agreed_value = s->incumbent_value;
  s->ga_restarts_agreed_violation = s->incumbent_violation;
  s->has_converged = !SYNCHRONISES && ga_restarts_trust_agreement(s, s->ga_restarts_agreeing, s->ga_restarts_finished);
}

// A restart ends when its best has stood for half of its life, and for some generations more.
INLINE bool ga_restarts_update(Swarm *s) {
  ga_find_elite(s);
  const Score best = SCORE_AT(s->parent_scores, s->elite);
  const Score agreed_on = make_score(s->ga_restarts_agreed_value, s->ga_restarts_agreed_violation);
  if (!ga_restarts_agree(agreed_on, incumbent_of(s))) s->ga_restarts_agreeing = 0;
  if (s->ga_restart_generations == 0 || beats(best, make_score(s->ga_restart_best_value, s->ga_restart_best_violation))) {
    s->ga_restart_best_value = best.value;
    s->ga_restart_best_violation = best.violation;
    s->ga_restart_improved_at = s->ga_restart_generations;
  }
  s->ga_restart_generations++;
  if (s->ga_restart_generations > 2 * s->ga_restart_improved_at + s->job.ga_restart_patience) ga_restarts_conclude(s, best);
  if (!SYNCHRONISES) s->agreed = s->ga_restarts_agreeing;
  return true;
}

#if SYNCHRONISES
INLINE i64 ga_restarts_sync(Swarm *s, int best_swarm) {
  int agreed = 0;
  int finished = 0;
  for (int k = 0; k < SWARMS; k++) {
    GLOBAL const Head *head = s->heads + k;
    finished += head->ga_restarts_finished;
    if (ga_restarts_agree(make_score(head->incumbent_value, head->incumbent_violation), incumbent_of(s)))
      agreed += head->ga_restarts_agreeing;
  }
  EACH_ITEM(k, SWARMS) s->heads[k].agreed = agreed;
  s->has_converged = finished >= SWARMS && ga_restarts_trust_agreement(s, agreed, finished);
  return s->iteration + GA_RESTARTS_SYNC_INTERVAL;
}

INLINE void ga_restarts_after_sync(Swarm *s) {}
#endif
