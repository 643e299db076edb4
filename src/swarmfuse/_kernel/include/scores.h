// The one comparison: NaN loses to every number, feasible beats infeasible, and less violation beats more.
// A score holds NaN as infinity, and infinity as the largest finite number, so that `<` does it all.
#if DOUBLE
#define LARGEST K(0x1.fffffffffffffp1023)
#else
#define LARGEST K(0x1.fffffep127)
#endif

// Without constraints nothing reads `violation`, so it costs nothing.
typedef struct {
  scalar value, violation;
} Score;
typedef struct {
  real value, violation;
} Scores;

INLINE Score make_score(scalar value, scalar violation) {
  const Score score = {value, CONSTRAINED ? violation : 0};
  return score;
}
INLINE Scores make_scores(real value, real violation) {
  const Scores scores = {value, CONSTRAINED ? violation : splat(0)};
  return scores;
}
INLINE Score worst_score(void) { return make_score(INF, INF); }
INLINE Scores splat_score(Score a) { return make_scores(splat(a.value), splat(a.violation)); }
INLINE Scores worst_scores(void) { return splat_score(worst_score()); }
INLINE Scores pick_scores(mask m, Scores a, Scores b) {
  return make_scores(pick(m, a.value, b.value), pick(m, a.violation, b.violation));
}
INLINE Scores scores_of(real value, real violation) {
  const mask usable = (value == value) & (violation == violation);
  return pick_scores(usable, make_scores(lesser(value, splat(LARGEST)), lesser(violation, splat(LARGEST))), worst_scores());
}

#if CONSTRAINED
#define PRECEDES(a, b) (((a).violation < (b).violation) | (((a).violation == (b).violation) & ((a).value < (b).value)))
#else
#define PRECEDES(a, b) ((a).value < (b).value)
#endif
INLINE bool beats(Score a, Score b) { return PRECEDES(a, b); }
INLINE mask better(Scores a, Scores b) { return PRECEDES(a, b); }
// A total order: of two equal scores, the one with the lower index comes first.
INLINE bool ranks_before(Score a, int i, Score b, int k) { return beats(a, b) | (!beats(b, a) & (i < k)); }

// An array of scores is PADDED values, then as many violations if there are constraints.
#define VIOLATIONS(scores) ((scores) + CONSTRAINED * PADDED)
#define SCORE_AT(scores, i) make_score((scores)[i], VIOLATIONS(scores)[i])
#define SET_SCORE(scores, i, score)                          \
  do {                                                       \
    const Score set_ = (score);                              \
    (scores)[i] = set_.value;                                \
    if (CONSTRAINED) VIOLATIONS(scores)[i] = set_.violation; \
  } while (0)
#define MY_SCORE(scores) make_scores(MY(scores), MY(VIOLATIONS(scores)))
#define PEER_SCORE(scores, who) make_scores(PEER_VALUE(scores, who), PEER_VALUE(VIOLATIONS(scores), who))
#define PUT_SCORE(scores, score)                                 \
  do {                                                           \
    const Scores score_ = (score);                               \
    PUT(scores, score_.value);                                   \
    if (CONSTRAINED) PUT(VIOLATIONS(scores), score_.violation);  \
  } while (0)
// A score that a particle keeps to itself, in an own field.
#define OWN_SCORE(field) make_scores(OWN(field, 0), OWN(field, CONSTRAINED))
#define SET_OWN_SCORE(field, score)                     \
  do {                                                  \
    const Scores own_ = (score);                        \
    OWN(field, 0) = own_.value;                         \
    if (CONSTRAINED) OWN(field, 1) = own_.violation;    \
  } while (0)

// ---- Collectives

typedef struct {
  Score score;
  int index;
} Entry;

INLINE Entry first_entry(Entry a, Score score, int index) {
  const Entry b = {score, index};
  return ranks_before(score, index, a.score, a.index) ? b : a;
}

