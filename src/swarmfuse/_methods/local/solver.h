// The interface of a local solver, and the calls by which an owner (the polish, or the default method) runs one.
// Requires the state of `local_solver_component` and of `cma_component`.
//
// A solver NAME is four functions:
//
//   int  NAME_start(s, ...)       In a pass, after `restart_open`. Prepares a descent from `restart_x`, and returns its
//                                 first pass. Other threads may still be writing `restart_x`, so it must not read it.
//   void NAME_propose(s)          The particle phase that puts a point, inside the box, in `x`.
//   void NAME_accept(s)           The particle phase that keeps what the solver needs of the evaluation.
//   int  NAME_pass(s, pass, ...)  Runs one pass (see `passes.h`), and returns the next. After each step it gets PASS_RESUME.
//                                 It returns PASS_READY once it has set `wanted` for the next step, or PASS_FINISHED once
//                                 it has set `restart_verdict`, with its result in `restart_x` and `restart_best`.
//
// To add one, declare its state as a component, give it a member of `LocalSolver` in `solver.py`, and add a case to each
// switch below. `point_list.h` evaluates any number of points for it, and `termination.h` has the usual stop rules.
//
// Two solvers have the same names in another form, and their owners call them directly. `neighbourhood.h` works on bits
// and permutations, from the incumbent. `levenberg.h` runs a descent in each particle, so it has no passes.
#include "../cmaes/solver.h"
#include "finite_differences.h"  // here, since a file is read once, even in a branch that is skipped
#include "vectors.h"
#if HAS_LBFGS
#include "lbfgs.h"
#define IF_LBFGS(statement) case LOCAL_SOLVER_LBFGS: statement;
#else
#define IF_LBFGS(statement)
#endif
#if HAS_SQP
#include "sqp/sqp.h"
#define IF_SQP(statement) case LOCAL_SOLVER_SQP: statement;
#else
#define IF_SQP(statement)
#endif
#if HAS_HOPPING
#include "hopping/hopping.h"
#define IF_HOPPING(statement) case LOCAL_SOLVER_HOPPING: statement;
#else
#define IF_HOPPING(statement)
#endif

// For an owner's `update`, once the next step is prepared: whether the solver would read its derivatives.
#if HAS_SQP
#define LOCAL_WANTS_DERIVATIVES (s->local_solver == LOCAL_SOLVER_SQP && SQP_IS_EXACT)
#else
#define LOCAL_WANTS_DERIVATIVES (s->local_solver == LOCAL_SOLVER_HOPPING)
#endif

#define LOCAL_SOLVER_BY_GRADIENT (HAS_SQP ? LOCAL_SOLVER_SQP : LOCAL_SOLVER_LBFGS)

// What an owner asks of a solver. Each reads the entries that apply to it.
typedef struct {
  bool is_near_minimum;  // whether the start is a good point already, so that precision counts from the first iteration
  int population;        // for a solver that samples
  scalar step_size;      // its first standard deviation, in box widths
} LocalStart;

INLINE int local_start(Swarm *s, int solver, LocalStart start) {
  s->local_solver = solver;
  switch (solver) {
    IF_LBFGS(return lbfgs_start(s, start.is_near_minimum))
    IF_HOPPING(return hopping_start(s, start.is_near_minimum))
    IF_SQP(return sqp_start(s, start.is_near_minimum))
    default: return cma_start(s, start.population, start.step_size);
  }
}

INLINE void local_propose(Swarm *s) {
  switch (s->local_solver) {
    IF_LBFGS(lbfgs_propose(s); break)
    IF_HOPPING(hopping_propose(s); break)
    IF_SQP(sqp_propose(s); break)
    default: cma_propose(s);
  }
}

INLINE void local_accept(Swarm *s) {
  switch (s->local_solver) {
    IF_LBFGS(lbfgs_accept(s); break)
    IF_HOPPING(hopping_accept(s); break)
    IF_SQP(sqp_accept(s); break)
    default: cma_accept(s);
  }
}

// `allowance` is the number of evaluations after which a solver that moves a single point starts no new iteration.
INLINE int local_pass(Swarm *s, int pass, i64 allowance) {
  switch (s->local_solver) {
    IF_LBFGS(return IN_UNIT(1, lbfgs_pass(s, pass, allowance)))
    IF_HOPPING(return IN_UNIT(4, hopping_pass(s, pass, allowance)))
    IF_SQP(return IN_UNIT(1, sqp_pass(s, pass, allowance)))
    default: return cma_pass(s, pass);
  }
}
