// How far a population of differential evolution is spread, in its scores and in the box, for tests of convergence.
// Requires the state of `de_component`.
#include "adaptation.h"

#define DE_EXTENT_SAMPLE 8  // members

typedef struct {
  Score best, worst;
  int best_index;
} ScoreRange;

INLINE ScoreRange de_score_range(const Swarm *s) {
  ScoreRange range = {SCORE_AT(s->de_scores, 0), SCORE_AT(s->de_scores, 0), 0};
  for (int i = 1; i < MIN(s->wanted, DE_SAMPLE); i++) {
    const Score score = SCORE_AT(s->de_scores, i);
    if (beats(score, range.best)) {
      range.best = score;
      range.best_index = i;
    }
    if (beats(range.worst, score)) range.worst = score;
  }
  return range;
}

// How far the first few members lie from the best, in box widths.
INLINE scalar de_extent(const Swarm *s, int best_index) {
  scalar extent = 0;
  for (int d = 0; d < DIM; d++) {
    const scalar width = s->high[d] - s->low[d];
    const scalar centre = ROW_ENTRY(s->de_x, best_index, d);
    for (int i = 0; i < MIN(s->wanted, DE_EXTENT_SAMPLE); i++) {
      const scalar distance = fabs(ROW_ENTRY(s->de_x, i, d) - centre) - 2 * EPSILON * fabs(centre);
      if (distance > extent * width) extent = distance / width;
    }
  }
  return extent;
}
