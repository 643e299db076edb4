// The portfolio: a swarm runs one search after another, each time of the kind that is furthest behind its share of the
// evaluations. It also runs the polish, whose searches are two of its own.
#include "differences.h"
#include "refine.h"

enum { LOCAL_KIND, WIDE_KIND, DE_KIND, NARROW_KIND, KINDS };
enum { AUTO_CHOOSE = OWNER_PASSES };

#define AUTO_SPENT(kind) s->auto_spent[kind]
#define AUTO_SCORE(name) make_score(s->auto_##name##_value, s->auto_##name##_violation)
#define SET_AUTO_SCORE(name, score) (s->auto_##name##_value = (score).value, s->auto_##name##_violation = (score).violation)
#define AUTO_RUNS_DE (s->auto_kind == DE_KIND)

// The first step is a sample of the box, with this swarm's part of `x0`.
INLINE void auto_begin(Swarm *s) {
  const int given = s->job.start_count - s->swarm * LANES;
  s->auto_kind = DE_KIND, s->auto_favourite = KINDS, s->due = AUTO_MEETING;
  s->de_fresh = 1, s->wanted = LEAST(MOST(s->job.auto_sample, given), LANES);
  // Swarms start at different sizes, so that a run has small and large searches from the first.
  s->auto_wide = s->auto_de = s->swarm / KINDS % 7;
  if (THREAD == 0 && s->swarm % KINDS != DE_KIND) AUTO_SPENT(DE_KIND) = s->job.auto_de_delay;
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

// ---- Choosing a search

// About how many evaluations are left.
INLINE scalar auto_left(const Swarm *s) {
  const scalar evals = (scalar)(s->budget - s->evals), steps = (scalar)(s->job.max_iters - s->iteration + 1);
  return MOST(LEAST(evals, steps * (LANES / 4)), 2);
}

// The kind that set the record gets more. So do local searches, as long as their best beats the worst wide one.
INLINE scalar auto_share(const Swarm *s, int kind) {
  const scalar share = kind == LOCAL_KIND ? s->job.auto_local_share
                       : kind == WIDE_KIND ? s->job.auto_wide_share
                       : kind == DE_KIND   ? s->job.auto_de_share
                                           : s->job.auto_narrow_share;
  const bool promising = kind == LOCAL_KIND && (s->auto_locals < 3 || beats(AUTO_SCORE(local), AUTO_SCORE(wide)));
  return share * (kind == s->auto_favourite ? s->job.auto_favour : 1) * (promising ? s->job.auto_promise : 1);
}

INLINE int auto_next_kind(const Swarm *s) {
  int next = s->swarm % KINDS;
  for (int kind = 0; kind < KINDS; kind++)
    if (AUTO_SPENT(kind) * auto_share(s, next) < AUTO_SPENT(next) * auto_share(s, kind)) next = kind;
  return next;
}

// The size of a kind's search number `turn`: growing until it fills the `room`, then any size up to that.
INLINE int auto_size(int first, scalar growth, int turn, int room, scalar affordable, scalar chance) {
  scalar size = first;
  for (int k = 0; k < turn && size < growth * room; k++) size *= growth;
  if (size >= growth * room) size = room * (K(0.1) + K(0.9) * chance);
  size = LEAST(LEAST(size, affordable), room);
  return MOST((int)size / 2 * 2, first);
}

// Half of the local and the narrow searches hop from the record, by a random distance or in a few coordinates.
INLINE int auto_choose(Swarm *s) {
  scalar u, v, choice, w;
  search_random(s, DIM, &u, &v);
  search_random(s, DIM + 1, &choice, &w);
  const int kind = s->auto_kind = s->polishing ? NARROW_KIND : s->auto_unfinished ? LOCAL_KIND : auto_next_kind(s), usual = s->job.cma_first_size;
  const bool small = kind == LOCAL_KIND || kind == NARROW_KIND, first = s->auto_searches == 0 || s->auto_unfinished;
  const bool hops = small && !first && choice < K(0.5) && s->record_value < LARGEST, in_few = hops && choice < K(0.25);
  const scalar reach = hops && !in_few ? K(0.02) + K(0.3) * w * w : 1, left = auto_left(s);
  const bool guided = first || (kind == WIDE_KIND && s->auto_wide == 0 && s->job.start_count > 0);
  search_open(s, guided ? 0 : in_few ? (1 + 3 * w) / (DIM + 2) : 1, reach);
  s->auto_independent = !hops && !s->auto_unfinished, s->refine_newton = kind == LOCAL_KIND;
  if (kind == LOCAL_KIND) {
    s->auto_allowance = LEAST(left / 2, K(DIM + 8) * (60 + 10 * DIM));
    return newton_start(s, false);
  }
  if (kind == DE_KIND) {
    const scalar generations = s->job.auto_de_generations;
    s->auto_de_size = auto_size(s->job.auto_de_first, 2, s->auto_de, LANES, left / generations, u);
    s->auto_allowance = LEAST(K(0.8) * left, generations * (s->auto_de_size + (s->auto_de > 4 ? 4 * v * s->auto_de_size : 0)));
    de_start(s, s->auto_de_size, s->auto_de++ % 2 ? s->job.auto_cr_odd : s->job.auto_cr_even);
    return READY;
  }
  const scalar narrowing = K(0.03) + K(0.97) * v * v * v;
  const int wide = auto_size(usual, s->job.auto_growth, s->auto_wide, CMA_ROOM, left / (100 + 15 * DIM), u);
  s->auto_wide += !small;
  return cma_plan(s, small ? usual + (int)(usual * u * u) * 2 : wide, K(0.2) * (small ? narrowing * (hops ? K(0.3) : 1) : 1));
}

// ---- Ending one

// Once searches have disagreed, more evaluations must pass: a fixed number, and a multiple of those that the record took.
INLINE bool auto_is_sure(const Swarm *s, int agreed, bool contested, i64 found_at) {
  const bool aims_higher = s->job.target > -INF;
  const scalar patience = contested ? s->job.auto_patience + 2 * (scalar)found_at : s->job.auto_patience / 16;
  return s->job.may_settle && !aims_higher && agreed >= s->job.auto_quorum && (scalar)s->evals >= patience;
}

INLINE int auto_conclude(Swarm *s) {
  const int kind = s->auto_kind;
  const bool thorough = kind != LOCAL_KIND, was_resolved = s->search_resolved;
  const int outcome = search_conclude(s, s->auto_independent, thorough);
  // A local search may fail at a mere kink. One that is flat from its start has seen a plateau, which proves nothing.
  const bool plateau = thorough && s->search_windows == 1 && s->search_range == 0;
  s->auto_contested |= plateau || (outcome == WORSE && thorough) || (outcome == BETTER && was_resolved) || s->record_violation > 0;
  if (outcome == BETTER) s->auto_found_at = s->evals, s->auto_favourite = s->auto_searches >= KINDS - 1 ? kind : KINDS;
  if (MY_THREAD == 0) AUTO_SPENT(kind) += (scalar)(s->evals - s->search_began);
  const Score top = SEARCH_SCORE(top);
  if (kind == LOCAL_KIND && s->auto_independent && (s->auto_locals++ == 0 || beats(top, AUTO_SCORE(local)))) SET_AUTO_SCORE(local, top);
  if (kind == WIDE_KIND && (!(s->auto_tried & 1 << kind) || beats(AUTO_SCORE(wide), top))) SET_AUTO_SCORE(wide, top);
  s->auto_searches++, s->auto_tried |= 1 << kind;
  s->auto_unfinished = kind == DE_KIND && outcome == BETTER && !s->search_resolved;
  const bool varied = s->auto_tried & 1 << WIDE_KIND && s->auto_tried & 1 << DE_KIND;
  s->settled = !MEETS && varied && auto_is_sure(s, s->search_matches, s->auto_contested, s->auto_found_at);
  return AUTO_CHOOSE;
}

INLINE scalar auto_progress(const Swarm *s) { return (scalar)(s->evals - s->search_began) / s->auto_allowance; }

// A population is looked at every fourth generation. It counts as stuck only once it has shrunk.
INLINE int auto_de_pass(Swarm *s, int pass) {
  if (pass == DE_RENEW) {
    de_learn(s);
    de_shrink(s, s->auto_de_size, LEAST(s->job.auto_de_last, s->auto_de_size), auto_progress(s));
    return READY;
  }
  if (pass == DE_JUDGE) {
    if (auto_progress(s) < 1) s->search_idle = 0;
    s->search_verdict = search_judge(s, de_extent(s, s->auto_leader));
    if (s->search_verdict == GOING && auto_progress(s) > (beats(SEARCH_SCORE(top), SEARCH_SCORE(rival)) ? 2 : K(1.2))) s->search_verdict = STUCK;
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
  s->settled = s->job.may_settle || s->ending != MAX_EVALS;
  return s->settled ? READY : AUTO_CHOOSE;
}

APART int auto_pass(Swarm *s, int pass) {
  if (pass == FINISHED) return s->polishing ? auto_polish_on(s) : auto_conclude(s);
  if (pass == AUTO_CHOOSE) return auto_choose(s);
  if (pass >= DE_PASSES && pass < OWNER_PASSES) return auto_de_pass(s, pass);
  return refine_pass(s, pass, s->polishing ? refine_allowance(s) : (i64)s->auto_allowance);
}

INLINE bool auto_update(Swarm *s) {
  // The polish takes the place of the search under way. If the budget is extended, it goes on as a hop.
  if (s->polishing == 1) s->auto_kind = LOCAL_KIND, s->auto_independent = 0;
  const int resumed = !AUTO_RUNS_DE ? refine_resume(s) : s->steps % 4 ? DE_RENEW : DE_REVIEW;
  RUN_PASSES(s->steps ? resumed : AUTO_CHOOSE, auto_pass)
  if (!MEETS && !s->polishing) s->agreed = SEARCH_AGREED(s);
  return true;
}

#if MEETS
// The swarms exchange no points, so that they stay independent. They only count the searches that agree.
INLINE i64 auto_meet(Swarm *s, int leader) {
  const Score best = record_of(s);
  const scalar allowed = s->heads[leader].search_blur + 4 * rounding_near(level_of(best));
  int agreed = 0, finished = 0;
  bool contested = false;
  i64 found_at = s->evals;
  for (int k = 0; k < SWARMS; k++) {
    GLOBAL const Head *head = s->heads + k;
    const Score record = make_score(head->record_value, head->record_violation);
    const bool alike = (record.violation > 0) == (best.violation > 0) && SEARCH_AGREED(head) > 0;
    const bool same = alike && shortfall(record, best) <= allowed + head->search_blur;
    if (same) agreed += head->search_matches, found_at = LEAST(found_at, head->auto_found_at * SWARMS);
    contested |= head->auto_contested || (!same && head->search_resolved);
    finished += head->auto_searches > 0;
  }
  EACH_ITEM(k, SWARMS) s->heads[k].agreed = agreed;
  s->settled = 4 * finished >= 3 * SWARMS && auto_is_sure(s, agreed, contested, found_at);
  return s->iteration + AUTO_MEETING;
}

INLINE void auto_after_meeting(Swarm *s) {}
#endif
