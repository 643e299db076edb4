// Monotonic basin hopping, as a solver with the interface of `solver.h`. Requires the state of `hopping_component`.
//
// Each particle runs a chain of descents (`descent.h`). A chain begins at a random point. Its later descents, the hops,
// begin at a perturbation of its best minimum, the base, until too many in a row have failed. The solver runs in rounds,
// between which the chains rest where they are. Each descent is compared with the prior as a restart of its own, and the
// prior follows the best of them, so the owner takes the round's outcome from `hopping_outcome`.
//
// Where another solver has got much further than a descent can, the owner sets `hopping_shares_base`. The prior is then the
// base of all chains, and there may be more of them.
#include "../../restarts/agreement.h"
#include "descent.h"

enum { HOPPING_PASS_FIND_END = FIRST_SOLVER_PASS, HOPPING_PASS_CONCLUDE, HOPPING_PASS_OPEN };

// A particle's numbers, after those of its descent.
enum {
  CHAIN_MOVE = DESCENT_NUMBERS,  // how the descent under way began, or the next will: a MOVE_ constant
  CHAIN_ENDED_MOVE,              // the same for the one that has just ended
  CHAIN_VALUE,                   // f at the base
  CHAIN_FAILURES,                // hops in a row that did not improve on it
  CHAIN_LIVES,                   // 0 before its first descent has ended; then 1, and 1 more each time that failures end it
  CHAIN_RADIUS                   // of a hop, in box widths
};
enum {
  MOVE_INDEPENDENT,  // anywhere in the box
  MOVE_FIRST,        // the same, but the point is the incumbent that the search began with
  MOVE_INCUMBENT,    // the incumbent, which another solver found
  MOVE_HOP
};

#define HOPPING_FIRST_RADIUS K(0.06)
#define HOPPING_LARGEST_RADIUS K(0.5)
#define HOPPING_RADIUS_GROWTH K(1.1)      // after a hop that fell back to its base
#define HOPPING_RADIUS_SHRINKAGE K(0.98)  // after one that found a worse minimum
#define HOPPING_FEW_SHARE K(0.25)         // of the hops, which move only a few coordinates, but to anywhere
#define HOPPING_SAME_BASE (K(1024) * EPSILON)  // values this close, relatively, are taken for one minimum
#define HOPPING_PATIENCE K(4 * DIM)       // failures that end a chain
#define HOPPING_LEAST_CURVATURE K(1e-6)   // of a variable that matters, across the box, over the gradient at the start
#define HOPPING_LEAST_PROGRESS K(0.01)    // of a hop in a window, as a share of its gap to the prior

#define HOPPING_INCLUDES_ME (s->me < s->wanted)
// One descent often meets a target. So on a CPU the first round fills only a register of the most common width.
#define HOPPING_FIRST_CHAINS (!IS_CPU ? POPULATION : DOUBLE ? 4 : 8)

// Whether most descents that ran to their end found the gradient to vanish.
INLINE bool hopping_is_smooth(const Swarm *s) { return s->hopping_stuck <= s->hopping_stationary + 1; }

// Whether at least half of the independent descents have ended at the very place of the prior.
#define HOPPING_HAS_ONE_BASIN(swarm) (2 * (swarm)->hopping_at_prior + 2 >= (swarm)->hopping_independent)  // of a Swarm or a Head
INLINE bool hopping_has_one_basin(const Swarm *s) { return HOPPING_HAS_ONE_BASIN(s); }

INLINE int hopping_chain_count(const Swarm *s) { return s->hopping_shares_base ? s->job.hopping_sharing_chains : s->job.hopping_chains; }

// The `only_refines` round is one descent from the incumbent. Any other has one only if the incumbent is news.
INLINE int hopping_start(Swarm *s, bool only_refines) {
  s->hopping_only_refines = only_refines;
  s->hopping_outcome = OUTCOME_WORSE;
  return HOPPING_PASS_OPEN;
}

