//! `build` and `cache`.

use std::fs;

use ferrocl::{Buffer, ProgramBuilder};
use serde_json::json;

use crate::support::{Folder, call, ferrocl, run, snapshot};

#[test]
fn build_lists_the_kernels() {
    snapshot("build", &call(&["build", "shapes.cl", "--target", "x86-64-v3"]).succeeds().out);
    snapshot(
        "build_json",
        &call(&["build", "shapes.cl", "--target", "sm_90", "--kernel", "reverse", "--json"]).succeeds().out,
    );
}

#[test]
fn a_device_says_the_same_as_the_compiler() {
    let kernels =
        |more: &[&str]| call(&[&["build", "shapes.cl", "--json"], more].concat()).succeeds().json()["kernels"].take();
    assert_eq!(kernels(&["--device", "cpu"]), kernels(&[]));
}

#[test]
fn the_binary_loads() {
    let folder = Folder::new();
    call(&["build", "shapes.cl", "-o", &folder.path("binary")]).succeeds();
    let builder = ProgramBuilder::binaries(vec![fs::read(folder.path("binary")).unwrap()]);
    assert_eq!(builder.build(ferrocl_testkit::queue().context()).unwrap().kernels().unwrap().len(), 2);
    assert_eq!(call(&["build", &folder.path("binary")]).succeeds().out, call(&["build", "shapes.cl"]).out);
}

#[test]
fn code_is_printed_for_the_target() {
    let emit = |form, target| {
        call(&["build", "shapes.cl", "--kernel", "reverse", "--emit", form, "--target", target]).succeeds().out
    };
    assert!(emit("asm", "x86-64-v4").contains("zmm"));
    assert!(emit("asm", "aarch64").contains(".4s"));
    assert!(!emit("asm", "x86-64-v2").contains("ymm"));
    assert!(emit("llvm", "x86-64-v3").contains("x float>"));
    assert!(emit("ptx", "sm_80").contains(".target sm_80"));
}

#[test]
fn emitted_spirv_is_one_kernel_for_vulkan() {
    let folder = Folder::new();
    let source = folder.write("two.cl", "kernel void first(global int *x) { *x = 1; } kernel void second() {}");
    let module = folder.write("first.spv", "");
    call(&["build", &source, "--target", "vulkan", "--emit", "spirv", "--kernel", "first", "-o", &module]).succeeds();
    assert!(fs::read(&module).unwrap().starts_with(b"\x03\x02\x23\x07"));
    assert!(call(&["build", &source, "--emit", "spirv"]).ends_with(1).err.contains("--kernel from: first, second"));
    let text = call(&["build", &source, "--target", "vulkan-minimal", "--emit", "asm"]).succeeds().out;
    assert_eq!(text.matches("OpEntryPoint GLCompute").count(), 2);
}

mod emitted {
    include!("../snapshots/build_rust.txt");
}

#[test]
fn emitted_rust_compiles_and_launches_its_kernels() {
    snapshot("build_rust", &call(&["build", "shapes.cl", "--emit", "rust", "--name", "Shapes"]).succeeds().out);
    let queue = ferrocl_testkit::queue();
    let shapes = emitted::Shapes::build(queue.context()).unwrap();
    let [from, to] = [[1.0, 2.0], [0.0; 2]].map(|values| Buffer::from_slice(&queue, &values).unwrap());
    let order = Buffer::from_slice(&queue, &[1, 0]).unwrap();
    // SAFETY: each work-item writes its own element, and `order` holds indices of `from`.
    unsafe { shapes.scale(&queue, 2, &to, &from, &order, 2) }.unwrap();
    assert_eq!(to.to_vec(&queue).unwrap(), [4.0, 2.0]);
}

#[test]
fn emitted_rust_follows_macros_headers_and_options() {
    let (folder, headers) = (Folder::new(), Folder::new());
    headers.write("type.h", "typedef T type;");
    let file = folder.write("f.cl", "#include <type.h>\n#if ON\nkernel void f(type x) {}\n#endif");
    let options = ["-D", "T=ushort", "-DON", "-I", headers.root(), "--options", "-w", "-o", &folder.path("f.rs")];
    assert_eq!(call(&[&["build", &file, "--emit", "rust"], &options[..]].concat()).succeeds().out, "");
    for part in ["pub struct Kernels", "x: u16", ".option(\"-w\")"] {
        assert!(folder.read("f.rs").contains(part), "{part}");
    }
    call(&["build", "shapes.cl", "--emit", "rust", "--name", "two words"]).ends_with(2);
}

