// A numbered list of points to evaluate, which takes several steps if it is longer than the population. Only the scores
// are stored: a solver makes point number MY_LIST_INDEX when it proposes. Requires the state of `restart_component`.
#include "numeric.h"

#define LISTED_VIOLATIONS (s->point_list_scores + CONSTRAINED * POINT_LIST_CAPACITY)
#define LISTED_SCORE(k) make_score(s->point_list_scores[k], LISTED_VIOLATIONS[k])
#define MY_LIST_INDEX (s->point_list_done + ME)

// Ask for the scores of the points from `first` up to `count`.
INLINE void point_list_request(Swarm *s, int first, int count) {
  s->point_list_done = first;
  s->point_list_count = count;
  s->wanted = MIN(count - first, POPULATION);
}

// In particle phases: whether any particle at hand has a point of the list.
INLINE bool point_list_includes_me(const Swarm *s) { return any_lane(ACTIVE & (MY_LIST_INDEX < s->point_list_count)); }

INLINE void point_list_accept(Swarm *s) {
  if (!point_list_includes_me(s)) return;
  PUT(s->point_list_scores + s->point_list_done, s->score.value);
  if (CONSTRAINED) PUT(LISTED_VIOLATIONS + s->point_list_done, s->score.violation);
}

// After a step: whether all points have their scores. If not, the next step takes more of them.
INLINE bool point_list_advance(Swarm *s) {
  if (s->point_list_done + s->wanted >= s->point_list_count) return true;
  point_list_request(s, s->point_list_done + s->wanted, s->point_list_count);
  return false;
}

INLINE int point_list_best(const Swarm *s) {
  Entry best = {LISTED_SCORE(0), 0};
  for (int k = 1; k < s->point_list_count; k++) {
    const Score score = LISTED_SCORE(k);
    if (!beats(score, best.score)) continue;
    best.score = score;
    best.index = k;
  }
  return best.index;
}
