// The temperature of annealing, and the weight of a violation in its energy. Requires the state of `annealing_component`.
//
// The schedule prescribes the acceptance rate, which is the share of the uphill moves that are accepted, and feedback
// finds the temperature that gives it. So nothing depends on the objective's scale or offset, or on a few huge values.
#include "numeric.h"

// Under constraints, many accepted moves only step across the boundary and back, so the rates are lower.
#define ANNEALING_FIRST_RATE (CONSTRAINED ? K(0.02) : K(0.05))  // of a long restart
#define ANNEALING_LAST_RATE (CONSTRAINED ? K(0.15) : K(2.0))    // in moves per sweep
#define ANNEALING_RATE_PER_SWEEP K(0.003)                       // a short restart starts at this, times its length in sweeps
#define ANNEALING_LEAST_FALL 10                                 // from the first rate to the last
#define ANNEALING_ENDING K(0.15)                                // the last part of a schedule, in which the temperature falls evenly to 0

#define ANNEALING_GAIN 80              // the change of log(temperature) that a whole restart's feedback can make
#define ANNEALING_LARGEST_JUMP K(0.1)  // and the most that one accepted move makes
#define ANNEALING_LEAST_GAIN K(2e-6)   // for each move; float32 would lose a smaller one
#define ANNEALING_LEAST_TEMPERATURE (DOUBLE ? K(1e-300) : K(1e-36))

#define ANNEALING_FEASIBLE_SHARE K(0.1)  // of the steps. Good points lie on the boundary, and the ways between them outside it.
#define ANNEALING_PENALTY_GAIN 10        // as a multiple of the temperature's
#define ANNEALING_LEAST_PENALTY K(0.01)
#define ANNEALING_GREATEST_PENALTY K(1e9)

// It falls geometrically. A reheat runs through the second half of that fall.
INLINE scalar annealing_wanted_rate(const Swarm *s) {
  const scalar length = (scalar)s->annealing_length;
  const scalar first = MIN(ANNEALING_FIRST_RATE, ANNEALING_RATE_PER_SWEEP * length / s->job.annealing_sweep);
  const scalar last = MIN(ANNEALING_LAST_RATE / s->job.annealing_sweep, first / ANNEALING_LEAST_FALL);
  const scalar progress = (scalar)s->annealing_evals / length;
  return first * exp(log(last / first) * (s->annealing_is_reheat ? (1 + progress) / 2 : progress));
}

INLINE scalar annealing_gain(const Swarm *s) { return MAX(ANNEALING_GAIN / (scalar)s->annealing_length, ANNEALING_LEAST_GAIN); }

// After a step in which so many moves led `uphill`, of which so many were `accepted`. The first guess is a small part
// of the `least_rise` among them.
INLINE void annealing_adapt_temperature(Swarm *s, int uphill, int accepted, scalar least_rise) {
  const scalar rate = annealing_wanted_rate(s);
  const scalar jump = MIN(annealing_gain(s) / rate, ANNEALING_LARGEST_JUMP);
  const scalar guess = least_rise * MIN(4 * rate, K(0.5));
  const scalar temperature = s->annealing_temperature > 0 ? s->annealing_temperature : guess;
  const scalar left = (scalar)(s->annealing_length - s->annealing_evals);
  const bool is_ending = left < ANNEALING_ENDING * (scalar)s->annealing_length;
  const scalar factor = is_ending ? left / (left + s->wanted) : (1 + jump * rate * uphill) / (1 + jump * accepted);
  s->annealing_temperature = MIN(MAX(temperature * factor, ANNEALING_LEAST_TEMPERATURE), LARGEST / 64);
}

// ---- Constraints. The energy is the value plus a multiple of the violation, so that the chain can cross infeasible points.

INLINE scalar annealing_violation_weight(const Swarm *s) {
  const bool is_known = s->annealing_value_change > 0 && s->annealing_violation_change > 0;
  return s->annealing_penalty * (is_known ? s->annealing_value_change / s->annealing_violation_change : 1);
}

// Move an estimate of the median size of some changes towards another of them.
INLINE scalar annealing_track_median(scalar median, scalar change, scalar gain) {
  const scalar size = fabs(change);
  return !(size > 0 && size < LARGEST / 2) ? median : median == 0 ? size : size > median ? median * (1 + gain) : median / (1 + gain);
}

// The weight rises while the chain is infeasible, and falls while it is feasible.
INLINE void annealing_adapt_penalty(Swarm *s, Score neighbour) {
  const scalar gain = MIN(ANNEALING_PENALTY_GAIN * annealing_gain(s) * s->wanted, ANNEALING_LARGEST_JUMP);
  s->annealing_value_change = annealing_track_median(s->annealing_value_change, neighbour.value - s->annealing_value, gain / 8);
  s->annealing_violation_change = annealing_track_median(s->annealing_violation_change, neighbour.violation - s->annealing_violation, gain / 8);
  const scalar penalty = s->annealing_penalty * (1 + gain * (ANNEALING_FEASIBLE_SHARE - (s->annealing_violation == 0)));
  s->annealing_penalty = MIN(MAX(penalty, ANNEALING_LEAST_PENALTY), ANNEALING_GREATEST_PENALTY);
}
