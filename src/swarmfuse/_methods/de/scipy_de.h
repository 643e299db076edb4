// SciPy's differential evolution, on the phases of ours.
#include "de.h"

INLINE void scipy_begin(Swarm *s) { de_begin(s); }

INLINE void scipy_propose(Swarm *s) {
  u32 words[4];
  swarm_random(s, 100, 0, words);
  s->job.de_mutation = s->job.least_weight + (s->job.most_weight - s->job.least_weight) * (words[0] >> 8) * K(0x1p-24);
  de_propose(s);
}

INLINE void scipy_accept(Swarm *s) { de_accept(s); }

// It has converged when every member is feasible and std(values) <= atol + tol |mean(values)|.
INLINE bool scipy_update(Swarm *s) {
  scalar sum = 0, squares = 0;
  EACH_ITEM(i, POPULATION) {
    const Score member = SCORE_AT(s->de_scores, i);
    const scalar excess = member.violation > 0 || member.value >= LARGEST ? INF : member.value - s->incumbent_value;
    sum += excess, squares += excess * excess;
  }
  const scalar excess = group_sum(s->team, sum) / POPULATION, variance = group_sum(s->team, squares) / POPULATION - excess * excess;
  const scalar deviation = excess < INF ? sqrt(fabs(variance)) : INF, size = fabs(s->incumbent_value + excess);
  s->convergence = excess < INF ? s->job.tol / (deviation / (size + K(2.2e-16)) + K(2.2e-16)) : 0;
  s->has_converged = s->iteration > 0 && excess < INF && deviation <= s->job.atol + s->job.tol * size;
  return de_update(s);
}
