// The default method's measure of diversity: drop the point of the last front that adds least to it, and repeat with
// the rest. Requires `truncation_component`.
#include "contribution.h"
#include "sorting.h"
#include "stages.h"

enum { TRUNCATION_SCALE = DIVERSITY_FIRST_PASS, TRUNCATION_MEASURE, TRUNCATION_DROP };
#define DIVERSITY_START TRUNCATION_SCALE
#define TRUNCATION_DROPPED K(-1)  // as a key
#define TRUNCATION_THREADS MIN(THREADS, TRUNCATION_MOST_THREADS)

// Copy the last front in units of the range of the members' front, or of its own where that has none.
INLINE void truncation_scale(Swarm *s) {
  EACH_ENTRY(k, OBJECTIVES) {
    scalar least = LARGEST / 4;
    scalar most = -LARGEST / 4;
    for (int position = s->sort_last_start; position < s->sort_last_end; position++) {
      least = MAX(MIN(least, OBJECTIVE_ROW(s->sort_f, k)[position]), -LARGEST / 4);
      most = MIN(MAX(most, OBJECTIVE_ROW(s->sort_f, k)[position]), LARGEST / 4);
    }
    const scalar range = s->front_range[k] > 0 ? s->front_range[k] : most > least ? most - least : 1;
    for (int position = 0; position < POOL_STRIDE; position++) {
      const bool inside = position >= s->sort_last_start && position < s->sort_last_end;
      const scalar f = (OBJECTIVE_ROW(s->sort_f, k)[position] - least) / range;
      SCALED(k, position) = inside ? MAX(MIN(f, K(1e9)), K(-1e9)) : INF;
    }
  }
}

// Measure the points that the last drop has affected, or at first all. Each thread offers the least of its points.
INLINE void truncation_update_keys(Swarm *s) {
  EACH_ENTRY(thread, TRUNCATION_THREADS) {
    scalar least = INF;
    int candidate = -1;
    for (int position = s->sort_last_start + thread; position < s->sort_last_end; position += TRUNCATION_THREADS) {
      if (s->sort_key[position] == TRUNCATION_DROPPED) continue;
      if (s->truncation_dropped < 0 || contribution_is_stale(s, position)) s->sort_key[position] = contribution_measure(s, position);
      candidate = s->sort_key[position] < least ? position : candidate;
      least = MIN(least, s->sort_key[position]);
    }
    s->truncation_least[thread] = least;
    s->truncation_candidate[thread] = candidate;
  }
}

INLINE void truncation_drop(Swarm *s) {
  int best = 0;
  for (int thread = 1; thread < TRUNCATION_THREADS; thread++) best = s->truncation_least[thread] < s->truncation_least[best] ? thread : best;
  s->truncation_dropped = s->truncation_candidate[best];
  s->truncation_surplus--;
  if (MY_THREAD > 0) return;
  s->sort_key[s->truncation_dropped] = TRUNCATION_DROPPED;
  EACH_OBJECTIVE(k) {
    s->truncation_dropped_f[k] = SCALED(k, s->truncation_dropped);
    SCALED(k, s->truncation_dropped) = INF;
  }
}

INLINE void diversity_pair_pass(Swarm *s, int pass, int first) {}

INLINE int diversity_pass(Swarm *s, int pass) {
  if (s->sort_ranked < s->sort_last_end) return SURVIVAL_PLACE;  // every ranked point survives
  if (pass == TRUNCATION_DROP) return truncation_drop(s), TRUNCATION_MEASURE;
  if (pass == TRUNCATION_MEASURE) return truncation_update_keys(s), s->truncation_surplus ? TRUNCATION_DROP : SURVIVAL_PLACE;
  truncation_scale(s);
  s->truncation_dropped = -1;
  s->truncation_surplus = s->sort_last_end - POPULATION;
  return TRUNCATION_MEASURE;
}
