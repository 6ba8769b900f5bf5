// The `native_`, `half_` and `fast_` functions, which exist for `float` only.
// On a GPU, these intrinsics of LLVM are approximations in hardware.

// A result below 2^-126.5 is zero, and one above 2^127.5 infinite.
BUILTIN float native_exp2(float x) {
    if (__ferrocl_is_gpu())
        return __builtin_elementwise_exp2(x);
    x = between(x, -127.0f, 128.0f);
    float rounded = x + (ROUNDER + BIAS), r = x - (rounded - (ROUNDER + BIAS));
    return MAD(POLYNOMIAL(NATIVE_EXP2, r), r, 1) * from_bits(bits_of(rounded) << FRACTION_BITS);
}

// A denormal may count as zero.
BUILTIN float native_log2(float x) {
    if (__ferrocl_is_gpu())
        return __builtin_elementwise_log2(x);
    Parts parts = __ferrocl_has_exponents() ? parts_of_any(x) : parts_of_normal(x, 0);
    float result = MAD(POLYNOMIAL(NATIVE_LOG2, parts.fraction), parts.fraction, parts.exponent);
    if (__ferrocl_has_exponents())
        return result;
    return x < FLT_MIN ? (x < 0 ? NOT_A_NUMBER : -INF) : x < INF ? result : x;
}

// The absolute error grows with the angle, as that of the argument does. A huge one still gives a value within 1.
HELPER float native_wave(float x, Ratio which) {
    if (__ferrocl_is_gpu())
        return which == SINE ? __builtin_elementwise_sin(x) : __builtin_elementwise_cos(x);
    float half_turns = x * M_1_PI_F, n = RINT(half_turns), r = half_turns - n;
    float value = which == SINE ? r * POLYNOMIAL(NATIVE_SINPI, r * r) : MAD(POLYNOMIAL(NATIVE_COSPI, r * r), r * r, 1);
    return flip_sign(value, bits_of(n + ROUNDER) << 31);
}

BUILTIN float native_tan(float x) {
    if (__ferrocl_is_gpu())
        return native_wave(x, SINE) / native_wave(x, COSINE);
    Angle angle = near_angle(x);
    return ratio((Angle){angle.quarters, between(angle.rest, -1.0f, 1.0f)}, TANGENT);
}

BUILTIN float native_exp(float x) { return native_exp2(x * M_LOG2E_F); }
BUILTIN float native_exp10(float x) { return native_exp2(x * (float)(M_LN10 / M_LN2)); }
BUILTIN float native_log(float x) { return native_log2(x) * M_LN2_F; }
BUILTIN float native_log10(float x) { return native_log2(x) * (float)(M_LN2 / M_LN10); }
BUILTIN float native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }
BUILTIN float native_sin(float x) { return native_wave(x, SINE); }
BUILTIN float native_cos(float x) { return native_wave(x, COSINE); }
BUILTIN float native_sqrt(float x) { return SQRT(x); }
BUILTIN float native_rsqrt(float x) { return rsqrt(x); }
BUILTIN float native_recip(float x) { return 1 / x; }
BUILTIN float native_divide(float x, float y) { return x / y; }

// These must get the edge cases right, and that is most of what the native ones save.
#define AS_FULL(NAME) BUILTIN float half_##NAME(float x) { return NAME(x); }
AS_FULL(cos)
AS_FULL(exp)
AS_FULL(exp2)
AS_FULL(exp10)
AS_FULL(log)
AS_FULL(log2)
AS_FULL(log10)
AS_FULL(rsqrt)
AS_FULL(sin)
AS_FULL(tan)
BUILTIN float half_sqrt(float x) { return SQRT(x); }
BUILTIN float half_recip(float x) { return 1 / x; }
BUILTIN float half_divide(float x, float y) { return x / y; }
BUILTIN float half_powr(float x, float y) { return powr(x, y); }

#define FAST(V)                                                            \
    BUILTIN float fast_length(V v) { return SQRT(dot(v, v)); }             \
    BUILTIN float fast_distance(V a, V b) { return fast_length(a - b); }   \
    BUILTIN V fast_normalize(V v) {                                        \
        float squares = dot(v, v), scale = rsqrt_unless_denormal(squares); \
        return v * (squares < FLT_MIN ? 1 : scale);                        \
    }
FAST(float)
FAST(float2)
FAST(float3)
FAST(float4)
