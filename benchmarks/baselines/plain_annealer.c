// The baseline of `discrete_quality.py`: annealing that evaluates the whole objective for each move, as we must. A move
// is a swap, an insertion or a reversal. The temperature starts at 0.3 of the mean change and falls a hundredfold.
#include <math.h>
#include <stdint.h>
#include <string.h>

#define CALIBRATION 200  // moves that only measure the mean change

static uint64_t state;
static double unit(void) {  // SplitMix64
  uint64_t z = state += 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return ((z ^ z >> 31) >> 11) * 0x1p-53;
}

static double tour(const int *p, const double *distances, const double *unused) {
  double sum = distances[p[N - 1] * N + p[0]];
  for (int i = 1; i < N; i++) sum += distances[p[i - 1] * N + p[i]];
  return sum;
}

static double makespan(const int *p, const double *times, const double *unused) {
  double end[ROWS] = {0};
  for (int i = 0; i < N; i++) {
    end[0] += times[p[i]];
    for (int m = 1; m < ROWS; m++) end[m] = (end[m] > end[m - 1] ? end[m] : end[m - 1]) + times[m * N + p[i]];
  }
  return end[ROWS - 1];
}

static double assignment(const int *p, const double *flows, const double *distances) {
  double sum = 0;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) sum += flows[i * N + j] * distances[p[i] * N + p[j]];
  return sum;
}

static void swap(int *p, int i, int j) {
  const int item = p[i];
  p[i] = p[j];
  p[j] = item;
}

static void move(int *p) {
  const int i = N * unit(), j = N * unit(), kind = 3 * unit(), step = j > i ? 1 : -1;
  if (kind == 0) swap(p, i, j);
  else if (kind == 1) {
    const int item = p[i];
    for (int k = i; k != j; k += step) p[k] = p[k + step];
    p[j] = item;
  } else
    for (int left = i < j ? i : j, right = i + j - left; left < right; left++, right--) swap(p, left, right);
}

double anneal(const double *a, const double *b, long evals, long seed) {
  int p[N], q[N];
  state = seed;
  for (int i = 0; i < N; i++) p[i] = i, swap(p, i, (i + 1) * unit());
  const double cooling = pow(0.01, 1.0 / evals);
  double value = COST(p, a, b), best = value, temperature = 0;
  for (long k = 0; k < evals; k++) {
    memcpy(q, p, sizeof p);
    move(q);
    const double next = COST(q, a, b);
    if (k < CALIBRATION) {
      temperature += 0.3 * fabs(next - value) / CALIBRATION;
      continue;
    }
    temperature *= cooling;
    if (next > value && unit() >= exp((value - next) / temperature)) continue;
    memcpy(p, q, sizeof p);
    value = next;
    if (value < best) best = value;
  }
  return best;
}
