//! Runs one kernel in launches that get different versions.

use ferrocl::{Buffer, Kernel, ProgramBuilder, Queue, WorkSize};

/// A first launch of this size gets the full version, made for the values of its arguments.
pub const LARGE: usize = 1 << 16;
/// The work-items and the size of their groups: for quick code, full code, and work-items that run one at a time.
pub const LAUNCHES: [(usize, usize); 3] = [(256, 64), (LARGE, 64), (LARGE, 1)];

pub fn is_gpu() -> bool {
    std::env::var("FERROCL_DEVICE").is_ok_and(|device| device == "gpu")
}

pub fn build(queue: &Queue, source: &str, options: &str) -> Kernel {
    let builder = options.split_whitespace().fold(ProgramBuilder::source(source), ProgramBuilder::option);
    builder.build(queue.context()).unwrap_or_else(|error| panic!("{error}\n{source}")).kernel("test").unwrap()
}

/// The body sees `i`, `x = in[i]`, `out`, and the arguments `zero` and `one`.
#[derive(Default)]
pub struct Case<'a> {
    pub before: &'a str,
    pub body: &'a str,
    pub options: &'a str,
}

pub fn case(body: &str) -> Case<'_> {
    Case { body, ..Case::default() }
}

impl Case<'_> {
    /// `in` repeats the inputs.
    pub fn run(&self, inputs: &[u32], items: usize, group: usize) -> ferrocl::Result<Vec<u32>> {
        // Programs that differ share no versions through the cache.
        let source = format!(
            "// {items} in groups of {group}
            {}
            kernel void test(global uint *out, global const uint *in, int zero, int one) {{
                int i = get_global_id(0);
                uint x = in[i];
                {}
            }}
            kernel void launch_{items}_{group}() {{}}",
            self.before, self.body
        );
        let queue = ferrocl_testkit::queue();
        let kernel = build(&queue, &source, self.options);
        let output = Buffer::<u32>::zeroed(&queue, items)?;
        let input = Buffer::from_slice(&queue, &inputs.iter().copied().cycle().take(items).collect::<Vec<_>>())?;
        // SAFETY: each body stays within its work-items' elements.
        unsafe { kernel.launch(&queue, WorkSize::new(items).with_local(group), &[&output, &input, &0_i32, &1_i32]) }?;
        output.to_vec(&queue)
    }

    #[track_caller]
    pub fn gives(&self, inputs: &[u32], expected: impl Fn(u32) -> u32) {
        for (items, group) in LAUNCHES {
            let results = self.run(inputs, items, group).unwrap();
            for (result, &input) in results.into_iter().zip(inputs.iter().cycle()) {
                assert_eq!(result, expected(input), "`{}` of {input:#x}, {items} in groups of {group}", self.body);
            }
        }
    }
}

pub fn bits(floats: &[f32]) -> Vec<u32> {
    floats.iter().map(|float| float.to_bits()).collect()
}

pub fn words() -> Vec<u32> {
    (0..61_u32).map(|index| index.wrapping_mul(2_654_435_761)).collect()
}
