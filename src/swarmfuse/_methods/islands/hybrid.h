// Swarms that take turns at MPSO-MCS and the GA, or divide them up. `s->genetic` says which one a swarm is running.
// Both keep the personal bests and the guide. The GA leaves the velocities alone.
#include "multiswarm.h"
#include "../ga/ga.h"

enum { HYBRID_DYNAMIC, HYBRID_STATIC, HYBRID_MIXED };

INLINE void hybrid_propose(Swarm *s) {
  if (s->genetic && s->steps > 0) {
    take_particles_back(s);
    ga_breed(s);
  } else {
    mpso_propose(s);
  }
}

INLINE void hybrid_accept(Swarm *s) {
  keep_bests_and_health(s);
  if (s->genetic) {
    ga_accept(s);
    if (meeting_follows(s)) set_velocities_aside(s, splat_mask(true));
  } else {
    keep_particles(s);
  }
}

INLINE bool hybrid_update(Swarm *s) {
  review_swarm(s, !s->genetic || s->job.form == HYBRID_MIXED);
  if (s->genetic) s->unhealthy = s->mutating = 0;
  if (s->genetic || meeting_follows(s)) ga_find_elite(s);
  return true;
}

// The first iteration that the other algorithm could have, if no swarm improves after `progress_at`. Progress only
// puts it off, so nothing needs checking until then.
INLINE i64 earliest_switch(const Swarm *s, i64 progress_at) {
  const i64 never = (i64)1 << 62;
  if (s->job.form == HYBRID_DYNAMIC) return progress_at + s->job.switch_after + 1;
  return s->job.form == HYBRID_STATIC && s->genetic ? (i64)s->job.ga_iterations + 1 : never;
}

INLINE i64 meeting_or_switch(const Swarm *s, i64 progress_at) {
  const i64 meeting = next_meeting(s), change = earliest_switch(s, progress_at);
  return change < meeting ? change : meeting;
}

INLINE void start_phase(Swarm *s, bool genetic) {
  s->genetic = genetic, s->ga_phases += genetic, s->pso_phases += !genetic;
}

INLINE void switch_algorithm(Swarm *s) {
  start_phase(s, !s->genetic);
  s->switches++, s->phase_start = s->iteration, s->progress_at = s->iteration - 1;
  s->unhealthy = s->mutating = 0;
}

INLINE void hybrid_begin(Swarm *s) {
  mpso_begin(s);
  start_phase(s, s->starts_genetic[s->swarm]);
  s->next_sync = meeting_or_switch(s, 0);
}

// This works on a copy of the first swarm's fields, so only the verdict lasts.
INLINE i64 hybrid_sync(Swarm *s, int leader) {
  for (int k = 1; k < SWARMS; k++)
    if (s->heads[k].progress_at > s->progress_at) s->progress_at = s->heads[k].progress_at;
  if (s->iteration >= earliest_switch(s, s->progress_at)) switch_algorithm(s);
  if (THREAD == 0) s->switches_due[0] = s->switches;
  return meeting_or_switch(s, s->progress_at);
}

INLINE void hybrid_after_sync(Swarm *s) {
  welcome_migrants(s);
  if (s->switches < s->switches_due[0]) switch_algorithm(s);
  plan_crossover(s);
}
