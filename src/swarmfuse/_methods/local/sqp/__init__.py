"""Sequential quadratic programming: the descent (`sqp.h`), its steps (`step.h`) and their subproblem (`qp.h`)."""
