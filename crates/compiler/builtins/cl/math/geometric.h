// The geometric functions.
BUILTIN T dot(T a, T b) { return a * b; }
BUILTIN T dot(VECTOR(2) a, VECTOR(2) b) { return MAD(a.y, b.y, a.x * b.x); }
BUILTIN T dot(VECTOR(3) a, VECTOR(3) b) { return MAD(a.z, b.z, dot(a.xy, b.xy)); }
BUILTIN T dot(VECTOR(4) a, VECTOR(4) b) { return MAD(a.w, b.w, dot(a.xyz, b.xyz)); }

// Not fused, so that the product of a vector with itself is zero.
BUILTIN VECTOR(3) cross(VECTOR(3) a, VECTOR(3) b) { return a.yzx * b.zxy - a.zxy * b.yzx; }
BUILTIN VECTOR(4) cross(VECTOR(4) a, VECTOR(4) b) { return (VECTOR(4))(cross(a.xyz, b.xyz), 0); }

// Whether a sum of squares has overflowed, or lost bits to underflow. It is one comparison of integers.
HELPER bool needs_scaling(T squares) {
    U least = bits_of(LEAST_NORMAL * INTEGRAL);
    return bits_of(squares) - least >= bits_of(INF) - least;
}

HELPER T largest_of(T x, T y, T z, T w) { return FMAX(FMAX(ABS(x), ABS(y)), FMAX(ABS(z), ABS(w))); }

HELPER T scaled_length(T x, T y, T z, T w, T scale) {
    x *= scale, y *= scale, z *= scale, w *= scale;
    return SQRT(MAD(w, w, MAD(z, z, MAD(y, y, x * x))));
}

OUTLINED T OUT_OF_LINE(extreme_length)(T x, T y, T z, T w) {
    T scale = scale_for_squares(largest_of(x, y, z, w));
    return scaled_length(x, y, z, w, scale) * inverse_of_power_of_two(scale);
}

HELPER T infinity_as_one(T x) { return ABS(x) == INF ? COPYSIGN((T)1, x) : 0 * x; }

OUTLINED T OUT_OF_LINE(extreme_normalize)(T component, T x, T y, T z, T w) {
    T largest = largest_of(x, y, z, w), scale = scale_for_squares(largest);
    if (largest == INF) {
        component = infinity_as_one(component), scale = 1;
        x = infinity_as_one(x), y = infinity_as_one(y), z = infinity_as_one(z), w = infinity_as_one(w);
    }
    T length = scaled_length(x, y, z, w, scale);
    // Scaling down comes last, or a small component would lose bits.
    return length == 0 ? component : component * at_least(scale, (T)1) / length * at_most(scale, (T)1);
}

BUILTIN T length(T v) { return ABS(v); }
BUILTIN T distance(T a, T b) { return ABS(a - b); }
BUILTIN T normalize(T v) { return v == 0 || v != v ? v : COPYSIGN((T)1, v); }

#define NORMALIZED(K, ...) OUT_OF_LINE(extreme_normalize)(v.s##K, __VA_ARGS__)
#define LENGTHS(N, ...)                                                       \
    BUILTIN T length(VECTOR(N) v) {                                           \
        T squares = dot(v, v), result = SQRT(squares);                        \
        if (RARELY(needs_scaling(squares)))                                   \
            result = OUT_OF_LINE(extreme_length)(__VA_ARGS__);                \
        return result;                                                        \
    }                                                                         \
    BUILTIN T distance(VECTOR(N) a, VECTOR(N) b) { return length(a - b); }    \
    BUILTIN VECTOR(N) normalize(VECTOR(N) v) {                                \
        T squares = dot(v, v);                                                \
        VECTOR(N) result = v * rsqrt_of_normal(squares);                      \
        if (RARELY(needs_scaling(squares)))                                   \
            result = (VECTOR(N))(COMPONENTS_##N(NORMALIZED, __VA_ARGS__));    \
        return result;                                                        \
    }
LENGTHS(2, v.x, v.y, 0, 0)
LENGTHS(3, v.x, v.y, v.z, 0)
LENGTHS(4, v.x, v.y, v.z, v.w)
