// The iterations at which MPSO's swarms exchange migrants and cross their personal bests, and so must synchronise.
// They are counted from `phase_start`, the iteration of the first move.
// Requires `multiswarm_scheme` (multiswarm.py).

// The first of first, first + interval... that is not before `iteration`.
INLINE i64 mpso_next_occurrence(i64 iteration, i64 first, int interval) {
  return iteration <= first ? first : first + (iteration - first + interval - 1) / interval * interval;
}

INLINE i64 mpso_next_exchange(const Swarm *s, i64 iteration) {
  return mpso_next_occurrence(iteration, s->phase_start + s->job.first_exchange, s->job.exchange_interval);
}

INLINE i64 mpso_next_crossover(const Swarm *s, i64 iteration) {
  return mpso_next_occurrence(iteration, s->phase_start + s->job.first_crossover, s->job.crossover_interval);
}

// Swarms synchronise just before the move of an iteration that has an exchange or a crossover.
INLINE i64 mpso_next_sync(const Swarm *s) {
  const i64 exchange = mpso_next_exchange(s, s->iteration + 1);
  const i64 crossover = mpso_next_crossover(s, s->iteration + 1);
  return MPSO_CROSSOVER != MPSO_CROSSOVER_NONE && crossover < exchange ? crossover : exchange;
}

INLINE bool mpso_sync_follows(const Swarm *s) { return s->iteration + 1 == s->next_sync; }

// What a swarm sends is double buffered, since a slower swarm may still be reading what came at the last synchronisation.
// This is the number of one swarm's buffer, of 2 * SWARMS: the one to write now, or the `incoming` one to read.
INLINE int mpso_buffer(const Swarm *s, int swarm, bool incoming) { return ((s->sync_count + incoming) & 1) * SWARMS + swarm; }
