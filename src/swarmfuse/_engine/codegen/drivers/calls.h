// The functions through which a driver calls the objective. In a linked program they are a unit of their own.
#if IMPORTS_OBJECTIVE
IMPORT(void, call_objective, (const Point *p, real *out));
#if DERIVATIVES_ON_REQUEST
IMPORT(void, call_twin, (const Point *p, real *out));
#endif
#else
#if EXPORTS_OBJECTIVE
#define OBJECTIVE_CALL EXPORT
#define TWIN_CALL EXPORT
#elif IS_CPU  // a CPU compiler allocates registers better, and sooner, in two smaller functions
#define OBJECTIVE_CALL NOINLINE
#define TWIN_CALL NOINLINE
#else
#define OBJECTIVE_CALL INLINE
#define TWIN_CALL NOINLINE_ON_CPU
#endif

#ifdef SPECULATIVE_TRIG
OBJECTIVE_CALL void call_objective(const Point *p, real *out) { speculate(*p, out); }
#else
OBJECTIVE_CALL void call_objective(const Point *p, real *out) {
  Point point = *p;
  objective(&point, out);
}
#endif

#if DERIVATIVES_ON_REQUEST  // the twin writes all outputs, where `objective` stops before the gradient
TWIN_CALL void call_twin(const Point *p, real *out) {
  Point point = *p;
  point.data += TWIN_DATA_AT;
  point.ints += TWIN_INTS_AT;
  objective_twin(&point, out);
}
#endif
#endif
