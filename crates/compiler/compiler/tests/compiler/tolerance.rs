use crate::support::*;

#[test]
fn text_builds_however_an_editor_saved_it() {
    let text = "// caf\u{e9}\n#define N \\\n 7\nkernel void k(global int *p) { *p = N; }\n";
    let expected = build(text, "").program.ir;
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let saved: [Vec<u8>; 7] = [
        format!("\u{feff}{text}").into(),
        format!("#define FIRST\n\u{feff}{text}").into(),
        text.replace('\n', "\r\n").into(),
        format!("{text}\u{1a}\0").into(),
        text.chars().map(|character| character as u8).collect(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for (index, bytes) in saved.iter().enumerate() {
        assert!(build(bytes, "-Werror").program.ir == expected, "form {index}");
    }
}

#[test]
fn old_habits_of_c_are_warnings() {
    for source in [
        "void f(global float *p) {} kernel void k(global int *p) { f(p); }",
        "kernel void k(global int *p, global long *q) { *q = p; }",
        "__attribute__((no_such_thing)) kernel void k() {}",
        "static f(int x) { return x; } kernel void k() { f(1); }",
        "int f() { return; } kernel void k() {}",
    ] {
        assert_contains(&build(source, "").log, "warning");
        assert_eq!(build(source, "-w").log, "");
    }
    assert_contains(&build_log_of_failure("__attribute__((no_such_thing)) kernel void k() {}", "-Werror"), "error");
}

#[test]
fn inline_functions_need_no_other_definition() {
    build("inline int f(int x) { return x; } kernel void k(global int *p) { *p = f(1); }", "");
    build("#pragma OPENCL EXTENSION cl_amd_printf : enable\nkernel void k() { printf(\"a\"); }", "-Werror");
}

#[test]
fn what_the_specification_forbids_stays_an_error() {
    for source in [
        "void f(local int *p) {} kernel void k(global int *p) { f(p); }",
        "kernel void k(int *p) {}",
        "kernel int k() { return 1; }",
        "global int v;",
    ] {
        assert_contains(&build_log_of_failure(source, ""), "program.cl:1:");
    }
}

#[test]
fn passed_limits_are_named() {
    let huge = "kernel void k(global int *p) { int a[1L << 31]; a[*p] = 1; *p = a[0]; }";
    assert_contains(&build_log_of_failure(huge, ""), "limit of 4 GiB");
    assert_contains(&build_log_of_failure("global int a[1L << 31];", "-cl-std=CL2.0"), "limit of 4 GiB");
    assert_contains(&build_log_of_failure("", &" ".repeat(17 << 20)), "limit of 16 MiB");
}

#[test]
fn under_werror_a_build_fails_exactly_if_it_would_warn() {
    for source in [
        "kernel void k() { const one = 1; }",
        "void f(global float *p) {} kernel void k(global int *p) { f(p); }",
        "#pragma message(\"look\")\nkernel void k() {}",
        "#pragma OPENCL EXTENSION cl_khr_fp46 : enable\nkernel void k() {}",
        "#pragma OPENCL EXTENSION cl_amd_nothing : enable\nkernel void k() {}",
    ] {
        assert_contains(&build(source, "").log, "warning: ");
        assert_contains(&build_log_of_failure(source, "-Werror"), "error: ");
        assert_eq!(build(source, "-Werror -w").log, "");
    }
    for name in ["cl_nv_pragma_unroll", "cl_intel_printf", "cl_khr_gl_sharing", "cl_arm_printf"] {
        assert_eq!(build(format!("#pragma OPENCL EXTENSION {name} : enable\nkernel void k() {{}}"), "-Werror").log, "");
    }
}

#[test]
fn files_that_define_the_same_inline_function_link() {
    let inline = "extern inline int f(int x) { return x; } inline __attribute__((noinline)) int g() { return 1; }";
    let [first, second] = ["a", "b"]
        .map(|name| object(&format!("{inline} inline kernel void {name}(global int *p) {{ *p = f(g()); }}"), ""));
    assert_eq!(link(&[&first, &second], "").unwrap().kernels.len(), 2);
}

#[test]
fn what_no_device_has_code_for_fails_the_build() {
    for (body, cause) in [
        ("*p = (long)__builtin_return_address(0);", "llvm.returnaddress"),
        ("*p = __builtin_erff(*p);", "erff"),
        ("int *a = __builtin_alloca(*p); a[*p] = 1;", "not a constant"),
        ("asm(\"nop\");", "inline assembly"),
        ("asm goto(\"\" :::: out); out:;", "asm goto"),
    ] {
        assert_contains(&build_log_of_failure(&format!("kernel void k(global int *p) {{ {body} }}"), ""), cause);
    }
}
