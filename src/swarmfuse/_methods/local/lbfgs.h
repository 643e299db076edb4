// A local search from `search_x`: limited-memory BFGS on finite differences, projected on the box. An iteration lists
// the probes for a gradient, then a ladder of step lengths. Vectors are in box widths. The one comparison chooses among
// the steps, so a search stops at a constraint. A discrete variable has no slope: its probes are its two neighbours.
#include "../restarts/termination.h"

enum {
  NEWTON_COLLECT = NEWTON_PASSES,
  NEWTON_PROBE, NEWTON_DIFFER, NEWTON_STEER, NEWTON_CLIMB, NEWTON_STEP, NEWTON_JUDGE  // an iteration
};

#define NEWTON_MOVE(pair) (s->newton_moves + (pair) % NEWTON_PAIRS * STRIDE)      // s
#define NEWTON_CHANGE(pair) (s->newton_changes + (pair) % NEWTON_PAIRS * STRIDE)  // y
#define NEWTON_RHO(pair) s->newton_numbers[(pair) % NEWTON_PAIRS]
#define NEWTON_ALPHA(pair) s->newton_numbers[NEWTON_PAIRS + (pair) % NEWTON_PAIRS]
#define NEWTON_GAMMA s->newton_numbers[2 * NEWTON_PAIRS]

// Forward differences cost half as much as central ones, and serve until they fail. Returns the first pass.
INLINE int newton_start(Swarm *s, bool central) {
  s->newton_central = central || SEARCH_DISCRETE, s->newton_reach = 1;
  s->newton_failures = s->newton_pairs = s->newton_moved = 0;
  return NEWTON_PROBE;
}

// The first ladder halves the step from rung to rung, and later ones quarter it. Powers of two round nothing.
INLINE scalar newton_rung(const Swarm *s, int k) {
  return s->newton_length / (scalar)(1 << (s->newton_ladder > 1 ? 2 * k : k));
}

// Point 0 of the probes is the base, point 1 + d moves coordinate d one way, and point 1 + DIM + d the other.
INLINE void newton_propose(Swarm *s) {
  const slot k = MY_PLACE;
  real length = splat(0);
  if (s->newton_ladder)
    for (int rung = 0; rung < s->search_count; rung++) length = pick(k == rung, splat(newton_rung(s, rung)), length);
  EACH_DIM(j, d) {
    const real x = splat(s->search_x[d]), one_way = splat(s->newton_sides[d]), other = splat(s->newton_sides[DIM + d]);
    if (s->newton_ladder) OWN(s->x, j) = clamp_real(x + length * s->newton_direction[d], LOW(j, d), HIGH(j, d));
    else OWN(s->x, j) = pick(k == 1 + d, one_way, pick(k == 1 + DIM + d, other, x));
  }
}

// Next to a bound both probes go to the same side.
INLINE int newton_probe(Swarm *s) {
  const scalar share = s->newton_central ? (DOUBLE ? K(4e-6) : K(2e-3)) : (DOUBLE ? K(1e-8) : K(2e-4));
  EACH_ENTRY(d, DIM) {
    const scalar x = s->search_x[d], low = s->low[d], high = s->high[d], width = high - low;
    const scalar least = s->newton_reach < 1 ? MIN(K(0.01) * width, 1) : K(0.01) * width;  // for a vast box
    const scalar size = MIN(MAX(fabs(x), least), width);
    const scalar h = is_discrete(s, d) ? 1 : MAX(s->newton_reach * share * size, 4 * EPSILON * fabs(x));
    const scalar first = x + h <= high ? x + h : x - h;
    const scalar second = x + h > high ? x - 2 * h : x - h >= low ? x - h : x + 2 * h;
    s->newton_sides[d] = MAX(first, low), s->newton_sides[DIM + d] = MAX(MIN(second, high), low);
  }
  s->newton_ladder = 0;
  search_list(s, s->search_top_value < INF, 1 + DIM + DIM * s->newton_central);
  return READY;
}

// How much higher probe k is than the base. While the base is infeasible, the search descends the violation.
INLINE scalar newton_rise(const Swarm *s, int k) {
  const Score probe = LISTED_SCORE(k), base = SEARCH_SCORE(top);
  if (probe.value >= LARGEST) return NOT_A_NUMBER;
  return base.violation > 0 ? probe.violation - base.violation : probe.value - base.value;
}

