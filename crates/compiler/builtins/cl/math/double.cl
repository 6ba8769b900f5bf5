// The math and geometric functions for `double`.
#define T double
#define U ulong
#define BY_TYPE(FOR_FLOAT, FOR_DOUBLE) FOR_DOUBLE

#include "elementary.h"
#include "double_coefficients.h"
#include "functions.h"
#include "gamma.h"
