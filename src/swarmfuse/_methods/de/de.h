// The phases of differential evolution as a method of its own: one population, for the whole budget.
// Requires the scheme of `DE`.
#include "operators.h"
#include "spread.h"

enum { DE_PASS_TEST_CONVERGENCE = FIRST_SOLVER_PASS, DE_PASS_ADAPT };

#define DE_FIRST_M_CR K(0.5)
#define DE_TEST_INTERVAL 16  // generations between tests of convergence
#define DE_TOL_X K(1e-14)    // in box widths

INLINE void de_begin(Swarm *s) { de_start(s, s->job.de_first_size, DE_FIRST_M_CR); }

INLINE void de_propose(Swarm *s) { de_make_trials(s); }

INLINE void de_accept(Swarm *s) { de_select(s); }

// The share of the budget that is spent. A limit on time alone gives no schedule.
INLINE scalar de_progress(const Swarm *s) {
  const scalar of_evals = (scalar)s->evals / (scalar)s->budget;
  const scalar of_iterations = (scalar)s->iteration / (scalar)MAX(s->job.max_iters, 1);
  return MAX(of_evals, of_iterations);
}

INLINE bool de_has_converged(const Swarm *s) {
  const ScoreRange range = de_score_range(s);
  const scalar best = range.best.value;
  if (!(best < LARGEST) || range.worst.violation != range.best.violation) return false;
  return range.worst.value - best <= rounding_near(best) || de_extent(s, range.best_index) <= DE_TOL_X;
}

NOINLINE_ON_CPU int de_pass(Swarm *s, int pass) {
  if (pass == DE_PASS_TEST_CONVERGENCE) {
    s->has_converged = de_has_converged(s);
    return DE_PASS_ADAPT;
  }
  de_end_generation(s, s->job.de_first_size, s->job.de_last_size, de_progress(s));
  return PASS_READY;
}

INLINE bool de_update(Swarm *s) {
  const bool tests = s->job.may_converge && s->iteration % DE_TEST_INTERVAL == DE_TEST_INTERVAL - 1;
  RUN_PASSES(tests ? DE_PASS_TEST_CONVERGENCE : DE_PASS_ADAPT, de_pass)
  return true;
}
