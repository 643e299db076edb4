// A strictly convex quadratic programme, by the dual active-set method of Goldfarb and Idnani (1983). One thread does it all.
// Requires the state of `sqp_component`.
//
//   minimise g'p + p'B p / 2   subject to   a_k'p + b_k <= 0 for each k < QP_CONSTRAINTS
//
// The first SQP_ROWS normals a_k are rows of `sqp_jacobian`. Then come the upper bounds of the variables, and the lower ones.
// With the q active normals as the columns of N, it keeps J J' = inverse(B) and J'N = [R; 0]. Both are stored transposed.
#include "../vectors.h"

#define QP_CONSTRAINTS (SQP_ROWS + 2 * DIM)
#define QP_J(j) MATRIX_ROW(s->qp_j, j)
#define QP_R(j) MATRIX_ROW(s->qp_r, j)
#define QP_DEPENDENCE (DOUBLE ? K(1e-20) : K(1e-9))  // a normal depends on the active ones if only this much of its square is left
#define QP_MOST_CHANGES (8 * DIM + 2 * SQP_ROWS + 20)  // of the active set; only cycling by rounding takes as many

// a_k'v
INLINE scalar qp_along_normal(const Swarm *s, int k, GLOBAL const scalar *v) {
  if (k < SQP_ROWS) return vector_dot(MATRIX_ROW(s->sqp_jacobian, k), v);
  return k < SQP_ROWS + DIM ? v[k - SQP_ROWS] : -v[k - SQP_ROWS - DIM];
}

// Set J to the inverse of the transposed Cholesky factor of B. Returns whether B is positive definite.
INLINE bool qp_factorise(Swarm *s) {
  for (int i = 0; i < DIM; i++) {  // Gram-Schmidt on the unit vectors, in the inner product of B
    GLOBAL const scalar *b = MATRIX_ROW(s->sqp_hessian, i);
    scalar pivot = b[i];
    vector_clear(QP_J(i));
    QP_J(i)[i] = 1;
    for (int k = 0; k < i; k++) {
      const scalar l = vector_dot(QP_J(k), b);
      vector_add(QP_J(i), -l, QP_J(k));
      pivot -= l * l;
    }
    if (!(pivot > 4 * EPSILON * b[i] && pivot < INF)) return false;
    const scalar scale = 1 / sqrt(pivot);
    for (int k = 0; k <= i; k++) QP_J(i)[k] *= scale;
  }
  return true;
}

// The inactive constraint that p breaks by the longest distance, or -1. `reach` is the size that rounding in p follows.
INLINE int qp_most_violated(const Swarm *s, GLOBAL const scalar *p, scalar reach) {
  int worst = -1;
  scalar longest = 8 * EPSILON * reach;
  for (int k = 0; k < QP_CONSTRAINTS; k++) {
    const scalar norm = k < SQP_ROWS ? s->sqp_norms[k] : 1;
    if (!(norm > 0) || s->qp_multipliers[k] != 0) continue;
    const scalar excess = qp_along_normal(s, k, p) + s->qp_offsets[k];
    if (!(excess > longest * norm)) continue;
    longest = excess / norm;
    worst = k;
  }
  return worst;
}

// Make constraint k the active one of number q. A Householder reflection turns the rest of d = J'a_k into one entry.
INLINE void qp_add(Swarm *s, int q, int k, scalar rest_squared) {
  GLOBAL scalar *d = s->qp_d;
  const scalar sigma = d[q] < 0 ? -sqrt(rest_squared) : sqrt(rest_squared);
  vector_add(s->qp_z, sigma, QP_J(q));
  d[q] += sigma;
  const scalar beta = 1 / (sigma * d[q]);
  for (int j = q; j < DIM; j++) vector_add(QP_J(j), -beta * d[j], s->qp_z);
  for (int j = 0; j < q; j++) QP_R(q)[j] = d[j];
  QP_R(q)[q] = -sigma;
  s->qp_active[q] = k;
}

