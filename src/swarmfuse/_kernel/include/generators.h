// Random number generators. RNG chooses the one behind each particle's stream.

// Philox4x32-10 (Salmon et al., 2011) turns the counter c into four random words, in place.
#define DEFINE_PHILOX(name, type, high)                                           \
  INLINE void name(type *c, type key0, type key1) {                               \
    for (int turn = 0; turn < 10; turn++) {                                       \
      const type first = high(c[2], 0xCD9E8D57u) ^ c[1] ^ key0;                   \
      const type third = high(c[0], 0xD2511F53u) ^ c[3] ^ key1;                   \
      c[1] = c[2] * 0xCD9E8D57u, c[3] = c[0] * 0xD2511F53u;                       \
      c[0] = first, c[2] = third;                                                 \
      key0 += 0x9E3779B9u, key1 += 0xBB67AE85u;                                   \
    }                                                                             \
  }
DEFINE_PHILOX(philox, u32, high_product_u32)
DEFINE_PHILOX(philox_lanes, word, high_product)

typedef struct {
  word state[RNG_WORDS];
} Rng;

#if RNG == RNG_XOSHIRO  // Blackman and Vigna, 2021
INLINE void seed_from(Rng *g, const word *noise) {
  UNROLL for (int k = 0; k < 4; k++) g->state[k] = noise[k];
  g->state[0] |= 1;  // all zeros is a fixed point
}
INLINE word rotate_left(word a, int n) { return a << n | a >> (32 - n); }
INLINE word random_word(Rng *g) {
  word *v = g->state;
  const word result = rotate_left(v[0] + v[3], 7) + v[0], shifted = v[1] << 9;
  v[2] ^= v[0], v[3] ^= v[1], v[1] ^= v[2], v[0] ^= v[3], v[2] ^= shifted;
  v[3] = rotate_left(v[3], 11);
  return result;
}

#elif RNG == RNG_MWC64X  // David Thomas's multiply-with-carry generator; the state is (x, c)
#define MWC_MULTIPLIER 4294883355u
INLINE void seed_from(Rng *g, const word *noise) {
  g->state[0] = noise[0];
  g->state[1] = noise[1] >> 1 | 1;  // 0 < c < A - 1 avoids both fixed points
}
INLINE word random_word(Rng *g) {
  const word x = g->state[0], c = g->state[1];
  multiply_wide(x, MWC_MULTIPLIER, c, &g->state[0], &g->state[1]);
  return x ^ c;
}

#else  // the state is a key, a count of draws, and the rest of the last four words
INLINE void seed_from(Rng *g, const word *noise) {
  UNROLL for (int k = 0; k < RNG_WORDS; k++) g->state[k] = k < 2 ? noise[k] : splat_word(0);
}
INLINE word random_word(Rng *g) {
  word *key = g->state, *count = g->state + 2, *ready = g->state + 4;
  if (LANE_OF(count[0], 0) % 4 == 0) {  // the lanes of one register always draw together
    ready[0] = count[0] >> 2;
    ready[1] = count[1];
    ready[2] = ready[3] = splat_word(0);
    philox_lanes(ready, key[0], key[1]);
  }
  const word result = ready[0];
  ready[0] = ready[1];
  ready[1] = ready[2];
  ready[2] = ready[3];
  count[0] += 1;
  if (LANE_OF(count[0], 0) == 0) count[1] += 1;
  return result;
}
#endif

INLINE real random_unit(Rng *g) { return unit(random_word(g)); }  // in [0, 1)
INLINE slot random_below(Rng *g, int n) { return word_to_slot(high_product(random_word(g), n)); }

// Two numbers below their limits, of 16 bits each, from one draw: enough for a coefficient, not for a position.
INLINE void random_scaled_pair(Rng *g, scalar first_limit, scalar second_limit, real *first, real *second) {
  const word bits = random_word(g);
  *first = scaled_half(bits, true, first_limit);
  *second = scaled_half(bits, false, second_limit);
}
INLINE void random_unit_pair(Rng *g, real *first, real *second) { random_scaled_pair(g, 1, 1, first, second); }
