// The phases of the default method: a swarm runs one search after another, as `portfolio.h` chooses them. It also runs
// the polish, whose searches are two of its own.
#include "population_reduction.h"
#include "portfolio.h"

enum { AUTO_CHOOSE = OWNER_PASSES };
#define AUTO_RUNS_DE (s->auto_kind == DE_KIND)

// The first step is a sample of the box, with this swarm's part of `x0`.
INLINE void auto_begin(Swarm *s) {
  const int given = s->job.start_count - s->swarm * POPULATION;
  s->auto_kind = DE_KIND, s->auto_favourite = KINDS, s->next_sync = AUTO_MEETING;
  bowl_begin(s);
  s->de_fresh = 1, s->wanted = MIN(MAX(s->job.auto_sample, given), POPULATION);
  // Swarms start at different sizes, so that a run has small and large searches from the first.
  s->auto_wide = s->auto_de = s->swarm / KINDS % 7;
  EACH_ITEM(kind, KINDS) {
    const scalar delay = kind == DE_KIND ? s->job.auto_de_delay : s->job.auto_cma_delay / (kind == WIDE_KIND ? 1 : 4);
    s->auto_spent[kind] = kind == LOCAL_KIND || kind == s->swarm % KINDS ? 0 : delay;
  }
}

INLINE void auto_propose(Swarm *s) {
  if (s->polishing == 1) return;
  if (AUTO_RUNS_DE) de_make_trials(s);
  else refine_propose(s);
}

INLINE void auto_accept(Swarm *s) {
  if (s->polishing == 1) return;
  if (AUTO_RUNS_DE) de_select(s);
  else search_keep_scores(s);
}

INLINE scalar auto_progress(const Swarm *s) { return (scalar)(s->evals - s->search_began) / s->auto_allowance; }

// A population is looked at every fourth generation. It counts as stuck only once it has shrunk.
INLINE int auto_de_pass(Swarm *s, int pass) {
  if (pass == DE_RENEW) {
    de_learn(s);
    de_shrink(s, s->auto_de_size, MIN(s->job.auto_de_last, s->auto_de_size), auto_progress(s));
    return READY;
  }
  if (pass == DE_JUDGE) {
    if (auto_progress(s) < 1) s->search_idle = 0;
    s->search_verdict = search_judge(s, de_extent(s, s->auto_leader));
    const scalar overtime = beats(SEARCH_SCORE(top), SEARCH_SCORE(rival)) ? 2 : K(1.2);
    if (s->search_verdict == GOING && auto_progress(s) > overtime) s->search_verdict = STUCK;
    return s->search_verdict ? FINISHED : DE_RENEW;
  }
  const Survey survey = de_survey(s);
  if (!search_note(s, survey.best, survey.worst, 3 + DIM / 8)) return DE_RENEW;
  s->auto_leader = survey.leader;
  EACH_ENTRY(d, DIM) s->search_x[d] = ROW_ENTRY(s->de_x, survey.leader, d);
  return DE_JUDGE;
}

// What the polish leaves of a budget of evaluations goes to narrow searches.
INLINE int auto_polish_on(Swarm *s) {
  const int next = s->auto_kind == LOCAL_KIND ? refine_go_on(s) : READY;
  if (next != READY) return next;
  s->has_converged = s->job.may_converge || s->method_status != STATUS_MAX_EVALS;
  return s->has_converged ? READY : AUTO_CHOOSE;
}

NOINLINE_ON_CPU int auto_pass(Swarm *s, int pass) {
  if (pass == FINISHED && s->polishing) return auto_polish_on(s);
  if (pass == FINISHED) return auto_conclude(s), AUTO_CHOOSE;
  if (pass == AUTO_CHOOSE) return auto_choose(s);
  if (pass >= DE_PASSES && pass < OWNER_PASSES) return auto_de_pass(s, pass);
  const int next = refine_pass(s, pass, s->polishing ? refine_allowance(s) : (i64)s->auto_allowance);
  const bool watched = !CONSTRAINED && pass == CMA_JUDGE && next == READY && s->auto_kind == WIDE_KIND;
  return watched && bowl_is_entered(s) && AUTO_HAS_TRIED(WIDE_KIND) ? cma_resize(s, s->job.cma_first_size) : next;
}

INLINE bool auto_update(Swarm *s) {
  // The polish takes the place of the search under way. If the budget is extended, it goes on as a hop.
  if (s->polishing == 1) s->auto_kind = LOCAL_KIND, s->auto_independent = 0;
  const int resumed = !AUTO_RUNS_DE ? refine_resume(s) : s->steps % 4 ? DE_RENEW : DE_REVIEW;
  RUN_PASSES(s->steps ? resumed : AUTO_CHOOSE, auto_pass)
  if (!SYNCHRONISES && !s->polishing) s->agreed = SEARCH_AGREED(s);
  return true;
}

#if SYNCHRONISES
// The swarms exchange no points, so that they stay independent. They only count the searches that agree.
INLINE i64 auto_sync(Swarm *s, int leader) {
  const Score best = incumbent_of(s);
  const scalar allowed = s->heads[leader].search_blur + 4 * rounding_near(level_of(best));
  int agreed = 0, finished = 0;
  bool contested = false;
  i64 found_at = s->evals;
  for (int k = 0; k < SWARMS; k++) {
    GLOBAL const Head *head = s->heads + k;
    const Score incumbent = make_score(head->incumbent_value, head->incumbent_violation);
    const bool alike = (incumbent.violation > 0) == (best.violation > 0) && SEARCH_AGREED(head) > 0;
    const bool same = alike && shortfall(incumbent, best) <= allowed + head->search_blur;
    if (same) agreed += head->search_matches, found_at = MIN(found_at, head->auto_found_at * SWARMS);
    contested |= head->auto_contested || (!same && head->search_resolved);
    finished += head->auto_searches > 0;
  }
  EACH_ITEM(k, SWARMS) s->heads[k].agreed = agreed;
  s->has_converged = 4 * finished >= 3 * SWARMS && auto_is_sure(s, agreed, contested, found_at);
  return s->iteration + AUTO_MEETING;
}

INLINE void auto_after_sync(Swarm *s) {}
#endif