// Drop the active constraint of number l, among q. Givens rotations make R triangular again.
INLINE void qp_drop(Swarm *s, int q, int l) {
  s->qp_multipliers[s->qp_active[l]] = 0;
  for (int j = l; j < q - 1; j++) {
    s->qp_active[j] = s->qp_active[j + 1];
    const scalar a = QP_R(j + 1)[j];
    const scalar b = QP_R(j + 1)[j + 1];
    const scalar length = sqrt(a * a + b * b);
    const scalar cosine = a / length;
    const scalar sine = b / length;
    for (int i = j + 1; i < q; i++) {
      const scalar upper = QP_R(i)[j];
      QP_R(i)[j] = cosine * upper + sine * QP_R(i)[j + 1];
      QP_R(i)[j + 1] = cosine * QP_R(i)[j + 1] - sine * upper;
    }
    for (int i = 0; i <= j; i++) QP_R(j)[i] = QP_R(j + 1)[i];
    EACH_VECTOR_REGISTER(first) {
      const real upper = REGISTER_AT(QP_J(j) + first);
      const real lower = REGISTER_AT(QP_J(j + 1) + first);
      REGISTER_AT(QP_J(j) + first) = cosine * upper + sine * lower;
      REGISTER_AT(QP_J(j + 1) + first) = cosine * lower - sine * upper;
    }
  }
}

// As the multiplier of constraint k grows, p moves along -z and the active multipliers along -r. Returns a_k'z, which is 0
// if a_k depends on the active normals.
INLINE scalar qp_directions(Swarm *s, int q, int k) {
  scalar whole_squared = 0;
  scalar rest_squared = 0;
  vector_clear(s->qp_z);
  for (int j = 0; j < DIM; j++) {
    const scalar d = qp_along_normal(s, k, QP_J(j));
    s->qp_d[j] = s->qp_dual_step[j] = d;
    whole_squared += d * d;
    if (j < q) continue;
    rest_squared += d * d;
    vector_add(s->qp_z, d, QP_J(j));
  }
  for (int j = q - 1; j >= 0; j--) {
    const scalar r = s->qp_dual_step[j] /= QP_R(j)[j];
    for (int i = 0; i < j; i++) s->qp_dual_step[i] -= r * QP_R(j)[i];
  }
  return rest_squared > QP_DEPENDENCE * whole_squared ? rest_squared : 0;
}

// Find p and `qp_multipliers`, for the gradient `weight` times g, and the b in `qp_offsets`. Returns whether any p is feasible.
// It leaves J valid for the next call.
INLINE bool qp_solve(Swarm *s, scalar weight, GLOBAL const scalar *g, GLOBAL scalar *p) {
  GLOBAL scalar *u = s->qp_multipliers;
  for (int k = 0; k < QP_CONSTRAINTS; k++) u[k] = 0;
  vector_clear(p);
  for (int j = 0; j < DIM; j++) vector_add(p, -weight * vector_dot(QP_J(j), g), QP_J(j));
  scalar reach = 0;
  for (int changes = 0, q = 0, k = -1; changes < QP_MOST_CHANGES; changes++) {
    reach = MAX(vector_largest(p), reach);
    if (k < 0 && (k = qp_most_violated(s, p, reach)) < 0) return reach < INF;
    const scalar slope = qp_directions(s, q, k);
    scalar t = slope > 0 ? MAX(qp_along_normal(s, k, p) + s->qp_offsets[k], 0) / slope : INF;
    int blocking = -1;  // the active constraint whose multiplier reaches 0 first
    for (int j = 0; j < q; j++) {
      const scalar r = s->qp_dual_step[j];
      if (!(r > 0 && u[s->qp_active[j]] < t * r)) continue;
      t = u[s->qp_active[j]] / r;
      blocking = j;
    }
    if (!(t < INF)) return false;
    if (slope > 0) vector_add(p, -t, s->qp_z);
    for (int j = 0; j < q; j++) u[s->qp_active[j]] = MAX(u[s->qp_active[j]] - t * s->qp_dual_step[j], 4 / LARGEST);
    u[k] = MAX(u[k] + t, 4 / LARGEST);  // never 0, which marks an inactive constraint
    if (blocking >= 0) {
      qp_drop(s, q--, blocking);
    } else {
      qp_add(s, q++, k, slope);
      k = -1;
    }
  }
  return false;
}
