//! Makes modules with the Khronos assembler and with Clang, and runs them.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use ferrocl::{Buffer, Kernel, ProgramBuilder, Queue, WorkSize};
use ferrocl_abi::target::{CpuLevel, Target};

pub static QUEUE: LazyLock<Queue> = LazyLock::new(ferrocl_testkit::queue);
pub static FEATURES: LazyLock<Vec<String>> = LazyLock::new(|| Target::Cpu(CpuLevel::V2.into()).dialect().features);

pub const GROUP: usize = 32;

/// The output file of a tool that reads `input`.
fn made_by(tool: &mut Command, input: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("input"), input).unwrap();
    let run = tool.current_dir(&folder).args(["input", "-o", "output"]).output();
    let run = run.unwrap_or_else(|error| panic!("cannot run {tool:?}: {error}"));
    assert!(run.status.success(), "{}\n{input}", String::from_utf8_lossy(&run.stderr));
    fs::read(folder.path().join("output")).unwrap()
}

pub fn compile(source: &str, options: &str) -> Vec<u8> {
    made_by(Command::new("clang-22").args("-c -x cl -cl-std=CL3.0".split(' ')).args(options.split(' ')), source)
}

/// A module whose kernel `test` stores `%r` for each work-item. Instructions end at a line's end or a semicolon.
///
/// `%x` is the global id. A name such as `%uint_7`, `%ulong_m1` or `%float_2p5` is that constant.
#[derive(Clone, Copy, Default)]
pub struct Module<'a> {
    pub requires: &'a str,
    pub annotations: &'a str,
    pub declarations: &'a str,
    pub code: &'a str,
    pub functions: &'a str,
}

impl Module<'_> {
    pub fn text(self) -> String {
        let Self { requires, annotations, declarations, code, functions } = self;
        let names =
            [annotations, declarations, code, functions].into_iter().flat_map(|text| text.split([' ', ';', '\n']));
        let constants: String = BTreeSet::from_iter(names).into_iter().filter_map(constant).collect();
        format!(
            "OpCapability Addresses; OpCapability Kernel; OpCapability Int8; OpCapability Int64; {requires}
            %std = OpExtInstImport \"OpenCL.std\"; OpMemoryModel Physical64 OpenCL
            OpEntryPoint Kernel %test \"test\" %ids; {annotations}; OpDecorate %ids BuiltIn GlobalInvocationId
            %void = OpTypeVoid; %bool = OpTypeBool; %float = OpTypeFloat 32
            %uchar = OpTypeInt 8 0; %uint = OpTypeInt 32 0; %ulong = OpTypeInt 64 0
            %uint2 = OpTypeVector %uint 2; %uint4 = OpTypeVector %uint 4; %ulong3 = OpTypeVector %ulong 3
            %input = OpTypePointer Input %ulong3; %global = OpTypePointer CrossWorkgroup %uint
            %private = OpTypePointer Function %uint; %signature = OpTypeFunction %void %global
            %ids = OpVariable %input Input; {constants}; {declarations}; {functions}
            %test = OpFunction %void None %signature; %out = OpFunctionParameter %global; %entry = OpLabel
            %id = OpLoad %ulong3 %ids; %index = OpCompositeExtract %ulong %id 0; %x = OpUConvert %uint %index
            %own = OpPtrAccessChain %global %out %index; {code}
            OpStore %own %r; OpReturn; OpFunctionEnd"
        )
        .replace(';', "\n")
    }

    pub fn bytes(self) -> Vec<u8> {
        assemble(&self.text())
    }
}

fn constant(name: &str) -> Option<String> {
    let (ty, value) = name.split_once('_').filter(|(ty, _)| ["%uchar", "%uint", "%ulong", "%float"].contains(ty))?;
    let value = match (ty, value.replace('m', "-").replace('p', ".")) {
        ("%uint", value) => (value.parse::<i64>().ok()? as u32).to_string(),
        ("%ulong", value) => (value.parse::<i64>().ok()? as u64).to_string(),
        (_, value) => value,
    };
    Some(format!("{name} = OpConstant {ty} {value};"))
}

pub fn assemble(text: &str) -> Vec<u8> {
    made_by(Command::new("spirv-as").args(["--target-env", "spv1.4"]), text)
}

pub fn words_of(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

pub fn build(program: ProgramBuilder) -> ferrocl::Program {
    program.build(QUEUE.context()).unwrap_or_else(|error| panic!("{error}"))
}

/// Runs a kernel on one buffer of zeros, with `words` of them for each work-item.
pub fn run(kernel: &Kernel, items: usize, words: usize) -> Vec<u32> {
    let output = Buffer::<u32>::zeroed(&QUEUE, items * words).unwrap();
    // SAFETY: the callers' kernels stay within the size that they give.
    unsafe { kernel.launch(&QUEUE, WorkSize::new(items).with_local(GROUP), &[&output.untyped()]) }.unwrap();
    output.to_vec(&QUEUE).unwrap()
}

#[track_caller]
pub fn check_program(program: ProgramBuilder, what: &str, expected: impl Fn(u32) -> u32) {
    let results = run(&build(program).kernel("test").unwrap(), 2 * GROUP, 1);
    assert_eq!(results, (0..2 * GROUP as u32).map(expected).collect::<Vec<_>>(), "{what}");
}

#[track_caller]
pub fn check(module: Module, expected: impl Fn(u32) -> u32) {
    check_program(ProgramBuilder::spirv(module.bytes()), module.code, expected);
}

pub fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn translate(bytes: &[u8]) -> Result<String, ferrocl_spirv::Error> {
    ferrocl_spirv::translate(&ferrocl_spirv::inspect(bytes)?.words, &[], &FEATURES)
}

/// The header, and then each instruction.
pub fn pieces(bytes: &[u8]) -> Vec<Vec<u32>> {
    const HEADER_WORDS: usize = 5;
    let words = words_of(bytes);
    let (mut rest, mut length, mut pieces) = (&words[..], HEADER_WORDS, Vec::new());
    while let Some(piece) = rest.split_off(..length) {
        pieces.push(piece.to_vec());
        length = rest.first().map_or(1, |first| *first as usize >> 16);
    }
    pieces
}
