// A test for a huge angle in each sine keeps a GPU from overlapping them. So a second copy of the objective, which
// follows this file, only notes its largest angle. The particles that had a huge one take the first copy's outputs.
#if TEAM <= WARP  // a team must be able to repeat its work without the rest of the group
#define SPECULATIVE_TRIG
INLINE void speculative_objective(Point *p, real *out);
NOINLINE void full_range_objective(Point point, real *out) { objective(&point, out); }

INLINE void speculate(Point point, real *out) {
  point.largest_angle = 0;
  speculative_objective(&point, out);
  const bool huge = point.largest_angle > LARGEST_ANGLE;
  if (!UNLIKELY(TEAM == 1 ? huge : warp_any(huge))) return;
#if IN_REGISTERS  // registers have no address
  genes copy[DIMS];
  UNROLL for (int j = 0; j < DIMS; j++) copy[j] = point.mine[j];
  point.mine = copy;
  if (TEAM == 1) point.all = copy;
#endif
  real again[WRITTEN];
  full_range_objective(point, again);
  if (team_max(point.team, point.largest_angle) > LARGEST_ANGLE)
    UNROLL_OWN for (int k = 0; k < WRITTEN; k++) out[k] = again[k];
}
#endif

#define objective speculative_objective
#define sf_sin(a) speculative_sine(a, 0, &p->largest_angle)
#define sf_cos(a) speculative_sine(a, 1, &p->largest_angle)
