// The error function and its complement.

// Unfused, the product with a tiny number could be flushed although the result is normal.
HELPER T erf_up_to_one(T x) {
    T excess = POLYNOMIAL(ERF, x * x);
    return __ferrocl_has_fma() ? MAD(x, excess, x) : x * (1 + excess);
}

BUILTIN T erf(T x) {
    T a = ABS(x), near = erf_up_to_one(a);
    T far = 1 - shifted_exp(POLYNOMIAL(LOG_ERFC, at_most(a, (T)BY_TYPE(4, 6)) - 1), 0);
    return COPYSIGN(a < 1 ? near : far, x);
}

// erfc(a) e^(a^2) (a + 3) is a smooth function of (a - 3) / (a + 3).
BUILTIN T erfc(T x) {
    T a = at_most(ABS(x), (T)BY_TYPE(11, 28)), inverse = 1 / (a + 3), near = 1 - erf_up_to_one(x);
    T far = POLYNOMIAL(ERFC, (a - 3) * inverse) * inverse * exp_of_pair(exact_product(a, -a));
    return a < (T)0.5 ? near : x < 0 ? 2 - far : far;
}
