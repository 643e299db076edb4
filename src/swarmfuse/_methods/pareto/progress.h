// Whether the front still improves. Requires `pool_component`.
//
// The front is compared with the last one that counted as an improvement. Each point of either gets the additive epsilon
// by which it is ahead of the other front, in units of the front's range. The gain is the difference between the two
// means, so points that only change places along one front cancel.
#include "pool.h"

#define PROGRESS_LEAST_GAIN K(1e-4)

// Only a stop rule needs the measure.
INLINE bool progress_is_watched(const Swarm *s) { return s->job.may_converge || s->job.stall < ((i64)1 << 60); }

// Copy the members' front to `front_f`, and find its range. That leaves out the two worst values of a large front, since
// a point can be far behind in one objective, and yet be ahead by a hair in another.
INLINE void progress_find_ranges(Swarm *s) {
  EACH_ENTRY(k, OBJECTIVES) {
    scalar least = INF;
    scalar worst[3] = {-INF, -INF, -INF};
    for (int member = 0; member < s->front_size; member++) {
      const scalar f = MAX(MIN(OBJECTIVE_ROW(s->pool_f, k)[s->pool_order[member]], LARGEST / 4), -LARGEST / 4);
      OBJECTIVE_ROW(s->front_f, k)[member] = f;
      least = MIN(least, f);
      worst[2] = MAX(worst[2], MIN(worst[1], f));
      worst[1] = MAX(worst[1], MIN(worst[0], f));
      worst[0] = MAX(worst[0], f);
    }
    const scalar trimmed = s->front_size >= 16 && worst[2] > least ? worst[2] : worst[0];
    s->front_range[k] = s->front_size > 0 ? MIN(worst[0] - least, K(1.25) * (trimmed - least)) : 0;
  }
}

// Pair pass: what the point at this position in each of the two fronts adds to the gain.
INLINE void progress_compare(Swarm *s, int first) {
  real gain = splat(0);
  for (int side = 0; side < 2; side++) {
    const int own_count = side ? s->progress_size : s->front_size;
    const int other_count = side ? s->front_size : s->progress_size;
    if (first >= own_count) continue;
    real f[OBJECTIVES];
    scalar scale[OBJECTIVES];
    EACH_OBJECTIVE(k) {
      f[k] = REGISTER_AT(OBJECTIVE_ROW(side ? s->progress_f : s->front_f, k) + first);
      const scalar range = s->front_range[k] > 0 ? s->front_range[k] : fabs(OBJECTIVE_ROW(s->front_f, k)[0]);
      scale[k] = 1 / MAX(range, K(1e-30));
    }
    real ahead = splat(1);
    for (int other = 0; other < other_count; other++) {
      real epsilon = splat(-1);
      EACH_OBJECTIVE(k) epsilon = greater((OBJECTIVE_ROW(side ? s->front_f : s->progress_f, k)[other] - f[k]) * scale[k], epsilon);
      ahead = lesser(epsilon, ahead);
    }
    gain += pick(first + lane_numbers() < own_count, ahead / K(side ? -own_count : own_count), splat(0));
  }
  REGISTER_AT(s->progress_gains + first) = gain;
}

INLINE bool progress_has_gained(const Swarm *s) {
  scalar gain = 0;
  for (int position = 0; position < MAX(s->front_size, s->progress_size); position++) gain += s->progress_gains[position];
  return s->front_size > 0 && gain > PROGRESS_LEAST_GAIN;
}

INLINE void progress_remember(Swarm *s) {
  EACH_ENTRY(member, s->front_size) EACH_OBJECTIVE(k) OBJECTIVE_ROW(s->progress_f, k)[member] = OBJECTIVE_ROW(s->front_f, k)[member];
  s->progress_size = s->front_size;
  s->progress_at = s->iteration;
}
