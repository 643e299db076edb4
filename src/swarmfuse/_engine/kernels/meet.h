// The swarms of a run meet between launches, at iteration numbers that they agree on: there they may exchange
// particles, and the stop rules that concern the whole run are applied. No group ever waits for another.
KERNEL(meet, THREADS) {
  Swarm swarm, *s = &swarm;
  DECLARE_TEAM(team, THREADS);
  open_swarm(s, job, GROUP * SWARMS, team, 0, BUFFERS);

  // Every thread reads all the heads, and so reaches the same verdict.
  bool arrived = !s->closed, going = false;
  int verdict = RUNNING, leader = 0;
  i64 evals = 0;
  Score best = record_of(s);
  for (int k = 0; k < SWARMS; k++) {
    GLOBAL const Head *head = s->heads + k;
    const Score record = make_score(head->record_value, head->record_violation);
    if (head->status == RUNNING) going = true, arrived &= head->iteration >= head->until;
    if (head->status > verdict) verdict = head->status;
    if (head->iteration > s->iteration) s->iteration = head->iteration;
    if (beats(record, best) || (head->evals > 0 && !beats(best, record) && head->improved_at < s->improved_at))
      leader = k, best = record, s->improved_at = head->improved_at;
    evals += head->evals;
  }
  // When all have ended, some may be short of the meeting. It waits until a larger budget lets them go on.
  const bool on_target = s->heads[leader].status == TARGET, met = arrived && going && s->iteration >= s->due;
  s->record_value = best.value, s->record_violation = best.violation, s->evals = evals, s->settled = 0;
  if (met) s->due = METHOD(meet)(s, leader);
  const i64 stalls_at = s->improved_at + s->job.stall + 1;
  verdict = on_target ? TARGET : s->settled ? CONVERGED : s->iteration >= stalls_at ? STALL : going ? RUNNING : verdict;
  BARRIER;

  EACH_ITEM(k, arrived ? SWARMS : 0) {  // after an early return, PoCL 3.1 would let the first thread decide for all
    GLOBAL Head *head = s->heads + k;
    head->due = s->due, head->until = s->due < stalls_at ? s->due : stalls_at;
    if (met) head->met = 1, head->meetings++;
    if (verdict != RUNNING) head->closed = 1, head->status = verdict;
    if (verdict != RUNNING && k == leader) END_SEARCH(head, verdict, job.max_evals - evals, job);
  }
}
