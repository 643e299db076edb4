// Where descents start, when they are given up, and when a search has seen enough of them.
#include "levenberg.h"

// A start's origin. A pioneer is a lane's first; a variation is built from the incumbent, so its result is no evidence.
enum { PIONEER, INDEPENDENT, VARIATION };
// What a lane tells its swarm, as bits.
enum { ENDED = 1, WAS_PIONEER = 2, VOTES = 4, DETERMINED = 8 };

#define AGREEMENT (DOUBLE ? K(1e-6) : K(1e-4))  // losses this close, relatively, are taken for the same minimum
#define WINDOW K(8)  // steps over which a descent's progress is judged
#define VARYING K(0.5)  // the shares of starts of each kind
#define SHRINKING K(0.25)

INLINE void multistart_begin(Swarm *s) { s->lowest = s->level = INF, s->pioneers = POPULATION; }

// Boxes are often far wider than their parameters, so some starts shrink some variables towards the value nearest 0.
// Once the pioneers have disagreed, other starts keep the incumbent but for a few variables, moved by any distance.
INLINE void draw_starts(Swarm *s, mask fresh) {
  Rng *g = &s->team_rng;
  const real kind = random_unit(g);
  const mask varies = splat_mask(s->pioneers == 0 && s->level < LARGEST) & (kind < VARYING);
  const mask shrinks = kind > K(1) - SHRINKING;
  const slot surely = random_below(g, DIM);
  const mask given = splat_mask(s->steps == 0) & (ME < s->job.start_count);
  EACH_VARIABLE(d) {
    const real low = splat(s->low[d]), high = splat(s->high[d]);
    real chance, reach;
    random_unit_pair(g, &chance, &reach);
    reach = reach * reach * reach * reach;
    real x = low + (high - low) * random_unit(g);
    const real anchor = clamp_real(splat(0), low, high);
    if (!LEVENBERG_CODED || s->codes[5 * d] == 0) x = pick(shrinks & (chance < K(0.75)), anchor + (x - anchor) * reach, x);
    if (any_lane(varies)) {
      const real best = splat(s->incumbent_x[d]);
      const real moved = pick(kind < K(0.5) * VARYING, x, best + (x - best) * reach);
      x = pick(varies, pick((surely == d) | (chance < K(1.5) / (DIM + 1)), moved, best), x);
    }
    if (any_lane(given)) x = pick(given, READ_AT(s->starts, pick_slot(given, ME, splat_slot(0)) * DIM + d), x);
    OWN(s->trial, d) = pick(fresh, clamp_real(x, low, high), OWN(s->trial, d));
  }
  const slot origin = pick_slot(varies, splat_slot(VARIATION), splat_slot(s->steps ? INDEPENDENT : PIONEER));
  MINE(s->origin) = pick_slot(fresh, origin, MINE(s->origin));
}

INLINE void multistart_propose(Swarm *s) {
  const mask fresh = MINE(s->age) == 0;
  if (any_lane(fresh)) draw_starts(s, fresh);
  EACH_DIM(j, d) EACH_VARIABLE(k) if (k == d) OWN(s->x, j) = OWN(s->trial, k);  // constant indices keep registers
}

// A descent ends when it has converged, has arrived where another did, or gains too little to catch up with the incumbent.
// One from the user's x0 is never given up for being behind.
INLINE mask is_over(Swarm *s, real noise) {
  const real height = MINE(s->height), floor = TOLERANCE * sf_abs(height) + noise;
  const mask given = (MINE(s->origin) == PIONEER) & (ME < s->job.start_count);
  const real lag = pick(given, splat(0), greater(height - s->lowest, splat(0)) * s->job.haste);
  const mask converged = NOT(sf_abs(MINE(s->promised)) > floor + K(1e-3) * lag) | (height >= LARGEST);
  const mask arrived = (height >= s->level) & (height <= s->level + s->blur);

  const real windows = (MINE(s->age) - K(1)) / WINDOW;
  const mask due = windows == sf_floor(windows);
  const real gain = MINE(s->milestone) - height;
  // No gain at all is a run of rejected steps, which the growing damping ends by itself.
  const mask crawling = due & (windows > K(0)) & (gain > K(0)) & (gain < lag + K(100) * TOLERANCE * sf_abs(height));
  MINE(s->milestone) = pick(due, height, MINE(s->milestone));
  return converged | arrived | crawling;
}

INLINE slot flag(mask m, int bit) { return pick_slot(m, splat_slot(bit), splat_slot(0)); }

INLINE void multistart_accept(Swarm *s) {
  judge_trial(s);
  plan_trial(s);
  const real noise = rounding_noise(s);
  const mask over = is_over(s, noise);
  slot ending = splat_slot(0);
  if (any_lane(over)) {
    const mask usable = MINE(s->height) < LARGEST;
    ending = ENDED | flag(MINE(s->origin) == PIONEER, WAS_PIONEER) | flag(is_determined(s), DETERMINED);
    ending = pick_slot(over, ending | flag(usable & (MINE(s->origin) != VARIATION), VOTES), splat_slot(0));
    PUT(s->end_values, MINE(s->height));
    PUT(s->end_blurs, AGREEMENT * sf_abs(MINE(s->height)) + K(16) * noise);
    MINE(s->age) = pick(over, splat(0), MINE(s->age));
  }
  PUT_SLOT(s->endings, ending);
}

// `level` is the lowest value at which a descent has ended, and `blur` the distance within which others agree with it.
INLINE void count_ending(Swarm *s, int ending, scalar value, scalar blur) {
  if (value + blur < s->level) s->agreed = s->fruitless = 0;
  if (value < s->level) s->level = value, s->blur = blur;
  s->pioneers -= (ending & WAS_PIONEER) != 0;
  s->fruitless += value < LARGEST;
  if (!(ending & VOTES)) return;
  s->voters++;
  s->agreed += (ending & DETERMINED) && value <= s->level + s->blur;
}

INLINE bool multistart_update(Swarm *s) {
  for (int i = 0; i < POPULATION; i++)
    if (s->endings[i]) count_ending(s, s->endings[i], s->end_values[i], s->end_blurs[i]);
  s->lowest = s->incumbent_value;
  // The smaller the share of starts that agree, the more minima there are, and the more votes it takes.
  const bool elected = s->agreed > 0 && (scalar)s->agreed * s->agreed >= s->job.quorum * s->voters;
  const bool descending = s->job.patience && s->incumbent_value < s->level;
  s->has_converged = s->job.may_converge && s->pioneers == 0 && !descending && (elected || s->fruitless >= s->job.patience);
  return true;
}
