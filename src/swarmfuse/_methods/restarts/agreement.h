// Whether a finished restart agrees with the incumbent that it began with, and how many restarts do.
// Requires the state of `restart_component`.
#include "restart.h"

// How a finished restart compares with its prior.
enum { OUTCOME_WORSE, OUTCOME_SAME, OUTCOME_BETTER };

// Agreement ends a run that has no budget, unless the user has named a better value as the target.
INLINE bool seeks_agreement(const Swarm *s) { return s->job.may_converge && !(s->job.target > -INF); }

// The `distance` is in box widths, along each coordinate.
INLINE bool restart_is_near_prior(const Swarm *s, scalar distance) {
  bool is_near = true;
  for (int d = 0; d < DIM && is_near; d++) {
    const scalar x = s->restart_x[d];
    const scalar prior = s->restart_prior_x[d];
    is_near = IS_DISCRETE_VARIABLE(d) ? floor(x) == floor(prior) : fabs(x - prior) <= distance * width_of(s, d);
  }
  return is_near;
}

INLINE bool restart_is_at_prior(const Swarm *s) { return restart_is_near_prior(s, s->job.restart_same_x); }

// How many finished restarts agree on the incumbent: none, once the restart under way has outdone them.
// A macro, because it serves both a Swarm and a Head.
#define RESTARTS_AGREED(swarm)                                                            \
  (merit_gap(make_score((swarm)->restart_prior_value, (swarm)->restart_prior_violation),  \
             make_score((swarm)->incumbent_value, (swarm)->incumbent_violation)) >        \
           (swarm)->incumbent_noise_floor + 4 * rounding_near((swarm)->incumbent_value)   \
       ? 0                                                                                \
       : (swarm)->agreeing_restarts)

// Compare a finished restart with its prior, and return the outcome. Only an `independent` restart adds to the agreement,
// and only a `thorough` one, which a kink cannot stop, shows that the incumbent is converged.
INLINE int restart_conclude(Swarm *s, bool independent, bool thorough) {
  const Score best = restart_best(s);
  const Score prior = restart_prior(s);
  if (!(best.value < LARGEST)) return OUTCOME_WORSE;
  const bool converged = s->restart_verdict == VERDICT_CONVERGED;
  const bool ahead = beats(best, prior);
  const scalar noise_floor = converged && s->restart_range < INF ? s->restart_range : 0;
  const scalar tolerance = noise_floor + s->incumbent_noise_floor + 4 * rounding_near(merit_of(best));
  const bool comparable = (best.violation > 0) == (prior.violation > 0);
  const bool same = comparable && (fabs(merit_of(best) - merit_of(prior)) <= tolerance || restart_is_at_prior(s));
  if (!same && !ahead) return OUTCOME_WORSE;
  const bool first = !same || s->agreeing_restarts == 0;
  s->agreeing_restarts = first ? 1 : s->agreeing_restarts + independent;
  s->incumbent_is_converged = (converged && thorough) || (!first && s->incumbent_is_converged);
  if (ahead || first) s->incumbent_noise_floor = noise_floor;
#if STARTS_NARROW
  s->restart_found_better |= first;
#endif
  return first ? OUTCOME_BETTER : OUTCOME_SAME;
}
