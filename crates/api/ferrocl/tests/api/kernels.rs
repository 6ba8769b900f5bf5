use std::{fs, thread};

use ferrocl::vector::*;
use ferrocl::{Argument, Buffer, Element, Half, Local, Program, ProgramBuilder, Queue, Result, WorkSize, info};

use crate::support::*;

/// What the program's kernel `f` writes to its one `int`.
fn answer(queue: &Queue, program: Result<Program>) -> i32 {
    let out = Buffer::zeroed(queue, 1).unwrap();
    // SAFETY: one work-item writes the one element.
    unsafe { program.unwrap().kernel("f").unwrap().launch(queue, 1, &[&out]) }.unwrap();
    out.get(queue, 0).unwrap()
}

#[test]
fn wrong_arguments_are_named() {
    let queue = queue();
    let (add, ints) = (kernel(&queue, ADD), Buffer::<i32>::zeroed(&queue, 1).unwrap());
    let (floats, foreign) =
        (Buffer::<f32>::zeroed(&queue, 1).unwrap(), Buffer::<i32>::zeroed(&self::queue(), 1).unwrap());
    let cases: [(&[&dyn Argument], &str); 6] = [
        (&[&ints], "kernel `add` takes 2 arguments, and was given 1"),
        (&[&ints, &1.0f32], "argument 1 (`by`) of kernel `add`: the kernel takes `int by`, and was given `float`"),
        (&[&floats, &1], "takes `global int* x`, and was given `global float*`"),
        (&[&7u64, &1], "was given `ulong`"),
        (&[&Local::<i32>::new(1), &1], "was given `local int*`"),
        (&[&foreign, &1], "another context"),
    ];
    for (arguments, words) in cases {
        // SAFETY: the launch is refused.
        assert_refused(unsafe { add.launch(&queue, 1, arguments) }, words);
    }
    // SAFETY: the launch is refused.
    assert_refused(unsafe { add.launch(&queue, WorkSize::new(1).with_local([1, 1]), &[&ints, &1]) }, "dimensions");
    assert_refused(add.program().unwrap().kernel("sub"), "no kernel `sub`; it has: add");
}

#[test]
fn threads_share_a_kernel_and_slices_are_arguments() {
    let queue = queue();
    let add = kernel(&queue, ADD);
    let step = queue.device().info(info::device::MEM_BASE_ADDR_ALIGN).unwrap() as usize / 32;
    let buffer = Buffer::<i32>::zeroed(&queue, 4 * step).unwrap();
    thread::scope(|scope| {
        for part in 0..4 {
            let (add, queue, slice) = (&add, &queue, buffer.slice(part * step..(part + 1) * step).unwrap());
            scope.spawn(move || {
                for n in 0..50 {
                    // SAFETY: each work-item touches its own element, and the queue is in order.
                    drop(unsafe { add.launch(queue, n % 2 * step, &[&slice, &(part as i32)]) }.unwrap());
                }
            });
        }
    });
    assert_eq!(buffer.to_vec(&queue).unwrap(), Vec::from_iter((0..4 * step).map(|at| 25 * (at / step) as i32)));
}

#[test]
fn work_sizes_cover_the_range_in_whole_groups() {
    let queue = queue();
    let size = kernel(&queue, ADD).work_size(queue.device(), [1000, 3]).unwrap();
    for ((global, local), wanted) in size.global().iter().zip(size.local().unwrap()).zip([1000usize, 3]) {
        assert_eq!(*global, wanted.next_multiple_of(*local));
    }
    let fixed = kernel(&queue, "kernel __attribute__((reqd_work_group_size(6, 1, 1))) void f() {}");
    assert_eq!(fixed.work_size(queue.device(), 13).unwrap(), WorkSize::new(18).with_local(6));
}