INLINE int hopping_open(Swarm *s) {
  const bool is_first = !s->hopping_has_begun;
  const bool is_news = s->restart_prior_value < s->hopping_best_value;
  if (is_first || is_news || s->hopping_only_refines) {
    EACH_ENTRY(d, DIM) {
      VECTOR_OF(VECTOR_TRIAL, d, 0) = s->incumbent_x[d];
      s->hopping_inverse_widths[d] = width_of(s, d) > 0 ? 1 / width_of(s, d) : 0;
    }
    if (MY_THREAD == 0) {
      NUMBER_OF(DESCENT_ITERATIONS, 0) = 0;
      NUMBER_OF(CHAIN_MOVE, 0) = s->agreeing_restarts ? MOVE_INCUMBENT : MOVE_FIRST;
    }
  }
  if (is_first) s->hopping_best_value = INF;
  if (is_news && s->hopping_best_value - s->restart_prior_value > s->incumbent_noise_floor + 4 * rounding_near(s->restart_prior_value)) s->hopping_at_prior = 0;
  s->hopping_has_begun = 1;
  s->wanted = s->hopping_only_refines ? 1 : MIN(hopping_chain_count(s), is_first ? HOPPING_FIRST_CHAINS : POPULATION);
  return PASS_READY;
}

// Draw the start points of the lanes whose descents begin at random.
INLINE void hopping_draw(Swarm *s, mask is_new, mask hops) {
  const real choice = random_unit(&s->team_rng);
  const real size = random_unit(&s->team_rng);
  const slot always_moved = random_below(&s->team_rng, DIM);
  const mask in_few = hops & (choice < HOPPING_FEW_SHARE);
  const real radius = pick(hops & NOT(in_few), MY_NUMBER_FOR(CHAIN_RADIUS) * (K(0.7) + K(0.6) * size), splat(1));
  const real probability = pick(in_few, size * (K(3) / DIM), splat(1));  // that a coordinate moves
  EACH_DIM(j, d) {
    const real base = pick(hops, s->hopping_shares_base ? splat(s->restart_prior_x[d]) : MY_VECTOR(VECTOR_BASE, d), LOW(j, d));
    const real low = greater(base - radius * width_of(s, d), LOW(j, d));
    const real high = lesser(base + radius * width_of(s, d), HIGH(j, d));
    const real drawn = lesser(low + (high - low) * random_unit(&s->rng), high);
    const mask moves = (random_unit(&s->rng) < probability) | (always_moved == d);
    const real x = pick(hops, pick(moves, drawn, base), SPREAD_FROM_START(d, drawn, size));
    MY_VECTOR(VECTOR_TRIAL, d) = pick(is_new | hops, x, MY_VECTOR(VECTOR_TRIAL, d));
  }
}

INLINE void hopping_propose(Swarm *s) {
  if (!HOPPING_INCLUDES_ME) return;
  const mask starting = ACTIVE & (MY_NUMBER_FOR(DESCENT_ITERATIONS) == K(0));
  const mask is_new = starting & (MY_NUMBER_FOR(CHAIN_MOVE) == K(MOVE_INDEPENDENT));
  const mask hops = starting & (MY_NUMBER_FOR(CHAIN_MOVE) == K(MOVE_HOP));
  if (any_lane(is_new | hops)) hopping_draw(s, is_new, hops);
  EACH_DIM(j, d) OWN(s->x, j) = pick(ACTIVE, MY_VECTOR(VECTOR_TRIAL, d), LOW(j, d));
}

