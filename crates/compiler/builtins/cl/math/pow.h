// The powers.

// For x that is not negative. A NaN stands for the cases 0^0, infinity^0 and 1^infinity.
HELPER T power(T x, Pair y) {
    Pair logarithm = log_as_pair(x);
    logarithm.high = x == 0 ? -INF : x < INF ? logarithm.high : x;
    return exp_of_pair(product(logarithm, y));
}

SHARED T __math_power(T x, T y, T y_low) { return power(x, pair(y, y_low)); }

// Programs often write a square, a cube or a root as a power. Up to this exponent, products are accurate enough.
#define SMALL_EXPONENT 5

HELPER T small_power(T x, int n) { return (n & 4 ? x * x * (x * x) : n & 2 ? x * x : 1) * (n & 1 ? x : 1); }

OUTLINED T OUT_OF_LINE(pow_with_edges)(T size, T x, T y) {
    bool whole = TRUNC(y) == y, odd = whole && TRUNC(y / 2) != y / 2;
    T result = x == 1 || (x == -1 && whole) ? 1 : size;
    result = odd ? with_sign_of(result, x) : result;
    return x < 0 && x > -INF && !whole ? NOT_A_NUMBER : result;
}

SHARED T __math_pow(T x, T y) {
    T size = power(ABS(x), pair(y, 0));
    return RARELY(is_negative(x) | (size != size)) ? OUT_OF_LINE(pow_with_edges)(size, x, y) : size;
}

FOLDING T pow(T x, T y) {
    T rounded = 2 * y + INTEGRAL;
    U halves = bits_of(rounded) - bits_of(INTEGRAL);
    if ((halves > 2 * SMALL_EXPONENT) | (rounded - INTEGRAL != 2 * y))
        return __math_pow(x, y);
    T whole = small_power(x, halves / 2);
    return halves & 1 ? ABS(whole * SQRT(x == -INF ? INF : x)) : whole;
}

FOLDING T powr(T x, T y) { return x < 0 ? NOT_A_NUMBER : y == 2 ? x * x : __math_power(ABS(x), y, (T)0); }

HELPER Pair integer_as_pair(int n) { return IS_FLOAT ? ordered_sum((T)(n & ~255), (T)(n & 255)) : pair(n, 0); }

FOLDING T pown(T x, int n) {
    if ((uint)n <= SMALL_EXPONENT)
        return small_power(x, n);
    Pair y = integer_as_pair(n);
    T result = __math_power(ABS(x), y.high, y.low);
    return n & 1 ? with_sign_of(result, x) : result;
}

FOLDING T rootn(T x, int n) {
    T inverse = 1 / (T)n, result = __math_power(ABS(x), inverse, residual(1, inverse, n) * inverse);
    return n & 1 ? with_sign_of(result, x) : x < 0 || n == 0 ? NOT_A_NUMBER : result;
}
