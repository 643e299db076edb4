// The GA of papers/ga.py as plain sequential C: binary tournaments, two-point crossover and bit flips, on OneMax.
#include "sequential.h"

#define CROSSOVER_RATE 0.9f

static inline int tournament(uint64_t *state, const int *fitness, int population) {
  const int a = below(state, population), b = below(state, population);
  return fitness[b] > fitness[a] ? b : a;
}

// The father gives the genes from `start` up to `stop`.
typedef struct {
  int mother, father, start, stop;
} Couple;

static inline Couple couple(uint64_t *state, const int *fitness, int population, int bits) {
  const int father = tournament(state, fitness, population), mother = tournament(state, fitness, population);
  const int a = below(state, bits + 1), b = below(state, bits + 1);
  return (Couple){uniform(state) < CROSSOVER_RATE ? mother : father, father, a < b ? a : b, a < b ? b : a};
}

#if PACKED  // as swarmfuse does it: 64 bits to a word here, and a random number per flip
typedef uint64_t Unit;
#define UNITS(bits) (((bits) + 63) / 64)
#define ONES(unit) __builtin_popcountll(unit)
static inline void flip(Unit *genome, int place) { genome[place / 64] ^= (Unit)1 << place % 64; }
static inline Unit lowest(int n) { return n <= 0 ? 0 : n >= 64 ? ~(Unit)0 : ((Unit)1 << n) - 1; }

static inline void breed(uint64_t *state, Unit *child, const Unit *mother, const Unit *father, Couple c, int bits) {
  for (int k = 0; k < UNITS(bits); k++) {
    const Unit paternal = lowest(c.stop - 64 * k) ^ lowest(c.start - 64 * k);
    child[k] = (father[k] & paternal) | (mother[k] & ~paternal);
  }
  const float scale = 1 / logf(1 - 1.f / bits);
  for (int place = -1; (place += 1 + (int)(logf(1 - uniform(state)) * scale)) < bits;) flip(child, place);
}
#else  // as the paper does it: a byte and a random number per bit
typedef uint8_t Unit;
#define UNITS(bits) (bits)
#define ONES(unit) (unit)
static inline void flip(Unit *genome, int place) { genome[place] ^= 1; }

static inline void breed(uint64_t *state, Unit *child, const Unit *mother, const Unit *father, Couple c, int bits) {
  const uint32_t threshold = UINT32_MAX / bits;
  memcpy(child, mother, bits);
  memcpy(child + c.start, father + c.start, c.stop - c.start);
  for (int place = 0; place < bits; place++)
    if (next_word(state) < threshold) flip(child, place);
}
#endif

// Returns the most ones that any individual had.
double onemax(long population, long bits, long generations, long seed) {
  uint64_t state = seeded(seed);
  const int units = UNITS(bits);
  Unit *genes = calloc(2 * population * units, sizeof(Unit));
  int *fitness = malloc(population * sizeof(int)), best = 0;
  Unit *parents = genes, *children = genes + population * units;
  for (int i = 0; i < population; i++)
    for (int place = 0; place < bits; place++)
      if (next_word(&state) & 1) flip(parents + i * units, place);
  for (int generation = 0;; generation++) {
    for (int i = 0; i < population; i++) {
      int ones = 0;
      for (int k = 0; k < units; k++) ones += ONES(parents[i * units + k]);
      fitness[i] = ones, best = ones > best ? ones : best;
    }
    if (generation == generations) break;
    for (int i = 0; i < population; i++) {
      const Couple c = couple(&state, fitness, population, bits);
      breed(&state, children + i * units, parents + c.mother * units, parents + c.father * units, c, bits);
    }
    Unit *old = parents;
    parents = children, children = old;
  }
  free(genes), free(fitness);
  return best;
}
