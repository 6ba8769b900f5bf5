//! Makes requests in this process.

use ferrocl_abi::code::{Code, CpuNeeds, Format, Needs, Version};
use ferrocl_abi::message::{Built, Compile, Dialect, Failure, Generate, Link, Request, Response, Source};
use ferrocl_abi::program::Program;
use ferrocl_abi::target::{CpuLevel, Processor, Target};
use ferrocl_llvm::OwnedContext;

const FEATURES: &str = "cl_khr_fp16 cl_khr_fp64 __opencl_c_fp64 __opencl_c_int64 __opencl_c_images \
    __opencl_c_read_write_images __opencl_c_generic_address_space __opencl_c_program_scope_global_variables \
    __opencl_c_pipes __opencl_c_device_enqueue cl_khr_subgroups __opencl_c_subgroups cl_khr_depth_images \
    cl_khr_global_int32_base_atomics cl_khr_local_int32_base_atomics cl_intel_required_subgroup_size \
    __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_device __opencl_c_atomic_scope_all_devices";

pub fn request(source: impl AsRef<[u8]>, options: &str) -> Compile {
    Compile {
        source: Source::Text { name: "program.cl".into(), text: source.as_ref().to_vec().into() },
        options: options.into(),
        headers: Vec::new(),
        link: true,
        dialect: Dialect { features: FEATURES.split_whitespace().map(String::from).collect() },
        working_folder: env!("CARGO_MANIFEST_DIR").into(),
    }
}

pub fn answer(request: &Request) -> Response {
    ferrocl_compiler::answer(&OwnedContext::default(), request)
}

fn built(request: Request) -> Result<Built, Failure> {
    match answer(&request) {
        Response::Built(built) => {
            OwnedContext::default().parse(&built.program.ir).unwrap().verify().unwrap();
            Ok(built)
        }
        Response::Failed(failure) => Err(failure),
        other => panic!("a build was answered with {other:?}"),
    }
}

pub fn compile(request: Compile) -> Result<Built, Failure> {
    built(Request::Compile(request))
}

#[track_caller]
pub fn build(source: impl AsRef<[u8]>, options: &str) -> Built {
    compile(request(source, options)).unwrap_or_else(|failure| panic!("{options}: {}", failure.log))
}

pub fn cpu_needs(code: Code) -> CpuNeeds {
    let Needs::Cpu(needs) = code.needs else { panic!("the code is not for a CPU") };
    needs
}

#[track_caller]
pub fn avx2_code(source: &str, version: Version) -> Code {
    code_for(CpuLevel::V3.into(), source, version)
}

/// The assembly of the kernel `k`.
#[track_caller]
pub fn code_for(processor: Processor, source: &str, version: Version) -> Code {
    let request = Generate {
        program: build(source, "-cl-std=CL2.0").program,
        kernel: "k".into(),
        target: Target::Cpu(processor),
        version,
        format: Format::Assembly,
    };
    let Response::Generated(code) = answer(&Request::Generate(request)) else { panic!("no code for {source}") };
    code
}

pub fn build_log_of_failure(source: &str, options: &str) -> String {
    compile(request(source, options)).expect_err("the build fails").log
}

pub fn object(source: &str, options: &str) -> Program {
    compile(Compile { link: false, ..request(source, options) }).unwrap().program
}

pub fn link(inputs: &[&Program], options: &str) -> Result<Program, Failure> {
    let inputs = inputs.iter().map(|&input| input.clone()).collect();
    built(Request::Link(Link { inputs, options: options.into() })).map(|built| built.program)
}

/// Source that builds only if the constant expression is true.
pub fn asserting(condition: &str) -> String {
    format!("typedef int holds[({condition}) ? 1 : -1];\nkernel void k() {{}}\n")
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}
