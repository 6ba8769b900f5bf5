// The hyperbolic functions and their inverses.
HELPER T half_of_exp(T a) { return shifted_exp(at_most(a, EXP_LIMIT), -1); }

BUILTIN T cosh(T x) {
    T rising = half_of_exp(ABS(x));
    return rising + (T)0.25 / rising;
}

BUILTIN T sinh(T x) {
    T a = ABS(x), rising = half_of_exp(a), near = ODD_POLYNOMIAL(SINH, a, a * a), far = rising - (T)0.25 / rising;
    return COPYSIGN(a < 1 ? near : far, x);
}

BUILTIN T tanh(T x) {
    T a = ABS(x), near = ODD_POLYNOMIAL(TANH, a, a * a), far = 1 - 1 / (half_of_exp(at_most(2 * a, (T)40)) + (T)0.5);
    return COPYSIGN(a < (T)0.625 ? near : far, x);
}

// Beyond this, `asinh` and `acosh` are log(2 x).
#define HUGE_ARGUMENT BY_TYPE(0x1p26f, 0x1p55)

BUILTIN T asinh(T x) {
    T a = ABS(x), near = a + a * a / (1 + SQRT(MAD(a, a, 1)));
    return COPYSIGN(shifted_log1p(a > HUGE_ARGUMENT ? a : near, a > HUGE_ARGUMENT ? 1 : 0), x);
}

BUILTIN T acosh(T x) {
    T t = x - 1, near = t + SQRT(MAD(t, t, 2 * t));
    T result = shifted_log1p(x > HUGE_ARGUMENT ? x : near, x > HUGE_ARGUMENT ? 1 : 0);
    return x < 1 ? NOT_A_NUMBER : result;
}

BUILTIN T atanh(T x) { return COPYSIGN(shifted_log1p(2 * ABS(x) / (1 - ABS(x)), 0) / 2, x); }
