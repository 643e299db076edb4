// The parts of one step that both drivers share: propose, score, keep the incumbent, accept, update, apply the stop rules.
#include "interrupts.h"
#define POLISHING (POLISH && s->polishing)
#if POLISH && !defined(METHOD_POLISHES)
#define PHASE(phase) (POLISHING ? polish_##phase(s) : METHOD(phase)(s))
#else
#define PHASE(phase) METHOD(phase)(s)
#endif

// A step without points, which serves only the method's wide phase. It costs no evaluation, so a spent budget allows it.
#define IS_WIDE_STEP (HAS_WIDE_PHASE && s->wanted == 0 && !POLISHING)

// A CPU skips the registers that hold no wanted particle, and the staged driver such tiles, except in the first step, which
// seeds every stream.
#define BUSY_PARTICLES (s->steps ? s->wanted : POPULATION)

// A group's number in the whole grid, of which a worker may launch only a range. Workers never share a short step.
#if INTERRUPTIBLE
#define GROUP_IN_GRID ((GROUP + job.first_group) & 0x7fffffff)  // so that the compiler still knows its sign
#else
#define GROUP_IN_GRID GROUP
#endif

// A swarm's part of its run's evaluations, less those held back for the polish.
INLINE i64 share_of_budget(const Swarm *s) {
  const i64 total = s->job.max_evals - s->job.reserve;
  return STARTS_NARROW ? total * (s->swarm == 0) : total / SWARMS + (s->swarm < total % SWARMS);
}

// End the method's search, and hand over to the polish if there is one. `spare` is what the run may still evaluate.
// A macro, because it serves both a Swarm and a Head.
#define END_SEARCH(swarm, why, spare, job)                                                    \
  do {                                                                                        \
    const i64 grant_ = (spare) < (job).polish_evals ? (spare) : (job).polish_evals;           \
    (swarm)->status = (why);                                                                  \
    if (POLISH && (why) != STATUS_TARGET && grant_ > 0 && (swarm)->incumbent_value < LARGEST) {         \
      (swarm)->method_status = (why), (swarm)->status = STATUS_RUNNING, (swarm)->polishing = POLISH_STARTING;             \
      (swarm)->method_wanted = (swarm)->wanted, (swarm)->budget = (swarm)->evals + grant_;             \
      (swarm)->wanted = (swarm)->done = (swarm)->proposed = (swarm)->has_converged = 0;             \
      (swarm)->improved = 0;                                                                  \
    }                                                                                         \
  } while (0)

INLINE void apply_stop_rules(Swarm *s) {
  const bool on_target = s->incumbent_value <= s->job.target && (!CONSTRAINED || s->incumbent_violation == 0);
  const bool stalled = !SYNCHRONISES && s->iteration - s->improved_at > s->job.stall;
  const bool out_of_iterations = s->iteration > s->job.max_iters, spent = s->evals >= s->budget && !IS_WIDE_STEP;
  if (!(on_target | s->has_converged | spent | (!POLISHING & (stalled | out_of_iterations)))) return;
  const int why = on_target ? STATUS_TARGET : s->has_converged ? STATUS_CONVERGED : stalled ? STATUS_STALL : out_of_iterations ? STATUS_MAX_ITERS : STATUS_MAX_EVALS;
  if (POLISHING) {
    s->status = on_target ? STATUS_TARGET : s->method_status;
  } else if (SYNCHRONISES) {
    s->status = why;  // whether the run ends is decided when its swarms synchronise
  } else {
    END_SEARCH(s, why, s->job.max_evals - s->evals, s->job);
  }
}

INLINE bool may_step(const Swarm *s) {
  return s->status == STATUS_RUNNING && (POLISHING || (s->iteration < s->job.pause && (!SYNCHRONISES || s->iteration < s->pause_at)));
}

// The swarm's work before any step of a launch: its start, or what follows a synchronisation.
INLINE void initialise(Swarm *s) {
  if (!s->begun) {
    s->begun = 1;
    s->wanted = POPULATION;
    s->budget = share_of_budget(s);
    if (s->evals == 0) s->incumbent_value = s->incumbent_violation = INF;  // a migrated checkpoint has an incumbent
    METHOD(begin)(s);
    s->pause_at = s->next_sync <= s->job.stall ? s->next_sync : s->job.stall + 1;
  }
#if SYNCHRONISES
  if (s->sync_pending && !POLISHING) {
    s->sync_pending = 0;
    METHOD(after_sync)(s);
  }
  BARRIER;
#endif
  if (s->status == STATUS_RUNNING && (!s->proposed || s->evals >= s->budget)) apply_stop_rules(s);
}

// How many of this step's points the budget covers.
INLINE int affordable(const Swarm *s) {
  const i64 left = s->budget - s->evals + s->done;
  return left < s->wanted ? (int)left : s->wanted;
}

