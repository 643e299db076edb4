// Migration: at a synchronisation, each swarm's best particles overwrite the worst of another.
// These are for swarm phases, so they see a particle's position and velocity in `parents` and `parent_velocity`.
// Requires `multiswarm_scheme` (multiswarm.py).
#include "schedule.h"

#if MPSO_MIGRANTS
// A migrant is three points and two scores, MPSO_MIGRANT_SIZE numbers in all.
enum {
  MPSO_MIGRANT_X = 0,
  MPSO_MIGRANT_VELOCITY = DIM,
  MPSO_MIGRANT_BEST_X = 2 * DIM,
  MPSO_MIGRANT_SCORE = 3 * DIM,
  MPSO_MIGRANT_BEST_SCORE = 3 * DIM + 2
};

INLINE GLOBAL scalar *mpso_migrant(const Swarm *s, int swarm, bool incoming, int rank) {
  return s->migrants + (mpso_buffer(s, swarm, incoming) * MPSO_MIGRANTS + rank) * MPSO_MIGRANT_SIZE;
}

INLINE void mpso_write_score(GLOBAL scalar *place, Score score) {
  place[0] = score.value;
  place[1] = score.violation;
}

INLINE Score mpso_read_score(GLOBAL const scalar *place) { return make_score(place[0], place[1]); }

// Particles rank by their present score, not by their personal best.
INLINE void mpso_send_migrants(Swarm *s) {
  const int ranked = s->exchanging ? POPULATION : 0;  // a barrier under a condition makes PoCL copy all that follows it
  sort_scores(s->parent_scores, ranked, s->ranking);
  if (s->exchanging) EACH_ITEM(i, MPSO_MIGRANTS * DIM) {
    const int rank = i / DIM;
    const int d = i % DIM;
    const int particle = s->ranking[rank];
    GLOBAL scalar *out = mpso_migrant(s, s->swarm, false, rank);
    out[MPSO_MIGRANT_X + d] = ROW_ENTRY(s->parents, particle, d);
    out[MPSO_MIGRANT_VELOCITY + d] = ROW_ENTRY(s->parent_velocity, particle, d);
    out[MPSO_MIGRANT_BEST_X + d] = ROW_ENTRY(s->best_x, particle, d);
    if (d > 0) continue;
    mpso_write_score(out + MPSO_MIGRANT_SCORE, SCORE_AT(s->parent_scores, particle));
    mpso_write_score(out + MPSO_MIGRANT_BEST_SCORE, SCORE_AT(s->best_scores, particle));
  }
}

// The k-th migrant that comes to this swarm. Swarm 0 is the centre of a star. The outer swarms give to it in turn,
// each its best first, and the next exchange goes on where this one stopped.
INLINE GLOBAL const scalar *mpso_immigrant(const Swarm *s, int k) {
  if (MPSO_TOPOLOGY == MPSO_TOPOLOGY_RING) return mpso_migrant(s, (s->swarm + SWARMS - 1) % SWARMS, true, k);
  if (s->swarm > 0) return mpso_migrant(s, 0, true, k);
  return mpso_migrant(s, 1 + (s->next_donor + k) % (SWARMS - 1), true, k / (SWARMS - 1));
}

// The immigrants overwrite the worst particles. Returns the one with the best personal best.
INLINE GLOBAL const scalar *mpso_receive_migrants(Swarm *s) {
  EACH_ITEM(i, MPSO_MIGRANTS * DIM) {
    const int k = i / DIM;
    const int d = i % DIM;
    const int particle = s->ranking[POPULATION - 1 - k];
    GLOBAL const scalar *in = mpso_immigrant(s, k);
    ROW_ENTRY(s->parents, particle, d) = in[MPSO_MIGRANT_X + d];
    ROW_ENTRY(s->parent_velocity, particle, d) = in[MPSO_MIGRANT_VELOCITY + d];
    ROW_ENTRY(s->best_x, particle, d) = in[MPSO_MIGRANT_BEST_X + d];
    if (d > 0) continue;
    SET_SCORE(s->parent_scores, particle, mpso_read_score(in + MPSO_MIGRANT_SCORE));
    SET_SCORE(s->best_scores, particle, mpso_read_score(in + MPSO_MIGRANT_BEST_SCORE));
  }
  GLOBAL const scalar *best = mpso_immigrant(s, 0);
  for (int k = 1; k < MPSO_MIGRANTS; k++) {
    GLOBAL const scalar *in = mpso_immigrant(s, k);
    if (beats(mpso_read_score(in + MPSO_MIGRANT_BEST_SCORE), mpso_read_score(best + MPSO_MIGRANT_BEST_SCORE))) best = in;
  }
  s->next_donor = (s->next_donor + MPSO_MIGRANTS) % (SWARMS - 1);
  return best;
}
#endif
