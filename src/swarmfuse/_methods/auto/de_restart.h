// Differential evolution as one restart of the portfolio: its population shrinks over an allowance of evaluations, and the
// usual termination rules end it. Requires the state of the portfolio, of `de_component` and of `restart_component`.
#include "../de/spread.h"
#include "../restarts/termination.h"

enum { AUTO_DE_PASS_OBSERVE = FIRST_SOLVER_PASS, AUTO_DE_PASS_JUDGE, AUTO_DE_PASS_ADAPT };

#define AUTO_DE_OBSERVE_INTERVAL 4  // generations
#define AUTO_DE_OVERRUN K(1.2)      // the multiple of its allowance at which it is stopped
#define AUTO_DE_LEADING_OVERRUN 2   // the same, if it has beaten the prior

INLINE scalar auto_de_progress(const Swarm *s) { return (scalar)restart_evals(s) / s->auto_allowance; }

INLINE int auto_de_first_pass(const Swarm *s) {
  return s->steps % AUTO_DE_OBSERVE_INTERVAL ? AUTO_DE_PASS_ADAPT : AUTO_DE_PASS_OBSERVE;
}

INLINE int auto_de_observe(Swarm *s) {
  const ScoreRange range = de_score_range(s);
  const int window_length = 3 + DIM / 8;
  if (!restart_observe(s, range.best, range.worst, window_length)) return AUTO_DE_PASS_ADAPT;
  s->auto_de_best_index = range.best_index;
  EACH_ENTRY(d, DIM) s->restart_x[d] = ROW_ENTRY(s->de_x, range.best_index, d);
  return AUTO_DE_PASS_JUDGE;
}

// A population counts as stagnant only once it has shrunk.
INLINE int auto_de_judge(Swarm *s) {
  if (auto_de_progress(s) < 1) s->restart_stagnant_windows = 0;
  s->restart_verdict = restart_judge(s, de_extent(s, s->auto_de_best_index));
  const scalar overrun = beats(restart_best(s), restart_prior(s)) ? AUTO_DE_LEADING_OVERRUN : AUTO_DE_OVERRUN;
  if (s->restart_verdict == VERDICT_NONE && auto_de_progress(s) > overrun) s->restart_verdict = VERDICT_STAGNATED;
  return s->restart_verdict == VERDICT_NONE ? AUTO_DE_PASS_ADAPT : PASS_FINISHED;
}

NOINLINE_ON_CPU int auto_de_pass(Swarm *s, int pass) {
  if (pass == AUTO_DE_PASS_OBSERVE) return auto_de_observe(s);
  if (pass == AUTO_DE_PASS_JUDGE) return auto_de_judge(s);
  de_end_generation(s, s->auto_de_size, MIN(s->job.auto_de_last_size, s->auto_de_size), auto_de_progress(s));
  return PASS_READY;
}
