// What both cuckoo rules share: a lane is a nest, and its trial point is an egg.
#include "levy.h"

// An egg takes its nest unless it is worse: ties let a nest drift over the plateaus of discrete variables.
INLINE void hatch(Swarm *s, mask forced) {
  const Scores held = OWN_SCORE(s->my_nest);
  const mask taken = forced | NOT(better(held, s->score)) | splat_mask(s->steps == 0);
  if (!any_lane(taken)) return;
  EACH_DIM(j, d) MY_ROW(s->nests, j) = pick(taken, OWN(s->x, j), MY_ROW(s->nests, j));
  SET_OWN_SCORE(s->my_nest, pick_scores(taken, s->score, held));
}
