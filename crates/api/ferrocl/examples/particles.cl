// `Particle` is declared in Rust.
kernel void fall(global Particle *particles, uint count, float3 gravity, float seconds) {
    uint i = get_global_id(0);
    if (i >= count) return;
    particles[i].position += seconds * (particles[i].velocity + gravity * seconds / 2);
    particles[i].velocity += seconds * gravity;
}
