// The math and geometric functions for `float`.
#define T float
#define U uint
#define BY_TYPE(FOR_FLOAT, FOR_DOUBLE) FOR_FLOAT

#include "elementary.h"
#include "float_coefficients.h"
#include "functions.h"
#include "native.h"
#include "gamma_in_pairs.h"

// For devices without `double`.
float __math_single_tgamma(float x) { return gamma_in_pairs(x); }
float __math_single_lgamma(float x) { return lgamma_in_pairs(x); }
int __math_single_gamma_sign(float x) { return sign_of_gamma(x); }
