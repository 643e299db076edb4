// The start of a restart, and its scores. The "prior" is the incumbent as it was when the restart began.
// Requires the state of `restart_component`.
#include "numeric.h"
#include "passes.h"

// Why a restart has ended.
enum {
  VERDICT_NONE,              // it goes on
  VERDICT_CONVERGED,         // its points or its values can no longer be told apart (TolX and TolFun)
  VERDICT_DUPLICATE,         // it closes in on the prior, on which another restart has converged
  VERDICT_TERMINATED_EARLY,  // it moves far too slowly to catch up with the prior
  VERDICT_STAGNATED          // it has stopped improving, or has used its allowance of evaluations
};

#define RESTART_RANDOM_PURPOSE 150  // for `swarm_random`

// Keep a score in two uniform fields.
#define STORE_SCORE(value_field, violation_field, score) \
  do {                                                   \
    const Score stored_ = (score);                       \
    (value_field) = stored_.value;                       \
    (violation_field) = stored_.violation;               \
  } while (0)

INLINE Score restart_best(const Swarm *s) { return make_score(s->restart_best_value, s->restart_best_violation); }
INLINE Score restart_prior(const Swarm *s) { return make_score(s->restart_prior_value, s->restart_prior_violation); }
INLINE void restart_set_best(Swarm *s, Score best) { STORE_SCORE(s->restart_best_value, s->restart_best_violation, best); }

INLINE i64 restart_evals(const Swarm *s) { return s->evals - s->restart_began_at; }

INLINE scalar width_of(const Swarm *s, int d) { return s->high[d] - s->low[d]; }

// What a restart is lowering: the violation until it is feasible, then the value.
INLINE scalar merit_of(Score a) { return a.violation > 0 ? a.violation : a.value; }

// How much worse `a` is than `b`, in the units of a's merit.
INLINE scalar merit_gap(Score a, Score b) {
  return a.violation > 0 ? a.violation - b.violation : b.violation > 0 ? -INF : a.value - b.value;
}

// Two numbers in [0, 1), the same in every thread that asks with the same `who`. Those below DIM serve `restart_open`.
INLINE void restart_random(const Swarm *s, int who, scalar *first, scalar *second) {
  u32 words[4];
  swarm_random(s, RESTART_RANDOM_PURPOSE, (u32)who, words);
  *first = (scalar)(words[0] >> 8) * K(0x1p-24);
  *second = (scalar)(words[1] >> 8) * K(0x1p-24);
}

// Put `restart_x` at the incumbent, and move each coordinate, with this `probability`, to anywhere within `radius` box widths.
INLINE void restart_open(Swarm *s, scalar probability, scalar radius) {
  scalar spread = 1;
  scalar unused;
  if (HAS_OPEN_VARIABLES) restart_random(s, DIM + 2, &spread, &unused);
  EACH_ENTRY(d, DIM) {
    const scalar x = s->incumbent_x[d];
    const scalar span = radius * width_of(s, d);
    const scalar low = MAX(x - span, s->low[d]);
    const scalar high = MIN(x + span, s->high[d]);
    scalar draw = 1;
    scalar place = 0;
    if (probability > 0) restart_random(s, d, &draw, &place);
    s->restart_prior_x[d] = x;
    const scalar drawn = MIN(low + (high - low) * place, high);
    s->restart_x[d] = draw >= probability ? x : radius < 1 ? drawn : SPREAD_FROM_START(d, drawn, spread);
  }
  STORE_SCORE(s->restart_prior_value, s->restart_prior_violation, incumbent_of(s));
  STORE_SCORE(s->last_window_value, s->last_window_violation, worst_score());
  restart_set_best(s, worst_score());
  s->window_generations = 0;
  s->restart_windows = 0;
  s->restart_stagnant_windows = 0;
  s->restart_began_at = s->evals;
  s->restart_verdict = VERDICT_NONE;
  s->restart_range = 0;
}

// Mark the restart as ended. Returns the pass that follows.
INLINE int restart_finish(Swarm *s, int verdict) {
  s->restart_verdict = verdict;
  return PASS_FINISHED;
}
