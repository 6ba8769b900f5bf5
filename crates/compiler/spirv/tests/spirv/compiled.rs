//! Kernels that Clang has turned into SPIR-V give the same results as their source.

use ferrocl::ProgramBuilder;

use crate::support::{GROUP, build, compile, run};

/// Each kernel takes a buffer with `WORDS` for each work-item.
pub const SOURCES: [&str; 2] = [include_str!("../kernels/language.cl"), include_str!("../kernels/built_ins.cl")];
pub const OPTIONS: [&str; 3] =
    ["--target=spirv64v1.4 -O0", "--target=spirv64v1.2 -O2", "--target=spirv64v1.6 -O2 -mllvm -spirv-ext=all"];
const WORDS: usize = 16;

#[test]
fn results_are_those_of_the_source() {
    for source in SOURCES {
        let reference = build(ProgramBuilder::source(source).option("-cl-std=CL3.0"));
        // The larger launch gets the full tier.
        for (options, items) in OPTIONS.into_iter().zip([2 * GROUP, 1 << 16, 2 * GROUP]) {
            let translated = build(ProgramBuilder::spirv(compile(source, options)));
            for kernel in reference.kernels().unwrap() {
                let expected = run(&kernel, items, WORDS);
                let results = run(&translated.kernel(kernel.name()).unwrap(), items, WORDS);
                assert!(expected.iter().any(|&word| word != 0));
                for (item, (result, expected)) in results.chunks(WORDS).zip(expected.chunks(WORDS)).enumerate() {
                    assert_eq!(result, expected, "work-item {item} of {} with {options}", kernel.name());
                }
            }
        }
    }
}
