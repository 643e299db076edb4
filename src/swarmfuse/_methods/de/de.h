// Differential evolution as a method of its own: one population, for the whole budget.
#include "operators.h"

INLINE void de_begin(Swarm *s) { de_start(s, s->job.de_first_size, K(0.5)); }

INLINE void de_propose(Swarm *s) { de_make_trials(s); }

INLINE void de_accept(Swarm *s) { de_select(s); }

// The share of the budget that is spent. A limit on time alone gives no schedule.
INLINE scalar de_progress(const Swarm *s) {
  const scalar of_evals = (scalar)s->evals / (scalar)s->budget;
  const scalar of_iterations = (scalar)s->iteration / (scalar)MAX(s->job.max_iters, 1);
  return MAX(of_evals, of_iterations);
}

INLINE bool de_has_converged(const Swarm *s) {
  const Survey survey = de_survey(s);
  const scalar best = survey.best.value;
  if (!(best < LARGEST) || survey.worst.violation != survey.best.violation) return false;
  return survey.worst.value - best <= rounding_near(best) || de_extent(s, survey.leader) <= K(1e-14);
}

NOINLINE_ON_CPU int de_pass(Swarm *s, int pass) {
  if (pass == DE_REVIEW) return s->has_converged = de_has_converged(s), DE_RENEW;
  de_learn(s);
  de_shrink(s, s->job.de_first_size, s->job.de_last_size, de_progress(s));
  return READY;
}

INLINE bool de_update(Swarm *s) {
  RUN_PASSES(s->job.may_converge && s->iteration % 16 == 15 ? DE_REVIEW : DE_RENEW, de_pass)
  return true;
}
