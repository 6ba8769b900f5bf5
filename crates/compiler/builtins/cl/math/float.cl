// The math and geometric functions for `float`.
#define T float
#define U uint
#define BY_TYPE(FOR_FLOAT, FOR_DOUBLE) FOR_FLOAT

#include "elementary.h"
#include "float_coefficients.h"
#include "functions.h"
#include "native.h"
