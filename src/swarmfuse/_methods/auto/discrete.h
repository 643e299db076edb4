// The phases of the default method for bits and permutations. A swarm runs restarts of annealing that double in length,
// with some of the genetic algorithm between them. Requires the scheme of `discrete_scheme`.
#include "../annealing/solver.h"
#include "../ga/ga.h"

#define DISCRETE_GA_SHARE K(0.08)        // of the evaluations
#define DISCRETE_GA_FAVOUR 6             // multiplies it while the GA has found the incumbent
#define DISCRETE_GA_PATIENCE 8           // in sweeps
#define DISCRETE_LAST_RESTART_RATIO 16   // once the budget has room for fewer of the next restart, one takes all of it
#define DISCRETE_SCHEDULE_SHARE K(0.97)  // of what is left of the budget; the quench has the rest

#define DISCRETE_RUNS_GA (s->discrete_kind == DISCRETE_KIND_GA)
#define DISCRETE_DRAWS_POINTS (s->discrete_steps == 0)

// The score on which a Swarm's or a Head's restarts agree.
#define DISCRETE_AGREED_SCORE(swarm) make_score((swarm)->discrete_value, (swarm)->discrete_violation)

INLINE void discrete_begin(Swarm *s) {
  const int given = s->job.start_count - s->swarm * POPULATION;
  s->wanted = MIN(MAX(s->job.annealing_neighbours, given), POPULATION);
  s->discrete_next_length = s->job.discrete_first_length;
  s->discrete_value = s->discrete_violation = INF;
  s->next_sync = DISCRETE_SYNC_ITERATIONS;
}

INLINE void discrete_propose(Swarm *s) {
  if (s->steps > 0) s->job.start_count = 0;  // only the first step has x0
  if (DISCRETE_DRAWS_POINTS) ga_initialise(s);
  else if (DISCRETE_RUNS_GA) ga_breed(s);
  else annealing_propose(s);
}

INLINE void discrete_accept(Swarm *s) {
  if (!DISCRETE_DRAWS_POINTS && !DISCRETE_RUNS_GA) annealing_accept(s);
  else keep_as_parents(s, splat_mask(DISCRETE_DRAWS_POINTS) | (ME != s->elite) | not_worse_than_parent(s));
}

// ---- The next restart

// The evaluations that a schedule may take, under the tightest budget.
INLINE scalar discrete_evals_left(const Swarm *s) {
  const scalar by_evals = (scalar)(MIN(s->budget, s->job.evals_in_time) - s->evals);
  const scalar by_iterations = (scalar)(s->job.max_iters - s->iteration) * POPULATION;
  return MAX(DISCRETE_SCHEDULE_SHARE * MIN(by_evals, by_iterations), 1);
}

// The GA runs when it is far enough behind its share to finish a restart. The incumbent is reheated with what is too
// little for a restart of the usual length, and in every other restart while no independent one has beaten `x0`'s line.
INLINE int discrete_choose(Swarm *s) {
  const scalar left = discrete_evals_left(s);
  const scalar length = s->discrete_next_length;
  const bool is_last = left < MIN(DISCRETE_LAST_RESTART_RATIO * length, 2 * s->job.discrete_longest);
  const scalar ga_share = DISCRETE_GA_SHARE * (s->discrete_favourite == DISCRETE_KIND_GA ? DISCRETE_GA_FAVOUR : 1);
  const scalar ga_arrears = ga_share * (scalar)s->evals - (scalar)s->discrete_ga_evals;
  const bool follows_reheat = s->discrete_kind == DISCRETE_KIND_REHEAT;
  const bool favours_reheat = s->discrete_favourite == DISCRETE_KIND_REHEAT && (is_last || !follows_reheat);
  s->discrete_length = (i64)(is_last ? left : length);
  s->discrete_steps = 0;
  if (!is_last && ga_arrears > 2 * DISCRETE_GA_PATIENCE * s->job.annealing_sweep) {
    s->discrete_kind = DISCRETE_KIND_GA;
    s->discrete_length = (i64)(2 * ga_arrears);
    s->wanted = POPULATION;
  } else if (favours_reheat || (s->steps > 0 && 2 * left < length)) {
    s->discrete_kind = DISCRETE_KIND_REHEAT;
    s->discrete_steps = 1;
    return annealing_start(s, -1, s->discrete_length);
  } else {
    s->discrete_kind = DISCRETE_KIND_ANNEALING;
    s->discrete_next_length = MIN(2 * (scalar)s->discrete_length, s->job.discrete_longest);
    s->wanted = s->job.annealing_neighbours;
    if (s->steps == 0) return PASS_START;  // the first step has drawn its points already
  }
  return PASS_READY;
}

// ---- A finished restart

// Equal values on a plateau are weak evidence: many points have that value, and a way down may start from few of them.
// So they count only after a long restart, and where all is flat only after one that could have tried every point.
INLINE bool discrete_is_evidence(const Swarm *s) {
  const scalar length = (scalar)s->annealing_length;
  if (s->discrete_kind != DISCRETE_KIND_ANNEALING || !(s->annealing_best_value < LARGEST)) return false;
  if (length >= s->job.discrete_exhaustive_length) return true;
  const bool is_flat = s->annealing_temperature == 0;
  return !is_flat && (!s->annealing_has_ties || length >= s->job.discrete_plateau_length);
}

