// What one point of the last front adds to the others, on the scaled objectives `truncation_f`, where those of a point
// that is gone are infinite. Either measure is small for a point that is crowded, and for one that lags behind.
// Requires `truncation_component`.
#include "pool.h"

#define SCALED(k, position) OBJECTIVE_ROW(s->truncation_f, k)[position]
#define EACH_REGISTER_OF_FRONT(first) for (int first = s->sort_last_start / WIDTH * WIDTH; first < s->sort_last_end; first += WIDTH)

// By how much each of a register of points is worse than the one at `position`. That one itself counts as gone.
INLINE void contribution_excess(const Swarm *s, int position, int first, real *excess) {
  EACH_OBJECTIVE(k) excess[k] = pick(first + lane_numbers() == position, splat(INF), REGISTER_AT(&SCALED(k, first)) - SCALED(k, position));
}

INLINE scalar least_of_lanes(real a) {
  scalar least = LANE_OF(a, 0);
  for (int lane = 1; lane < WIDTH; lane++) least = MIN(least, LANE_OF(a, lane));
  return least;
}

#if OBJECTIVES <= 3
// ---- The hypervolume that the point alone dominates, as in SMS-EMOA (Beume, Naujoks and Emmerich, 2007).

#define CONTRIBUTION_MARGIN K(0.1)  // the reference point lies this far beyond the front
#define CONTRIBUTION_MOST_CUTS 20
#define CONTRIBUTION_BOX(k, position) OBJECTIVE_ROW(s->truncation_box, k)[position]

// That volume lies in a box, each side of which ends at the nearest point that is worse in this objective alone.
// Returns whether the point is the best in some objective.
INLINE bool contribution_find_box(Swarm *s, int position) {
  real side[OBJECTIVES];
  mask is_beaten[OBJECTIVES];
  EACH_OBJECTIVE(k) {
    side[k] = splat(INF);
    is_beaten[k] = splat_mask(false);
  }
  EACH_REGISTER_OF_FRONT(first) {
    real excess[OBJECTIVES];
    contribution_excess(s, position, first, excess);
    EACH_OBJECTIVE(k) {
      mask alone = splat_mask(true);
      for (int other = 1; other < OBJECTIVES; other++) alone &= excess[(k + other) % OBJECTIVES] <= K(0);
      side[k] = pick(alone, lesser(excess[k], side[k]), side[k]);
      is_beaten[k] |= excess[k] < K(0);
    }
  }
  bool is_best = false;
  EACH_OBJECTIVE(k) {
    const scalar nearest = least_of_lanes(side[k]);
    CONTRIBUTION_BOX(k, position) = nearest < INF ? nearest : MAX(1 - SCALED(k, position), 0) + CONTRIBUTION_MARGIN;
    is_best |= !any_lane(is_beaten[k]);
  }
  return is_best;
}

#if OBJECTIVES == 3
// The points that lie inside the box cut parts out of it. Each cut, and the box's own corner, starts a strip along the
// first objective, and a staircase in the other two bounds what is left of that strip.
INLINE scalar contribution_cut_volume(const Swarm *s, int position) {
  scalar box[3], cut[CONTRIBUTION_MOST_CUTS][3];
  int cuts = 0;
  EACH_OBJECTIVE(k) box[k] = CONTRIBUTION_BOX(k, position);
  EACH_REGISTER_OF_FRONT(first) {
    real excess[3];
    contribution_excess(s, position, first, excess);
    const mask inside = (excess[0] < box[0]) & (excess[1] < box[1]) & (excess[2] < box[2]);
    if (!any_lane(inside)) continue;
    for (int lane = 0; lane < WIDTH && cuts < CONTRIBUTION_MOST_CUTS; lane++) {
      if (!LANE_OF(inside, lane)) continue;
      int place = cuts++;  // they are kept in the order of the second objective
      for (; place > 0 && cut[place - 1][1] > LANE_OF(excess[1], lane); place--) EACH_OBJECTIVE(k) cut[place][k] = cut[place - 1][k];
      EACH_OBJECTIVE(k) cut[place][k] = MAX(LANE_OF(excess[k], lane), 0);
    }
  }
  scalar volume = 0;
  for (scalar start = 0, end; start < box[0]; start = end) {
    scalar area = 0, depth = 0, height = box[2];
    end = box[0];
    for (int c = 0; c < cuts; c++) {
      if (cut[c][0] > start) {
        end = MIN(end, cut[c][0]);
      } else {
        area += (cut[c][1] - depth) * height;
        depth = cut[c][1];
        height = MIN(height, cut[c][2]);
      }
    }
    volume += (end - start) * (area + (box[1] - depth) * height);
  }
  return volume;
}
#endif

// The two ends of a front of two objectives always stay.
INLINE scalar contribution_measure(Swarm *s, int position) {
  const bool is_best = contribution_find_box(s, position);
#if OBJECTIVES == 3
  return contribution_cut_volume(s, position);
#else
  return is_best ? LARGEST : CONTRIBUTION_BOX(0, position) * CONTRIBUTION_BOX(1, position);
#endif
}

// Whether the point that was dropped last had a part in this one's measure.
INLINE bool contribution_is_stale(const Swarm *s, int position) {
  bool touches = true;
  EACH_OBJECTIVE(k) touches &= s->truncation_dropped_f[k] - SCALED(k, position) <= CONTRIBUTION_BOX(k, position);
  return touches;
}

#else
// ---- With more objectives that volume is costly. The shift-based distance of Li, Yang and Liu (2014) stands in for it:
// the least, over the other points, of the length of the amounts by which that point is worse. This is its square.

INLINE scalar contribution_measure(Swarm *s, int position) {
  real least = splat(LARGEST);
  real nearest = splat(INF);
  EACH_REGISTER_OF_FRONT(first) {
    real excess[OBJECTIVES];
    contribution_excess(s, position, first, excess);
    real squares = splat(0);
    EACH_OBJECTIVE(k) squares += greater(excess[k], splat(0)) * greater(excess[k], splat(0));
    nearest = pick(squares < least, slot_to_real(first + lane_numbers()), nearest);
    least = lesser(squares, least);
  }
  const scalar distance = least_of_lanes(least);
  s->truncation_nearest[position] = least_of_lanes(pick(least == distance, nearest, splat(INF)));
  return distance;
}

INLINE bool contribution_is_stale(const Swarm *s, int position) { return s->truncation_nearest[position] == s->truncation_dropped; }
#endif
