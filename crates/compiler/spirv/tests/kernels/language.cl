// Types, memory and control flow. Each work-item writes up to 16 words.
typedef struct {
    char tag;
    float3 position;
    short weights[3];
} Particle;

typedef struct __attribute__((packed)) {
    uchar kind;
    uint length;
} Header;

constant Particle particles[2] = {{1, (float3)(1, 2, 3), {4, 5, 6}}, {-7, (float3)(8, 9, 10), {11, 12, 13}}};
constant Header headers[2] = {{1, 1000}, {2, 70000}};
global int primes[4] = {2, 3, 5, 7};

Particle moved(Particle particle, float by) {
    particle.position += by;
    particle.weights[particle.tag & 1]++;
    return particle;
}

kernel void structs(global uint *out) {
    uint x = get_global_id(0);
    Particle particle = moved(particles[x & 1], x);
    out += 16 * x;
    vstore3(as_uint3(particle.position), 0, out);
    out[3] = particle.weights[x % 3] + particle.tag;
    out[4] = headers[x >> 1 & 1].length + primes[x & 3];
}

kernel void branches(global uint *out) {
    uint x = get_global_id(0), counts[5] = {0};
    for (uint n = x % 50 + 1; n != 1; n = n & 1 ? 3 * n + 1 : n / 2) {
        switch (n % 7) {
        case 0: continue;
        case 1: counts[0]++;
        case 4: counts[1] += n; break;
        default: counts[2 + n % 3] ^= n;
        }
        if (n > 1000)
            break;
    }
    for (int i = 0; i < 5; i++)
        out[16 * x + i] = counts[i];
}

int space_of(int *pointer) { return (to_global(pointer) ? 100 : to_local(pointer) ? 200 : 300) + *pointer; }

kernel void spaces(global uint *out) {
    local int shared[32];
    int x = get_global_id(0), own = x % 5;
    shared[get_local_id(0)] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[16 * x] = space_of(&own);
    out[16 * x + 1] = space_of(&shared[31 - get_local_id(0)]);
    out[16 * x + 2] = space_of(&primes[x & 3]);
}

kernel void vectors(global uint4 *out) {
    int x = get_global_id(0);
    int4 numbers = x * (int4)(1, -3, 5, -7);
    uchar16 bytes = as_uchar16(numbers);
    out[4 * x] = as_uint4(bytes.sfedcba9876543210 + (uchar)3);
    out[4 * x + 1] = as_uint4(numbers > 20 ? numbers / 3 : numbers.wzyx << 2);
    out[4 * x + 2] = as_uint4((long2)(numbers.y, numbers.w) * 0x123456789);
}
