// One restart of simulated annealing, with functions named as in `local/solver.h`. Requires the state of `annealing_component`.
//
// There is one chain. A step evaluates several neighbours of its current point, and each takes Metropolis's test. The
// chain moves to the one that passes by the widest margin. When the schedule is over, a quench descends from the
// restart's best point, by the order of scores alone, until it has gained nothing for some sweeps.
#include "../ga/parents.h"
#include "move_choice.h"
#include "passes.h"
#include "schedule.h"

enum { ANNEALING_PASS_CHOOSE_MOVE = FIRST_SOLVER_PASS, ANNEALING_PASS_QUENCH };

#define ANNEALING_ROUNDING (DOUBLE ? K(0x1p-46) : K(0x1p-21))  // relative; a tour's length depends on where its sum starts
#define ANNEALING_QUENCH_SWEEPS 3
#define ANNEALING_GREATEST_SUCCESS 8  // of one move, in temperatures

INLINE Score annealing_current(const Swarm *s) { return make_score(s->annealing_value, s->annealing_violation); }
INLINE Score annealing_best(const Swarm *s) { return make_score(s->annealing_best_value, s->annealing_best_violation); }

// Whether two scores are equal but for rounding.
INLINE bool annealing_ties(Score a, Score b) {
  return a.violation == b.violation && (a.value == b.value || (b.value < LARGEST && fabs(a.value - b.value) <= ANNEALING_ROUNDING * fabs(b.value)));
}

INLINE void annealing_set_current(Swarm *s, Score score) {
  s->annealing_value = score.value;
  s->annealing_violation = score.violation;
}

INLINE void annealing_set_best(Swarm *s, Score score) {
  s->annealing_best_value = score.value;
  s->annealing_best_violation = score.violation;
}

// Start a schedule of `length` evaluations: at parent number `start`, or if that is negative as a reheat of the incumbent.
INLINE int annealing_start(Swarm *s, int start, i64 length) {
  s->annealing_is_reheat = start < 0;
  EACH_ENTRY(d, COORDS) s->annealing_best_x[d] = s->annealing_x[d] = start < 0 ? s->incumbent_x[d] : ROW_ENTRY(s->parents, start, d);
  annealing_set_current(s, start < 0 ? incumbent_of(s) : SCORE_AT(s->parent_scores, start));
  annealing_set_best(s, annealing_current(s));
  s->annealing_evals = 0;
  s->annealing_length = length;
  s->annealing_temperature = 0;
  s->annealing_penalty = 1;
  s->annealing_is_quenching = 0;
  s->wanted = s->job.annealing_neighbours;
  return ANNEALING_PASS_CHOOSE_MOVE;
}

INLINE void annealing_propose(Swarm *s) {
  annealing_make_move(s);
  const real tolerated = K(0.6931472) * sf_abs(rough_log2(K(1) - random_unit(&s->rng)));  // exponentially distributed
  PUT(s->annealing_excess, -s->annealing_temperature * tolerated);
}

// In the quench, and where either score is no finite number, the order of scores decides: the rise is infinite, or 0.
INLINE void annealing_accept(Swarm *s) {
  const Scores current = splat_score(annealing_current(s));
  const mask finite = (greater(sf_abs(s->score.value), sf_abs(current.value)) < LARGEST) & (greater(s->score.violation, current.violation) < LARGEST);
  real rise = s->score.value - current.value;
  const mask tied = finite & (sf_abs(rise) <= ANNEALING_ROUNDING * sf_abs(current.value)) & (s->score.violation == current.violation);
  if (CONSTRAINED) rise += annealing_violation_weight(s) * (s->score.violation - current.violation);
  const real by_order = pick(better(s->score, current), splat(-INF), pick(better(current, s->score), splat(INF), splat(0)));
  rise = pick(tied, splat(0), pick(finite & splat_mask(!s->annealing_is_quenching), rise, by_order));
  const real excess = rise + MY(s->annealing_excess);
  PUT(s->annealing_rise, rise);
  PUT(s->annealing_excess, excess);
  if (any_lane((excess <= K(0)) | better(s->score, splat_score(annealing_best(s))))) keep_as_parents(s, splat_mask(true));
}

