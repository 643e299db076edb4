// Synchronous PSO. A particle's guide is the informant with the best personal best; it wins ties itself.
#include "particle.h"

#if PSO_TOPOLOGY == 0  // ring
INLINE slot pso_guide(Swarm *s) {
  const slot left = OWN(s->neighbours, 0), right = OWN(s->neighbours, 1);
  const Scores mine = OWN_SCORE(s->my_best), on_left = PEER_SCORE(s->best_scores, left);
  const mask to_left = better(on_left, mine);
  const mask to_right = better(PEER_SCORE(s->best_scores, right), pick_scores(to_left, on_left, mine));
  return pick_slot(to_right, right, pick_slot(to_left, left, ME));
}
INLINE void pso_find_guides(Swarm *s) {}

#elif PSO_TOPOLOGY == 1  // global
INLINE slot pso_guide(Swarm *s) { return splat_slot(s->leader); }
INLINE void pso_find_guides(Swarm *s) {
  if (!s->improved) return;
  s->leader = best_of(s->team, s->best_scores, POPULATION);  // which nothing changes before the next barrier
}

#else
INLINE slot pso_guide(Swarm *s) { return MY_SLOT(s->guides); }

INLINE bool pso_prefers(const Swarm *s, int listener, int offered, int held) {
  const Score a = SCORE_AT(s->best_scores, offered), b = SCORE_AT(s->best_scores, held);
  return held == listener ? beats(a, b) : ranks_before(a, offered, b, held);
}

#if PSO_TOPOLOGY == 2  // each particle informs K others, drawn again after an iteration with no improvement
INLINE void pso_find_guides(Swarm *s) {
  const bool redraw = s->steps == 0 || !s->improved;
  EACH_ITEM(i, POPULATION) s->guides[i] = i;
  BARRIER;
  EACH_ITEM(informant, POPULATION) for (int link = informant; link < PSO_INFORMANTS * PADDED; link += PADDED) {
    if (redraw) s->links[link] = s->spare_links[link];
    // The preference is a total order, so the outcome does not depend on which thread comes first.
    const int listener = s->links[link];
    for (int held = listener, found; pso_prefers(s, listener, informant, held); held = found)
      if ((found = swap_if_equal(s->guides + listener, held, informant)) == held) break;
  }
  BARRIER;
}
#else  // the user's matrix, as a list of those that each particle hears
INLINE void pso_find_guides(Swarm *s) {
  EACH_ITEM(listener, POPULATION) {
    int guide = listener;
    for (int k = s->first_heard[listener]; k < s->first_heard[listener + 1]; k++)
      if (pso_prefers(s, listener, s->heard[k], guide)) guide = s->heard[k];
    s->guides[listener] = guide;
  }
  BARRIER;
}
#endif
#endif

#define pso_peels_start 1

INLINE void pso_begin(Swarm *s) {}

INLINE void pso_propose(Swarm *s) {
  if (UNLIKELY(s->starting)) scatter_particles(s);
  else move_particles(s, pso_guide(s));
#if PSO_TOPOLOGY == 0
  if (UNLIKELY(s->starting)) {
    OWN(s->neighbours, 0) = pick_slot(ME == 0, splat_slot(POPULATION - 1), ME - 1);
    OWN(s->neighbours, 1) = pick_slot(ME >= POPULATION - 1, splat_slot(0), ME + 1);
  }
#endif
#ifdef PSO_INFORMANTS  // only this phase can draw, so the next links are drawn before it is known if they are needed
  for (int k = 0; k < PSO_INFORMANTS; k++) PUT_SLOT(s->spare_links + k * PADDED, random_below(&s->team_rng, POPULATION));
#endif
}

INLINE void pso_accept(Swarm *s) { keep_personal_bests(s); }

INLINE bool pso_update(Swarm *s) {
  pso_find_guides(s);
  return true;
}
