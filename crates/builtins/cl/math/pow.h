// The powers.

// For x that is not negative. A NaN stands for the cases 0^0, infinity^0 and 1^infinity.
HELPER T power(T x, Pair y) {
    Pair logarithm = log_as_pair(x);
    logarithm.high = x == 0 ? -INF : x < INF ? logarithm.high : x;
    return exp_of_pair(product(logarithm, y));
}

OUTLINED T OUT_OF_LINE(pow)(T x, T y) {
    T result = power(ABS(x), pair(y, 0));
    bool whole = TRUNC(y) == y, odd = whole && TRUNC(y / 2) != y / 2;
    result = y == 0 || x == 1 || (x == -1 && whole) ? 1 : result;
    result = odd ? with_sign_of(result, x) : result;
    return x < 0 && x > -INF && !whole ? NOT_A_NUMBER : result;
}

// Programs often write a square or a cube this way, and then the test folds.
BUILTIN T pow(T x, T y) { return y == 2 ? x * x : y == 3 ? x * x * x : OUT_OF_LINE(pow)(x, y); }

OUTLINED T OUT_OF_LINE(power)(T x, T y, T y_low) { return power(x, pair(y, y_low)); }

BUILTIN T powr(T x, T y) { return x < 0 ? NOT_A_NUMBER : y == 2 ? x * x : OUT_OF_LINE(power)(ABS(x), y, 0); }

HELPER Pair integer_as_pair(int n) { return IS_FLOAT ? ordered_sum((T)(n & ~255), (T)(n & 255)) : pair(n, 0); }

BUILTIN T pown(T x, int n) {
    if ((uint)n <= 4)
        return (n & 4 ? x * x * (x * x) : n & 2 ? x * x : 1) * (n & 1 ? x : 1);
    Pair y = integer_as_pair(n);
    T result = OUT_OF_LINE(power)(ABS(x), y.high, y.low);
    return n & 1 ? with_sign_of(result, x) : result;
}

BUILTIN T rootn(T x, int n) {
    T inverse = 1 / (T)n, result = OUT_OF_LINE(power)(ABS(x), inverse, residual(1, inverse, n) * inverse);
    return n & 1 ? with_sign_of(result, x) : x < 0 || n == 0 ? NOT_A_NUMBER : result;
}
