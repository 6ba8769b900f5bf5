// launch light 64 16 b256
// launch heavy 65536 64 b262144 b262144 i1 i40
// launch heavy 65536 64 b262144 b262144 i1 i41
kernel void light(global float *x) {
	x[get_global_id(0)] *= SCALE; // Größe
}

kernel void heavy(global uint *out, global const uint *in, int step, int rounds) {
    uint value = in[get_global_id(0) * step];
    for (int round = 0; round < rounds; round++)
        value = value * value + round;
    out[get_global_id(0)] = value;
}

kernel void idle() {}
