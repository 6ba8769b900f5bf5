// A loop's bound is worth specializing, and a value that is only stored is not.
// passes: find-specializable
// output: headroom
// check: worth_specializing: [2]
kernel void k(global int *p, int value, int count) { for (int i = 0; i < count; i++) p[i] = value; }
