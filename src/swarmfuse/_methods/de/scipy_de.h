// SciPy's differential evolution, on the phases of ours. Requires the scheme of `SciPyDE`.
#include "de.h"

#define SCIPY_DITHER_PURPOSE 100  // for `swarm_random`
#define SCIPY_MACHEPS K(2.2e-16)  // keeps SciPy's measure of convergence from dividing by 0

INLINE void scipy_begin(Swarm *s) { de_begin(s); }

// Dithering: each generation draws its own F.
INLINE void scipy_propose(Swarm *s) {
  u32 words[4];
  swarm_random(s, SCIPY_DITHER_PURPOSE, 0, words);
  s->job.de_mutation = s->job.least_mutation + (s->job.most_mutation - s->job.least_mutation) * (words[0] >> 8) * K(0x1p-24);
  de_propose(s);
}

INLINE void scipy_accept(Swarm *s) { de_accept(s); }

// It has converged when every member is feasible and std(values) <= atol + tol |mean(values)|. The sums are of each
// value's excess over the incumbent, which keeps their digits.
INLINE bool scipy_update(Swarm *s) {
  scalar sum = 0;
  scalar squares = 0;
  EACH_ITEM(i, POPULATION) {
    const Score member = SCORE_AT(s->de_scores, i);
    const scalar excess = member.violation > 0 || member.value >= LARGEST ? INF : member.value - s->incumbent_value;
    sum += excess;
    squares += excess * excess;
  }
  const scalar mean_excess = group_sum(s->team, sum) / POPULATION;
  const scalar variance = group_sum(s->team, squares) / POPULATION - mean_excess * mean_excess;
  const scalar deviation = mean_excess < INF ? sqrt(fabs(variance)) : INF;
  const scalar magnitude = fabs(s->incumbent_value + mean_excess);
  s->convergence = mean_excess < INF ? s->job.tol / (deviation / (magnitude + SCIPY_MACHEPS) + SCIPY_MACHEPS) : 0;
  s->has_converged = s->iteration > 0 && mean_excess < INF && deviation <= s->job.atol + s->job.tol * magnitude;
  return de_update(s);
}
