// The selection that both cuckoo rules share, for `accept`. Each member of the population is a nest, and its trial point
// is an egg.
// Requires `_NESTS` (cuckoo.py).

// An egg replaces its nest if that is `forced`, or if it is not worse.
// Ties let a nest drift over the plateaus of discrete variables.
INLINE void cuckoo_keep_eggs(Swarm *s, mask forced) {
  const Scores nest = OWN_SCORE(s->cuckoo_my_nest_score);
  const mask kept = forced | NOT(better(nest, s->score)) | splat_mask(s->steps == 0);
  if (!any_lane(kept)) return;
  EACH_DIM(j, d) MY_ROW(s->nests, j) = pick(kept, OWN(s->x, j), MY_ROW(s->nests, j));
  SET_OWN_SCORE(s->cuckoo_my_nest_score, pick_scores(kept, s->score, nest));
}
