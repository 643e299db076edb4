// The order of CMA-ES's samples, with the epsilon-constraint method. Requires the state of `cma_component`.
//
// Where no sample is feasible, as along an equality, a population that ranks by violation first shrinks to the width of the
// feasible set and can no longer travel. So violations up to a level epsilon count as none, and the level falls to 0 while
// enough samples keep within it: in time for the end of the budget.
#include "state.h"

#define CMA_EPSILON_RANGE (DOUBLE ? K(1e-8) : K(1e-5))  // the last level above 0, over the first
#define CMA_EPSILON_SLOW_RATE K(0.3)                    // the level's fall in a generation, times DIM + 3
#define CMA_EPSILON_FAST_RATE K(1.2)                    // the same, while a feasible point is the first need
#define CMA_EPSILON_TIME_CONSTANTS K(25)                // of its decay, that must fit in the generations that are left
#define CMA_EPSILON_MAX_RATE K(0.5)

// The first level is the geometric mean of the violations, or 0 if a sample is feasible.
INLINE void cma_update_epsilon(Swarm *s) {
  s->cma_epsilon_fell = 0;
  if (!CONSTRAINED || (s->cma_generation > 0 && s->cma_epsilon == 0)) return;
  int feasible = 0;
  int within = 0;
  int usable = 0;
  scalar logs = 0;
  for (int k = 0; k < s->cma_lambda; k++) {
    const scalar violation = LISTED_SCORE(k).violation;
    feasible += violation == 0;
    within += violation <= s->cma_epsilon;
    if (s->cma_generation == 0 && violation > 0 && violation < LARGEST) {
      usable++;
      logs += log(violation);
    }
  }
  if (s->cma_generation == 0) {
    s->cma_epsilon = feasible || !usable ? 0 : exp(logs / usable);
    s->cma_least_epsilon = s->cma_epsilon * CMA_EPSILON_RANGE;
  } else if (4 * within >= s->cma_lambda) {
    i64 generations = (s->budget - s->evals) / s->cma_lambda;
    if (!s->polishing) generations = MIN(generations, s->job.max_iters - s->iteration);
    const bool slowly = s->job.cma_has_equalities || s->restart_prior_violation == 0;
    const scalar usual_rate = (slowly ? CMA_EPSILON_SLOW_RATE : CMA_EPSILON_FAST_RATE) / (DIM + 3);
    const scalar rate = fmax(usual_rate, CMA_EPSILON_TIME_CONSTANTS / (scalar)MAX(generations, 1));
    s->cma_epsilon *= 1 - fmin(rate, CMA_EPSILON_MAX_RATE);
    if (s->cma_epsilon < s->cma_least_epsilon || 4 * feasible >= s->cma_lambda) s->cma_epsilon = 0;
    s->cma_epsilon_fell = 1;
  }
}

INLINE Scores cma_relaxed(const Swarm *s, Scores a) {
  return make_scores(a.value, pick(a.violation <= s->cma_epsilon, splat(0), a.violation));
}

// The ranks of a register of samples. Of equals the earlier comes first, so that most need one comparison.
INLINE slot cma_count_ranks(const Swarm *s, int first, Worker worker) {
  const Scores mine = cma_relaxed(s, make_scores(REGISTER_AT(s->point_list_scores + first), REGISTER_AT(LISTED_VIOLATIONS + first)));
  const int lambda = s->cma_lambda;
  const int after = MIN(first + WIDTH, lambda);
  slot rank = splat_slot(first);
  slot odd = splat_slot(0);  // a second count, so that neither waits for itself
#define CMA_OTHER(k) cma_relaxed(s, splat_score(LISTED_SCORE(k)))
#define CMA_PRECEDES(k) (better(CMA_OTHER(k), mine) | (NOT(better(mine, CMA_OTHER(k))) & (k < first + lane_numbers())))
  if (WARP > 1 && worker.members > 1) {
    EACH_OF_MEMBER(k, 0, lambda, worker) odd += ONE_IF(CMA_PRECEDES(k));
    return to_slot(worker_sum(worker, slot_to_real(odd)));
  }
  UNROLL for (int k = 1; k < first; k += 2) {
    rank -= ONE_IF(better(mine, CMA_OTHER(k - 1)));
    odd -= ONE_IF(better(mine, CMA_OTHER(k)));
  }
  if (first % 2) odd -= ONE_IF(better(mine, CMA_OTHER(first - 1)));
  for (int k = first; k < after; k++) rank += ONE_IF(CMA_PRECEDES(k));
  UNROLL for (int k = after + 1; k < lambda; k += 2) {
    rank += ONE_IF(better(CMA_OTHER(k - 1), mine));
    odd += ONE_IF(better(CMA_OTHER(k), mine));
  }
  if ((lambda - after) % 2) odd += ONE_IF(better(CMA_OTHER(lambda - 1), mine));
  return rank + odd;
}

// Counting is quadratic, which suits a GPU's threads and a few samples. A CPU sorts larger populations as it comes to
// their first register.
#define CMA_MOST_COUNTED 64
#if defined(HAS_RANK_VALUES) && !CONSTRAINED && CMA_MAX_LAMBDA > CMA_MOST_COUNTED
#define CMA_MAY_SORT 1
#else
#define CMA_MAY_SORT 0
#endif
#define CMA_SORTS(s) (CMA_MAY_SORT && (s)->cma_lambda > CMA_MOST_COUNTED)

INLINE slot cma_ranks(const Swarm *s, int first, Worker worker) {
#if CMA_MAY_SORT
  if (CMA_SORTS(s)) {
    SCRATCH(real, keys, CEILING(CMA_MAX_LAMBDA, WIDTH));
    SCRATCH(int, ranks, CMA_MAX_LAMBDA + WIDTH);
    if (first == 0) rank_values(s->point_list_scores, s->cma_lambda, keys, ranks);
    return load_slot(ranks + first);
  }
#endif
  return cma_count_ranks(s, first, worker);
}
