#include "particle.h"

kernel void kick(global Particle *particles, float seconds) {
    global Particle *own = particles + get_global_id(0);
    own->velocity += seconds * own->force / masses[own->species == HEAVY];
}

kernel void drift(global Particle *particles, global uint *cells, float seconds) {
    size_t i = get_global_id(0);
    float3 position = particles[i].position + seconds * particles[i].velocity;
    particles[i].position = position -= BOX * floor(position / BOX);
    cells[i] = number_of(cell_of(position));
}
