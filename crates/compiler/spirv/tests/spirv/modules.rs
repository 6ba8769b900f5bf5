//! What concerns a whole module: its byte order, names, specialisation constants and linkage.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use ferrocl::sys::*;
use ferrocl::{Program, ProgramBuilder};

use crate::support::{GROUP, Module, QUEUE, assemble, build, check, check_program, run};

/// The length of an array, and the index of its last element, come from the constant 1.
pub const SPECIALIZED: Module = Module {
    requires: "",
    annotations: "OpDecorate %length SpecId 1; OpDecorate %adds SpecId 2; OpDecorate %wide SpecId 7",
    declarations: "%length = OpSpecConstant %uint 4; %adds = OpSpecConstantFalse %bool; %wide = OpSpecConstant %ulong 0
        %last = OpSpecConstantOp %uint ISub %length %uint_1
        %high = OpSpecConstantOp %ulong ShiftRightLogical %wide %uint_32
        %extra = OpSpecConstantOp %uint UConvert %high; %added = OpSpecConstantOp %uint Select %adds %extra %uint_0
        %array = OpTypeArray %uint %length; %table = OpTypePointer Function %array",
    functions: "",
    code:
        "%values = OpVariable %table Function; %end = OpAccessChain %private %values %last; OpStore %end %x
        %size = OpSizeOf %uint %values; %y = OpLoad %uint %end; %s = OpIAdd %uint %y %size; %r = OpIAdd %uint %s %added",
};

#[test]
fn specialisation_constants_reach_types_and_expressions() {
    check(SPECIALIZED, |x| x + 16);
    let program = ProgramBuilder::spirv(SPECIALIZED.bytes()).constant(1, 50_u32.to_ne_bytes()).constant(2, [1]);
    check_program(program.constant(7, (3000_u64 << 32).to_ne_bytes()), "specialised", |x| x + 3200);
    let summary = ferrocl_spirv::inspect(&SPECIALIZED.bytes()).unwrap();
    assert_eq!(Vec::from_iter(summary.constants), [(1, 4), (2, 1), (7, 8)]);
}

#[test]
fn either_byte_order_is_read() {
    let mut bytes = SPECIALIZED.bytes();
    bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    check_program(ProgramBuilder::spirv(bytes), "big-endian", |x| x + 16);
}

#[test]
fn names_stay_names() {
    let annotations = r#"OpName %copy "a\" \\0A() { ü"; OpName %twin "llvm.trap"; OpName %out "%r1""#;
    let declarations =
        "%copy = OpVariable %global CrossWorkgroup %uint_5; %twin = OpVariable %global CrossWorkgroup %uint_6";
    let code = "%a = OpLoad %uint %copy; %b = OpLoad %uint %twin; %r = OpIMul %uint %a %b";
    check(Module { annotations, declarations, code, ..Module::default() }, |_| 30);
}

#[test]
fn an_enqueued_block_is_no_kernel_of_the_host() {
    let module = Module {
        requires: "OpCapability GenericPointer; OpCapability DeviceEnqueue",
        annotations: r#"OpEntryPoint Kernel %block "block""#,
        declarations: "%any = OpTypePointer Generic %uchar; %invoke = OpTypeFunction %void %any
            %captured = OpTypePointer Function %global; %passed = OpTypePointer Generic %global
            %queue = OpTypeQueue; %event = OpTypeDeviceEvent; %events = OpTypePointer Generic %event
            %none = OpConstantNull %events; %sizes = OpTypeArray %ulong %uint_3
            %range = OpTypeStruct %uint %sizes %sizes %sizes",
        functions: "%block = OpFunction %void None %invoke; %literal = OpFunctionParameter %any; %start = OpLabel
            %field = OpBitcast %passed %literal; %cell = OpLoad %global %field
            %old = OpAtomicIAdd %uint %cell %uint_1 %uint_0 %uint_2; OpReturn; OpFunctionEnd",
        // Each work-item has its word raised by a child with one more work-item than its own id.
        code: "%capture = OpVariable %captured Function; OpStore %capture %own
            %count = OpIAdd %ulong %index %ulong_1; %size = OpBuildNDRange %range %count %ulong_0 %ulong_0
            %default = OpGetDefaultQueue %queue
            %r = OpEnqueueKernel %uint %default %uint_1 %size %uint_0 %none %none %block %capture %uint_8 %uint_8",
    };
    let (functions, mut code) = (ferrocl_testkit::driver().functions(), 0);
    let flags = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let (create, properties) =
        (functions.clCreateCommandQueueWithProperties.unwrap(), [CL_QUEUE_PROPERTIES.into(), flags, 0]);
    // SAFETY: the context and the device are alive, and the properties end with zero.
    let queue = unsafe { create(QUEUE.context().as_raw(), QUEUE.device().as_raw(), properties.as_ptr(), &mut code) };
    assert_eq!(code, 0);
    assert_eq!(build(ProgramBuilder::spirv(module.bytes())).kernels().unwrap().len(), 1);
    check(module, |x| 2 * (x + 1));
    // SAFETY: this is the reference that came with the queue.
    unsafe { functions.clReleaseCommandQueue.unwrap()(queue) };
}

