// The swarms of a run synchronise between launches, at iteration numbers that they agree on: there they may exchange
// particles, and the stop rules that concern the whole run are applied. No group ever waits for another.

// A reduction over some swarms' heads. The best swarm has the best incumbent, and of equals the one that found it first.
typedef struct {
  Score incumbent;
  i64 improved_at, iteration, evals;
  int best_swarm, status, running, late;
} Summary;

INLINE Summary summary_of(GLOBAL const Head *heads, int k) {
  GLOBAL const Head *head = heads + k;
  const int running = head->status == STATUS_RUNNING;
  const i64 never = (i64)1 << 62;
  const int status = head->evals || k == 0 ? head->status : STATUS_RUNNING;  // one that never started has no say
  const Summary summary = {make_score(head->incumbent_value, head->incumbent_violation), head->evals ? head->improved_at : never,
                       head->iteration, head->evals, k, status, running, running && head->iteration < head->pause_at};
  return summary;
}

INLINE Summary merge_summaries(Summary a, Summary b) {
  const bool sooner = b.improved_at < a.improved_at || (b.improved_at == a.improved_at && b.best_swarm < a.best_swarm);
  if (beats(b.incumbent, a.incumbent) || (sooner && !beats(a.incumbent, b.incumbent))) {
    a.incumbent = b.incumbent;
    a.improved_at = b.improved_at;
    a.best_swarm = b.best_swarm;
  }
  if (b.iteration > a.iteration) a.iteration = b.iteration;
  if (b.status > a.status) a.status = b.status;
  a.evals += b.evals;
  a.running |= b.running;
  a.late |= b.late;
  return a;
}

// Each warp reads all the heads, so every thread reaches the same result.
INLINE Summary summarise_run(GLOBAL const Head *heads) {
  Summary all = summary_of(heads, 0);
  if (THREAD % WARP) all.evals = 0;
  for (int k = 1 + THREAD % WARP; k < SWARMS; k += WARP) all = merge_summaries(all, summary_of(heads, k));
#if WARP > 1
  for (int distance = WARP / 2; distance; distance /= 2) {
#define SWAPPED(name) warp_swap(all.name, distance)
    const Summary other = {make_score(SWAPPED(incumbent.value), SWAPPED(incumbent.violation)), SWAPPED(improved_at), SWAPPED(iteration),
                         SWAPPED(evals), SWAPPED(best_swarm), SWAPPED(status), SWAPPED(running), SWAPPED(late)};
    all = merge_summaries(all, other);
  }
#endif
  return all;
}

KERNEL(sync_swarms, THREADS) {
  Swarm swarm, *s = &swarm;
  DECLARE_TEAM(team, THREADS);
  open_swarm(s, job, GROUP * SWARMS, team, 0, BUFFERS);
  const Summary all = summarise_run(s->heads);
  const bool arrived = !s->run_ended && !all.late;
  const int best_swarm = all.best_swarm;
  s->iteration = all.iteration;
  s->improved_at = all.improved_at;
  s->evals = all.evals;
  s->has_converged = 0;
  s->incumbent_value = all.incumbent.value;
  s->incumbent_violation = all.incumbent.violation;
  // When all have ended, some may be short of the synchronisation. It waits until a larger budget lets them go on.
  const bool on_target = s->heads[best_swarm].status == STATUS_TARGET;
  const bool synchronises = arrived && all.running && s->iteration >= s->next_sync;
  if (synchronises) s->next_sync = METHOD(sync)(s, best_swarm);
  const i64 stalls_at = (all.evals ? all.improved_at : 0) + s->job.stall + 1;
  const int status =
      on_target ? STATUS_TARGET : s->has_converged ? STATUS_CONVERGED : s->iteration >= stalls_at ? STATUS_STALL : all.running ? STATUS_RUNNING : all.status;
  BARRIER;

  EACH_ITEM(k, arrived ? SWARMS : 0) {  // after an early return, PoCL 3.1 would let the first thread decide for all
    GLOBAL Head *head = s->heads + k;
    head->next_sync = s->next_sync;
    head->pause_at = s->next_sync < stalls_at ? s->next_sync : stalls_at;
    if (synchronises) head->sync_pending = 1, head->sync_count++;
    if (status != STATUS_RUNNING) head->run_ended = 1, head->status = status;
    if (status != STATUS_RUNNING && k == best_swarm) END_SEARCH(head, status, job.max_evals - all.evals, job);
  }
}
