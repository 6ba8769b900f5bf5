// The inverse trigonometric functions. `unit` is one radian and `right` a right angle, in the result's measure.
#define RADIANS (T)1, (T)M_PI_2
#define HALF_TURNS (T)M_1_PI, (T)0.5

// asin(a) up to one half, and acos(a) / 2 above.
HELPER T folded_asin(T a, T unit) {
    T square = a > (T)0.5 ? MAD(a, -0.5, 0.5) : a * a, root = SQRT(square), r = a > (T)0.5 ? root : a;
    return ODD_POLYNOMIAL(ASIN, r, square) * unit;
}

HELPER T arcsine(T x, T unit, T right) {
    T angle = folded_asin(ABS(x), unit);
    return COPYSIGN(ABS(x) > (T)0.5 ? MAD(angle, -2, right) : angle, x);
}

HELPER T arccosine(T x, T unit, T right) {
    T angle = COPYSIGN(folded_asin(ABS(x), unit), x);
    return ABS(x) > (T)0.5 ? MAD(angle, 2, x < 0 ? 2 * right : 0) : right - angle;
}

HELPER T arctangent(T x, T unit, T right) {
    T a = ABS(x), t = at_most(a, 1 / a), angle = ODD_POLYNOMIAL(ATAN, t, t * t) * unit;
    // Programs compare large angles with an absolute tolerance, which the rounding of pi / 2 would use up.
    return COPYSIGN(a > 1 ? right - (angle - (unit == 1 ? HALF_PI[1] : 0)) : a == 1 ? right / 2 : angle, x);
}

HELPER T direction(T y, T x, T unit, T right) {
    T rise = ABS(y), run = ABS(x);
    bool steep = rise > run;
    T t = (steep ? run : rise) / (steep ? rise : run), angle = ODD_POLYNOMIAL(ATAN, t, t * t) * unit;
    angle = rise == run ? (run == 0 ? 0 : right / 2) : angle;
    angle = steep ? right - angle : angle;
    return COPYSIGN(is_negative(x) ? 2 * right - angle : angle, y);
}

BUILTIN T asin(T x) { return arcsine(x, RADIANS); }
BUILTIN T asinpi(T x) { return arcsine(x, HALF_TURNS); }
BUILTIN T acos(T x) { return arccosine(x, RADIANS); }
BUILTIN T acospi(T x) { return arccosine(x, HALF_TURNS); }
BUILTIN T atan(T x) { return arctangent(x, RADIANS); }
BUILTIN T atanpi(T x) { return arctangent(x, HALF_TURNS); }
BUILTIN T atan2(T y, T x) { return direction(y, x, RADIANS); }
BUILTIN T atan2pi(T y, T x) { return direction(y, x, HALF_TURNS); }