// Update the chains whose descents have `ended`. While there seems to be one basin, they seek agreement and do not hop.
INLINE void hopping_update_chains(Swarm *s, mask ended) {
  const real move = MY_NUMBER_FOR(CHAIN_MOVE);
  const real value = MY_NUMBER_FOR(DESCENT_VALUE);
  const real fall = (s->hopping_shares_base ? splat(s->restart_prior_value) : MY_NUMBER_FOR(CHAIN_VALUE)) - value;
  const real tolerance = K(4) * MY_NUMBER_FOR(DESCENT_UNCERTAINTY) + HOPPING_SAME_BASE * sf_abs(value);
  const mask hopped = move == K(MOVE_HOP);
  const mask shares = splat_mask(s->hopping_shares_base);
  const mask rebases = ended & NOT(shares) & (NOT(hopped) | (fall > K(0)));
  const real failures = pick(NOT(hopped) | (fall > tolerance), splat(0), MY_NUMBER_FOR(CHAIN_FAILURES) + K(1));
  const real factor = pick(sf_abs(fall) <= tolerance, splat(HOPPING_RADIUS_GROWTH), pick(fall < K(0), splat(HOPPING_RADIUS_SHRINKAGE), splat(1)));
  const real radius = MY_NUMBER_FOR(CHAIN_RADIUS);
  const real adapted = pick(hopped, lesser(radius * factor, splat(HOPPING_LARGEST_RADIUS)), splat(HOPPING_FIRST_RADIUS));
  const mask goes_on = shares | (splat_mask(!hopping_has_one_basin(s)) & (failures < HOPPING_PATIENCE) & (hopped | (value < LARGEST)));
  if (any_lane(rebases)) EACH_COORDINATE(d) MY_VECTOR(VECTOR_BASE, d) = pick(rebases, MY_VECTOR(VECTOR_X, d), MY_VECTOR(VECTOR_BASE, d));
  WORKER_SYNC(DESCENT_WORKER);
  if (MEMBER > 0) return;
  MY_NUMBER_FOR(CHAIN_VALUE) = pick(ended & NOT(goes_on), splat(INF), pick(rebases, value, MY_NUMBER_FOR(CHAIN_VALUE)));
  const real lives = MY_NUMBER_FOR(CHAIN_LIVES);
  MY_NUMBER_FOR(CHAIN_LIVES) = pick(ended, greater(lives, splat(1)) + pick(failures < HOPPING_PATIENCE, splat(0), splat(1)), lives);
  MY_NUMBER_FOR(CHAIN_FAILURES) = pick(ended, failures, MY_NUMBER_FOR(CHAIN_FAILURES));
  MY_NUMBER_FOR(CHAIN_RADIUS) = pick(ended, adapted, radius);
  MY_NUMBER_FOR(CHAIN_ENDED_MOVE) = move;
  MY_NUMBER_FOR(CHAIN_MOVE) = pick(ended, pick(goes_on, splat(MOVE_HOP), splat(MOVE_INDEPENDENT)), move);
}

INLINE void hopping_accept(Swarm *s) {
  if (!HOPPING_INCLUDES_ME || MEMBER >= DESCENT_MEMBERS) return;
  const mask hops = MY_NUMBER_FOR(CHAIN_MOVE) == K(MOVE_HOP);
  descent_accept(s, pick(hops, splat(HOPPING_LEAST_PROGRESS), splat(s->job.restart_least_progress)));
  const mask ended = ACTIVE & (MY_NUMBER_FOR(DESCENT_END) != K(DESCENT_GOES_ON));
  if (any_lane(ended)) hopping_update_chains(s, ended);
}

// A round ends with a descent, once its `allowance` of evaluations is spent and no descent is on the way to a new incumbent.
INLINE int hopping_end_step(Swarm *s, i64 allowance) {
  const bool is_due = restart_evals(s) >= allowance || s->hopping_only_refines || !hopping_is_smooth(s);
  const bool is_leading = s->incumbent_value < s->restart_prior_value;
  if (!s->hopping_has_ends || !is_due || is_leading) return PASS_READY;
  restart_set_best(s, make_score(s->hopping_best_value, 0));
  return restart_finish(s, hopping_is_smooth(s) ? VERDICT_CONVERGED : VERDICT_STAGNATED);
}