#if SQUAD > 1
// Narrow the threads still in the contest to those with the least value, comparing it 32 ordered bits at a time.
INLINE bool has_least(bool contending, scalar a) {
  const whole bits = real_bits(a + K(0));  // one zero for both signs
  const whole key = bits < 0 ? ~bits : bits ^ (whole)1 << (8 * sizeof(whole) - 1);
  UNROLL for (int shift = DOUBLE * 32; shift >= 0; shift -= 32) {
    const u32 part = contending ? (u32)(key >> shift) : ~0u;
    contending &= part == squad_min(part);
  }
  return contending;
}

// The index of the best among a squad: the threads that can exchange values without a barrier.
INLINE int squad_best(Entry a) {
  const bool best = has_least(!CONSTRAINED || has_least(true, a.score.violation), a.score.value);
  return squad_min(best ? (u32)a.index : ~0u);
}
#else
INLINE int squad_best(Entry a) { return a.index; }
#endif

#ifdef PHASES_APART  // every barrier under a condition multiplies PoCL's build time
#define SEARCHED_ALONE 256
#else
#define SEARCHED_ALONE 64
#endif

// The index of the best of the first n scores, n > 0, in every thread. All threads of the group must call it.
INLINE int best_of(Team team, SHARED const scalar *scores, int n) {
  if (LANES == 1) return 0;
  const Entry none = {worst_score(), n};
  Entry best = none;
#if SQUAD > 1 && LANES <= 4 * SQUAD
  UNROLL for (int k = 0, i = (u32)THREAD % SQUAD; k < LANES; k += SQUAD, i += SQUAD)
    if (i < n) best = first_entry(best, SCORE_AT(scores, i), i);
#elif THREADS <= SQUAD || LANES <= SEARCHED_ALONE
  for (int i = THREAD % SQUAD; i < n; i += SQUAD) best = first_entry(best, SCORE_AT(scores, i), i);
#else
  const int searchers = SQUAD > 1 || THREADS < 64 ? THREADS : 64;
  if (THREAD < searchers) {
    _Pragma("unroll 4") for (int i = THREAD; i < n; i += searchers) best = first_entry(best, SCORE_AT(scores, i), i);
    const int index = squad_best(best);
    if (THREAD % SQUAD == 0) TEAM_SLOTS(team)[THREAD / SQUAD] = index;
  }
  BARRIER;
  best = none;
  for (int k = THREAD % SQUAD; k < searchers / SQUAD; k += SQUAD) {
    const int i = TEAM_SLOTS(team)[k];
    if (i < n) best = first_entry(best, SCORE_AT(scores, i), i);
  }
  BARRIER;
#endif
  return squad_best(best);
}

// Fill order[0..n) with the indices of the first n scores, best first. Ends with a barrier.
INLINE void sort_scores(SHARED const scalar *scores, int n, SHARED int *order) {
#if LANES <= 512  // count each entry's betters: quadratic, but without branches, and a register of entries at a time
  for (int first = THREAD * WIDTH; first < n; first += THREADS * WIDTH) {
    const Scores mine = make_scores(LANES_OF(real, scores + first), LANES_OF(real, VIOLATIONS(scores) + first));
    slot place = splat_slot(0);
    for (int k = 0; k < n; k++) {
      const Scores other = splat_score(SCORE_AT(scores, k));
      const mask earlier = better(other, mine) | (NOT(better(mine, other)) & (k < first + lane_numbers()));
      place += pick_slot(earlier, splat_slot(1), splat_slot(0));
    }
    for (int i = 0; i < WIDTH && first + i < n; i++) order[LANE_OF(place, i)] = first + i;
  }
  BARRIER;
#else  // a bitonic network whose comparisons all point one way, so that n need not be a power of two
  EACH_ITEM(i, n) order[i] = i;
  BARRIER;
  for (int span = 2; span / 2 < n; span *= 2)
    for (int gap = span / 2; gap; gap /= 2) {
      EACH_ITEM(i, n) {
        const int partner = i ^ (gap == span / 2 ? span - 1 : gap);
        if (i < partner && partner < n) {
          const int a = order[i], b = order[partner];
          if (ranks_before(SCORE_AT(scores, b), b, SCORE_AT(scores, a), a)) order[i] = b, order[partner] = a;
        }
      }
      BARRIER;
    }
#endif
}
