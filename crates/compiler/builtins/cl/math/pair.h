// Numbers of twice the precision, as the sum of two.
typedef struct {
    T high, low;
} Pair;

HELPER Pair pair(T high, T low) { return (Pair){high, low}; }
HELPER Pair negated(Pair a) { return pair(-a.high, -a.low); }

// `large` is zero, or has no smaller exponent than `small`.
HELPER Pair ordered_sum(T large, T small) {
    T high = large + small;
    return pair(high, large - high + small);
}

HELPER Pair exact_sum(T a, T b) {
    T high = a + b, from_b = high - a;
    return pair(high, (a - (high - from_b)) + (b - from_b));
}

HELPER T upper_half(T x) { return from_bits(bits_of(x) & (U)-1 << (FRACTION_BITS / 2 + 1)); }

HELPER Pair exact_product(T a, T b) {
    T high = a * b;
    if (__ferrocl_has_fma())
        return pair(high, FMA(a, b, -high));
    T a1 = upper_half(a), a0 = a - a1, b1 = upper_half(b), b0 = b - b1;
    return pair(high, a1 * b1 - high + a1 * b0 + a0 * b1 + a0 * b0);
}

// c - a b, where the two are close.
HELPER T residual(T c, T a, T b) {
    if (__ferrocl_has_fma())
        return FMA(-a, b, c);
    Pair ab = exact_product(a, b);
    return c - ab.high - ab.low;
}

HELPER Pair sum(Pair a, Pair b) {
    Pair highs = exact_sum(a.high, b.high);
    return ordered_sum(highs.high, highs.low + (a.low + b.low));
}

HELPER Pair product(Pair a, T b) {
    Pair highs = exact_product(a.high, b);
    return pair(highs.high, MAD(a.low, b, highs.low));
}

HELPER Pair product(Pair a, Pair b) {
    Pair most = product(a, b.high);
    return pair(most.high, MAD(a.high, b.low, most.low));
}
