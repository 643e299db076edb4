// The phases of the default method: a swarm runs one restart after another, as `portfolio.h` chooses them. It also runs
// the polish, whose solvers are two of its own. Requires the scheme of `Auto`.
#if IS_CPU  // GCC optimises forced inlining anew at each level of nesting, which would add a quarter to this build
#undef INLINE
#define INLINE static inline
#endif
#include "../local/polish_stages.h"
#include "coordinate_restarts.h"
#include "de_restart.h"
#include "population_reduction.h"
#include "portfolio.h"

#define AUTO_RUNS_DE (s->auto_kind == RESTART_KIND_DE)
#define AUTO_FIRST_SIZES 7  // swarms start at this many different places in the series of sizes

// The first step is a sample of the box, with this swarm's part of `x0`.
INLINE void auto_begin(Swarm *s) {
  const int given = s->job.start_count - s->swarm * POPULATION;
  s->auto_kind = RESTART_KIND_DE;
  s->de_is_initialising = 1;
  s->wanted = MIN(MAX(s->job.auto_sample, given), POPULATION);
  s->auto_favourite = RESTART_KINDS;
  s->next_sync = STARTS_NARROW ? 1 : AUTO_SYNC_INTERVAL;
  reduction_begin(s);
  // Swarms start with different kinds and sizes, so that a run has small and large populations from the first.
  s->auto_wide_number = s->swarm / RESTART_KINDS % AUTO_FIRST_SIZES;
  s->auto_de_number = s->auto_wide_number;
  EACH_ITEM(kind, RESTART_KINDS) {
    const scalar cma_delay = s->job.auto_cma_delay / (kind == RESTART_KIND_WIDE ? 1 : 4);
    const scalar delay = kind == RESTART_KIND_DE ? s->job.auto_de_delay : cma_delay;
    s->auto_spent[kind] = kind == RESTART_KIND_LOCAL || (kind == s->swarm % RESTART_KINDS && !AUTO_DESCENDS_FIRST(kind)) ? 0 : delay;
  }
}

INLINE void auto_propose(Swarm *s) {
  if (s->polishing == POLISH_STARTING) return;
  if (AUTO_RUNS_DE) de_make_trials(s);
  else local_propose(s);
}

INLINE void auto_accept(Swarm *s) {
  if (s->polishing == POLISH_STARTING) return;
  if (AUTO_RUNS_DE) de_select(s);
  else local_accept(s);
}

#if HAS_WIDE_PHASE
INLINE void auto_wide(Swarm *s, int pass, Worker worker) {
  if (s->wanted && !AUTO_RUNS_DE && s->local_solver == LOCAL_SOLVER_CMAES) cma_wide(s, pass, worker);
}
#endif

// What the polish leaves of a budget of evaluations goes to narrow restarts.
INLINE int auto_end_polish_stage(Swarm *s) {
  const int next = s->auto_kind == RESTART_KIND_LOCAL ? polish_end_stage(s) : PASS_READY;
  if (next != PASS_READY) return next;
  s->has_converged = s->job.may_converge || s->method_status != STATUS_MAX_EVALS;
  return s->has_converged ? PASS_READY : PASS_CHOOSE;
}

// The passes between two solvers.
SELDOM_CALLED int auto_owner_pass(Swarm *s, int pass) {
  if (pass == PASS_FINISHED && s->coordinate_is_running) return coordinate_conclude(s);
  if (pass == PASS_FINISHED) return s->polishing ? auto_end_polish_stage(s) : auto_conclude(s);
  if (pass == PASS_CHOOSE && !AUTO_IS_IDLE(s) && coordinate_is_due(s)) return coordinate_start(s);
  if (pass == PASS_CHOOSE) return auto_goes_idle(s) ? PASS_READY : auto_choose(s);
  return polish_start_stage(s, s->job.auto_small_lambda);
}

NOINLINE_ON_CPU int auto_pass(Swarm *s, int pass) {
  if (pass < PASS_RESUME) return IN_UNIT(3, auto_owner_pass(s, pass));
  if (AUTO_RUNS_DE) return IN_UNIT(5, auto_de_pass(s, pass));
  const i64 allowance = s->coordinate_is_running ? coordinate_allowance(s) : auto_descent_allowance(s);
  const int next = local_pass(s, pass, s->polishing ? polish_allowance(s) : allowance);
  const bool ends_wide_window = s->auto_kind == RESTART_KIND_WIDE && pass == CMA_PASS_JUDGE && next == PASS_READY;
  if (ends_wide_window && auto_has_found_trend(s)) {
    auto_hop_from_incumbent(s);
    return restart_finish(s, VERDICT_STAGNATED);
  }
  const bool reduces = !CONSTRAINED && ends_wide_window && reduction_is_due(s) && AUTO_HAS_TRIED(RESTART_KIND_WIDE);
  return reduces ? cma_resize(s, MIN(s->job.auto_small_lambda, s->cma_lambda)) : next;
}

INLINE bool auto_update(Swarm *s) {
  const int work = auto_step_work(s);
  // The polish takes the place of the restart under way. If the budget is extended, it goes on as a dependent one.
  if (s->polishing == POLISH_STARTING) {
    s->auto_kind = RESTART_KIND_LOCAL;
    s->auto_is_independent = 0;
    s->coordinate_is_running = 0;
  }
  const int resumed = AUTO_RUNS_DE ? auto_de_first_pass(s) : polish_first_pass(s);
  RUN_PASSES(s->polishing || (s->steps && s->wanted) ? resumed : PASS_CHOOSE, auto_pass)
  WANT_DERIVATIVES(!AUTO_RUNS_DE && LOCAL_WANTS_DERIVATIVES);
  if (!AUTO_HAS_OWN_PORTFOLIO && !s->polishing) s->agreed = RESTARTS_AGREED(s);
  return auto_ends_iteration(s, work);
}
