// The phases of multistart Levenberg-Marquardt: where descents start, when they are given up, and when a search has seen
// enough of them. Requires the scheme of `Levenberg`.
#include "levenberg.h"

enum {
  START_FIRST,        // a particle's first
  START_INDEPENDENT,  // a later one, drawn from the box
  START_PERTURBED,    // built from the incumbent, so its result is no evidence
  START_NONE          // the particle has not been wanted yet
};
// What a particle tells its swarm when its descent ends, as bits. In a search that widens, it sends the last until then.
enum { END_REACHED = 1, END_OF_FIRST_START = 2, END_IS_EVIDENCE = 4, END_IS_DETERMINED = 8, END_OF_FIRST_IS_PENDING = 16 };

// A search begins with MULTISTART_FIRST_WIDTH particles, and takes on more as it finds that it needs many starts.
#define MULTISTART_WIDENS (MULTISTART_FIRST_WIDTH < POPULATION)
#define MULTISTART_WIDTH (MULTISTART_WIDENS ? s->wanted : POPULATION)
#define MULTISTART_WIDTH_STEP 8  // particles, which fill the widest SIMD register in float64

#define MULTISTART_AGREEMENT (DOUBLE ? K(1e-6) : K(1e-4))  // losses this close, relatively, are taken for the same minimum
#define MULTISTART_LOOSEST_AGREEMENT K(3e-3)               // the same, for the roughest model
#define MULTISTART_WINDOW K(8)                             // iterations over which a descent's progress is judged
#define MULTISTART_PERTURBED_SHARE K(0.5)                  // of the starts
#define MULTISTART_SHRUNK_SHARE K(0.25)                    // of the starts
#define MULTISTART_SHRUNK_VARIABLES K(0.75)                // the share of its variables that such a start shrinks

INLINE void multistart_begin(Swarm *s) {
  s->best_loss = INF;
  s->best_end_loss = INF;
  s->wanted = s->first_starts_running = MULTISTART_FIRST_WIDTH;
#ifdef MULTISTART_NOTES_RUNNER_UP
  s->runner_up_loss = INF;
#endif
}

// Boxes are often far wider than their parameters, so some starts shrink some variables towards the value nearest 0. Once
// the first starts have disagreed, other starts keep the incumbent but for a few variables, moved by any distance.
INLINE void multistart_draw(Swarm *s, mask starting) {
  Rng *g = &s->team_rng;
  const real choice = random_unit(g);
  const mask is_first = splat_mask(s->steps == 0) | (splat_mask(MULTISTART_WIDENS) & (MINE(s->start_kind) == START_NONE));
  const bool have_disagreed = s->first_starts_running == 0 || MULTISTART_WIDTH > MULTISTART_FIRST_WIDTH;
  const mask perturbs = splat_mask(have_disagreed && s->best_end_loss < LARGEST) & NOT(is_first) & (choice < MULTISTART_PERTURBED_SHARE);
  const mask shrinks = choice > K(1) - MULTISTART_SHRUNK_SHARE;
  const real spread = HAS_OPEN_VARIABLES ? random_unit(g) : splat(1);
  const slot always_moved = random_below(g, DIM);
  const mask given = splat_mask(s->steps == 0) & (ME < s->job.start_count);
  EACH_VARIABLE(d) {
    const real low = splat(s->low[d]);
    const real high = splat(s->high[d]);
    real draw, scale;
    random_unit_pair(g, &draw, &scale);
    scale = scale * scale * scale * scale;
    real x = low + (high - low) * random_unit(g);
    x = SPREAD_FROM_START(d, x, spread);
    const real nearest_zero = clamp_real(splat(0), low, high);
    if (KIND_OF_VARIABLE(d) == VARIABLE_PLAIN || IS_STRETCHED_VARIABLE(d))
      x = pick(shrinks & (draw < MULTISTART_SHRUNK_VARIABLES), nearest_zero + (x - nearest_zero) * scale, x);
    if (any_lane(perturbs)) {
      const real best = splat(s->incumbent_x[d]);
      const real moved = pick(choice < K(0.5) * MULTISTART_PERTURBED_SHARE, x, best + (x - best) * scale);
      x = pick(perturbs, pick((always_moved == d) | (draw < K(1.5) / (DIM + 1)), moved, best), x);
    }
    if (any_lane(given)) x = pick(given, READ_AT(s->starts, pick_slot(given, ME, splat_slot(0)) * DIM + d), x);
    OWN(s->levenberg_trial_x, d) = pick(starting, clamp_real(x, low, high), OWN(s->levenberg_trial_x, d));
  }
  const slot kind = pick_slot(perturbs, splat_slot(START_PERTURBED), pick_slot(is_first, splat_slot(START_FIRST), splat_slot(START_INDEPENDENT)));
  MINE(s->start_kind) = pick_slot(starting, kind, MINE(s->start_kind));
}

