// The phases of the default method for several objectives. Each particle breeds one child, by one of four operators,
// which are drawn by how many of their children have lately reached the first front (probability matching).
// Requires `pool_component`, `truncation_component` and `adaptive_component`.
#include "truncation.h"
#include "survival.h"
#include "variation.h"

enum {
  ADAPTIVE_CROSS_ANY,   // simulated binary crossover with any member
  ADAPTIVE_CROSS_NEAR,  // the same with a member that is near on the front
  ADAPTIVE_SHIFT_ALL,   // differential evolution's difference of two near members, in every coordinate
  ADAPTIVE_SHIFT_FEW,   // that of any two members, in a few coordinates
  ADAPTIVE_OPERATORS
};
#define ADAPTIVE_CROSSOVER_ETA K(15)
#define ADAPTIVE_MUTATION_ETA K(20)
#define ADAPTIVE_NEAR_AMONG 8  // random members
#define ADAPTIVE_LEAST_SHARE K(0.1)  // of each operator
#define ADAPTIVE_LEARNING_RATE K(0.1)

INLINE void adaptive_begin(Swarm *s) {
  pool_begin(s);
  EACH_ITEM(op, ADAPTIVE_OPERATORS) s->adaptive_success[op] = K(0.1);
}

INLINE scalar adaptive_share(const Swarm *s, int op) {
  scalar total = 0;
  for (int other = 0; other < ADAPTIVE_OPERATORS; other++) total += s->adaptive_success[other];
  return ADAPTIVE_LEAST_SHARE + (1 - ADAPTIVE_OPERATORS * ADAPTIVE_LEAST_SHARE) * s->adaptive_success[op] / total;
}

// A random member other than `member`; where `near`, the nearest to it of several.
INLINE slot adaptive_mate(Swarm *s, slot member, mask near) {
  const slot place = READ_SLOT_AT(s->pool_order, member);
  real f[OBJECTIVES];
  EACH_OBJECTIVE(k) f[k] = READ_AT(OBJECTIVE_ROW(s->pool_f, k), place);
  slot mate = member;
  real least = splat(INF);
  for (int trial = 0; trial < ADAPTIVE_NEAR_AMONG; trial++) {
    slot other = pool_random_member(s, POPULATION - 1);
    other += ONE_IF(other >= member);
    const slot other_place = READ_SLOT_AT(s->pool_order, other);
    real distance = splat(0);
    EACH_OBJECTIVE(k) distance += sf_abs(READ_AT(OBJECTIVE_ROW(s->pool_f, k), other_place) - f[k]) / s->front_range[k];
    const mask nearer = splat_mask(trial == 0) | (near & (distance < least));
    mate = pick_slot(nearer, other, mate);
    least = pick(nearer, distance, least);
  }
  return mate;
}

INLINE void adaptive_breed(Swarm *s) {
  real draw = random_unit(&s->team_rng);
  slot op = splat_slot(0);
  for (int k = 0; k < ADAPTIVE_OPERATORS - 1; k++) {
    draw -= adaptive_share(s, k);
    op += ONE_IF(draw >= K(0));
  }
  MINE(s->adaptive_operator) = op;
  const mask crosses = op <= ADAPTIVE_CROSS_NEAR;
  const mask near = (op == ADAPTIVE_CROSS_NEAR) | (op == ADAPTIVE_SHIFT_ALL);
  const slot member = pool_tournament(s, POPULATION, true);
  const slot base = pool_row(s, member);
  const slot first = pool_row(s, adaptive_mate(s, member, near));
  const slot second = pool_row(s, adaptive_mate(s, member, near));
  const real F = K(0.3) + K(0.7) * random_unit(&s->team_rng);
  const real CR = pick(op == ADAPTIVE_SHIFT_ALL, splat(1), splat(K(0.1)));
  const slot forced = random_below(&s->team_rng, DIM);
  const real rate = splat(s->job.adaptive_mutation_rate);
  EACH_DIM(j, d) {
    const real a = READ_AT(s->pool_x, base + d);
    const real b = READ_AT(s->pool_x, first + d);
    const real choice = random_unit(&s->rng);
    const real u = random_unit(&s->rng);
    const real crossed = simulated_binary_crossover(a, b, LOW(j, d), HIGH(j, d), ADAPTIVE_CROSSOVER_ETA, choice < K(0.25), u);
    real shifted = a + F * (b - READ_AT(s->pool_x, second + d));
    shifted = pick(shifted < LOW(j, d), LOW(j, d) + u * u * (a - LOW(j, d)), shifted);
    shifted = pick(shifted > HIGH(j, d), HIGH(j, d) - u * u * (HIGH(j, d) - a), shifted);
    const mask changes = (choice < pick(crosses, splat(K(0.5)), CR)) | (NOT(crosses) & (forced == d));
    const real x = clamp_real(pick(changes, pick(crosses, crossed, shifted), a), LOW(j, d), HIGH(j, d));
    OWN(s->x, j) = mutate_at_rate(s, d, x, LOW(j, d), HIGH(j, d), ADAPTIVE_MUTATION_ETA, rate, random_unit(&s->rng));
  }
}

INLINE void adaptive_propose(Swarm *s) {
  if (s->starting) start_point(s, MY_NUMBER);
  else adaptive_breed(s);
}

// Each new point is marked with its operator, counted from 1.
INLINE void adaptive_accept(Swarm *s) {
  pool_accept(s);
  for (int lane = 0; lane < WIDTH && s->me + lane < s->wanted && MEMBER == 0 && s->steps > 0; lane++)
    s->adaptive_origin[s->pool_order[POPULATION + s->me + lane]] = 1 + LANE_OF(MINE(s->adaptive_operator), lane);
}

INLINE void adaptive_wide(Swarm *s, int pass, Worker worker) { survival_wide(s, worker); }

// Each operator's success moves towards the share of its new points that are in the first front.
INLINE void adaptive_learn(Swarm *s) {
  EACH_ITEM(op, ADAPTIVE_OPERATORS) {
    int tried = 0;
    int kept = 0;
    for (int member = 0; member < PLACES; member++) {
      const bool is_its = s->adaptive_origin[s->pool_order[member]] == 1 + op;
      tried += is_its;
      kept += is_its && member < (s->front_size > 0 ? s->front_size : POPULATION);
    }
    if (tried) s->adaptive_success[op] += ADAPTIVE_LEARNING_RATE * (K(kept) / tried + K(1e-3) - s->adaptive_success[op]);
  }
}

INLINE bool adaptive_update(Swarm *s) {
  const bool is_complete = survival_update(s);
  if (is_complete) adaptive_learn(s);
  BARRIER;
  EACH_ITEM(place, is_complete ? PLACES : 0) s->adaptive_origin[place] = 0;
  BARRIER;
  return is_complete;
}
