// The neighbourhood best of an asynchronous particle. Its best informant is the one with the best personal best; the
// particle itself wins ties. Each topology gives two functions:
//
//   async_find_best_informant  in `propose`: improves *best, which starts as the particle itself
//   async_update_topology      in `update`
//
// Requires `async_scheme` (async_pso.py) and `graph_component` (topology.py).
#include "async_bests.h"

INLINE void async_consider(const Swarm *s, int informant, Entry *best) {
  const Entry candidate = {async_best_score(s, informant), informant};
  if (beats(candidate.score, best->score)) *best = candidate;
}

#if PSO_TOPOLOGY == PSO_TOPOLOGY_RING
#define ASYNC_LEFT (ASYNC_PARTICLE ? ASYNC_PARTICLE - 1 : ASYNC_PARTICLES - 1)
#define ASYNC_RIGHT (ASYNC_PARTICLE < ASYNC_PARTICLES - 1 ? ASYNC_PARTICLE + 1 : 0)

INLINE void async_find_best_informant(const Swarm *s, Entry *best) {
  async_consider(s, ASYNC_LEFT, best);
  async_consider(s, ASYNC_RIGHT, best);
}

INLINE void async_update_topology(Swarm *s) {}

#elif PSO_TOPOLOGY == PSO_TOPOLOGY_GLOBAL
#define ASYNC_GLOBAL_BEST *ASYNC_PUBLISHED(int, async_global_best)

INLINE void async_find_best_informant(const Swarm *s, Entry *best) { async_consider(s, ASYNC_GLOBAL_BEST, best); }

// Two particles may write at once, and the worse one last. The better one mends that, since it compares in every step.
INLINE void async_update_topology(Swarm *s) {
  if (THREAD == 0 && beats(async_best_score(s, ASYNC_PARTICLE), async_best_score(s, ASYNC_GLOBAL_BEST)))
    ASYNC_GLOBAL_BEST = ASYNC_PARTICLE;
  BARRIER;
}

#elif PSO_TOPOLOGY == PSO_TOPOLOGY_RANDOM
// Link K i + k is the k-th from particle i. The links that lead to one particle form a linked list.
enum { ASYNC_NO_LINK = -1 };
enum { ASYNC_LINKS_PURPOSE = 0 };  // for swarm_random

INLINE void async_find_best_informant(const Swarm *s, Entry *best) {
  for (int link = s->first_link[ASYNC_PARTICLE]; link != ASYNC_NO_LINK; link = s->next_link[link])
    async_consider(s, link / PSO_INFORMANTS, best);
}

// Draw all links after the start, and after each iteration with no improvement.
INLINE void async_update_topology(Swarm *s) {
  if (THREAD == 0 && ASYNC_PARTICLE == ASYNC_PARTICLES - 1 && (s->iteration == 0 || s->improved_at < s->iteration)) {
    u32 words[4];
    for (int i = 0; i < ASYNC_PARTICLES; i++) s->first_link[i] = ASYNC_NO_LINK;
    for (int link = 0; link < ASYNC_PARTICLES * PSO_INFORMANTS; link++) {
      if (link % 4 == 0) swarm_random(s, ASYNC_LINKS_PURPOSE, link, words);
      const int informed = high_product_u32(words[link % 4], ASYNC_PARTICLES);
      s->next_link[link] = s->first_link[informed];
      s->first_link[informed] = link;
    }
  }
  BARRIER;
}

#else  // PSO_TOPOLOGY_MATRIX
INLINE void async_find_best_informant(const Swarm *s, Entry *best) {
  for (int k = s->pso_informant_starts[ASYNC_PARTICLE]; k < s->pso_informant_starts[ASYNC_PARTICLE + 1]; k++)
    async_consider(s, s->pso_informant_indices[k], best);
}

INLINE void async_update_topology(Swarm *s) {}
#endif

// g, one coordinate of the personal best of `informant`.
INLINE real async_neighbourhood_best(const Swarm *s, int informant, int j, int d) {
#if PSO_TOPOLOGY == PSO_TOPOLOGY_RING && !ASYNC_SEQUENTIAL
  // Reading both neighbours' points along with their scores saves a trip to global memory. The choice is made by weights
  // of 0 and 1, because a compiler turns `?:` into a read that waits for the scores.
  const scalar own = informant == ASYNC_PARTICLE;
  const scalar left = informant != ASYNC_PARTICLE && informant == ASYNC_LEFT;
  return own * OWN(s->best_x, j) + left * ASYNC_BEST_X(ASYNC_LEFT, d) + (1 - own - left) * ASYNC_BEST_X(ASYNC_RIGHT, d);
#else
  return splat(ASYNC_BEST_X(informant, d));
#endif
}
