// CMA-ES as a method of its own. The first step finds a start; each search that ends is followed by another.
#include "update.h"

enum { SAME_SIZE, IPOP, BIPOP };
enum { CMAES_RESTART = OWNER_PASSES };

INLINE void cmaes_begin(Swarm *s) { s->wanted = s->job.start_count ? s->job.start_count : s->job.cma_first_size; }

INLINE void cmaes_propose(Swarm *s) {
  if (s->steps == 0) start_point(s, MY_NUMBER);
  else cma_propose(s);
}

INLINE void cmaes_accept(Swarm *s) { search_keep_scores(s); }

// BIPOP gives as many evaluations to small searches, of random sizes and deviations, as to the doubling ones.
INLINE int cmaes_restart(Swarm *s) {
  const int usual = s->job.cma_first_size;
  search_open(s, s->steps > 0, 1);
  s->cmaes_small = s->job.cmaes_restarts == BIPOP && s->cmaes_large > usual && s->cmaes_credit > 0;
  if (s->cmaes_small) {
    scalar u, v;
    search_random(s, DIM, &u, &v);
    const scalar growth = pow((scalar)s->cmaes_large / (scalar)(2 * usual), u * u);
    return cma_plan(s, MAX((int)(usual * growth), usual), s->job.cmaes_sigma * pow(K(0.01), v));
  }
  s->cmaes_large = s->steps == 0 || s->job.cmaes_restarts == SAME_SIZE ? usual : MIN(2 * s->cmaes_large, CMA_ROOM);
  return cma_plan(s, s->cmaes_large, s->job.cmaes_sigma);
}

INLINE int cmaes_conclude(Swarm *s) {
  search_conclude(s, true, true);
  s->cmaes_credit += s->cmaes_small ? s->search_began - s->evals : s->evals - s->search_began;
  s->has_converged = s->job.cmaes_restarts == SAME_SIZE ? s->job.may_converge : seeks_agreement(s) && s->search_matches >= 3;
  return CMAES_RESTART;
}

NOINLINE_ON_CPU int cmaes_pass(Swarm *s, int pass) {
  return pass == FINISHED ? cmaes_conclude(s) : pass == CMAES_RESTART ? cmaes_restart(s) : cma_pass(s, pass);
}

INLINE bool cmaes_update(Swarm *s) {
  RUN_PASSES(s->steps ? CMA_COLLECT : CMAES_RESTART, cmaes_pass)
  s->agreed = SEARCH_AGREED(s);
  return s->search_done == 0;
}
