// The neighbourhood bests of a synchronous swarm. A particle's best informant is the one with the best personal best;
// the particle itself wins ties. Each topology gives three functions:
//
//   pso_best_informant        in `propose`, before the move
//   pso_draw_links            in `propose`, after the move
//   pso_find_best_informants  in `update`
//
// Those in which few particles inform distant ones also give `pso_is_read_outside`.
// Requires `graph_component` and `topology_component` (topology.py), and `PARTICLES` (particle.py).

#if PSO_TOPOLOGY == PSO_TOPOLOGY_RING
INLINE slot pso_left(const Swarm *s) { return pick_slot(ME == 0, splat_slot(POPULATION - 1), ME - 1); }
INLINE slot pso_right(const Swarm *s) { return pick_slot(ME >= POPULATION - 1, splat_slot(0), ME + 1); }

// The stored neighbours save a small swarm some instructions, but would cost a large one a trip to memory.
INLINE slot pso_best_informant(Swarm *s) {
  const slot left = FUSED ? OWN(s->neighbours, 0) : pso_left(s);
  const slot right = FUSED ? OWN(s->neighbours, 1) : pso_right(s);
  const Scores mine = OWN_SCORE(s->pso_my_best_score);
  const Scores on_left = PEER_SCORE(s->best_scores, left);
  const mask left_wins = better(on_left, mine);
  const mask right_wins = better(PEER_SCORE(s->best_scores, right), pick_scores(left_wins, on_left, mine));
  return pick_slot(right_wins, right, pick_slot(left_wins, left, ME));
}

INLINE void pso_draw_links(Swarm *s) {
  if (FUSED && UNLIKELY(s->starting)) {
    OWN(s->neighbours, 0) = pso_left(s);
    OWN(s->neighbours, 1) = pso_right(s);
  }
}

INLINE bool pso_is_read_outside(const Swarm *s, int first, int last) {
  return s->me == first || s->me == last || s->me == POPULATION - 1;
}

INLINE void pso_find_best_informants(Swarm *s) {}

#elif PSO_TOPOLOGY == PSO_TOPOLOGY_GLOBAL
INLINE slot pso_best_informant(Swarm *s) { return splat_slot(s->pso_global_best); }

INLINE bool pso_is_read_outside(const Swarm *s, int first, int last) { return s->me == s->pso_global_best; }

INLINE void pso_draw_links(Swarm *s) {}

INLINE void pso_find_best_informants(Swarm *s) {
  if (!s->improved) return;
  s->pso_global_best = best_of(s->team, s->best_scores, POPULATION);  // nothing changes them before the next barrier
}

#else
INLINE slot pso_best_informant(Swarm *s) { return MY_SLOT(s->pso_best_informants); }

// Whether `particle` has a better informant in `candidate` than in `best`.
INLINE bool pso_prefers(const Swarm *s, int particle, int candidate, int best) {
  const Score a = SCORE_AT(s->best_scores, candidate);
  const Score b = SCORE_AT(s->best_scores, best);
  return best == particle ? beats(a, b) : ranks_before(a, candidate, b, best);
}

#if PSO_TOPOLOGY == PSO_TOPOLOGY_RANDOM  // each particle informs K others, drawn again after an iteration with no improvement
// Only `propose` can draw from a particle's stream, so the next links are drawn before it is known if they are needed.
INLINE void pso_draw_links(Swarm *s) {
  for (int k = 0; k < PSO_INFORMANTS; k++) PUT_SLOT(s->pso_next_links + k * PADDED, random_below(&s->team_rng, POPULATION));
}

INLINE void pso_find_best_informants(Swarm *s) {
  const bool redraw = s->steps == 0 || !s->improved;
  EACH_ITEM(i, POPULATION) s->pso_best_informants[i] = i;
  BARRIER;
  EACH_ITEM(informant, POPULATION) for (int link = informant; link < PSO_INFORMANTS * PADDED; link += PADDED) {
    if (redraw) s->links[link] = s->pso_next_links[link];
    // Compare and swap. The preference is a total order, so the outcome does not depend on which thread comes first.
    const int particle = s->links[link];
    int best = particle;
    while (pso_prefers(s, particle, informant, best)) {
      const int found = swap_if_equal(s->pso_best_informants + particle, best, informant);
      if (found == best) break;
      best = found;
    }
  }
  BARRIER;
}

#else  // PSO_TOPOLOGY_MATRIX
INLINE void pso_draw_links(Swarm *s) {}

INLINE void pso_find_best_informants(Swarm *s) {
  EACH_ITEM(particle, POPULATION) {
    int best = particle;
    for (int k = s->pso_informant_starts[particle]; k < s->pso_informant_starts[particle + 1]; k++)
      if (pso_prefers(s, particle, s->pso_informant_indices[k], best)) best = s->pso_informant_indices[k];
    s->pso_best_informants[particle] = best;
  }
  BARRIER;
}
#endif
#endif
