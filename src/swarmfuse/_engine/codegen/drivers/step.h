// The parts of one step that both drivers share: propose, score, keep the record, accept, update, apply the stop rules.
#define POLISHING (POLISH && s->polishing)
#if POLISH && !defined(METHOD_POLISHES)
#define PHASE(phase) (POLISHING ? polish_##phase(s) : METHOD(phase)(s))
#else
#define PHASE(phase) METHOD(phase)(s)
#endif

// A CPU skips the registers that hold no wanted lane, except in the first step, which seeds every stream.
#define BUSY_LANES (s->steps ? s->wanted : LANES)

// A swarm's part of its run's evaluations, less those held back for the polish.
INLINE i64 share_of_budget(const Swarm *s) {
  const i64 total = s->job.max_evals - s->job.reserve;
  return total / SWARMS + (s->swarm < total % SWARMS);
}

// End the method's search, and hand over to the polish if there is one. `spare` is what the run may still evaluate.
// A macro, because it serves both a Swarm and a Head.
#define END_SEARCH(swarm, why, spare, job)                                                    \
  do {                                                                                        \
    const i64 grant_ = (spare) < (job).polish_evals ? (spare) : (job).polish_evals;           \
    (swarm)->status = (why);                                                                  \
    if (POLISH && (why) != TARGET && grant_ > 0 && (swarm)->record_value < LARGEST) {         \
      (swarm)->ending = (why), (swarm)->status = RUNNING, (swarm)->polishing = 1;             \
      (swarm)->held = (swarm)->wanted, (swarm)->budget = (swarm)->evals + grant_;             \
      (swarm)->wanted = (swarm)->done = (swarm)->proposed = (swarm)->settled = 0;             \
      (swarm)->improved = 0;                                                                  \
    }                                                                                         \
  } while (0)

INLINE void apply_stop_rules(Swarm *s) {
  const bool on_target = s->record_value <= s->job.target && (!CONSTRAINED || s->record_violation == 0);
  const bool stalled = !MEETS && s->iteration - s->improved_at > s->job.stall;
  const bool out_of_iterations = s->iteration > s->job.max_iters, spent = s->evals >= s->budget;
  if (!(on_target | s->settled | spent | (!POLISHING & (stalled | out_of_iterations)))) return;
  const int why = on_target ? TARGET : s->settled ? CONVERGED : stalled ? STALL : out_of_iterations ? MAX_ITERS : MAX_EVALS;
  if (POLISHING) {
    s->status = on_target ? TARGET : s->ending;
  } else if (MEETS) {
    s->status = why;  // the run's fate is decided when its swarms meet
  } else {
    END_SEARCH(s, why, s->job.max_evals - s->evals, s->job);
  }
}

INLINE bool may_step(const Swarm *s) {
  return s->status == RUNNING && (POLISHING || (s->iteration < s->job.pause && (!MEETS || s->iteration < s->until)));
}

// The swarm's work before any step of a launch: its start, or what follows a meeting.
INLINE void get_ready(Swarm *s) {
  if (!s->begun) {
    s->begun = 1, s->wanted = LANES, s->budget = share_of_budget(s);
    s->record_value = s->record_violation = INF;
    METHOD(begin)(s);
    s->until = s->due <= s->job.stall ? s->due : s->job.stall + 1;
  }
#if MEETS
  if (s->met && !POLISHING) {
    s->met = 0;
    METHOD(after_meeting)(s);
  }
  BARRIER;
#endif
  if (s->status == RUNNING && (!s->proposed || s->evals >= s->budget)) apply_stop_rules(s);
}

// How many of this step's points the budget covers.
INLINE int affordable(const Swarm *s) {
  const i64 left = s->budget - s->evals + s->done;
  return left < s->wanted ? (int)left : s->wanted;
}

// A step that was cut short keeps its points, so that it can go on as if it never was.
PARTICLE_PHASE void propose(Swarm *s) {
  if (RARELY(s->proposed)) return;
  open_stream(s, &s->rng, s->stream, THREAD_STREAM, ME * TEAM + MEMBER);
#if TEAM_RANDOM
  open_stream(s, &s->team_rng, s->team_stream, TEAM_STREAM, ME);
#endif
  PHASE(propose);
  close_stream(&s->rng, s->stream);
#if TEAM_RANDOM
  close_stream(&s->team_rng, s->team_stream);
#endif
}

PARTICLE_PHASE void accept(Swarm *s) { PHASE(accept); }

// Take the objective's outputs for the particles at hand, of which those before `upto` count.
INLINE void take_outputs(Swarm *s, const real *out, int upto) {
  const Scores scores = scores_of(out[0] * s->job.sign, CONSTRAINED ? out[CONSTRAINED] : splat(0));
  s->score = pick_scores(ME < upto, scores, worst_scores());
  PUT_SCORE(s->scores, s->score);
#if OUTPUTS > 1 + CONSTRAINED
  UNROLL_OWN for (int k = 1 + CONSTRAINED; k < OUTPUTS; k++) OWN(s->extras, k - 1 - CONSTRAINED) = out[k];
#endif
}

#if !EXTERNAL
INLINE void score_points(Swarm *s, int upto) {
  real out[OUTPUTS + 1];
  evaluate(s, out);
  take_outputs(s, out, upto);
}
#endif

// The record's derivatives stay with it, for the host's statistics.
INLINE void keep_extras(Swarm *s, int winner) {
#if EXTRAS
  GLOBAL scalar *kept = s->heads[s->swarm].record_extras;
#if IN_REGISTERS && FUSED
  if (THREAD == winner * TEAM) UNROLL for (int k = 0; k < EXTRAS; k++) kept[k] = s->extras[k];
#else
  EACH_ITEM(k, EXTRAS) kept[k] = ((GLOBAL const scalar *)(s->body + EXTRAS_OFFSET))[BLOCKED(winner * TEAM, EXTRAS) + k * BLOCK];
#endif
#endif
}

// The record is the best point evaluated; the first point takes it even with a NaN.
INLINE void keep_record(Swarm *s, int winner) {
  const Score score = SCORE_AT(s->scores, winner);
  if (!beats(score, record_of(s)) && s->evals > 0) return;
  s->record_value = score.value, s->record_violation = score.violation, s->improved = 1;
  if (!POLISHING) s->improved_at = s->iteration;
  keep_extras(s, winner);
#if IN_REGISTERS && FUSED
  if (s->me == winner) EACH_DIM(j, d) s->record_x[d] = OWN(s->x, j);
  REJOIN;
#else
  EACH_ITEM(d, COORDS) s->record_x[d] = ROW_ENTRY((GLOBAL const gene *)(s->body + X_OFFSET), winner, d);
#endif
  // After the barriers in best_of, PoCL 3.1 would let the first thread decide the branch above for all.
  if (SQUAD == 1 && LANES > SEARCHED_ALONE) BARRIER;
}

typedef struct {
  i64 evals;
  scalar value, violation;
} Note;

// Improvements go into a ring that the host empties before it can fill.
INLINE void note_improvement(Swarm *s) {
  if (!s->job.notes_kept) return;
  if (THREAD == 0) {
    const Note note = {s->evals, s->record_value, s->record_violation};
    ((GLOBAL Note *)s->exchange)[(i64)s->index * s->job.notes_kept + (s->notes & (s->job.notes_kept - 1))] = note;
  }
  REJOIN;
  s->notes++;
}

// Methods only ever see whole steps.
INLINE void end_step(Swarm *s) {
  const bool ends_iteration = PHASE(update);
  s->steps++, s->improved = 0;
  if (POLISHING) s->polishing = 2;
  else s->iteration += ends_iteration;
}