// What a step's neighbours did.
typedef struct {
  int taken;          // the one that the chain moves to, or -1
  int best;           // the one with the best score
  int uphill;         // how many had a finite rise above 0
  int accepted;       // how many of those passed the test
  int level;          // how many had no rise
  scalar least_rise;  // among those uphill
  scalar success;     // see `move_choice.h`
} AnnealingStep;

INLINE AnnealingStep annealing_review(const Swarm *s) {
  AnnealingStep step = {-1, 0, 0, 0, 0, INF, 0};
  scalar least_excess = INF;
  for (int k = 0; k < s->wanted; k++) {
    const scalar rise = s->annealing_rise[k];
    const scalar excess = s->annealing_excess[k];
    const bool uphill = (rise > 0) & (rise < INF);
    step.uphill += uphill;
    step.level += rise == 0;
    step.least_rise = MIN(step.least_rise, uphill ? rise : INF);
    if (beats(SCORE_AT(s->scores, k), SCORE_AT(s->scores, step.best))) step.best = k;
    if (!(excess <= 0)) continue;
    step.accepted += uphill;
    if (rise != 0) step.success += MIN(fabs(rise) / s->annealing_temperature, ANNEALING_GREATEST_SUCCESS);
    if (excess < least_excess) step.taken = k;
    least_excess = MIN(excess, least_excess);
  }
  return step;
}

INLINE int annealing_go_on_quenching(Swarm *s, bool gains, bool has_ties) {
  if (gains) s->annealing_improved_at = s->annealing_evals;
  s->annealing_has_ties = !gains && (s->annealing_has_ties || (has_ties && annealing_move_is_simplest(s->annealing_move)));
  const bool is_stuck = (scalar)(s->annealing_evals - s->annealing_improved_at) >= ANNEALING_QUENCH_SWEEPS * s->job.annealing_sweep;
  return is_stuck ? PASS_FINISHED : ANNEALING_PASS_CHOOSE_MOVE;
}

INLINE int annealing_resume(Swarm *s) {
  const AnnealingStep step = annealing_review(s);
  const Score best = SCORE_AT(s->scores, step.best);
  const bool gains = beats(best, annealing_best(s)) && !annealing_ties(best, annealing_best(s));
  if (gains) {
    annealing_set_best(s, best);
    EACH_ENTRY(d, COORDS) s->annealing_best_x[d] = ROW_ENTRY(s->parents, step.best, d);
  }
  if (CONSTRAINED) annealing_adapt_penalty(s, SCORE_AT(s->scores, 0));
  const int taken = s->annealing_is_quenching && gains ? step.best : step.taken;
  if (taken >= 0) {
    annealing_set_current(s, SCORE_AT(s->scores, taken));
    EACH_ENTRY(d, COORDS) s->annealing_x[d] = ROW_ENTRY(s->parents, taken, d);
  }
  annealing_credit_move(s, step.success);
  s->annealing_evals += s->wanted;
  if (s->annealing_is_quenching) return annealing_go_on_quenching(s, gains, step.level > 0);
  if (s->annealing_evals >= s->annealing_length) return ANNEALING_PASS_QUENCH;
  if (step.uphill) annealing_adapt_temperature(s, step.uphill, step.accepted, step.least_rise);
  return ANNEALING_PASS_CHOOSE_MOVE;
}

INLINE int annealing_start_quench(Swarm *s) {
  EACH_ENTRY(d, COORDS) s->annealing_x[d] = s->annealing_best_x[d];
  annealing_set_current(s, annealing_best(s));
  s->annealing_is_quenching = 1;
  return annealing_go_on_quenching(s, true, false);
}

// After PASS_FINISHED the result is `annealing_best`.
INLINE int annealing_pass(Swarm *s, int pass) {
  if (pass == PASS_RESUME) return annealing_resume(s);
  if (pass == ANNEALING_PASS_QUENCH) return annealing_start_quench(s);
  // Every other step of the quench makes the simplest move, which finds ties and the last small gains.
  s->annealing_move = s->annealing_is_quenching && s->steps % 2 ? 0 : annealing_next_move(s);
  return PASS_READY;
}
