constant int EAST[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
constant int NORTH[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
constant float WEIGHT[9] = {4 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 9.f, 1 / 36.f, 1 / 36.f, 1 / 36.f, 1 / 36.f};

kernel void lattice_boltzmann(global float *out, global const float *in, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1), cells = width * height;
    float f[9], density = 0, u = 0, v = 0;
    for (int q = 0; q < 9; q++) {
        f[q] = in[q * cells + (y - NORTH[q] + height) % height * width + (x - EAST[q] + width) % width];
        density += f[q];
        u += EAST[q] * f[q];
        v += NORTH[q] * f[q];
    }
    u /= density;
    v /= density;
    for (int q = 0; q < 9; q++) {
        float along = 3 * (EAST[q] * u + NORTH[q] * v);
        float balance = WEIGHT[q] * density * (1 + along + along * along / 2 - 1.5f * (u * u + v * v));
        out[q * cells + y * width + x] = f[q] + 0.6f * (balance - f[q]);
    }
}

kernel void neighbour_forces(global float4 *forces, global const float4 *positions, global const int *neighbours,
                             int count, int n)
{
    int i = get_global_id(0);
    float4 own = positions[i], force = 0;
    for (int k = 0; k < count; k++) {
        float4 d = own - positions[neighbours[k * n + i]];
        float squared = d.x * d.x + d.y * d.y + d.z * d.z + 0.5f;
        if (squared < 1.2f) {
            float inverse = 1 / squared, sixth = inverse * inverse * inverse;
            force += d * (inverse * sixth * (1.5f * sixth - 2));
        }
    }
    forces[i] = force;
}

typedef struct {
    float x, y, z, vx, vy, vz, mass;
} Particle;

kernel void move_particles(global Particle *out, global const Particle *in, int n)
{
    int i = get_global_id(0);
    if (i >= n)
        return;
    Particle p = in[i];
    p.vy -= 0.098f;
    p.x += 0.01f * p.vx;
    p.y += 0.01f * p.vy;
    p.z += 0.01f * p.vz;
    if (p.y < 0.25f)
        p.vy = -p.vy * p.mass;
    out[i] = p;
}

kernel void life(global uchar *out, global const uchar *in, int width, int height)
{
    int x = get_global_id(0), y = get_global_id(1), alive = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy)
                alive += in[(y + dy + height) % height * width + (x + dx + width) % width] & 1;
    out[y * width + x] = alive == 3 || (alive == 2 && in[y * width + x] & 1);
}

float uniform(ulong *state)
{
    *state = *state * 6364136223846793005ul + 1442695040888963407ul;
    return ((*state >> 40) + 1) * 0x1p-24f;
}

kernel void asian_option(global float *payoffs, int steps)
{
    ulong state = get_global_id(0) * 0x9e3779b97f4a7c15ul;
    float price = 100, sum = 0;
    for (int step = 0; step < steps; step++) {
        float radius = sqrt(-2 * log(uniform(&state)));
        price *= exp(0.0001f + 0.01f * radius * cos(2 * M_PI_F * uniform(&state)));
        sum += price;
    }
    payoffs[get_global_id(0)] = fmax(sum / steps - 100, 0.0f);
}

kernel void binomial_option(global float *prices, global const float *spots, local float *values, int steps)
{
    int lid = get_local_id(0);
    values[lid] = fmax((50 + 100 * spots[get_group_id(0)]) * exp(0.01f * (2 * lid - steps)) - 100, 0.0f);
    for (int level = steps; level > 0; level--) {
        barrier(CLK_LOCAL_MEM_FENCE);
        float value = lid < level ? 0.5005f * values[lid + 1] + 0.4994f * values[lid] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lid < level)
            values[lid] = value;
    }
    if (lid == 0)
        prices[get_group_id(0)] = values[0];
}
