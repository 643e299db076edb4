// The order of CMA-ES's samples, with some slack in the constraints.
#include "../restarts/termination.h"

// Where no sample is feasible, as along an equality, a search that ranks by violation first shrinks to the width of the
// feasible set and can no longer travel. So violations up to a slack count as none, and the slack shrinks to nothing
// while enough samples keep within it: in time for the end of the budget.
INLINE void cma_tighten(Swarm *s) {
  s->cma_tightened = 0;
  if (!CONSTRAINED || (s->cma_generation > 0 && s->cma_slack == 0)) return;
  int feasible = 0, within = 0, usable = 0;
  scalar logs = 0;
  for (int k = 0; k < s->cma_size; k++) {
    const scalar violation = LISTED_SCORE(k).violation;
    feasible += violation == 0, within += violation <= s->cma_slack;
    if (s->cma_generation == 0 && violation > 0 && violation < LARGEST) usable++, logs += log(violation);
  }
  if (s->cma_generation == 0) {
    s->cma_slack = feasible || !usable ? 0 : exp(logs / usable);
    s->cma_least_slack = s->cma_slack * (DOUBLE ? K(1e-8) : K(1e-5));
  } else if (4 * within >= s->cma_size) {
    i64 generations = (s->budget - s->evals) / s->cma_size;
    if (!s->polishing) generations = MIN(generations, s->job.max_iters - s->iteration);
    const bool slowly = s->job.cma_equalities || s->search_rival_violation == 0;  // else a feasible point comes first
    const scalar rate = fmax((slowly ? K(0.3) : K(1.2)) / (DIM + 3), K(25) / (scalar)MAX(generations, 1));
    s->cma_slack *= 1 - fmin(rate, K(0.5));
    if (s->cma_slack < s->cma_least_slack || 4 * feasible >= s->cma_size) s->cma_slack = 0;
    s->cma_tightened = 1;
  }
}

INLINE Scores cma_relaxed(const Swarm *s, Scores a) {
  return make_scores(a.value, pick(a.violation <= s->cma_slack, splat(0), a.violation));
}

// The ranks of a register of samples. Of equals the earlier comes first, so that most need one comparison.
INLINE slot cma_count_betters(const Swarm *s, int first) {
  GLOBAL const scalar *values = s->search_scores + first;
  const Scores mine = cma_relaxed(s, make_scores(REGISTER_AT(values), REGISTER_AT(values + CONSTRAINED * SEARCH_ROOM)));
  const int size = s->cma_size, after = MIN(first + WIDTH, size);
  slot rank = splat_slot(first), odd = splat_slot(0);  // two counts, so that neither waits for itself
#define CMA_OTHER(k) cma_relaxed(s, splat_score(LISTED_SCORE(k)))
  UNROLL for (int k = 1; k < first; k += 2)
    rank -= ONE_IF(better(mine, CMA_OTHER(k - 1))), odd -= ONE_IF(better(mine, CMA_OTHER(k)));
  if (first % 2) odd -= ONE_IF(better(mine, CMA_OTHER(first - 1)));
  for (int k = first; k < after; k++)
    rank += ONE_IF(better(CMA_OTHER(k), mine) | (NOT(better(mine, CMA_OTHER(k))) & (k < first + lane_numbers())));
  UNROLL for (int k = after + 1; k < size; k += 2)
    rank += ONE_IF(better(CMA_OTHER(k - 1), mine)), odd += ONE_IF(better(CMA_OTHER(k), mine));
  if ((size - after) % 2) odd += ONE_IF(better(CMA_OTHER(size - 1), mine));
  return rank + odd;
}

// Counting is quadratic, which suits a GPU's threads and a few samples. A CPU sorts larger populations as it comes to
// their first register.
#define CMA_MOST_COUNTED 64
INLINE slot cma_ranks(const Swarm *s, int first) {
#if defined(HAS_RANK_VALUES) && !CONSTRAINED && CMA_ROOM > CMA_MOST_COUNTED
  if (s->cma_size > CMA_MOST_COUNTED) {
    SCRATCH(real, keys, CEILING(CMA_ROOM, WIDTH));
    SCRATCH(int, ranks, CMA_ROOM + WIDTH);
    if (first == 0) rank_values(s->search_scores, s->cma_size, keys, ranks);
    return load_slot(ranks + first);
  }
#endif
  return cma_count_betters(s, first);
}
