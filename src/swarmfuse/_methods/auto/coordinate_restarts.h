// Short descents from the incumbent with one variable moved to anywhere in its range, which the portfolio runs between its
// other restarts. Where variables interact weakly, they mend one by one the few that a population left in the wrong
// basin. Requires the state of `_coordinate_restarts`, and what `portfolio.h` does.
#include "portfolio.h"

#define COORDINATE_TRIAL_EVALS (4 * (DIM + 4))  // after which a descent that has not beaten the incumbent is given up
#define COORDINATE_BURST (20 * DIM)     // the descents that follow one that reached a better basin, beyond the share
#define COORDINATE_LEAST_JUMP K(0.02)           // in box widths; a nearer result is in the incumbent's own basin

// They wait until both kinds of population have had a turn, and restarts have ended in different basins.
INLINE bool coordinate_is_due(const Swarm *s) {
  const bool is_ripe = s->auto_has_disagreement && AUTO_HAS_TRIED(RESTART_KIND_WIDE) && AUTO_HAS_TRIED(RESTART_KIND_DE);
  const bool is_behind = (scalar)s->coordinate_evals < s->job.coordinate_share * (scalar)s->evals;
  return is_ripe && !s->polishing && !s->auto_needs_refining && (is_behind || s->coordinate_burst > 0);
}

// The variables take turns, and multiples of the golden ratio spread each one's new values evenly.
INLINE int coordinate_start(Swarm *s) {
  const int moved = ++s->coordinate_restarts % DIM;
  const u32 turn = (u32)(s->coordinate_restarts / DIM);
  const scalar place = (scalar)((s->key0 + (u32)s->swarm * 0x6A09E667u + turn * 0x9E3779B9u) >> 8) * K(0x1p-24);
  restart_open(s, 0, 1);
  EACH_ENTRY(d, DIM) if (d == moved) s->restart_x[d] = MIN(s->low[d] + place * width_of(s, d), s->high[d]);
  s->auto_kind = RESTART_KIND_LOCAL;
  s->auto_is_independent = 0;
  s->coordinate_is_running = 1;
  const LocalStart start = {false, 0, 0};
  return local_start(s, LOCAL_SOLVER_BY_GRADIENT, start);
}

INLINE i64 coordinate_allowance(const Swarm *s) {
  return beats(restart_best(s), restart_prior(s)) ? 10 * COORDINATE_TRIAL_EVALS : COORDINATE_TRIAL_EVALS;
}

INLINE int coordinate_conclude(Swarm *s) {
  const int moved = s->coordinate_restarts % DIM;
  const bool has_jumped = fabs(s->restart_x[moved] - s->restart_prior_x[moved]) > COORDINATE_LEAST_JUMP * width_of(s, moved);
  if (s->coordinate_burst > 0) s->coordinate_burst--;
  else s->coordinate_evals += restart_evals(s);
  s->coordinate_is_running = 0;
  if (restart_conclude(s, false, false) != OUTCOME_BETTER) return PASS_CHOOSE;
  s->auto_found_at = s->evals;
  s->auto_needs_refining = s->restart_verdict != VERDICT_CONVERGED;
  if (has_jumped) s->coordinate_burst = COORDINATE_BURST;
  return PASS_CHOOSE;
}