// The evaluations are those of one swarm. On a plateau, so is the number of restarts that must agree.
INLINE bool discrete_trusts_agreement(const Swarm *s, int agreed, bool is_on_plateau, i64 evals, i64 found_at) {
  const bool seeks_agreement = s->job.may_converge && !(s->job.target > -INF);
  const int needed = s->job.discrete_agreement * (is_on_plateau ? SWARMS : 1);
  return seeks_agreement && agreed >= needed && (scalar)evals >= s->job.discrete_patience + 3 * (scalar)found_at;
}

INLINE int discrete_conclude(Swarm *s) {
  const Score incumbent = incumbent_of(s);
  if (!annealing_ties(DISCRETE_AGREED_SCORE(s), incumbent)) {
    s->discrete_value = incumbent.value;
    s->discrete_violation = incumbent.violation;
    s->discrete_agreeing = 0;
    s->discrete_is_on_plateau = 0;
    s->discrete_found_at = s->evals;
    s->discrete_favourite = s->discrete_kind;
  }
  if (discrete_is_evidence(s) && annealing_ties(annealing_best(s), incumbent)) {
    s->discrete_agreeing++;
    s->discrete_is_on_plateau |= s->annealing_has_ties;
  } else if (discrete_is_evidence(s) && s->discrete_is_on_plateau) {
    s->discrete_agreeing = 0;  // restarts of this length are not reliable here, so only an unbroken series counts
  }
  s->has_converged = !SYNCHRONISES && discrete_trusts_agreement(s, s->discrete_agreeing, s->discrete_is_on_plateau, s->evals, s->discrete_found_at);
  return PASS_CHOOSE;
}

// ---- A step

// The GA ends when its best has stood for half of its life and some sweeps more, or has had its evaluations.
INLINE int discrete_judge_ga(Swarm *s) {
  const Score best = SCORE_AT(s->parent_scores, s->elite);
  if (s->discrete_steps == 1 || beats(best, make_score(s->discrete_ga_value, s->discrete_ga_violation))) {
    s->discrete_ga_value = best.value;
    s->discrete_ga_violation = best.violation;
    s->discrete_ga_improved_at = s->discrete_steps;
  }
  s->discrete_ga_evals += POPULATION;
  const scalar overdue = (scalar)(s->discrete_steps - 2 * s->discrete_ga_improved_at) * POPULATION;
  const bool is_spent = s->discrete_steps * POPULATION > s->discrete_length;
  return is_spent || overdue > DISCRETE_GA_PATIENCE * s->job.annealing_sweep ? PASS_FINISHED : PASS_READY;
}

INLINE int discrete_pass(Swarm *s, int pass) {
  if (pass == PASS_FINISHED) return discrete_conclude(s);
  if (pass == PASS_CHOOSE) return discrete_choose(s);
  if (DISCRETE_RUNS_GA) return discrete_judge_ga(s);
  if (pass != PASS_START) return annealing_pass(s, pass);
  s->discrete_steps = 1;
  return annealing_start(s, s->elite, s->discrete_length);
}

// An iteration is as many evaluations as a generation of the GA has.
INLINE bool discrete_update(Swarm *s) {
  s->discrete_iteration_evals += s->wanted;
  const bool ends_iteration = s->steps == 0 || s->discrete_iteration_evals >= POPULATION;
  if (ends_iteration) s->discrete_iteration_evals = 0;
  if (DISCRETE_DRAWS_POINTS || DISCRETE_RUNS_GA) s->elite = best_of(s->team, s->parent_scores, s->wanted);
  // A start from x0, or from the incumbent of a migrated checkpoint, is a reheat.
  if (s->steps == 0 && (s->swarm * POPULATION + s->elite < s->job.start_count || s->evals > s->wanted))
    s->discrete_favourite = DISCRETE_KIND_REHEAT;
  const int first_pass = s->steps == 0 ? PASS_CHOOSE : DISCRETE_DRAWS_POINTS ? PASS_START : PASS_RESUME;
  s->discrete_steps++;
  // The budget may prove shorter than planned, if it is one of time.
  s->annealing_length = MIN(s->annealing_length, s->annealing_evals + MAX(s->job.evals_in_time - s->evals, 0));
  RUN_PASSES(first_pass, discrete_pass)
  if (!SYNCHRONISES) s->agreed = annealing_ties(DISCRETE_AGREED_SCORE(s), incumbent_of(s)) ? s->discrete_agreeing : 0;
  return ends_iteration;
}

#if SYNCHRONISES
// The swarms exchange no points, so that they stay independent. They only count the restarts that agree.
INLINE i64 discrete_sync(Swarm *s, int best_swarm) {
  int agreed = 0;
  bool is_on_plateau = false;
  i64 found_at = s->evals;
  for (int k = 0; k < SWARMS; k++) {
    GLOBAL const Head *head = s->heads + k;
    if (!annealing_ties(DISCRETE_AGREED_SCORE(head), incumbent_of(s))) continue;
    agreed += head->discrete_agreeing;
    is_on_plateau |= head->discrete_is_on_plateau;
    found_at = MIN(found_at, head->discrete_found_at);
  }
  EACH_ITEM(k, SWARMS) s->heads[k].agreed = agreed;
  s->has_converged = discrete_trusts_agreement(s, agreed, is_on_plateau, s->evals / SWARMS, found_at);
  return s->iteration + DISCRETE_SYNC_ITERATIONS;
}

INLINE void discrete_after_sync(Swarm *s) {}
#endif
