// What the portfolio makes of its local descents, and above all of basin hopping, which takes their place while an exact
// gradient shows the objective to be smooth. Requires the state of the portfolio, and that of its solvers.
#include "assignment.h"

#define AUTO_FAILURE_WEIGHT 8  // multiplies the evaluations of a descent that shows gradients to be of little use
#define AUTO_HAS_OWN_PORTFOLIO (SYNCHRONISES && !STARTS_NARROW)  // as one of several swarms

// Whether a swarm descends before it turns to its own kind, whose steps would hold up those of the descents.
#define AUTO_DESCENDS_FIRST(kind) (HAS_HOPPING && DIM >= 40 && !(CMA_FULL && (kind) == RESTART_KIND_DE))

#if HAS_HOPPING
#define AUTO_HAS_HOPPED (s->auto_kind == RESTART_KIND_LOCAL && s->local_solver == LOCAL_SOLVER_HOPPING)
#define AUTO_HOPPING_STEPS 64   // the least in a round
#define AUTO_UNANIMOUS_FACTOR 2  // times the usual number of restarts must end at one place, if no other kind has had a turn
#define AUTO_MAJORITY_FACTOR 8   // the same, if some have ended elsewhere

// A gradient is blind to jumps. Where there may be any, no number of descents spares the other kinds their turn.
#define AUTO_TRUSTS_DESCENTS s->job.hopping_is_continuous

#define AUTO_HAS_MANY_BASINS (!hopping_has_one_basin(s))

INLINE bool auto_hops(const Swarm *s) { return hopping_is_smooth(s); }

// Whether it found the incumbent, and no other kind has done so too.
INLINE bool auto_hopping_leads(const Swarm *s) { return s->auto_favourite == RESTART_KIND_LOCAL; }

INLINE int auto_start_hopping(Swarm *s) {
  const LocalStart start = {false, 0, 0};
  s->auto_allowance = hopping_chain_count(s) * AUTO_HOPPING_STEPS;
  return local_start(s, LOCAL_SOLVER_HOPPING, start);
}

// Descents from random points will never catch up with a population that has followed a trend.
INLINE void auto_hop_from_incumbent(Swarm *s) { s->hopping_shares_base = 1; }

INLINE int auto_hopping_outcome(const Swarm *s) { return s->hopping_outcome; }

// Among the many descents of many swarms, a few agree by chance.
INLINE bool auto_hopping_disagrees(const Swarm *s) { return AUTO_HAS_OWN_PORTFOLIO && !(AUTO_TRUSTS_DESCENTS && hopping_has_one_basin(s)); }

// Whether the search seeks agreement, and descents from all over the box run to the incumbent: as many as stand for this
// number of other `restarts`.
INLINE bool auto_descents_agree(const Swarm *s, int restarts) {
  const int factor = s->hopping_at_prior == s->hopping_independent ? AUTO_UNANIMOUS_FACTOR : AUTO_MAJORITY_FACTOR;
  const bool has_one_basin = AUTO_TRUSTS_DESCENTS && hopping_is_smooth(s) && hopping_has_one_basin(s) && !s->auto_has_disagreement;
  return seeks_agreement(s) && has_one_basin && s->hopping_at_prior >= MAX(factor * restarts, 1);
}

// Where a step takes a CPU long, a round after the first ends as soon as enough descents agree.
INLINE bool auto_round_has_sufficed(const Swarm *s) {
  return IS_CPU && s->job.hopping_sums_data && AUTO_HAS_HOPPED && s->auto_restarts > 0 && auto_descents_agree(s, s->job.auto_agreement);
}

INLINE scalar auto_descent_weight(const Swarm *s) { return AUTO_HAS_HOPPED && !auto_hopping_leads(s) ? s->job.auto_gradient_weight : 1; }
#else
#define AUTO_HAS_HOPPED false
#define AUTO_TRUSTS_DESCENTS true
#define AUTO_HAS_MANY_BASINS false
#define auto_hops(s) false
#define auto_hopping_leads(s) false
#define auto_start_hopping(s) PASS_READY
#define auto_hop_from_incumbent(s)
#define auto_hopping_outcome(s) OUTCOME_WORSE
#define auto_hopping_disagrees(s) false
#define auto_descents_agree(s, restarts) false
#define auto_round_has_sufficed(s) false

INLINE scalar auto_descent_weight(const Swarm *s) {
  const bool has_failed = HAS_SQP && (s->restart_verdict == VERDICT_STAGNATED || incumbent_of(s).violation > 0);
  const int per_evaluation = DERIVATIVES_ON_REQUEST ? DIM : 1;  // an exact Jacobian, and its quadratic programme
  const int failure_weight = s->job.cma_has_equalities ? 2 : AUTO_FAILURE_WEIGHT;  // populations follow those slowly
  return per_evaluation * (has_failed ? failure_weight : 1);
}
#endif

// L-BFGS gets twice its allowance while forward differences have never failed it, as they soon do at a kink.
INLINE i64 auto_descent_allowance(const Swarm *s) {
  const bool is_smooth = !CONSTRAINED && s->local_solver == LOCAL_SOLVER_LBFGS && !s->difference_is_central;
  return auto_round_has_sufficed(s) ? 0 : (i64)s->auto_allowance * (is_smooth ? 2 : 1);
}