// Count the descents that ended in this step, from `hopping_particle` on, up to one that must be compared with the prior.
INLINE int hopping_find_end(Swarm *s, i64 allowance) {
  if (beats(restart_best(s), restart_prior(s))) {  // the descent that was compared last
    EACH_ENTRY(d, DIM) s->restart_prior_x[d] = s->restart_x[d];
    s->restart_prior_value = s->restart_best_value;
  }
  for (; s->hopping_particle < s->wanted; s->hopping_particle++) {
    const int k = s->hopping_particle;
    const int end = (int)NUMBER_OF(DESCENT_END, k);
    if (end == DESCENT_GOES_ON) continue;
    const int move = (int)NUMBER_OF(CHAIN_ENDED_MOVE, k);
    const scalar value = NUMBER_OF(DESCENT_VALUE, k);
    const bool is_independent = move <= MOVE_FIRST && value < LARGEST;
    s->hopping_has_ends = 1;
    s->hopping_best_value = MIN(s->hopping_best_value, value);
    s->hopping_independent += is_independent;
    s->hopping_stuck += is_independent && end == DESCENT_ENDED_STUCK;
    s->hopping_stationary += is_independent && end == DESCENT_ENDED_STATIONARY;
    const bool is_failed_hop = s->hopping_shares_base && move == MOVE_HOP && value >= s->restart_prior_value;
    if (end == DESCENT_ENDED_EARLY || is_failed_hop) continue;
    EACH_ENTRY(d, DIM) s->restart_x[d] = VECTOR_OF(VECTOR_X, d, k);
    restart_set_best(s, make_score(value, 0));
    s->restart_verdict = end == DESCENT_ENDED_STATIONARY ? VERDICT_CONVERGED : VERDICT_STAGNATED;
    s->restart_range = NUMBER_OF(DESCENT_UNCERTAINTY, k);
    return HOPPING_PASS_CONCLUDE;
  }
  return hopping_end_step(s, allowance);
}

// Whether every variable matters where this particle's descent has just ended: a bound holds it, or its derivative felt
// the last step that showed a curvature.
INLINE bool hopping_is_determined(const Swarm *s, int particle) {
  int i = (s->hopping_newest + DESCENT_M - 1) % DESCENT_M;
  for (int k = 1; k < DESCENT_M && NUMBER_OF(DESCENT_RHO + i, particle) == 0; k++) i = (i + DESCENT_M - 1) % DESCENT_M;
  scalar step = 0;
  scalar least_change = INF;
  for (int d = 0; d < DIM; d++) {
    const scalar x = VECTOR_OF(VECTOR_X, d, particle);
    const scalar g = VECTOR_OF(VECTOR_G, d, particle);
    const bool is_held = (x <= s->low[d] && g > 0) || (x >= s->high[d] && g < 0) || width_of(s, d) == 0;
    step = MAX(step, fabs(VECTOR_OF(VECTOR_S + i, d, particle)));
    if (!is_held) least_change = MIN(least_change, g == 0 ? 0 : fabs(VECTOR_OF(VECTOR_Y + i, d, particle)));
  }
  return least_change > HOPPING_LEAST_CURVATURE * NUMBER_OF(DESCENT_FIRST_GRADIENT, particle) * step;
}

// Only a vanishing gradient makes a descent evidence, and only two of them at one place show a minimum to be converged.
// A model of data often has equivalent minima, as when two components swap. They count as one place, but a plateau does not.
INLINE int hopping_conclude(Swarm *s) {
  const bool is_evidence = NUMBER_OF(CHAIN_ENDED_MOVE, s->hopping_particle) <= MOVE_FIRST && s->restart_verdict == VERDICT_CONVERGED;
  const bool is_level = fabs(s->restart_best_value - s->restart_prior_value) <= s->restart_range + s->incumbent_noise_floor + 4 * rounding_near(s->restart_best_value);
  const bool is_equivalent = is_evidence && s->job.hopping_sums_data && is_level && hopping_is_determined(s, s->hopping_particle);
  const bool confirms = is_evidence && s->agreeing_restarts > 0 && (is_equivalent || restart_is_at_prior(s));
  const int outcome = restart_conclude(s, is_evidence, confirms);
  s->hopping_at_prior = outcome == OUTCOME_BETTER ? is_evidence : s->hopping_at_prior + confirms;
  s->hopping_outcome = MAX(s->hopping_outcome, outcome);
  s->hopping_particle++;
  return HOPPING_PASS_FIND_END;
}

NOINLINE_ON_CPU int hopping_pass(Swarm *s, int pass, i64 allowance) {
  if (pass == HOPPING_PASS_OPEN) return hopping_open(s);
  if (pass == HOPPING_PASS_CONCLUDE) return hopping_conclude(s);
  if (pass == PASS_RESUME) {
    s->hopping_newest = (s->hopping_newest + 1) % DESCENT_M;
    s->hopping_particle = 0;
    s->hopping_has_ends = 0;
  }
  return hopping_find_end(s, allowance);
}