INLINE void multistart_propose(Swarm *s) {
  const mask starting = levenberg_is_starting(s);
  if (any_lane(starting)) multistart_draw(s, starting);
  levenberg_propose(s);
}

// A descent ends when it has converged, has arrived where another did, or gains too little to catch up with the incumbent.
// One from the user's x0 is never given up for being behind.
INLINE mask multistart_is_finished(Swarm *s, real noise) {
  const real loss = MINE(s->levenberg_loss);
  const real tolerance = LEVENBERG_TOLERANCE * sf_abs(loss) + noise;
  const mask given = (MINE(s->start_kind) == START_FIRST) & (ME < s->job.start_count);
  const real least_reduction = pick(given, splat(0), greater(loss - s->best_loss, splat(0)) * s->job.least_progress);
  const mask converged = NOT(sf_abs(MINE(s->levenberg_predicted_reduction)) > tolerance + K(1e-3) * least_reduction) | (loss >= LARGEST);
  const mask duplicate = (loss >= s->best_end_loss) & (loss <= s->best_end_loss + s->best_end_noise_floor);

  const real windows = (MINE(s->levenberg_iterations) - K(1)) / MULTISTART_WINDOW;
  const mask ends_window = windows == sf_floor(windows);
  const real reduction = MINE(s->window_start_loss) - loss;
  // No reduction at all is a run of rejected steps, which the growing damping ends by itself.
  const mask too_slow = ends_window & (windows > K(0)) & (reduction > K(0)) &
                        (reduction < least_reduction + K(100) * LEVENBERG_TOLERANCE * sf_abs(loss));
  MINE(s->window_start_loss) = pick(ends_window, loss, MINE(s->window_start_loss));
  return converged | duplicate | too_slow;
}

// How far apart two descents to one minimum can end because a solver's error makes the model rough.
INLINE real multistart_model_noise(Swarm *s) {
  const scalar noise = s->job.objective_noise;
  if (noise == 0) return splat(0);
  real change = lesser(splat(K(100) * noise), splat(MULTISTART_LOOSEST_AGREEMENT)) * sf_abs(MINE(s->levenberg_loss));
  EACH_VARIABLE(d) {
    const real error = noise * lesser(sf_abs(OWN(s->levenberg_x, d)), splat(s->high[d] - s->low[d]));
    change += GAUSS_NEWTON(d, d) * error * error;
  }
  return change;
}

INLINE slot bit_if(mask m, int bit) { return pick_slot(m, splat_slot(bit), splat_slot(0)); }

INLINE void multistart_accept(Swarm *s) {
  levenberg_accept(s);
  const real noise = levenberg_rounding_noise(s);
  const mask finished = multistart_is_finished(s, noise);
  slot flags = splat_slot(0);
  if (any_lane(finished)) {
    const real loss = MINE(s->levenberg_loss);
    flags = END_REACHED | bit_if(MINE(s->start_kind) == START_FIRST, END_OF_FIRST_START);
    flags |= bit_if(levenberg_is_determined(s), END_IS_DETERMINED);
    flags |= bit_if((loss < LARGEST) & (MINE(s->start_kind) != START_PERTURBED), END_IS_EVIDENCE);
    flags = pick_slot(finished, flags, splat_slot(0));
    PUT(s->end_losses, loss);
    PUT(s->end_noise_floors, MULTISTART_AGREEMENT * sf_abs(loss) + K(16) * noise + multistart_model_noise(s));
    levenberg_start(s, finished);
  }
#if MULTISTART_WIDENS  // a particle that is not wanted has the worst score, so it has just finished
  flags |= bit_if(NOT(finished) & (MINE(s->start_kind) == START_FIRST), END_OF_FIRST_IS_PENDING);
  MINE(s->start_kind) = pick_slot(ACTIVE, MINE(s->start_kind), splat_slot(START_NONE));
#endif
  PUT_SLOT(s->end_flags, flags);
}

