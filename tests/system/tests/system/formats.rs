//! What an earlier release has stored must still load.

use ferrocl::vector::UInt2;
use ferrocl::{Buffer, Local, ProgramBuilder, WorkSize};

#[test]
fn a_program_binary_of_version_1_runs() {
    check_binary(include_bytes!("../../fixtures/program-v1.bin"));
}

#[test]
fn a_program_binary_of_version_2_runs() {
    check_binary(include_bytes!("../../fixtures/program-v2.bin"));
}

fn check_binary(binary: &[u8]) {
    let queue = ferrocl_testkit::queue();
    let program = ProgramBuilder::binaries(vec![binary.to_vec()]).build(queue.context()).unwrap();
    let (kernel, data) = (program.kernel("reverse").unwrap(), Buffer::from_slice(&queue, &[1_u32, 2, 3, 4]).unwrap());
    let (size, step) = (WorkSize::new(4).with_local(4), UInt2::from([10, 100]));
    // SAFETY: both arrays have an element for each work-item.
    unsafe { kernel.launch(&queue, size, &[&data, &Local::<u32>::new(4), &step]) }.unwrap();
    assert_eq!(data.to_vec(&queue).unwrap(), [391, 261, 171, 131]);
}
