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