#[test]
fn builds_from_source_with_options_and_from_binaries() {
    let (queue, folder) = (queue(), tempfile::tempdir().unwrap());
    fs::write(folder.path().join("base.h"), "#define BASE 30").unwrap();
    let source =
        b"\xef\xbb\xbf// caf\xe9\r\n#include \"base.h\"\r\nkernel void f(global int *x) { *x = BASE + SUM + ONE; }";
    let builder = ProgramBuilder::source(source).include(folder.path()).define("SUM", "5 +\n 6").option("-DONE=1");
    let program = block_on(builder.build_in_background(queue.context()).unwrap());
    let binaries = program.as_ref().unwrap().binaries().unwrap();
    assert_eq!(answer(&queue, program), 42);
    assert_eq!(answer(&queue, ProgramBuilder::binaries(binaries).build(queue.context())), 42);
    assert_refused(ProgramBuilder::binaries(Vec::new()).build(queue.context()), "must have 1");
}

#[test]
fn builds_from_spirv_with_constants() {
    let queue = queue();
    let instructions: [(u32, &[u32]); 15] = [
        (17, &[4]),                 // Capability Addresses
        (17, &[6]),                 // Capability Kernel
        (14, &[2, 2]),              // MemoryModel Physical64 OpenCL
        (15, &[6, 6, b'f'.into()]), // EntryPoint Kernel %6 "f"
        (71, &[5, 1, 9]),           // Decorate %5 SpecId 9
        (19, &[1]),                 // %1 = TypeVoid
        (21, &[2, 32, 0]),          // %2 = TypeInt 32
        (32, &[3, 5, 2]),           // %3 = TypePointer CrossWorkgroup %2
        (33, &[4, 1, 3]),           // %4 = TypeFunction %1 %3
        (50, &[2, 5, 7]),           // %5 = SpecConstant %2 7
        (54, &[1, 6, 0, 4]),        // %6 = Function
        (55, &[3, 7]),              // %7 = FunctionParameter
        (248, &[8]),                // %8 = Label
        (62, &[7, 5]),              // Store %7 %5
        (253, &[]),                 // Return
    ];
    let encode = |(code, operands): (u32, &[u32])| [&[(operands.len() as u32 + 1) << 16 | code], operands].concat();
    let words = [0x0723_0203, 0x1_0000, 0, 9, 0]
        .into_iter()
        .chain(instructions.into_iter().chain([(56, &[][..])]).flat_map(encode));
    let builder = ProgramBuilder::spirv(Vec::from_iter(words.flat_map(u32::to_le_bytes)));
    if queue.device().info(info::device::IL_VERSION).unwrap_or_default().is_empty() {
        return assert!(builder.build(queue.context()).is_err());
    }
    assert_eq!(answer(&queue, builder.build(queue.context())), 7);
    assert_eq!(answer(&queue, builder.constant(9, 11i32.to_ne_bytes()).build(queue.context())), 11);
}

#[test]
fn a_failed_build_carries_its_log_with_the_source_lines() {
    let built = ProgramBuilder::source("\n\nkernel void f() { oops; }").define("A", 1).build(queue().context());
    assert_refused(built.clone(), "oops");
    assert_refused(built, ":3:");
}

fn assert_same_layout<T: Element>(queue: &Queue) {
    if let Err(error) = queue.device().require::<T>() {
        return assert!(error.to_string().contains(T::EXTENSION.unwrap()));
    }
    let source = "kernel void f(global int *x) { *x = sizeof(T) * 1000 + __alignof__(T); }";
    let program = ProgramBuilder::source(source).declare::<T>().define("T", T::NAME).build(queue.context());
    assert_eq!(answer(queue, program) as usize, size_of::<T>() * 1000 + align_of::<T>(), "{}", T::NAME);
}

#[test]
fn types_have_the_layout_of_their_namesakes() {
    #[derive(Clone, Copy, Element)]
    #[repr(C, align(256))]
    struct Nested(u8, [[Short3; 2]; 3], Double2);
    let queue = queue();
    assert_same_layout::<Half>(&queue);
    assert_same_layout::<UChar3>(&queue);
    assert_same_layout::<Float3>(&queue);
    assert_same_layout::<Double16>(&queue);
    assert_same_layout::<Nested>(&queue);
}