// A step that was cut short keeps its points, so that it can go on as if it never was.
PARTICLE_PHASE void propose_here(Swarm *s) {
  if (UNLIKELY(s->proposed)) return;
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

PARTICLE_PHASE void accept_here(Swarm *s) { PHASE(accept); }

#if OUTLINED
#define RUN_PARTICLE_PHASE(phase) store_frame(s), outlined_##phase(s->frame, s->me * TEAM + MEMBER)
#else
#define RUN_PARTICLE_PHASE(phase) phase##_here(s)
#define OPEN_FRAME(s)
#endif
INLINE void propose(Swarm *s) { RUN_PARTICLE_PHASE(propose); }
INLINE void accept(Swarm *s) { RUN_PARTICLE_PHASE(accept); }

// Take the objective's outputs for the particles at hand, of which those before `upto` count.
INLINE void take_outputs(Swarm *s, const real *out, int upto) {
  const Scores scores = scores_of(out[OUTPUT_VALUE_AT] * s->job.sign, CONSTRAINED ? out[OUTPUT_VIOLATION_AT] : splat(0));
  s->score = pick_scores(ME < upto, scores, worst_scores());
  PUT_SCORE(s->scores, s->score);
#if EXTRA_OUTPUTS
  UNROLL_OWN for (int k = FIRST_EXTRA_OUTPUT; k < OUTPUTS_OF_EVERY_STEP; k++) EXTRA_OUTPUT(k) = out[k];
  if (WANTS_DERIVATIVES) UNROLL_OWN for (int k = OUTPUTS_OF_EVERY_STEP; k < OUTPUTS; k++) EXTRA_OUTPUT(k) = out[k];
#endif
}

#if OUTPUTS > 256  // a long row stays off a CPU's stack
#define DECLARE_OUTPUTS(name) SCRATCH(real, name, OUTPUTS + 1)
#else
#define DECLARE_OUTPUTS(name) real name[OUTPUTS + 1]
#endif

#if !EXTERNAL
// Returns whether the host's signal has left the particles at hand without a score.
INLINE bool score_points(Swarm *s, int upto) {
  DECLARE_OUTPUTS(out);
  const bool skipped = skips_evaluation(s, upto);
  if (UNLIKELY(skipped)) {
    UNROLL_OWN for (int k = 0; k <= OUTPUTS; k++) out[k] = splat(0);
  } else {
    evaluate(s, out);
  }
  const bool cut = (skipped || was_abandoned(s)) && s->me < upto;
  if (!FUSED && cut) NOTE_CUT(s);
  count_flags(s, out, cut ? 0 : upto);
  take_outputs(s, out, cut ? 0 : upto);
  return cut;
}
#endif

// The incumbent's derivatives stay with it, for the host's statistics.
INLINE void save_extra_outputs(Swarm *s, int winner) {
#if EXTRA_OUTPUTS
  if (DERIVATIVES_ON_REQUEST && !s->job.checks_derivatives) return;
  GLOBAL scalar *kept = s->heads[s->swarm].incumbent_outputs;
#if IN_REGISTERS && FUSED
  if (THREAD == winner * TEAM) UNROLL for (int k = 0; k < EXTRA_OUTPUTS; k++) kept[k] = s->extra_outputs[k];
#else
  EACH_ITEM(k, EXTRA_OUTPUTS) kept[k] = ((GLOBAL const scalar *)(s->body + EXTRA_OUTPUTS_OFFSET))[BLOCKED(winner * TEAM, EXTRA_OUTPUTS) + k * BLOCK];
#endif
#endif
}

// The incumbent is the best point evaluated; the first point takes it even with a NaN.
INLINE void update_incumbent(Swarm *s, int winner) {
  const Score score = SCORE_AT(s->scores, winner);
  if (!beats(score, incumbent_of(s)) && s->evals > 0) return;
  s->incumbent_value = score.value;
  s->incumbent_violation = score.violation;
  s->improved = 1;
  if (!POLISHING) s->improved_at = s->iteration;
  save_extra_outputs(s, winner);
#if IN_REGISTERS && FUSED
  if (s->me == winner) EACH_DIM(j, d) s->incumbent_x[d] = OWN(s->x, j);
  RECONVERGE;
#else
  EACH_ITEM(d, COORDS) s->incumbent_x[d] = ROW_ENTRY((GLOBAL const gene *)(s->body + X_OFFSET), winner, d);
#endif
  // After the barriers in best_of, PoCL 3.1 would let the first thread decide the branch above for all.
  if (WARP == 1 && POPULATION > SEARCHED_ALONE) BARRIER;
}

typedef struct {
  i64 evals;
  scalar value, violation;
} HistoryEntry;

// A run's evaluations, as far as a swarm can tell. A method whose swarms do not advance together defines this itself.
#ifndef RUN_EVALS
#define RUN_EVALS(s) ((s)->evals * SWARMS)
#endif

// Improvements go into a ring that the host empties before it can fill.
INLINE void append_history(Swarm *s) {
  if (!s->job.history_capacity) return;
  if (THREAD == 0) {
    const HistoryEntry entry = {RUN_EVALS(s), s->incumbent_value, s->incumbent_violation};
    ((GLOBAL HistoryEntry *)s->exchange)[(i64)s->index * s->job.history_capacity + (s->history_count & (s->job.history_capacity - 1))] = entry;
  }
  RECONVERGE;
  s->history_count++;
}

// Methods only ever see whole steps.
INLINE void end_step(Swarm *s) {
  const bool ends_iteration = PHASE(update);
  s->steps++, s->improved = 0;
  if (POLISHING) s->polishing = POLISH_RUNNING;
  else s->iteration += ends_iteration;
}
