// One search among several that follow each other in a swarm: its points, its end, and whether it agrees with the
// incumbent that it found at its start, the rival. No rule here changes when a constant is added to the objective, or
// when it is scaled, beyond what rounding does.
#include "passes.h"

// Why a search ends.
enum {
  GOING,
  RESOLVED,  // its points or its values can no longer be told apart
  REPEATED,  // it closes in on the rival, which is resolved already
  HOPELESS,  // it moves far too slowly to catch up with the rival
  STUCK
};

#define SEARCH_SCORE(name) make_score(s->search_##name##_value, s->search_##name##_violation)
#define SET_SEARCH_SCORE(name, score) \
  (s->search_##name##_value = (score).value, s->search_##name##_violation = (score).violation)

INLINE bool is_discrete(const Swarm *s, int d) { return SEARCH_DISCRETE && s->codes[5 * d] >= 2; }
INLINE scalar width_of(const Swarm *s, int d) { return s->high[d] - s->low[d]; }

// ---- A list of points, which takes as many steps as the lanes need

#define LISTED_SCORE(k) make_score(s->search_scores[k], s->search_scores[CONSTRAINED * SEARCH_ROOM + (k)])
#define MY_PLACE (s->search_done + ME)

INLINE void search_list(Swarm *s, int first, int count) {
  s->search_done = first, s->search_count = count, s->wanted = MIN(count - first, POPULATION);
}

INLINE bool search_lists_me(const Swarm *s) { return any_lane(ACTIVE & (MY_PLACE < s->search_count)); }

INLINE void search_keep_scores(Swarm *s) {
  if (!search_lists_me(s)) return;
  PUT(s->search_scores + s->search_done, s->score.value);
  if (CONSTRAINED) PUT(s->search_scores + SEARCH_ROOM + s->search_done, s->score.violation);
}

// After a step: whether all points have their scores. If not, the next step takes more of them.
INLINE bool search_list_is_done(Swarm *s) {
  if (s->search_done + s->wanted >= s->search_count) return true;
  search_list(s, s->search_done + s->wanted, s->search_count);
  return false;
}

INLINE int search_best_listed(const Swarm *s) {
  Entry best = {LISTED_SCORE(0), 0};
  for (int k = 1; k < s->search_count; k++) {
    const Score score = LISTED_SCORE(k);
    if (beats(score, best.score)) best.score = score, best.index = k;
  }
  return best.index;
}

// ---- The start

// Two numbers in [0, 1), the same in every thread that asks with the same `who`.
INLINE void search_random(const Swarm *s, int who, scalar *first, scalar *second) {
  u32 words[4];
  swarm_random(s, 150, (u32)who, words);
  *first = (scalar)(words[0] >> 8) * K(0x1p-24), *second = (scalar)(words[1] >> 8) * K(0x1p-24);
}

// Put `search_x` at the incumbent, and move each coordinate, with this `chance`, to anywhere within `reach` box widths.
INLINE void search_open(Swarm *s, scalar chance, scalar reach) {
  EACH_ENTRY(d, DIM) {
    const scalar x = s->incumbent_x[d], span = reach * width_of(s, d);
    const scalar low = MAX(x - span, s->low[d]), high = MIN(x + span, s->high[d]);
    scalar moves = 1, place = 0;
    if (chance > 0) search_random(s, d, &moves, &place);
    s->search_rival_x[d] = x;
    s->search_x[d] = moves < chance ? MIN(low + (high - low) * place, high) : x;
  }
  SET_SEARCH_SCORE(rival, incumbent_of(s));
  SET_SEARCH_SCORE(top, worst_score());
  SET_SEARCH_SCORE(former, worst_score());
  s->search_age = s->search_idle = s->search_windows = 0, s->search_began = s->evals;
  s->search_verdict = GOING, s->search_range = 0;
}

// ---- The end. A search is judged after each window of a few generations.

// Agreement ends a run that has no budget, unless the user has named a better value as the target.
INLINE bool seeks_agreement(const Swarm *s) { return s->job.may_converge && !(s->job.target > -INF); }

// What a search is lowering: the violation until it is feasible, then the value.
INLINE scalar level_of(Score a) { return a.violation > 0 ? a.violation : a.value; }

// How much worse `a` is than `b`, in the units of a's level.
INLINE scalar shortfall(Score a, Score b) {
  return a.violation > 0 ? a.violation - b.violation : b.violation > 0 ? -INF : a.value - b.value;
}

// Note the best and the worst that speak for a generation. Returns whether that completes a window.
INLINE bool search_note(Swarm *s, Score best, Score worst, int window) {
  if (beats(best, SEARCH_SCORE(top))) SET_SEARCH_SCORE(top, best), s->search_idle = 0;
  if (s->search_age == 0 || beats(best, SEARCH_SCORE(best))) SET_SEARCH_SCORE(best, best);
  if (s->search_age == 0 || beats(SEARCH_SCORE(worst), worst)) SET_SEARCH_SCORE(worst, worst);
  s->search_age = s->search_age + 1 < window ? s->search_age + 1 : 0;
  return s->search_age == 0;
}

INLINE bool search_is_at_rival(const Swarm *s) {
  bool near = true;
  for (int d = 0; d < DIM && near; d++) {
    const scalar x = s->search_x[d], rival = s->search_rival_x[d];
    near = is_discrete(s, d) ? floor(x) == floor(rival) : fabs(x - rival) <= s->job.search_near * width_of(s, d);
  }
  return near;
}

// The verdict on a complete window, for a search at `search_x` whose points lie within `extent` box widths (INF for a
// single point). A population may pause while it learns, so it gets more time against a rival that is not resolved.
INLINE int search_judge(Swarm *s, scalar extent) {
  const Score best = SEARCH_SCORE(best), worst = SEARCH_SCORE(worst);
  const scalar range = (best.violation > 0) == (worst.violation > 0) ? level_of(worst) - level_of(best) : INF;
  const scalar gap = shortfall(best, SEARCH_SCORE(rival));
  // Towards 0 rounding never ends a descent, so one that has come down by 40 digits ends too.
  if (s->search_windows++ == 0) s->search_floor = DOUBLE ? K(1e-40) * MIN(range, 1) : 0;
  s->search_range = range;
  s->search_idle += !beats(best, SEARCH_SCORE(former));
  SET_SEARCH_SCORE(former, best);
  if (!(range > rounding_near(level_of(best)) + s->search_floor) || extent <= s->job.search_tolerance) return RESOLVED;
  const scalar hope = s->job.search_hope * (s->search_resolved || extent == INF ? 1 : K(1e-4));
  if (range < hope * gap) return HOPELESS;
  const bool may_repeat = seeks_agreement(s) && s->search_resolved && extent <= s->job.search_near && gap >= 0;
  if (may_repeat && search_is_at_rival(s)) return REPEATED;
  return s->search_idle >= 5 ? STUCK : GOING;
}

// How many finished searches agree on the incumbent of a swarm or a head: none, once the current one has outdone them.
#define SEARCH_AGREED(swarm)                                                                               \
  (shortfall(make_score((swarm)->search_rival_value, (swarm)->search_rival_violation),                     \
             make_score((swarm)->incumbent_value, (swarm)->incumbent_violation)) >                               \
           (swarm)->search_blur + 4 * rounding_near((swarm)->incumbent_value)                                 \
       ? 0                                                                                                 \
       : (swarm)->search_matches)

enum { WORSE, SAME, BETTER };

// Compare a finished search with its rival, and count the `independent` ones that found what the incumbent holds.
INLINE int search_conclude(Swarm *s, bool independent, bool thorough) {
  const Score top = SEARCH_SCORE(top), rival = SEARCH_SCORE(rival);
  if (!(top.value < LARGEST)) return WORSE;
  const bool resolved = s->search_verdict == RESOLVED, ahead = beats(top, rival);
  const scalar blur = resolved && s->search_range < INF ? s->search_range : 0;
  const scalar allowed = blur + s->search_blur + 4 * rounding_near(level_of(top));
  const bool alike = (top.violation > 0) == (rival.violation > 0);
  const bool same = alike && (fabs(level_of(top) - level_of(rival)) <= allowed || search_is_at_rival(s));
  if (!same && !ahead) return WORSE;
  const bool first = !same || s->search_matches == 0;
  s->search_matches = first ? 1 : s->search_matches + independent;
  s->search_resolved = (resolved && thorough) || (!first && s->search_resolved);
  if (ahead || first) s->search_blur = blur;
  return first ? BETTER : SAME;
}
