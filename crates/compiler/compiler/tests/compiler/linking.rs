use ferrocl_abi::program::ProgramKind;

use crate::support::*;

const CALLER: &str = "int f(int); kernel void k(global int *p) { *p = f(1); }";
const CALLEE: &str = "int f(int x) { return x + 1; }";

#[test]
fn objects_and_libraries_link() {
    let library = link(&[&object(CALLEE, "")], "-create-library").unwrap();
    assert_eq!(library.kind, ProgramKind::Library);
    let program = link(&[&library, &object(CALLER, "")], "").unwrap();
    assert_eq!((program.kind, &*program.kernels[0].name), (ProgramKind::Executable, "k"));
}

#[test]
fn link_errors_name_the_function() {
    assert_contains(&build_log_of_failure(CALLER, ""), "`k` uses `f`, which is not defined");
    let (caller, callee) = (object(CALLER, ""), object(CALLEE, ""));
    assert_contains(&link(&[&caller, &callee, &callee], "").unwrap_err().log, "'f'");
    let mismatched = object("float f(float x) { return x; }", "");
    assert_contains(&link(&[&caller, &mismatched], "").unwrap_err().log, "other types");
    let recursive = "int a(int); int b(int x) { return a(x); } int a(int x) { return b(x); }";
    let log = build_log_of_failure(&format!("{recursive} kernel void k(global int *p) {{ *p = a(1); }}"), "");
    assert_contains(&log, "`a` calls `b` calls `a`");
}

#[test]
fn what_no_kernel_reaches_is_not_checked() {
    build("int missing(void); int f(int x) { return f(missing()); } kernel void k() {}", "");
}

#[test]
fn an_inline_function_may_be_in_several_objects() {
    let inline = "inline int f(int x) { return x; }";
    let [a, b] =
        ["a", "b"].map(|name| object(&format!("{inline} kernel void {name}(global int *p) {{ *p = f(1); }}"), ""));
    assert_eq!(link(&[&a, &b], "").unwrap().kernels.len(), 2);
}

#[test]
fn link_options_reach_only_the_libraries_that_allow_them() {
    let object = object("kernel void k() {}", "");
    for (options, flushes) in [("-create-library", false), ("-create-library -enable-link-options", true)] {
        let library = link(&[&object], options).unwrap();
        assert_eq!(link(&[&library], "-cl-denorms-are-zero").unwrap().kernels[0].flushes_denormals, flushes);
    }
}

#[test]
fn variables_share_one_block() {
    let variables = |source| build(source, "-cl-std=CL2.0").program.variables;
    let zeroed = variables("global char a; global long4 b; kernel void k() { static global int c; c = a; }");
    assert_eq!((zeroed.size, zeroed.alignment, zeroed.initializer), (68, 32, None));
    assert_eq!(variables("constant int table[] = {1, 2}; kernel void k(global int *p) { *p = table[*p]; }").size, 0);
    let linked = variables("constant int c = 1; constant int *global p = &c; global int a[2] = {1, 2};");
    assert_eq!((linked.size, linked.initializer.is_some()), (24, true));
}

#[test]
fn constructors_and_destructors_become_hidden_kernels() {
    let source = "struct S { int v; S() { v = 1; } ~S() { v = 2; } }; global S s; kernel void k() {}";
    let program = build(source, "-cl-std=CLC++").program;
    for name in [program.variables.initializer.unwrap(), program.variables.finalizer.unwrap()] {
        assert!(program.kernels.iter().any(|kernel| kernel.name == name && kernel.hidden));
    }
}
