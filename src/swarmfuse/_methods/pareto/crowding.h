// NSGA-II's measure of diversity: the crowding distance, for every ranked point. Requires `pool_component`.
// A point finds its two neighbours along each objective by a scan of its front, which takes the place of a sort.
#include "sorting.h"
#include "stages.h"

#define DIVERSITY_START DIVERSITY_FIRST_PAIR_PASS
#define DIVERSITY_JOINS_WORKERS

INLINE void diversity_pair_pass(Swarm *s, int pass, int first, Worker worker) {
  if (first >= s->sort_ranked) return;
  const slot position = first + lane_numbers();
  const real rank = REGISTER_AT(s->sort_rank + first);
  const int start = s->sort_front_start[first];
  const int end = s->sort_front_end[MIN(first + WIDTH, s->sort_ranked) - 1];
  real distance = splat(0);
  for (int k = 0; k < OBJECTIVES; k++) {
    const real f = REGISTER_AT(OBJECTIVE_ROW(s->sort_f, k) + first);
    real below = splat(-INF);
    real above = splat(INF);
    real least = f;
    real most = f;
    slot others_below = splat_slot(0);
    UNROLL_PAIRS EACH_OF_MEMBER(other, start, end, worker) {
      const real theirs = splat(OBJECTIVE_ROW(s->sort_f, k)[other]);
      const mask in_front = WIDTH == 1 ? splat_mask(true) : s->sort_rank[other] == rank;
      const mask before = in_front & ((theirs < f) | ((theirs == f) & (other < position)));
      const mask after = in_front & NOT(before) & (other != position);
      below = pick(before, greater(theirs, below), below);
      above = pick(after, lesser(theirs, above), above);
      least = pick(in_front, lesser(theirs, least), least);
      most = pick(in_front, greater(theirs, most), most);
      others_below += ONE_IF(before);
    }
    below = worker_max(worker, below);
    above = worker_min(worker, above);
    least = worker_min(worker, least);
    most = worker_max(worker, most);
    others_below = to_slot(worker_sum(worker, slot_to_real(others_below)));
    const slot size = load_slot(s->sort_front_end + first) - load_slot(s->sort_front_start + first);
    const mask is_end = (others_below == 0) | (others_below == size - 1);
    const real range = pool_finite(most) - pool_finite(least);
    const real gap = pick(is_end, splat(INF), (pool_finite(above) - pool_finite(below)) / range);
    distance += pick(range > K(0), gap, splat(0));
  }
  if (worker.member == 0) REGISTER_AT(s->sort_key + first) = pick(position < s->sort_ranked, distance, REGISTER_AT(s->sort_key + first));
}

INLINE int diversity_pass(Swarm *s, int pass) { return SURVIVAL_PLACE; }
