// The passes of survival.h, which a measure of diversity extends. Requires only `passes.h`.
#include "passes.h"

enum {
  SURVIVAL_COUNT_TAKEN = FIRST_SOLVER_PASS,
  SURVIVAL_LIST,
  DIVERSITY_FIRST_PASS,
  // Pair passes follow. The whole device can share these.
  FIRST_PAIR_PASS = 100,
  SURVIVAL_COUNT_DOMINATORS = FIRST_PAIR_PASS,
  SURVIVAL_REMOVE_FRONT,
  SURVIVAL_PLACE,
  SURVIVAL_COMPARE,
  DIVERSITY_FIRST_PAIR_PASS
};
