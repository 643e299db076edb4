// The parents: the scored points that the next step starts from, in rows that the whole swarm sees. For `accept`.
// Requires `parents_component` (parents.py).

// The individuals in `kept` replace their parent by the point just scored.
INLINE void keep_as_parents(Swarm *s, mask kept) {
  const Scores score = pick_scores(kept, s->score, OWN_SCORE(s->parent_score));
  if (any_lane(NOT(kept))) {
#if PACKED
    if (any_lane(kept)) EACH_DIM(j, d) MY_ROW(s->parents, j) = pick_word(kept, OWN(s->x, j), MY_ROW(s->parents, j));
#else
    if (any_lane(kept)) EACH_DIM(j, d) MY_ROW(s->parents, j) = pick(kept, OWN(s->x, j), MY_ROW(s->parents, j));
#endif
  } else {
    EACH_DIM(j, d) MY_ROW(s->parents, j) = OWN(s->x, j);
  }
  SET_OWN_SCORE(s->parent_score, score);
  PUT_SCORE(s->parent_scores, score);
}

INLINE mask not_worse_than_parent(Swarm *s) { return NOT(better(OWN_SCORE(s->parent_score), s->score)); }
