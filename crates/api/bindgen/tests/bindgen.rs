use std::fs;
use std::path::Path;

use ferrocl_bindgen::{Error, Options, generate};

fn rust(source: &str) -> Result<String, Error> {
    generate(source.as_bytes(), Path::new("test.cl"), &Options::default()).map(|bindings| bindings.rust)
}

/// Each launch function, as `name(parameter: type, ...)`.
fn signatures(rust: &str) -> Vec<String> {
    let signature = |function: &str| {
        let lines: Vec<_> = function.lines().map(str::trim).take_while(|line| !line.starts_with(')')).collect();
        format!("{}{})", lines[0], lines[4..].join(" ").trim_end_matches(',')).replace("::ferrocl::", "")
    };
    rust.split("pub unsafe fn ").skip(1).map(signature).collect()
}

#[test]
fn reads_signatures() {
    let cases = [
        ("kernel void f(void) {}", "f()"),
        ("__kernel void f(unsigned a, long int b, signed char c, half d) {}", "f(a: u32, b: i64, c: i8, d: Half)"),
        ("kernel void f(const __global float4 *restrict a) {}", "f(a: &impl Pointer<vector::Float4>)"),
        ("kernel void f(float local *a, constant uchar b[]) {}", "f(a: Local<f32>, b: &impl Pointer<u8>)"),
        ("kernel void f(volatile global atomic_uint *a) {}", "f(a: &impl Pointer<u32>)"),
        ("kernel void f(read_only image2d_t a, sampler_t b) {}", "f(a: &Image2d<impl pixel::Format>, b: &Sampler)"),
        ("kernel void f(global void *a, read_only pipe int b) {}", "f(a: &impl Argument, b: &impl Argument)"),
        ("kernel void move(int type, int queue, int self) {}", "move_(type_: i32, queue_: i32, self_: i32)"),
        ("kernel void f(int); kernel void f(int a) {}", "f(a: i32)"),
        ("__attribute__((reqd_work_group_size(1, 1, 1))) void kernel f(int a) {}", "f(a: i32)"),
        ("kernel __attribute__((vec_type_hint(int))) void f(int a) {}", "f(a: i32)"),
        ("typedef double real; typedef global real *p; kernel void f(p a) {}", "f(a: &impl Pointer<f64>)"),
        (
            "typedef enum { A } e; typedef union { int i; } u; kernel void f(e a, u b) {}",
            "f(a: i32, b: &impl Argument)",
        ),
        ("constant int t[] = {1, 2}; int g() { return '}'; } kernel void f(int a) {}", "f(a: i32)"),
        ("// kernel void g() {} \\\n kernel void h() {}\n/* kernel */ kernel void f(/* x, */ int a) {}", "f(a: i32)"),
        (
            "#if 1 + 1 == 3\n#define T int\n#elif !defined(X) && (0 ? 0 : 2)\n#define T char\n#else\n#define T long\n#endif\nkernel void f(T a) {}",
            "f(a: i8)",
        ),
        ("#if 0\n#if 1\nkernel void g() {}\n#else\nit's\n#endif\n#endif\nkernel void f() {}", "f()"),
        (
            "#define C(a, b) a##b\n#define V(t, n) C(t, n)\n#define N 2\nkernel void f(V(int, N) a) {}",
            "f(a: vector::Int2)",
        ),
        (
            "#define K(t, ...) kernel void f_##t(t a, ##__VA_ARGS__) {}\nK(int, int b, int c)",
            "f_int(a: i32, b: i32, c: i32)",
        ),
        ("#define a a\n#define I(x) x\nkernel void f(I(I(int)) a) {}", "f(a: i32)"),
        ("kernel void f(\n#ifdef cl_khr_fp64\n double a\n#else\n float a\n#endif\n) {}", "f(a: f64)"),
    ];
    for (source, expected) in cases {
        assert_eq!(signatures(&rust(source).unwrap()), [expected], "{source}");
    }
}

#[test]
fn writes_the_structs_that_kernels_take() {
    let rust = rust(
        "enum { ROWS = 2, COLUMNS };
         struct Unused { int a; };
         struct Inner { float m[ROWS][COLUMNS], type; } __attribute__((aligned(32)));
         typedef struct { struct Inner inner; Theirs theirs; } Outer;
         typedef struct __attribute__((packed)) { char a; int b; } Packed;
         kernel void f(global Outer *a, global Packed *b) {}",
    )
    .unwrap();
    for part in ["pub m: [[f32; 3]; 2]", "pub type_: f32", "align(32)", "pub inner: Inner", ".declare::<Theirs>()"] {
        assert!(rust.contains(part), "{part} is missing from {rust}");
    }
    assert!(!rust.contains("pub struct Unused"));
    assert_eq!(signatures(&rust), ["f(a: &impl Pointer<Outer>, b: &impl Argument)"]);
}

#[test]
fn inlines_headers_in_any_encoding() {
    let folder = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    let header = b"\xef\xbb\xbf#pragma once\r\n// caf\xe9\r\n#include \"a.h\"\r\n#define T \\\r\n REAL\r\n";
    fs::write(folder.path().join("a.h"), header).unwrap();
    let options = Options {
        includes: vec![folder.path().into()],
        defines: vec![("REAL".into(), "unsigned short".into())],
        ..Options::default()
    };
    let source = b"#include <a.h>\n#include \"a.h\"\n#if 0\n#include \"absent.h\"\n#endif\nkernel void f(T a) {}";
    let bindings = generate(source, Path::new("test.cl"), &options).unwrap();
    assert_eq!(signatures(&bindings.rust), ["f(a: u16)"]);
    assert_eq!(bindings.files.len(), 1);
    assert!(bindings.rust.contains("café") && !bindings.rust.contains("a.h>"));
}

#[test]
fn refuses_what_it_cannot_bind() {
    assert_eq!(rust("int f() { return 0; }"), Err(Error::NoKernel));
    assert_eq!(rust("#include \"absent.h\""), Err(Error::NoHeader("\"absent.h\"".into())));
    let doubling: String = (0..40).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)).collect();
    assert!(matches!(rust(&(doubling + "M0")), Err(Error::Limit(_))));
    assert!(matches!(rust(&format!("#define I(x) x\n{}", "I(".repeat(300))), Err(Error::Limit(_))));
}

#[test]
fn survives_shuffled_source() {
    let words: Vec<_> =
        "kernel void f g ( ) ( ) { } [ ] , ; * = 1 é ' \" /* // \\ \n \n #define #if #else #endif # ## ... \
                         defined struct enum typedef global int __attribute__ aligned"
            .split(' ')
            .collect();
    let mut state = 1u64;
    let mut word = |_| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        words[(state >> 33) as usize % words.len()]
    };
    for _ in 0..5000 {
        let source = format!("kernel void first() {{}}\n{}", (0..30).map(&mut word).collect::<Vec<_>>().join(" "));
        assert_eq!(signatures(&rust(&source).unwrap())[0], "first()", "{source}");
    }
}
