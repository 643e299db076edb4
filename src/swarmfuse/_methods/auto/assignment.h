// What a swarm does with the assignment that `parallel.h` has given it: restarts of one kind, until they have taken some
// milliseconds. Before there are assignments, and in the polish, it chooses for itself.
#include "../local/solver.h"

#if STARTS_NARROW
enum { ASSIGNMENT_NONE, ASSIGNMENT_NEW, ASSIGNMENT_RUNNING, ASSIGNMENT_DONE };

#define AUTO_IS_AMONG_OTHERS(s) ((s)->parallel_has_begun)
#define AUTO_IS_ASSIGNED(s) ((s)->parallel_has_begun && !(s)->polishing)
#define AUTO_ASSIGNED_KIND(s) (s)->assignment_kind
#define AUTO_BUDGET_LEFT(s) \
  (AUTO_IS_ASSIGNED(s) ? (s)->assignment_room - (scalar)((s)->evals - (s)->assignment_began_at) : (scalar)((s)->budget - (s)->evals))
#define RUN_EVALS(s) ((s)->evals + (s)->parallel_other_evals)

// The fewest evaluations in an assignment.
INLINE scalar assignment_least(const Swarm *s, int kind) {
  const int local_work = DERIVATIVES_ON_REQUEST ? s->job.auto_gradient_work : s->job.auto_plain_work;
  return s->job.parallel_least_work / (kind == RESTART_KIND_LOCAL ? local_work : kind == RESTART_KIND_DE ? s->job.auto_plain_work : s->job.auto_cma_work);
}

// Add a finished restart to the account of its kind. The synchronisation keeps that account once there are assignments.
INLINE void auto_charge(Swarm *s, int kind, scalar evals) {
  if (kind == RESTART_KIND_LOCAL) s->parallel_descent_evals = (scalar)restart_evals(s);
  if (s->parallel_has_begun) s->assignment_spent += evals;
  else s->auto_spent[kind] += evals;
}

// For PASS_CHOOSE: whether the swarm has nothing to do. It then takes steps without points, and its prior is its incumbent.
INLINE bool auto_goes_idle(Swarm *s) {
  if (!AUTO_IS_ASSIGNED(s) || s->auto_needs_refining) return false;
  const scalar evals = (scalar)(s->evals - s->assignment_began_at);
  if (s->assignment_state == ASSIGNMENT_NEW) {
    s->assignment_state = ASSIGNMENT_RUNNING;
  } else if (s->assignment_state == ASSIGNMENT_RUNNING && evals >= MIN(assignment_least(s, s->assignment_kind), s->assignment_planned)) {
    s->assignment_state = ASSIGNMENT_DONE;
    restart_open(s, 0, 1);
  }
  if (s->assignment_state == ASSIGNMENT_RUNNING) return false;
  s->wanted = 0;
  return true;
}
#define AUTO_IS_IDLE(s) (AUTO_IS_ASSIGNED(s) && (s)->assignment_state != ASSIGNMENT_RUNNING)
#else
#define AUTO_IS_AMONG_OTHERS(s) SYNCHRONISES
#define AUTO_IS_ASSIGNED(s) false
#define AUTO_ASSIGNED_KIND(s) 0
#define AUTO_BUDGET_LEFT(s) (scalar)((s)->budget - (s)->evals)
#define auto_goes_idle(s) false
#define AUTO_IS_IDLE(s) false

INLINE void auto_charge(Swarm *s, int kind, scalar evals) {
  if (MY_THREAD == 0) s->auto_spent[kind] += evals;
}
#endif
