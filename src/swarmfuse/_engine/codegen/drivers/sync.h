// The swarms of a run meet between launches, at iteration numbers that they agree on: there they may exchange
// particles, and the stop rules that concern the whole run are applied. No group ever waits for another.

// What some swarms have to say. Its leader has the best record, and of equals the one that found it first.
typedef struct {
  Score record;
  i64 improved_at, iteration, evals;
  int leader, status, going, late;
} Tally;

INLINE Tally tally_of(GLOBAL const Head *heads, int k) {
  GLOBAL const Head *head = heads + k;
  const int going = head->status == RUNNING;
  const i64 never = (i64)1 << 62;
  const Tally tally = {make_score(head->record_value, head->record_violation), head->evals ? head->improved_at : never,
                       head->iteration, head->evals, k, head->status, going, going && head->iteration < head->until};
  return tally;
}

INLINE Tally add_tallies(Tally a, Tally b) {
  const bool sooner = b.improved_at < a.improved_at || (b.improved_at == a.improved_at && b.leader < a.leader);
  if (beats(b.record, a.record) || (sooner && !beats(a.record, b.record)))
    a.record = b.record, a.improved_at = b.improved_at, a.leader = b.leader;
  if (b.iteration > a.iteration) a.iteration = b.iteration;
  if (b.status > a.status) a.status = b.status;
  a.evals += b.evals, a.going |= b.going, a.late |= b.late;
  return a;
}

// Each squad reads all the heads, so every thread reaches the same verdict.
INLINE Tally tally_run(GLOBAL const Head *heads) {
  Tally all = tally_of(heads, 0);
  if (THREAD % SQUAD) all.evals = 0;
  for (int k = 1 + THREAD % SQUAD; k < SWARMS; k += SQUAD) all = add_tallies(all, tally_of(heads, k));
#if SQUAD > 1
  for (int distance = SQUAD / 2; distance; distance /= 2) {
#define SWAPPED(name) squad_swap(all.name, distance)
    const Tally other = {make_score(SWAPPED(record.value), SWAPPED(record.violation)), SWAPPED(improved_at), SWAPPED(iteration),
                         SWAPPED(evals), SWAPPED(leader), SWAPPED(status), SWAPPED(going), SWAPPED(late)};
    all = add_tallies(all, other);
  }
#endif
  return all;
}

KERNEL(meet, THREADS) {
  Swarm swarm, *s = &swarm;
  DECLARE_TEAM(team, THREADS);
  open_swarm(s, job, GROUP * SWARMS, team, 0, BUFFERS);
  const Tally all = tally_run(s->heads);
  const bool arrived = !s->closed && !all.late;
  const int leader = all.leader;
  s->iteration = all.iteration, s->improved_at = all.improved_at, s->evals = all.evals, s->settled = 0;
  s->record_value = all.record.value, s->record_violation = all.record.violation;
  // When all have ended, some may be short of the meeting. It waits until a larger budget lets them go on.
  const bool on_target = s->heads[leader].status == TARGET, met = arrived && all.going && s->iteration >= s->due;
  if (met) s->due = METHOD(meet)(s, leader);
  const i64 stalls_at = (all.evals ? all.improved_at : 0) + s->job.stall + 1;
  const int verdict =
      on_target ? TARGET : s->settled ? CONVERGED : s->iteration >= stalls_at ? STALL : all.going ? RUNNING : all.status;
  BARRIER;

  EACH_ITEM(k, arrived ? SWARMS : 0) {  // after an early return, PoCL 3.1 would let the first thread decide for all
    GLOBAL Head *head = s->heads + k;
    head->due = s->due, head->until = s->due < stalls_at ? s->due : stalls_at;
    if (met) head->met = 1, head->meetings++;
    if (verdict != RUNNING) head->closed = 1, head->status = verdict;
    if (verdict != RUNNING && k == leader) END_SEARCH(head, verdict, job.max_evals - all.evals, job);
  }
}
