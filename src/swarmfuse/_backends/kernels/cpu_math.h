// The `sf_` functions on SIMD lanes, for float and double at any width, in GCC and Clang vector extensions.
//
// Results are within a few ulp, with or without a fused multiply-add, and follow C for zeros, subnormals, infinities
// and NaN. A lane's result never depends on its neighbours: a branch on `any_lane` only skips work that no lane needs.
// Names that start with `math_` or `MATH_` are private to these files.
#include "cpu_math_tables.h"
#include "cpu_math_basic.h"
#include "cpu_math_exp.h"
#include "cpu_math_trig.h"
#include "cpu_math_special.h"
