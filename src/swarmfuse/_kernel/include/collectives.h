// Collectives over an array of scores, for swarm phases.
typedef struct {
  Score score;
  int index;
} Entry;

INLINE Entry first_entry(Entry a, Score score, int index) {
  const Entry b = {score, index};
  return ranks_before(score, index, a.score, a.index) ? b : a;
}

#if WARP > 1
// Narrow the threads still in the contest to those with the least value, comparing it 32 ordered bits at a time.
INLINE bool has_least(bool contending, scalar a) {
  const whole bits = real_bits(a + K(0));  // one zero for both signs
  const whole key = bits < 0 ? ~bits : bits ^ (whole)1 << (8 * sizeof(whole) - 1);
  UNROLL for (int shift = DOUBLE * 32; shift >= 0; shift -= 32) {
    const u32 part = contending ? (u32)(key >> shift) : ~0u;
    contending &= part == warp_min(part);
  }
  return contending;
}

// The index of the best among a warp: the threads that can exchange values without a barrier.
INLINE int warp_best(Entry a) {
  const bool best = has_least(!CONSTRAINED || has_least(true, a.score.violation), a.score.value);
  return warp_min(best ? (u32)a.index : ~0u);
}
#else
INLINE int warp_best(Entry a) { return a.index; }
#endif

#ifdef NOINLINE_PHASES  // every barrier under a condition multiplies PoCL's build time
#define SEARCHED_ALONE 256
#else
#define SEARCHED_ALONE 64
#endif

// The index of the best of the first n scores, n > 0, in every thread. All threads of the group must call it.
INLINE int best_of(Team team, SHARED const scalar *scores, int n) {
  if (POPULATION == 1) return 0;
  const Entry none = {worst_score(), n};
  Entry best = none;
#if WARP > 1 && POPULATION <= 4 * WARP
  UNROLL for (int k = 0, i = (u32)THREAD % WARP; k < POPULATION; k += WARP, i += WARP)
    if (i < n) best = first_entry(best, SCORE_AT(scores, i), i);
#elif THREADS <= WARP || POPULATION <= SEARCHED_ALONE
  for (int i = THREAD % WARP; i < n; i += WARP) best = first_entry(best, SCORE_AT(scores, i), i);
#else
  const int searchers = WARP > 1 || THREADS < 64 ? THREADS : 64;
  if (THREAD < searchers) {
    _Pragma("unroll 4") for (int i = THREAD; i < n; i += searchers) best = first_entry(best, SCORE_AT(scores, i), i);
    const int index = warp_best(best);
    if (THREAD % WARP == 0) TEAM_SLOTS(team)[THREAD / WARP] = index;
  }
  BARRIER;
  best = none;
  for (int k = THREAD % WARP; k < searchers / WARP; k += WARP) {
    const int i = TEAM_SLOTS(team)[k];
    if (i < n) best = first_entry(best, SCORE_AT(scores, i), i);
  }
  BARRIER;
#endif
  return warp_best(best);
}

// Fill order[0..n) with the indices of the first n scores, best first. Ends with a barrier.
INLINE void sort_scores(SHARED const scalar *scores, int n, SHARED int *order) {
#if POPULATION <= 512  // count each entry's betters: quadratic, but without branches, and a register of entries at a time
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