INLINE void multistart_count_end(Swarm *s, int flags, scalar loss, scalar noise_floor) {
#ifdef MULTISTART_NOTES_RUNNER_UP
  const scalar worse = MAX(loss, s->best_end_loss);
  if (worse > MIN(loss, s->best_end_loss) + noise_floor) s->runner_up_loss = MIN(s->runner_up_loss, worse);
#endif
  if (loss + noise_floor < s->best_end_loss) {
    s->agreed = 0;
    // The descents under way know nothing of this minimum, so they may use up only a little of the patience.
    s->starts_without_improvement = MULTISTART_WIDENS ? MIN(s->job.patience / 4 - s->wanted, 0) : 0;
  }
  if (loss < s->best_end_loss) {
    s->best_end_loss = loss;
    s->best_end_noise_floor = noise_floor;
  }
  s->starts_without_improvement += loss < LARGEST;
  if (!(flags & END_IS_EVIDENCE)) return;
  s->completed_starts++;
  s->agreed += (flags & END_IS_DETERMINED) && loss <= s->best_end_loss + s->best_end_noise_floor;
}

// How many independent starts the search will take before enough agree or its patience ends. The first starts that are
// still running are given the benefit of the doubt.
INLINE scalar multistart_starts_needed(const Swarm *s) {
  const scalar share = (scalar)(s->agreed + s->first_starts_running + 1) / (s->completed_starts + s->first_starts_running + 1);
  return MIN(s->job.agreement_threshold / (share * share), (1 - MULTISTART_PERTURBED_SHARE) * s->job.patience);
}

// The descents under way when a search ends are wasted, so its width is a share of the number that are still to come.
INLINE void multistart_widen(Swarm *s) {
  const scalar independent = multistart_starts_needed(s) - s->completed_starts - s->first_starts_running;
  const scalar to_come = MIN(independent / (1 - MULTISTART_PERTURBED_SHARE), s->job.patience - MAX(s->starts_without_improvement, 0));
  const int width = (int)MIN(s->job.width_share * to_come, POPULATION);
  s->wanted = MAX(s->wanted, width / MULTISTART_WIDTH_STEP * MULTISTART_WIDTH_STEP);
}

INLINE bool multistart_update(Swarm *s) {
  int first_pending = POPULATION;  // the lowest particle that is still in its first descent
  for (int i = 0; i < MULTISTART_WIDTH; i++) {
    const int flags = s->end_flags[i];
    if (MULTISTART_WIDENS && flags == END_OF_FIRST_IS_PENDING) first_pending = MIN(first_pending, i);
    if (!(flags & END_REACHED)) continue;
    multistart_count_end(s, flags, s->end_losses[i], s->end_noise_floors[i]);
    s->first_starts_running -= i < MULTISTART_FIRST_WIDTH && flags & END_OF_FIRST_START;
  }
  s->best_loss = s->incumbent_value;
  // The smaller the share of starts that agree, the more minima there are, and the more starts must agree.
  const bool enough_agree = s->agreed > 0 && (scalar)s->agreed * s->agreed >= s->job.agreement_threshold * s->completed_starts;
  const bool out_of_patience = s->starts_without_improvement >= s->job.patience;
  const bool descending = s->job.patience && s->incumbent_value < s->best_end_loss;
  // Fast descents must not outvote slow ones. So as many as the search needs are awaited by their numbers, whichever end first.
  const bool awaits = s->first_starts_running > 0 || (first_pending < POPULATION && first_pending < multistart_starts_needed(s));
  s->has_converged = s->job.may_converge && !awaits && !descending && (enough_agree || out_of_patience);
  if (MULTISTART_WIDENS && !s->has_converged) multistart_widen(s);
  return true;
}
