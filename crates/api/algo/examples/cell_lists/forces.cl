#include "particle.h"

// The particles are in the order of their cells, and those of cell c lie from starts[c] up to starts[c + 1].
kernel void repel(global Particle *particles, global const uint *starts) {
    size_t i = get_global_id(0);
    float3 position = particles[i].position, force = 0;
    float potential = 0;
    for (int near = 0; near < 27; near++) {
        uint cell = number_of(cell_of(position) + (int3)(near % 3, near / 3 % 3, near / 9) - 1);
        for (uint other = starts[cell]; other < starts[cell + 1]; other++) {
            float3 apart = position - particles[other].position;
            apart -= BOX * rint(apart / BOX);
            float distance = sqrt(dot(apart, apart)), overlap = DIAMETER - distance;
            if (distance == 0 || overlap <= 0) continue;
            force += STIFFNESS * overlap / distance * apart;
            potential += STIFFNESS * overlap * overlap / 4;
        }
    }
    particles[i].force = force;
    particles[i].potential = potential;
}
