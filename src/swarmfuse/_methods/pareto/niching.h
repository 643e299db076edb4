// NSGA-III's measure of diversity (Deb and Jain, 2014): niches around reference directions. Requires `niching_component`.
//
// The paper fills the emptiest niche, one point after another. The same points survive if each gets as its level the
// number of points that precede it in its niche, and the lowest levels are taken, with niches of one level in random order.
#include "sorting.h"
#include "stages.h"

enum { NICHING_IDEAL = DIVERSITY_FIRST_PASS, NICHING_EXTREMES, NICHING_INTERCEPTS };
enum { NICHING_ASSOCIATE = DIVERSITY_FIRST_PAIR_PASS, NICHING_LEVELS };
#define DIVERSITY_START NICHING_IDEAL
#define NICHING_STREAM 7  // the purpose of the random order, among the run's streams

#define NICHING_F(k, position) MAX(MIN(OBJECTIVE_ROW(s->sort_f, k)[position], LARGEST / 4), -LARGEST / 4)
#define NICHING_EXTREME(axis, k) s->niching_extremes[(axis) * OBJECTIVES + (k)]
#define NICHING_MATRIX(row, column) s->niching_matrix[(row) * (OBJECTIVES + 1) + (column)]

// The ideal point z_min so far, and the worst values in the first front and among all ranked points.
INLINE void niching_find_ideal(Swarm *s) {
  EACH_ENTRY(k, OBJECTIVES) {
    scalar least = s->niching_has_begun ? s->niching_ideal[k] : INF;
    scalar front_worst = -INF;
    scalar worst = -INF;
    for (int position = 0; position < s->sort_ranked; position++) {
      const scalar f = NICHING_F(k, position);
      least = MIN(least, f);
      worst = MAX(worst, f);
      if (position < s->sort_first_size) front_worst = worst;
    }
    s->niching_ideal[k] = least;
    s->niching_front_range[k] = front_worst - least;
    s->niching_full_range[k] = worst > least ? worst - least : 1;
    if (!s->niching_has_begun) s->niching_range[k] = s->niching_full_range[k];
  }
}

// One objective's term of the achievement scalarising function that finds the extreme point of an axis. A point that
// is very near the axis counts as on it, or one far from the front could win by being nearer still.
INLINE scalar niching_achievement(const Swarm *s, int axis, int k, scalar f) {
  const scalar excess = (f - s->niching_ideal[k]) / s->niching_range[k];
  return k == axis ? excess : excess < K(1e-3) ? 0 : K(1e6) * excess;
}

INLINE void niching_find_extremes(Swarm *s) {
  EACH_ENTRY(axis, OBJECTIVES) {
    scalar best = s->niching_has_begun ? 0 : INF;
    if (s->niching_has_begun) EACH_OBJECTIVE(k) best = MAX(best, niching_achievement(s, axis, k, NICHING_EXTREME(axis, k)));
    int winner = s->niching_has_begun ? -1 : 0;
    for (int position = 0; position < s->sort_first_size; position++) {
      scalar achievement = 0;
      EACH_OBJECTIVE(k) achievement = MAX(achievement, niching_achievement(s, axis, k, NICHING_F(k, position)));
      if (achievement < best) winner = position;
      best = MIN(best, achievement);
    }
    if (winner >= 0) EACH_OBJECTIVE(k) NICHING_EXTREME(axis, k) = NICHING_F(k, winner);
  }
}