#[test]
fn a_struct_comes_from_a_rust_file() {
    let folder = Folder::new();
    let rust = folder.write("main.rs", "#[derive(Element)]\n#[repr(C)]\nstruct Body { place: Float3, mass: f32 }");
    let source = "kernel void f(global Body *all) {\n    volatile local Body one;\n    one.mass = all[get_global_id(0)].mass;\n}";
    let file = folder.write("f.cl", source);
    assert!(call(&["build", &file]).ends_with(1).err.contains("name its file with --structs"));
    assert_eq!(
        call(&["build", &file, "--structs", &rust, "--json"]).succeeds().json()["kernels"][0]["local_bytes"],
        32
    );
    call(&["build", &file, "--structs", &rust, "--device", "cpu"]).succeeds();
    assert!(call(&["explain", &file, "--structs", &rust]).succeeds().out.contains("one.mass = all["));
    let broken = folder.write("broken.cl", source.replace("one.mass", "one.weight"));
    assert!(call(&["build", &broken, "--structs", &rust]).ends_with(1).err.contains("broken.cl:3:9"));
}

#[test]
fn macros_and_headers_may_hold_spaces_and_quotes() {
    let folder = Folder::new();
    folder.write("type.h", "typedef T type;");
    let file = folder
        .write("a b.cl", "#include \"type.h\"\nkernel void f() { volatile local type x[sizeof TEXT + C]; x[0] = 1; }");
    let ran =
        call(&["build", &file, "-D", "T=unsigned short", "-DTEXT=\"a b\"", "--options", "-DC=1", "--json"]).succeeds();
    assert_eq!(ran.json()["kernels"][0]["local_bytes"], 10);
}

#[test]
fn bad_input_is_named() {
    let folder = Folder::new();
    let broken = folder.write("broken.cl", "kernel void f() {\n    missing = 1;\n}\n");
    let (binary, module) = (folder.write("cut.bin", "FERROCL\0\x01"), folder.write("cut.spv", b"\x03\x02\x23\x07\0"));
    let cases: [&[&str]; 14] = [
        &["build", "absent.cl"],
        &["explain", "."],
        &["build", &broken],
        &["build", &binary],
        &["build", &module],
        &["build", &broken, "-o", &broken],
        &["build", "shapes.cl", "--kernel", "other"],
        &["build", "shapes.cl", "--options", "-bogus"],
        &["build", "shapes.cl", "--emit", "ptx", "--target", "x86-64-v2"],
        &["explain", "shapes.cl", "--local-size", "100x100"],
        &["build", "shapes.cl", "--name", "Shapes"],
        &["build", "shapes.cl", "--emit", "rust", "--kernel", "scale"],
        &["build", &folder.write("empty.cl", ""), "--emit", "rust"],
        &["build", &folder.write("whole.spv", b"\x03\x02\x23\x07"), "--emit", "rust"],
    ];
    snapshot("build_errors", &cases.map(|case| call(case).ends_with(1).err).concat().replace(folder.root(), "FOLDER"));
}

#[test]
fn the_cache_is_shown_and_cleared() {
    let folder = Folder::new();
    let cached = |arguments: &[&str]| run(ferrocl(arguments).env("FERROCL_CACHE_DIR", folder.root())).succeeds();
    folder.write("notes", "mine");
    cached(&["build", "shapes.cl"]);
    assert_eq!(cached(&["cache", "--json"]).json()["entries"], 1);
    snapshot("cache", &cached(&["cache", "--clear"]).out.replace(folder.root(), "FOLDER"));
    assert_eq!(folder.read("notes"), "mine");
    let off = run(ferrocl(&["cache", "--json"]).env("FERROCL_CACHE_MIB", "0")).succeeds().json();
    assert_eq!(off, json!({"folder": null, "entries": 0, "bytes": 0, "limit_bytes": 0}));
}
