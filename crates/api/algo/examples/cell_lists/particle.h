// Soft spheres in a periodic cube, which is cut into cells as wide as a sphere.

#pragma once

#define CELLS_ACROSS 12
#define CELLS (CELLS_ACROSS * CELLS_ACROSS * CELLS_ACROSS)
#define DIAMETER 1.0f
#define BOX (CELLS_ACROSS * DIAMETER)
#define STIFFNESS 50.0f

typedef enum { LIGHT, HEAVY } Species;

constant float masses[] = {1.0f, 4.0f};

typedef struct {
    float3 position;
    float3 velocity;
    float3 force;
    // Its half of the energy of each pair that it is in.
    float potential;
    Species species;
} Particle;

static inline int3 cell_of(float3 position) {
    return clamp(convert_int3(position / DIAMETER), 0, CELLS_ACROSS - 1);
}

// A cell just outside the cube is the one on its other side.
static inline uint number_of(int3 cell) {
    cell = (cell + CELLS_ACROSS) % CELLS_ACROSS;
    return (cell.z * CELLS_ACROSS + cell.y) * CELLS_ACROSS + cell.x;
}
