// Lanes leave the loop one by one. The ballot still waits for all that took the branch.
// passes: track-lanes
// target: sm_90
// output: asm
// not: activemask
// check: vote.sync.ballot.b32 {{}}, -1;
// check: vote.sync.ballot.b32
// check: atom.
// check: vote.sync.ballot.b32
kernel void k(global uint *out, volatile global int *sum, int n) {
    int i = get_global_id(0), seen;
    if (i < n) {
        do seen = *sum;
        while (atomic_cmpxchg(sum, seen, seen + i) != seen);
        out[i] = sub_group_ballot(seen & 1).x;
    }
}