fn linked(modules: &[Vec<u8>]) -> Program {
    let (driver, context) = (ferrocl_testkit::driver(), QUEUE.context().as_raw());
    let (functions, none, mut code) = (driver.functions(), ptr::null_mut(), 0);
    // SAFETY: the context is alive, the lists have the lengths given, and each program is released once.
    unsafe {
        let compile = |module: &Vec<u8>| {
            let object = functions.clCreateProgramWithIL.unwrap()(
                context,
                module.as_ptr().cast(),
                module.len(),
                ptr::null_mut(),
            );
            let compile = functions.clCompileProgram.unwrap();
            assert_eq!(compile(object, 0, ptr::null(), ptr::null(), 0, ptr::null(), ptr::null_mut(), None, none), 0);
            object
        };
        let mut programs: Vec<_> = modules.iter().map(compile).collect();
        let (link, count) = (functions.clLinkProgram.unwrap(), programs.len() as u32);
        programs.push(link(context, 0, ptr::null(), ptr::null(), count, programs.as_ptr(), None, none, &mut code));
        assert_eq!(code, 0);
        let program = Program::from_raw(driver, programs[modules.len()]).unwrap();
        programs.into_iter().for_each(|program| _ = functions.clReleaseProgram.unwrap()(program));
        program
    }
}

#[test]
fn modules_link_and_share_their_inline_functions() {
    let library = assemble(
        &r#"OpCapability Addresses; OpCapability Kernel; OpCapability Linkage; OpExtension "SPV_KHR_linkonce_odr"
        OpMemoryModel Physical64 OpenCL; OpDecorate %square LinkageAttributes "square" LinkOnceODR
        %uint = OpTypeInt 32 0; %unary = OpTypeFunction %uint %uint
        %square = OpFunction %uint None %unary; %a = OpFunctionParameter %uint; %start = OpLabel
        %b = OpIMul %uint %a %a; OpReturnValue %b; OpFunctionEnd"#
            .replace(';', "\n"),
    );
    let user = Module {
        requires: "OpCapability Linkage",
        annotations: r#"OpDecorate %square LinkageAttributes "square" Import"#,
        declarations: "%unary = OpTypeFunction %uint %uint",
        functions: "%square = OpFunction %uint None %unary; %a = OpFunctionParameter %uint; OpFunctionEnd",
        code: "%r = OpFunctionCall %uint %square %x",
    };
    let kernel = linked(&[library.clone(), user.bytes(), library]).kernel("test").unwrap();
    assert!(run(&kernel, GROUP, 1).into_iter().eq((0..GROUP as u32).map(|x| x * x)));
    let log = ProgramBuilder::spirv(user.bytes()).build(QUEUE.context()).unwrap_err().to_string();
    assert!(log.contains("square"), "{log}");
}

/// One variable in each of the two extensions, the first of which the host may only read. The kernel uses the second.
pub const HOST_ACCESS: Module = Module {
    requires: r#"OpCapability Linkage; OpCapability !6146; OpCapability !6187
        OpExtension "SPV_INTEL_global_variable_decorations"; OpExtension "SPV_INTEL_global_variable_host_access""#,
    annotations: r#"OpDecorate %seen !6147 0 "seen"; OpDecorate %step !6188 3 "step"; OpDecorate %step Constant
        OpDecorate %step LinkageAttributes "exported" Export"#,
    declarations: "%seen = OpVariable %global CrossWorkgroup %uint_5; %step = OpVariable %global CrossWorkgroup %uint_6",
    functions: "",
    code: "%by = OpLoad %uint %step; %r = OpIMul %uint %x %by",
};

#[test]
fn the_host_reaches_variables_as_their_decorations_allow() {
    type Transfer = unsafe extern "C" fn(
        cl_command_queue,
        cl_program,
        *const c_char,
        cl_bool,
        usize,
        usize,
        *mut u32,
        cl_uint,
        *const cl_event,
        *mut cl_event,
    ) -> cl_int;
    let program = build(ProgramBuilder::spirv(HOST_ACCESS.bytes()));
    let transfer = |function: &CStr, name: &CStr, mut word: u32| {
        let find = ferrocl_testkit::driver().functions().clGetExtensionFunctionAddressForPlatform.unwrap();
        let (platform, none) = (QUEUE.device().platform().unwrap(), ptr::null_mut());
        // SAFETY: both functions have this type, the objects are alive, and the call blocks until `word` is done with.
        let code = unsafe {
            let function = std::mem::transmute::<*mut c_void, Transfer>(find(platform.as_raw(), function.as_ptr()));
            function(QUEUE.as_raw(), program.as_raw(), name.as_ptr(), CL_TRUE, 4, 0, &mut word, 0, ptr::null(), none)
        };
        (code, word)
    };
    let (read, write) = (c"clEnqueueReadGlobalVariableINTEL", c"clEnqueueWriteGlobalVariableINTEL");
    assert_eq!(transfer(read, c"seen", 0), (CL_SUCCESS, 5));
    assert_eq!(transfer(write, c"seen", 1).0, CL_INVALID_OPERATION);
    assert_eq!(transfer(write, c"step", 9).0, CL_SUCCESS);
    assert_eq!(transfer(read, c"exported", 0), (CL_SUCCESS, 9));
    assert!(run(&program.kernel("test").unwrap(), GROUP, 1).into_iter().eq((0..GROUP as u32).map(|x| 9 * x)));
}
