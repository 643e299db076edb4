// On a GPU each swarm runs a portfolio of its own. They exchange no points, and only count the restarts that agree.
#include "portfolio.h"

INLINE i64 auto_sync(Swarm *s, int best_swarm) {
  const Score best = incumbent_of(s);
  const scalar tolerance = s->heads[best_swarm].incumbent_noise_floor + 4 * rounding_near(merit_of(best));
  int agreed = 0;
  int with_results = 0;  // swarms that have finished a restart
  bool has_disagreement = false;
  i64 found_at = s->evals;
  for (int k = 0; k < SWARMS; k++) {
    GLOBAL const Head *head = s->heads + k;
    const Score incumbent = make_score(head->incumbent_value, head->incumbent_violation);
    const bool comparable = (incumbent.violation > 0) == (best.violation > 0) && RESTARTS_AGREED(head) > 0;
    const bool same = comparable && merit_gap(incumbent, best) <= tolerance + head->incumbent_noise_floor;
    if (same) {
      agreed += head->agreeing_restarts;
      found_at = MIN(found_at, head->auto_found_at * SWARMS);
    }
    has_disagreement |= head->auto_has_disagreement || (!same && head->incumbent_is_converged);
    with_results += head->auto_restarts > 0;
  }
  EACH_ITEM(k, SWARMS) s->heads[k].agreed = agreed;
  s->has_converged = 4 * with_results >= 3 * SWARMS && auto_trusts_agreement(s, agreed, has_disagreement, s->evals, found_at);
  return s->iteration + AUTO_SYNC_INTERVAL;
}

INLINE void auto_after_sync(Swarm *s) {}
