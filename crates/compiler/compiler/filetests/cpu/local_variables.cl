// Generated code owns no writable data.
// passes: place-local-variables
// output: after place-local-variables
// function: @kernel.k(
// not: @k.words
kernel void k(global int *p) { local int words[64]; words[*p] = 1; *p = words[3]; }
