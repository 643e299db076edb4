// Ranking many values on one thread. A bitonic network sorts keys in whole registers, with no branch on the data. A key is
// a value's distance from the least, with its index in place of the last bits; an insertion sort mends what that loses.
#define HAS_RANK_VALUES

INLINE real sort_partners(real a, int flip) {
  real partners;
  _Pragma("GCC unroll 16") EACH_LANE(i) partners[i] = a[i ^ flip];
  return partners;
}

// Lane i meets lane i ^ flip, and the one of them in which `bit` is set takes the greater.
INLINE real sort_exchange(real a, int flip, int bit) {
  const real other = sort_partners(a, flip);
  return pick((lane_numbers() & bit) != 0, greater(a, other), lesser(a, other));
}

// Sorts each run of 2 ^ levels lanes, given that it is bitonic.
INLINE real sort_merge_lanes(real a, int levels) {
  UNROLL for (int level = levels - 1; level >= 0; level--) a = sort_exchange(a, 1 << level, 1 << level);
  return a;
}

INLINE real sort_lanes(real a) {
  UNROLL for (int level = 0; level < __builtin_ctz(WIDTH); level++)
    a = sort_merge_lanes(sort_exchange(a, (2 << level) - 1, 1 << level), level);
  return a;
}

// Every comparison points the same way, so the count of registers need not be a power of two.
INLINE void sort_merge_registers(real *keys, int count, int half) {
  for (int middle = half; middle < count; middle += 2 * half)
    for (int k = 0; k < half && middle + k < count; k++) {
      const real low = keys[middle - 1 - k], high = sort_partners(keys[middle + k], WIDTH - 1);
      keys[middle - 1 - k] = lesser(low, high), keys[middle + k] = sort_partners(greater(low, high), WIDTH - 1);
    }
  for (int gap = half / 2; gap; gap /= 2)
    for (int k = gap; k < count; k = (k + 1) | gap) {
      const real low = keys[k - gap], high = keys[k];
      keys[k - gap] = lesser(low, high), keys[k] = greater(low, high);
    }
  for (int k = 0; k < count; k++) keys[k] = sort_merge_lanes(keys[k], __builtin_ctz(WIDTH));
}

INLINE scalar sort_least(const scalar *values, int n) {
  real lanes = splat(INF);
  for (int first = 0; first < n; first += WIDTH)
    lanes = lesser(lanes, pick(first + lane_numbers() < n, LANES_OF(const real, values + first), lanes));
  scalar least = INF;
  EACH_LANE(i) least = lanes[i] < least ? lanes[i] : least;
  return least;
}

INLINE whole sort_index_bits(int n) { return (2 << (31 - __builtin_clz(n))) - 1; }

INLINE void sort_keys(const scalar *values, int n, real *keys) {
  const int count = (n + WIDTH - 1) / WIDTH;
  const scalar least = sort_least(values, n), farthest = DOUBLE ? K(0x1p1023) : K(0x1p127);
  const scalar nearest = SMALLEST_NORMAL;  // a process that flushes subnormals would lose the index
  for (int k = 0; k < count; k++) {
    const slot index = k * WIDTH + lane_numbers();
    const real distance = lesser(LANES_OF(const real, values + k * WIDTH) - least + nearest, splat(farthest));
    keys[k] = sort_lanes(pick(index < n, bits_real((real_bits(distance) & ~sort_index_bits(n)) | index), splat(INF)));
  }
  for (int half = 1; half < count; half *= 2) sort_merge_registers(keys, count, half);
}

// The rank of each of n values, none of them NaN; of equals the earlier comes first. All three arrays are used in whole
// registers, and the spare ranks are 0.
NOINLINE void rank_values(const scalar *values, int n, real *keys, int *ranks) {
  typedef whole __attribute__((may_alias)) key_bits;
  key_bits *order = (key_bits *)keys;
  sort_keys(values, n, keys);
  for (int rank = 0; rank < n; rank++) {
    const whole i = order[rank] & sort_index_bits(n);
    int place = rank;
    for (; place > 0 && UNLIKELY(values[i] < values[order[place - 1]]); place--) order[place] = order[place - 1];
    order[place] = i;
  }
  store_slot(ranks + (n - 1) / WIDTH * WIDTH, splat_slot(0));
  for (int rank = 0; rank < n; rank++) ranks[order[rank]] = rank;
}
