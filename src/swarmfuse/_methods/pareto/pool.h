// The pool of a multi-objective method: POPULATION members, and as many places for new points. No point ever moves.
// `pool_order` lists the members' places, best front first, and then the free ones. Requires `pool_component`.
#include "numeric.h"
#include "passes.h"

#define OBJECTIVES OUTPUT_OBJECTIVES
#define PLACES (2 * POPULATION)
#define EACH_OBJECTIVE(k) UNROLL for (int k = 0; k < OBJECTIVES; k++)
#define OBJECTIVE_ROW(array, k) ((array) + (k) * POOL_STRIDE)

// Stand-ins for a violation, which put these places behind every point that has one.
#define POOL_EMPTY INF
#define POOL_NOT_A_NUMBER LARGEST

// A value that differences can be taken of.
INLINE real pool_finite(real f) { return clamp_real(f, splat(-LARGEST / 4), splat(LARGEST / 4)); }

// The last generation is only as large as the budget allows, since a step that is cut short is never accepted.
INLINE void pool_want_generation(Swarm *s) {
  const i64 left = s->budget - s->evals;
  s->wanted = left > 0 && left < POPULATION ? (int)left : POPULATION;
}

INLINE void pool_begin(Swarm *s) {
  EACH_ITEM(place, POOL_STRIDE) {
    s->pool_violation[place] = POOL_EMPTY;
    s->pool_order[place] = place < PLACES ? PLACES - 1 - place : 0;
  }
  pool_want_generation(s);
}

// Store each evaluated point in a free place.
INLINE void pool_accept(Swarm *s) {
  const mask usable = s->score.value < INF;
  const real violation = pick(usable, lesser(s->score.violation, splat(LARGEST / 2)), splat(POOL_NOT_A_NUMBER));
  for (int lane = 0; lane < WIDTH && s->me + lane < s->wanted; lane++) {
    const int place = s->pool_order[POPULATION + s->me + lane];
    EACH_DIM(j, d) s->pool_x[place * DIM + d] = LANE_OF(OWN(s->x, j), lane);
    if (MEMBER > 0) continue;
    EACH_OBJECTIVE(k) OBJECTIVE_ROW(s->pool_f, k)[place] = LANE_OF(OUTPUT_OBJECTIVE(k), lane);
    s->pool_violation[place] = LANE_OF(violation, lane);
  }
}

// A member's number, drawn from the first `count`. All threads of a team draw the same.
INLINE slot pool_random_member(Swarm *s, int count) { return random_below(&s->team_rng, count); }

// Where a member's coordinates start in `pool_x`.
INLINE slot pool_row(const Swarm *s, slot member) { return READ_SLOT_AT(s->pool_order, member) * DIM; }

// A binary tournament among the first `count` members, by rank and then, if `by_key`, by the measure of diversity.
INLINE slot pool_tournament(Swarm *s, int count, bool by_key) {
  const slot a = pool_random_member(s, count);
  const slot b = pool_random_member(s, count);
  const real rank_a = READ_AT(s->pool_rank, a);
  const real rank_b = READ_AT(s->pool_rank, b);
  const mask wider = READ_AT(s->pool_key, b) > READ_AT(s->pool_key, a);
  const mask both_unranked = rank_a == INF;  // their keys are minus their violations
  return pick_slot((rank_b < rank_a) | ((rank_b == rank_a) & wider & (both_unranked | splat_mask(by_key))), b, a);
}
