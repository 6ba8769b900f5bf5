// Loops over a private array are unrolled, and it then lives in registers.
// passes: choose-unrolling
// target: sm_90
// version: full
// output: asm
// not: .local
kernel void k(global uint *p) {
    uint w[160] = {p[0], p[1]};
    for (int i = 2; i < 160; i++) w[i] = rotate(w[i - 1], 5u) + (w[i - 2] ^ w[i / 2]) * p[i];
    for (int i = 0; i < 160; i++) p[i] = w[159 - i];
}
