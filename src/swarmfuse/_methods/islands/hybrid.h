// The phases of swarms that run MPSO-MCS and the GA: in turns, or some swarms the one and some the other.
// Both algorithms keep the personal bests and the swarm's best. The GA leaves the velocities alone.
// Requires the components that `Hybrid.scheme` (hybrid.py) joins.
#include "multiswarm.h"
#include "../ga/ga.h"

INLINE void hybrid_propose(Swarm *s) {
  if (s->hybrid_runs_ga && s->steps > 0) {
    mpso_restore_particles(s);
    ga_breed(s);
  } else {
    mpso_propose(s);
  }
}

INLINE void hybrid_accept(Swarm *s) {
  mpso_keep_personal_bests(s);
  if (s->hybrid_runs_ga) {
    ga_accept(s);
    if (mpso_sync_follows(s)) mpso_save_velocities(s, splat_mask(true));
  } else {
    mpso_select_particles(s);
  }
}

INLINE void hybrid_reset_health(Swarm *s) {
  s->mutating = 0;
  s->mpso_unhealthy_count = 0;
}

INLINE bool hybrid_update(Swarm *s) {
  mpso_end_iteration(s, !s->hybrid_runs_ga || s->job.form == HYBRID_FORM_MIXED);
  if (s->hybrid_runs_ga) hybrid_reset_health(s);
  if (s->hybrid_runs_ga || mpso_sync_follows(s)) ga_find_elite(s);
  return true;
}

// The first iteration that the other algorithm could have, if no swarm improves after `improved_at`. An improvement only
// puts it off, so nothing needs checking until then.
INLINE i64 hybrid_earliest_switch(const Swarm *s, i64 improved_at) {
  const i64 never = (i64)1 << 62;
  if (s->job.form == HYBRID_FORM_DYNAMIC) return improved_at + s->job.switch_after + 1;
  return s->job.form == HYBRID_FORM_STATIC && s->hybrid_runs_ga ? (i64)s->job.ga_iterations + 1 : never;
}

INLINE i64 hybrid_next_sync(const Swarm *s, i64 improved_at) {
  const i64 for_mpso = mpso_next_sync(s);
  const i64 for_switch = hybrid_earliest_switch(s, improved_at);
  return for_switch < for_mpso ? for_switch : for_mpso;
}

INLINE void hybrid_start_phase(Swarm *s, bool runs_ga) {
  s->hybrid_runs_ga = runs_ga;
  s->ga_phases += runs_ga;
  s->pso_phases += !runs_ga;
}

INLINE void hybrid_switch(Swarm *s) {
  hybrid_start_phase(s, !s->hybrid_runs_ga);
  s->switches++;
  s->phase_start = s->iteration;
  s->mpso_improved_at = s->iteration - 1;
  hybrid_reset_health(s);
}

INLINE void hybrid_begin(Swarm *s) {
  mpso_begin(s);
  hybrid_start_phase(s, s->hybrid_starts_with_ga[s->swarm]);
  s->next_sync = hybrid_next_sync(s, 0);
}

// This works on a copy of the first swarm's uniform fields, so only `hybrid_run_switches` and the return value last.
INLINE i64 hybrid_sync(Swarm *s, int best_swarm) {
  for (int k = 1; k < SWARMS; k++)
    if (s->heads[k].mpso_improved_at > s->mpso_improved_at) s->mpso_improved_at = s->heads[k].mpso_improved_at;
  if (s->iteration >= hybrid_earliest_switch(s, s->mpso_improved_at)) hybrid_switch(s);
  if (THREAD == 0) s->hybrid_run_switches[0] = s->switches;
  return hybrid_next_sync(s, s->mpso_improved_at);
}

INLINE void hybrid_after_sync(Swarm *s) {
  mpso_finish_exchange(s);
  if (s->switches < s->hybrid_run_switches[0]) hybrid_switch(s);
  mpso_plan_crossover(s);
}
