// What swarms send one another when they meet: their best particles, and the personal bests for a crossover.
// These are swarm phases, so they see a particle's position and velocity in `parents` and `parent_velocity`.

// Each swarm has a tray for this meeting, and one for the last that a slower swarm may still be reading.
INLINE int tray(const Swarm *s, int swarm, bool incoming) { return ((s->sync_count + incoming) & 1) * SWARMS + swarm; }

#if MPSO_CROSSOVER == MPSO_NEXT_SWARM
INLINE void send_personal_bests(Swarm *s) {
  GLOBAL scalar *out = s->sent_bests + tray(s, s->swarm, false) * POPULATION * DIM;
  EACH_ITEM(i, POPULATION * DIM) out[i] = ROW_ENTRY(s->best_x, i % POPULATION, i / POPULATION);
}

// For a particle phase.
INLINE real next_swarms_best(const Swarm *s, slot who, int d) {
  return READ_AT(s->sent_bests + (tray(s, (s->swarm + 1) % SWARMS, true) * DIM + d) * POPULATION, who);
}
#endif

#if MPSO_MIGRANTS
// A migrant is three points and two scores.
enum { AT_X = 0, AT_VELOCITY = DIM, AT_BEST = 2 * DIM, AT_SCORE = 3 * DIM, AT_BEST_SCORE = AT_SCORE + 2 };
#define MIGRANT_SIZE (AT_BEST_SCORE + 2)

INLINE GLOBAL scalar *migrant(const Swarm *s, int swarm, bool incoming, int rank) {
  return s->migrants + (tray(s, swarm, incoming) * MPSO_MIGRANTS + rank) * MIGRANT_SIZE;
}
INLINE void write_score(GLOBAL scalar *place, Score score) { place[0] = score.value, place[1] = score.violation; }
INLINE Score read_score(GLOBAL const scalar *place) { return make_score(place[0], place[1]); }

// Particles rank by their present score, not by their personal best.
INLINE void send_migrants(Swarm *s) {
  const int ranked = s->exchanging ? POPULATION : 0;  // a barrier under a condition makes PoCL copy all that follows it
  sort_scores(s->parent_scores, ranked, s->ranking);
  if (s->exchanging) EACH_ITEM(i, MPSO_MIGRANTS * DIM) {
    const int rank = i / DIM, d = i % DIM, particle = s->ranking[rank];
    GLOBAL scalar *out = migrant(s, s->swarm, false, rank);
    out[AT_X + d] = ROW_ENTRY(s->parents, particle, d);
    out[AT_VELOCITY + d] = ROW_ENTRY(s->parent_velocity, particle, d);
    out[AT_BEST + d] = ROW_ENTRY(s->best_x, particle, d);
    if (d > 0) continue;
    write_score(out + AT_SCORE, SCORE_AT(s->parent_scores, particle));
    write_score(out + AT_BEST_SCORE, SCORE_AT(s->best_scores, particle));
  }
}

// The k-th migrant that comes to this swarm. Swarm 0 is the centre of a star. The outer swarms give to it in turn,
// each its best first, and the next exchange goes on where this one stopped.
INLINE GLOBAL const scalar *arrival(const Swarm *s, int k) {
  if (!MPSO_STAR) return migrant(s, (s->swarm + SWARMS - 1) % SWARMS, true, k);
  if (s->swarm > 0) return migrant(s, 0, true, k);
  return migrant(s, 1 + (s->next_donor + k) % (SWARMS - 1), true, k / (SWARMS - 1));
}

// The arrivals overwrite the worst particles. Returns the one with the best personal best.
INLINE GLOBAL const scalar *receive_migrants(Swarm *s) {
  EACH_ITEM(i, MPSO_MIGRANTS * DIM) {
    const int k = i / DIM, d = i % DIM, particle = s->ranking[POPULATION - 1 - k];
    GLOBAL const scalar *in = arrival(s, k);
    ROW_ENTRY(s->parents, particle, d) = in[AT_X + d];
    ROW_ENTRY(s->parent_velocity, particle, d) = in[AT_VELOCITY + d];
    ROW_ENTRY(s->best_x, particle, d) = in[AT_BEST + d];
    if (d > 0) continue;
    SET_SCORE(s->parent_scores, particle, read_score(in + AT_SCORE));
    SET_SCORE(s->best_scores, particle, read_score(in + AT_BEST_SCORE));
  }
  GLOBAL const scalar *best = arrival(s, 0);
  for (int k = 1; k < MPSO_MIGRANTS; k++)
    if (beats(read_score(arrival(s, k) + AT_BEST_SCORE), read_score(best + AT_BEST_SCORE))) best = arrival(s, k);
  s->next_donor = (s->next_donor + MPSO_MIGRANTS) % (SWARMS - 1);
  return best;
}
#endif
