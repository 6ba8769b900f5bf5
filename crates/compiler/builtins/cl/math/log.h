// The logarithms.

// log(1 + f) - f
HELPER T log_tail(T f) {
#if IS_FLOAT
    return f * f * POLYNOMIAL(LOG, f);
#else
    T s = f / (2 + f);
    return s * MAD(s * s, POLYNOMIAL(LOG, s * s), -f);
#endif
}

HELPER T with_log_edges(T result, T x) {
    result = x < INF ? result : x + x;
    return x <= 0 ? (x == 0 ? -INF : NOT_A_NUMBER) : result;
}

// For a sum in which the exponent of `parts_of` appears once.
HELPER T with_missing_edges(T result, T x) { return __ferrocl_has_exponents() ? result : with_log_edges(result, x); }

BUILTIN T log(T x) {
    Parts parts = parts_of(x);
    return with_missing_edges(MAD(parts.exponent, M_LN2, parts.fraction + log_tail(parts.fraction)), x);
}

BUILTIN T log2(T x) {
    Parts parts = parts_of(x);
    return with_missing_edges(parts.exponent + MAD(parts.fraction, M_LOG2E, log_tail(parts.fraction) * (T)M_LOG2E), x);
}

BUILTIN T log10(T x) {
    Parts parts = parts_of(x);
    T small = MAD(log_tail(parts.fraction), M_LOG10E, parts.exponent * LOG10_2[1]);
    return with_log_edges(MAD(parts.exponent, LOG10_2[0], MAD(parts.fraction, M_LOG10E, small)), x);
}

// log(2^shift (1 + x))
HELPER T shifted_log1p(T x, T shift) {
    T rounded = 1 + x, lost = (x - (rounded - 1)) / rounded;
    Parts parts = parts_of_normal(rounded, -shift);
    T small = log_tail(parts.fraction) + MAD(parts.exponent, LN_2[1], lost);
    return with_log_edges(MAD(parts.exponent, LN_2[0], parts.fraction + small), rounded);
}

BUILTIN T log1p(T x) { return x == 0 ? x : shifted_log1p(x, 0); }

// For finite, positive x. With s = f / (2 + f), log(1 + f) is 2 s + 2/3 s^3 and so on.
HELPER Pair log_as_pair(T x) {
    Parts parts = parts_of(x);
    T f = parts.fraction, inverse = 1 / (2 + f), s = f * inverse, s_low = residual(f - 2 * s, s, f) * inverse;
    T square = s * s, series = POLYNOMIAL(ATANH_TAIL, square);
#if IS_FLOAT
    Pair cubic = pair(s * square * MAD(square, series, TWO_THIRDS[0]), 0);
#else
    Pair factor = ordered_sum(TWO_THIRDS[0], MAD(square, series, TWO_THIRDS[1]));
    Pair cubic = product(product(exact_product(s, s), s), factor);
#endif
    Pair first = ordered_sum(parts.exponent * LN_2[0], 2 * s), second = ordered_sum(first.high, cubic.high);
    T low = MAD(s_low, MAD(square, MAD(square, 2, 2), 2), first.low + second.low);
    return ordered_sum(second.high, MAD(parts.exponent, LN_2[1], IS_FLOAT ? low : low + cubic.low));
}
