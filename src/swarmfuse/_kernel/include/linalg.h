// Dense linear algebra in DIM variables, with a separate system in each lane. Requires only the kernel language.
#if DIM <= 8  // unrolled loops have constant indices, so their arrays stay in registers
#define UNROLL_FEW UNROLL
#elif DIM <= 20
#define UNROLL_FEW
#else
#define UNROLL_FEW ROLLED
#endif
#define EACH_VARIABLE(d) UNROLL_FEW for (int d = 0; d < DIM; d++)
#define EACH_BELOW(k, d) UNROLL_FEW for (int k = 0; k < DIM; k++) if (k < (d))

// The place of entry (i, k), for k <= i, in a lower triangle that is packed row by row.
#define LOWER(i, k) ((i) * ((i) + 1) / 2 + (k))

// Solve (A + diag(shift)) v = b by the factorisation L D L^T. `v` holds b on entry. A is positive semidefinite, and is
// given as a packed lower triangle in an own field. The variables that are `fixed` are left out, and get 0.
INLINE void ldl_solve(OWNED const real *a, const real *shift, const mask *fixed, real *v) {
#if DIM <= 20
  real l[LOWER(DIM, 0)];
#else  // off a CPU's stack
  SCRATCH(real, l, LOWER(DIM, 0));
#endif
  real d_inverse[DIM];
  EACH_VARIABLE(i) {
    real ld[DIM];  // row i of L D
    real pivot = OWN(a, LOWER(i, i)) + shift[i];
    EACH_BELOW(k, i) {
      ld[k] = OWN(a, LOWER(i, k));
      EACH_BELOW(m, k) ld[k] -= ld[m] * l[LOWER(k, m)];
      l[LOWER(i, k)] = ld[k] * d_inverse[k];
      pivot -= ld[k] * l[LOWER(i, k)];
      v[i] -= l[LOWER(i, k)] * v[k];
    }
    const real reciprocal = K(1) / greater(pivot, shift[i]);  // only rounding could make the pivot the lesser
    d_inverse[i] = pick(fixed[i] | NOT(reciprocal < INF), splat(0), reciprocal);
  }
  EACH_VARIABLE(i) v[i] *= d_inverse[i];
  EACH_VARIABLE(from_end) {
    const int i = DIM - 1 - from_end;
    EACH_BELOW(k, i) v[k] -= l[LOWER(i, k)] * v[i];
  }
}