// The slope along coordinate d, and the inverse of the curvature, from a parabola through the probes that have values.
INLINE void newton_measure(const Swarm *s, int d, scalar *slope, scalar *metric) {
  const scalar x = s->search_x[d], width = width_of(s, d);
  const scalar a = (s->newton_sides[d] - x) / width, b = (s->newton_sides[DIM + d] - x) / width;
  const scalar along_a = newton_rise(s, 1 + d) / a;
  const scalar along_b = s->newton_central ? newton_rise(s, 1 + DIM + d) / b : NOT_A_NUMBER;
  const scalar bend = (along_a - along_b) / (a - b);
  const bool both = fabs(bend) < INF;
  *slope = both ? along_a - bend * a : fabs(along_a) < INF ? along_a : along_b;
  const bool blocked = *slope > 0 ? x <= s->low[d] : x >= s->high[d];
  if (!(fabs(*slope) < INF) || is_discrete(s, d)) *slope = *metric = 0;
  else if (blocked) *metric = 0;
  else if (!s->newton_central) *metric = 1;
  else {
    const scalar noise = EPSILON * fabs(level_of(SEARCH_SCORE(top))) / a / a;
    const scalar curvature = (both ? 2 * fabs(bend) + noise : 0) + 4 * fabs(*slope);
    *metric = curvature > 1 / LARGEST * 8 ? 1 / curvature : 0;
  }
}

INLINE int newton_differ(Swarm *s) {
  if (!(s->search_top_value < INF)) SET_SEARCH_SCORE(top, LISTED_SCORE(0));
  if (!(s->search_top_value < LARGEST)) return s->search_verdict = STUCK, FINISHED;
  EACH_ENTRY(d, DIM) {
    scalar slope, metric;
    newton_measure(s, d, &slope, &metric);
    if (s->newton_moved) NEWTON_CHANGE(s->newton_pairs)[d] = metric > 0 ? slope - s->newton_slope[d] : 0;
    s->newton_slope[d] = slope, s->newton_metric[d] = metric;
  }
  s->newton_pairs += s->newton_moved;
  Score jump = SEARCH_SCORE(top);
  s->newton_jump = 0;
  for (int k = 1; SEARCH_DISCRETE && k < s->search_count; k++)
    if (is_discrete(s, (k - 1) % DIM) && beats(LISTED_SCORE(k), jump)) jump = LISTED_SCORE(k), s->newton_jump = k;
  s->newton_jump_value = jump.value, s->newton_jump_violation = jump.violation;
  return NEWTON_STEER;
}

#define NEWTON_ALONG(first) for (int first = 0; first < DIM; first += WIDTH)

INLINE scalar newton_dot(GLOBAL const scalar *a, GLOBAL const scalar *b) {
  real sum = splat(0);
  NEWTON_ALONG(first) sum += REGISTER_AT(a + first) * REGISTER_AT(b + first);
  return sum_of_lanes(sum);
}

// Take in the newest pair. One without positive curvature gets no weight, and the steps grow instead.
INLINE void newton_weigh(Swarm *s) {
  const int pair = s->newton_pairs - 1;
  real weighted = splat(0);
  NEWTON_ALONG(first) {
    const real change = REGISTER_AT(NEWTON_CHANGE(pair) + first);
    weighted += change * REGISTER_AT(s->newton_metric + first) * change;
  }
  const scalar product = newton_dot(NEWTON_MOVE(pair), NEWTON_CHANGE(pair)), gamma = product / sum_of_lanes(weighted);
  const bool sound = gamma > 0 && gamma < INF && 1 / product < INF;
  NEWTON_RHO(pair) = sound ? 1 / product : 0;
  NEWTON_GAMMA = sound ? gamma : 4 * NEWTON_GAMMA;
}

// The two-loop recursion, as one loop that runs back through the pairs and forth again. One thread does it all.
INLINE void newton_steer(Swarm *s) {
  GLOBAL scalar *q = s->newton_direction;
  scalar largest = 0;
  for (int d = 0; d < DIM; d++) {
    q[d] = s->newton_metric[d] > 0 ? -s->newton_slope[d] : 0;
    largest = MAX(fabs(q[d]), largest);
  }
  if (s->newton_pairs == 0) NEWTON_GAMMA = s->newton_central || largest == 0 ? 1 : K(0.02) / largest;
  else if (s->newton_moved) newton_weigh(s);
  const int kept = MIN(s->newton_pairs, NEWTON_PAIRS);
  for (int turn = -kept; turn <= kept; turn++) {
    if (turn == 0) {
      NEWTON_ALONG(first) REGISTER_AT(q + first) *= NEWTON_GAMMA * REGISTER_AT(s->newton_metric + first);
      continue;
    }
    const bool back = turn < 0;
    const int pair = s->newton_pairs - kept - 1 + (back ? -turn : turn);
    const scalar share = NEWTON_RHO(pair) * newton_dot(back ? NEWTON_MOVE(pair) : NEWTON_CHANGE(pair), q);
    if (back) NEWTON_ALPHA(pair) = share;
    const scalar weight = back ? -share : NEWTON_ALPHA(pair) - share;
    GLOBAL const scalar *added = back ? NEWTON_CHANGE(pair) : NEWTON_MOVE(pair);
    NEWTON_ALONG(first) REGISTER_AT(q + first) += weight * REGISTER_AT(added + first);
  }
  largest = K(0.25);
  for (int d = 0; d < DIM; d++) {
    if (!(s->newton_metric[d] > 0 && fabs(q[d]) < INF)) q[d] = 0;
    largest = MAX(fabs(q[d]), largest);
  }
  for (int d = 0; d < DIM; d++) q[d] *= K(0.25) / largest * width_of(s, d);
}

