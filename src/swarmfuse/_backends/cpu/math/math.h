// The `sf_` functions on SIMD lanes, for float and double at any width, in GCC and Clang vector extensions.
//
// Results are within a few ulp, with or without a fused multiply-add, and follow C for zeros, subnormals, infinities
// and NaN. A lane's result never depends on its neighbours: a branch on `any_lane` only skips work that no lane needs.
// Names that start with `math_` or `MATH_` are private to these files.
#include "../../include/math_tables.h"
#include "basic.h"
#include "exp.h"
#include "trig.h"
#include "special.h"