// The intercepts of the hyperplane through the extreme points, by Gauss-Jordan elimination. Each pivot is a point's own
// axis, so no rows need swapping. Where they span no such plane, the first front's range serves.
INLINE void niching_find_intercepts(Swarm *s) {
  for (int row = 0; row < OBJECTIVES; row++) {
    for (int k = 0; k < OBJECTIVES; k++) NICHING_MATRIX(row, k) = (NICHING_EXTREME(row, k) - s->niching_ideal[k]) / s->niching_range[k];
    NICHING_MATRIX(row, OBJECTIVES) = 1;
  }
  for (int pivot = 0; pivot < OBJECTIVES; pivot++)
    for (int row = 0; row < OBJECTIVES; row++) {
      if (row == pivot) continue;
      const scalar factor = NICHING_MATRIX(row, pivot) / NICHING_MATRIX(pivot, pivot);
      for (int k = pivot; k <= OBJECTIVES; k++) NICHING_MATRIX(row, k) -= factor * NICHING_MATRIX(pivot, k);
    }
  bool is_plane = true;
  for (int k = 0; k < OBJECTIVES; k++) {
    const scalar intercept = NICHING_MATRIX(k, k) / NICHING_MATRIX(k, OBJECTIVES);
    is_plane &= intercept > K(1e-6) && intercept < INF;
    NICHING_MATRIX(k, k) = intercept * s->niching_range[k];
  }
  for (int k = 0; k < OBJECTIVES; k++) {
    const scalar full = s->niching_full_range[k];
    const scalar range = is_plane ? MIN(NICHING_MATRIX(k, k), 2 * full) : s->niching_front_range[k];
    s->niching_range[k] = range > K(1e-6) * full ? range : full;
  }
}

// Pair pass: each ranked point's nearest reference direction, and its squared distance from that line.
INLINE void niching_associate(Swarm *s, int first) {
  real f[OBJECTIVES];
  EACH_OBJECTIVE(k) f[k] = (pool_finite(REGISTER_AT(OBJECTIVE_ROW(s->sort_f, k) + first)) - s->niching_ideal[k]) / s->niching_range[k];
  real longest = splat(-INF);
  slot niche = splat_slot(0);
  UNROLL_LOADS for (int direction = 0; direction < NICHING_DIRECTIONS; direction++) {
    real projection = splat(0);
    EACH_OBJECTIVE(k) projection += f[k] * s->niching_directions[direction * OBJECTIVES + k];
    niche = pick_slot(projection > longest, splat_slot(direction), niche);
    longest = greater(projection, longest);
  }
  real distance = splat(0);
  EACH_OBJECTIVE(k) {
    const real offset = f[k] - longest * READ_AT(s->niching_directions, niche * OBJECTIVES + k);
    distance += offset * offset;
  }
  store_slot(s->niching_niche + first, niche);
  REGISTER_AT(s->niching_distance + first) = lesser(distance, splat(LARGEST));
}

// Pair pass: the key of each point in the last front is minus its level, less a random fraction that its niche shares.
INLINE void niching_assign_levels(Swarm *s, int first) {
  if (first + WIDTH <= s->sort_last_start) return;
  const slot position = first + lane_numbers();
  const slot niche = load_slot(s->niching_niche + first);
  const real distance = REGISTER_AT(s->niching_distance + first);
  slot level = splat_slot(0);
  UNROLL_LOADS for (int other = 0; other < s->sort_last_end; other++) {
    const scalar theirs = other < s->sort_last_start ? -1 : s->niching_distance[other];
    level += ONE_IF((s->niching_niche[other] == niche) & ((theirs < distance) | ((theirs == distance) & (other < position))));
  }
  word noise[4] = {slot_to_word(niche), splat_word(NICHING_STREAM << 24), splat_word((u32)s->iteration), splat_word(0)};
  philox_lanes(noise, splat_word(s->key0), splat_word(s->key1));
  const real key = -slot_to_real(level) - K(0.5) * unit(noise[0]);
  REGISTER_AT(s->sort_key + first) = pick(position < s->sort_last_end, key, REGISTER_AT(s->sort_key + first));
}

INLINE void diversity_pair_pass(Swarm *s, int pass, int first) {
  if (first >= s->sort_last_end) return;
  if (pass == NICHING_ASSOCIATE) niching_associate(s, first);
  else niching_assign_levels(s, first);
}

INLINE int diversity_pass(Swarm *s, int pass) {
  if (s->sort_ranked < s->sort_last_end) return SURVIVAL_PLACE;  // every ranked point survives
  if (pass == NICHING_IDEAL) return niching_find_ideal(s), NICHING_EXTREMES;
  if (pass == NICHING_EXTREMES) return niching_find_extremes(s), NICHING_INTERCEPTS;
  if (pass == NICHING_INTERCEPTS) {
    if (MY_THREAD == 0) niching_find_intercepts(s);
    s->niching_has_begun = 1;
    return NICHING_ASSOCIATE;
  }
  return pass == NICHING_ASSOCIATE ? NICHING_LEVELS : SURVIVAL_PLACE;
}
