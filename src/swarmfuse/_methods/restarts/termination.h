// When a restart ends. It is judged after each window of a few generations. No rule here changes when a constant is added
// to the objective, or when it is scaled, beyond what rounding does. Requires the state of `restart_component`.
#include "agreement.h"

#define RESTART_DEEPEST_DESCENT K(1e-40)  // towards 0 rounding never ends a descent, so one that has fallen this far ends too
#define RESTART_LENIENCE K(1e-4)          // scales the progress that is asked of a population that may still be learning
#define RESTART_MOST_STAGNANT_WINDOWS 5

INLINE Score window_best(const Swarm *s) { return make_score(s->window_best_value, s->window_best_violation); }
INLINE Score window_worst(const Swarm *s) { return make_score(s->window_worst_value, s->window_worst_violation); }

// Take in the best and the worst score that stand for a generation. Returns whether that completes a window.
INLINE bool restart_observe(Swarm *s, Score best, Score worst, int window_length) {
  if (beats(best, restart_best(s))) {
    restart_set_best(s, best);
    s->restart_stagnant_windows = 0;
  }
  const bool opens_window = s->window_generations == 0;
  if (opens_window || beats(best, window_best(s))) STORE_SCORE(s->window_best_value, s->window_best_violation, best);
  if (opens_window || beats(window_worst(s), worst)) STORE_SCORE(s->window_worst_value, s->window_worst_violation, worst);
  s->window_generations = s->window_generations + 1 < window_length ? s->window_generations + 1 : 0;
  return s->window_generations == 0;
}

// The verdict on a complete window, for a restart at `restart_x` whose points lie within `extent` box widths (INF for a
// single point). A population may pause while it learns, so it gets more time against a prior that is not converged.
INLINE int restart_judge(Swarm *s, scalar extent) {
  const Score best = window_best(s);
  const Score worst = window_worst(s);
  const scalar range = (best.violation > 0) == (worst.violation > 0) ? merit_of(worst) - merit_of(best) : INF;
  const scalar gap = merit_gap(best, restart_prior(s));
  if (s->restart_windows == 0) s->restart_range_floor = DOUBLE ? RESTART_DEEPEST_DESCENT * MIN(range, 1) : 0;
  s->restart_windows++;
  s->restart_range = range;
  s->restart_stagnant_windows += !beats(best, make_score(s->last_window_value, s->last_window_violation));
  STORE_SCORE(s->last_window_value, s->last_window_violation, best);

  const bool meets_tol_fun = !(range > rounding_near(merit_of(best)) + s->restart_range_floor);
  if (meets_tol_fun || extent <= s->job.restart_tol_x) return VERDICT_CONVERGED;
  const scalar least_progress = s->job.restart_least_progress * (s->incumbent_is_converged || extent == INF ? 1 : RESTART_LENIENCE);
  if (range < least_progress * gap) return VERDICT_TERMINATED_EARLY;
  const bool may_be_duplicate = seeks_agreement(s) && s->incumbent_is_converged && extent <= s->job.restart_same_x && gap >= 0;
  if (may_be_duplicate && restart_is_at_prior(s)) return VERDICT_DUPLICATE;
  return s->restart_stagnant_windows >= RESTART_MOST_STAGNANT_WINDOWS ? VERDICT_STAGNATED : VERDICT_NONE;
}
