//! Kernels that are too large to flatten, or that are long and written in wide vectors.

use ferrocl::{Buffer, ProgramBuilder, WorkSize};

/// Runs the kernel `run` on the numbers below `len`, in groups of 8.
fn results(source: String, len: u32, per_item: usize) -> Vec<u32> {
    let queue = ferrocl_testkit::queue();
    let kernel = ProgramBuilder::source(source).build(queue.context()).unwrap().kernel("run").unwrap();
    let data = Buffer::from_slice(&queue, &Vec::from_iter(0..len)).unwrap();
    // SAFETY: each work-item touches only its own elements.
    unsafe { kernel.launch(&queue, WorkSize::new(data.len() / per_item).with_local(8), &[&data]) }.unwrap();
    data.to_vec(&queue).unwrap()
}

#[test]
fn half_a_million_copies_of_a_function_stay_calls() {
    const DEPTH: u32 = 12;
    fn stir(depth: u32, state: &mut [u32; 4], x: u32) -> u32 {
        if depth == 0 {
            state[x as usize % 4] ^= x;
            return x.rotate_left(5).wrapping_add(state[1]).wrapping_add(7);
        }
        (0..3).fold(x, |x, salt| stir(depth - 1, state, x ^ salt))
    }

    let mut source = "uint f0(uint *s, uint x) { s[x % 4] ^= x; return rotate(x, 5u) + s[1] + 7; }\n".to_owned();
    for (n, m) in (1..=DEPTH).zip(0..) {
        source += &format!("uint f{n}(uint *s, uint x) {{ return f{m}(s, f{m}(s, f{m}(s, x) ^ 1) ^ 2); }}\n");
    }
    source += &format!(
        "kernel void run(global uint *data) {{
            local uint2 shared[8];
            uint state[4] = {{0}}, id = get_local_id(0);
            uint2 own = (uint2)(f{DEPTH}(state, data[get_global_id(0)]), 1);
            shared[id] = own;
            barrier(CLK_LOCAL_MEM_FENCE);
            own += shared[7 - id];
            data[get_global_id(0)] = own.x ^ own.y ^ state[2];
        }}"
    );
    let stirred = Vec::from_iter((0..16).map(|x| {
        let mut state = [0; 4];
        (stir(DEPTH, &mut state, x), state[2])
    }));
    let expected = (0..16).map(|at| stirred[at].0.wrapping_add(stirred[at ^ 7].0) ^ 2 ^ stirred[at].1);
    assert_eq!(results(source, 16, 1), Vec::from_iter(expected));
}

#[test]
fn a_long_kernel_keeps_its_vectors_and_their_built_in_functions() {
    let rounds = || (1..200).map(|round: u32| (round % 31, round.wrapping_mul(0x9e37_79b9)));
    let steps = rounds().map(|(turn, salt)| format!("x = rotate(x, (uint16){turn}) + clz(x) + min(x, {salt}u);\n"));
    let source = format!(
        "kernel void run(global uint16 *data) {{ uint16 x = data[get_global_id(0)]; {} data[get_global_id(0)] = x; }}",
        String::from_iter(steps)
    );
    let step = |x: u32, (turn, salt)| x.rotate_left(turn).wrapping_add(x.leading_zeros()).wrapping_add(x.min(salt));
    assert_eq!(results(source, 256, 16), Vec::from_iter((0..256).map(|x| rounds().fold(x, step))));
}
