// NSGA-II's measure of diversity: the crowding distance, for every ranked point. Requires `pool_component`.
// A point finds its two neighbours along each objective by a scan of its front, which takes the place of a sort.
#include "sorting.h"
#include "stages.h"

#define DIVERSITY_START DIVERSITY_FIRST_PAIR_PASS
#define DIVERSITY_JOINS_WORKERS

// What a scan along one objective has found.
typedef struct {
  real below, above;  // the nearest values
  real least, most;   // of the front
  slot others_below;
} Neighbours;

#define THEIRS splat(OBJECTIVE_ROW(s->sort_f, k)[other])

// Take in the point at the position `other`, which comes `before` or `after` ours along objective k.
INLINE void crowding_compare(const Swarm *s, Neighbours *found, int k, int other, real rank, mask before, mask after) {
  const mask in_front = WIDTH == 1 ? splat_mask(true) : s->sort_rank[other] == rank;
  found->below = pick(in_front & before, greater(THEIRS, found->below), found->below);
  found->above = pick(in_front & after, lesser(THEIRS, found->above), found->above);
  found->least = pick(in_front, lesser(THEIRS, found->least), found->least);
  found->most = pick(in_front, greater(THEIRS, found->most), found->most);
  found->others_below += ONE_IF(in_front & before);
}

INLINE void diversity_pair_pass(Swarm *s, int pass, int first, Worker worker) {
  if (first >= s->sort_ranked) return;
  const slot position = first + lane_numbers();
  const real rank = REGISTER_AT(s->sort_rank + first);
  const int start = s->sort_front_start[first];
  const int end = s->sort_front_end[MIN(first + WIDTH, s->sort_ranked) - 1];
  real distance = splat(0);
  for (int k = 0; k < OBJECTIVES; k++) {
    const real f = REGISTER_AT(OBJECTIVE_ROW(s->sort_f, k) + first);
    Neighbours found = {splat(-INF), splat(INF), f, f, splat_slot(0)};
    // Equal values are in the order of the list, so only the register's own positions need a comparison of those.
    UNROLL_LOADS EACH_OF_MEMBER(other, start, first, worker) crowding_compare(s, &found, k, other, rank, THEIRS <= f, THEIRS > f);
    for (int other = first; WIDTH > 1 && other < MIN(first + WIDTH, end); other++) {
      const mask before = (THEIRS < f) | ((THEIRS == f) & (other < position));
      crowding_compare(s, &found, k, other, rank, before, NOT(before) & (other != position));
    }
    UNROLL_LOADS EACH_OF_MEMBER(other, first + WIDTH, end, worker) crowding_compare(s, &found, k, other, rank, THEIRS < f, THEIRS >= f);
    const real below = worker_max(worker, found.below);
    const real above = worker_min(worker, found.above);
    const real least = worker_min(worker, found.least);
    const real most = worker_max(worker, found.most);
    const slot others_below = to_slot(worker_sum(worker, slot_to_real(found.others_below)));
    const slot size = load_slot(s->sort_front_end + first) - load_slot(s->sort_front_start + first);
    const mask is_end = (others_below == 0) | (others_below == size - 1);
    const real range = pool_finite(most) - pool_finite(least);
    const real gap = pick(is_end, splat(INF), (pool_finite(above) - pool_finite(below)) / range);
    distance += pick(range > K(0), gap, splat(0));
  }
  if (worker.member == 0) REGISTER_AT(s->sort_key + first) = pick(position < s->sort_ranked, distance, REGISTER_AT(s->sort_key + first));
}

#undef THEIRS

INLINE int diversity_pass(Swarm *s, int pass) { return SURVIVAL_PLACE; }
