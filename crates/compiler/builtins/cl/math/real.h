// The format of `T`, and polynomials.
#define IS_FLOAT BY_TYPE(1, 0)
#define FRACTION_BITS BY_TYPE(23, 52)
#define BIAS BY_TYPE(127, 1023)
#define LEAST_NORMAL BY_TYPE(FLT_MIN, DBL_MIN)
#define INF ((T)INFINITY)
#define NOT_A_NUMBER BY_TYPE(__builtin_nanf(""), __builtin_nan(""))
#define SIGN_MASK ((U)1 << (BITS(U) - 1))
#define FRACTION_MASK (((U)1 << FRACTION_BITS) - 1)
#define EXPONENT_MASK (~SIGN_MASK & ~FRACTION_MASK)
// From here on, all values are integers.
#define INTEGRAL ((T)((U)1 << FRACTION_BITS))
// Adding this rounds to an integer, and leaves that in the low bits.
#define ROUNDER (INTEGRAL * (T)1.5)

#define VECTOR(N) CONCAT(T, N)
#define OUT_OF_LINE(NAME) CONCAT(__clc_##NAME##_, T)
#define PRIMITIVE(NAME) CONCAT(__ferrocl_##NAME##_, BY_TYPE(f32, f64))
#define COUNT(ARRAY) (int)(sizeof(ARRAY) / sizeof(ARRAY[0]))
#define RARELY(condition) __builtin_expect(condition, 0)
#define MAD(a, b, c) multiply_add((T)(a), (T)(b), (T)(c))

HELPER U bits_of(T x) { return AS(U, x); }
HELPER T from_bits(U bits) { return AS(T, bits); }
HELPER bool is_negative(T x) { return bits_of(x) >= SIGN_MASK; }
HELPER T flip_sign(T x, U by) { return from_bits(bits_of(x) ^ (by & SIGN_MASK)); }
HELPER T with_sign_of(T x, T source) { return flip_sign(x, bits_of(source)); }

// For an integer whose power of two is normal.
HELPER T power_of_two(T n) { return from_bits(bits_of(n + (ROUNDER + BIAS)) << FRACTION_BITS); }

HELPER T horner(T x, constant T *terms, int count, int step) {
    int last = (count - 1) / step * step;
    T sum = terms[last];
#pragma unroll
    for (int k = last - step; k >= 0; k -= step)
        sum = MAD(sum, x, terms[k]);
    return sum;
}

// A long one runs as two chains, which halves its latency.
HELPER T polynomial(T x, constant T *terms, int count) {
    if (count < 10)
        return horner(x, terms, count, 1);
    T even = horner(x * x, terms + 2, count - 2, 2), odd = horner(x * x, terms + 3, count - 3, 2);
    return MAD(MAD(MAD(odd, x, even), x, terms[1]), x, terms[0]);
}
#define POLYNOMIAL(NAME, x) polynomial(x, NAME##_TERMS, COUNT(NAME##_TERMS))
// x + x^3 P(x^2)
#define ODD_POLYNOMIAL(NAME, x, square) MAD((x) * (square), POLYNOMIAL(NAME, square), x)

BUILTIN T fma(T a, T b, T c) { return FMA(a, b, c); }