// List the next ladder, unless there have been enough or its steps are too short to move the point.
INLINE int newton_climb(Swarm *s) {
  s->newton_length = s->newton_ladder ? newton_rung(s, s->job.newton_rungs - 1) / 4 : (scalar)(s->job.newton_rungs / 2);
  bool moves = false;
  for (int d = 0; d < DIM && !moves; d++)
    moves = s->search_x[d] + s->newton_length * s->newton_direction[d] != s->search_x[d];
  if (!moves || s->newton_ladder * s->job.newton_rungs > 8) return s->search_count = 0, NEWTON_STEP;
  s->newton_ladder++;
  search_list(s, 0, s->job.newton_rungs);
  return READY;
}

// After a failure: forget the pairs, and take central differences, then closer ones.
INLINE void newton_retreat(Swarm *s) {
  if (s->newton_central && s->newton_pairs == 0) s->newton_reach *= DOUBLE ? K(0.01) : K(0.1);
  s->newton_failures += s->newton_central;
  s->newton_central = 1, s->newton_pairs = s->newton_moved = 0;
}

INLINE int newton_step(Swarm *s) {
  const int best = search_best_listed(s);
  const Score base = SEARCH_SCORE(top), jump = make_score(s->newton_jump_value, s->newton_jump_violation);
  const Score found = s->search_count ? LISTED_SCORE(best) : worst_score();
  if (beats(found, jump)) {
    const scalar length = newton_rung(s, best);
    EACH_ENTRY(d, DIM) {
      const scalar from = s->search_x[d], aim = from + length * s->newton_direction[d];
      const scalar to = MAX(MIN(aim, s->high[d]), s->low[d]);
      NEWTON_MOVE(s->newton_pairs)[d] = to == from ? 0 : (to - from) / width_of(s, d);
      s->search_x[d] = to;
    }
    SET_SEARCH_SCORE(top, found);
    s->newton_moved = 1, s->newton_failures = 0;
    // A step far shorter than planned shows that forward differences have reached their limit.
    const bool changed_aim = (base.violation > 0) != (found.violation > 0);
    if (changed_aim || (!s->newton_central && s->newton_ladder > 1 && s->newton_pairs > 2)) newton_retreat(s);
  } else if (s->newton_jump) {
    if (MY_THREAD == 0) s->search_x[(s->newton_jump - 1) % DIM] = s->newton_sides[s->newton_jump - 1];
    SET_SEARCH_SCORE(top, jump);
    s->newton_pairs = s->newton_moved = s->newton_failures = 0;
  } else if (s->search_count) {
    return NEWTON_CLIMB;
  } else {
    newton_retreat(s);
  }
  if (s->newton_failures >= 2) return s->search_verdict = RESOLVED, s->search_range = 0, FINISHED;
  s->search_idle = 0;
  return search_note(s, SEARCH_SCORE(top), base, 4) ? NEWTON_JUDGE : NEWTON_PROBE;
}

// `allowance` is the number of evaluations after which the search starts no new iteration. It always starts one.
INLINE int newton_pass(Swarm *s, int pass, i64 allowance) {
  switch (pass) {
    case NEWTON_COLLECT: return !search_list_is_done(s) ? READY : s->newton_ladder ? NEWTON_STEP : NEWTON_DIFFER;
    case NEWTON_DIFFER: return newton_differ(s);
    case NEWTON_STEER:
      if (MY_THREAD == 0) newton_steer(s);
      return NEWTON_CLIMB;
    case NEWTON_CLIMB: return newton_climb(s);
    case NEWTON_STEP: return newton_step(s);
    case NEWTON_JUDGE: return (s->search_verdict = search_judge(s, INF)) ? FINISHED : NEWTON_PROBE;
    default: return s->evals - s->search_began <= allowance ? newton_probe(s) : (s->search_verdict = STUCK, FINISHED);
  }
}
