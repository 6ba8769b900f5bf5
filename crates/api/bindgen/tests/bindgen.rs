use std::fs;
use std::path::Path;

use ferrocl_bindgen::{Error, Options, generate, generate_header, with_rust_structs};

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
                         defined struct enum union typedef constant global int : - __attribute__ aligned"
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

fn header(source: &str) -> String {
    generate_header(source.as_bytes(), Path::new("test.h"), &Options::default()).unwrap().rust
}

/// Each constant, as `NAME: type = value`.
fn constants(rust: &str) -> Vec<String> {
    let items = rust.lines().filter_map(|line| line.trim().strip_prefix("pub const "));
    items.map(|item| item.trim_end_matches(';').replace("::ferrocl::vector::", "")).collect()
}

#[test]
fn constants_have_the_types_and_values_of_c() {
    let cases = [
        ("#define A (1 << 4) + B\n#define B 010", "A: i32 = 24, B: i32 = 8"),
        (
            "#define A -1u\n#define B 0xffffffff\n#define C 4294967295",
            "A: u32 = 4294967295, B: u32 = 4294967295, C: i64 = 4294967295",
        ),
        (
            "#define A (1ul << 63)\n#define B (-1 < 0u)\n#define C (-7 / 2)",
            "A: u64 = 9223372036854775808, B: i32 = 0, C: i32 = -3",
        ),
        ("#define A 1e-3f\n#define B .5\n#define C (1 / 3.f)", "A: f32 = 0.001, B: f64 = 0.5, C: f32 = 0.33333334"),
        (
            "#define A (2 * M_PI_F)\n#define B -INFINITY\n#define C -0.0",
            "A: f32 = 6.2831855, B: f32 = f32::NEG_INFINITY, C: f64 = -0.0",
        ),
        (
            "typedef float real;\n#define A ((real)1 / 4)\n#define B (unsigned char)300\n#define C 'a'",
            "A: f32 = 0.25, B: u8 = 44, C: i32 = 97",
        ),
        ("#define A 1\n#undef A\n#define A 2\n#define B 1\n#undef B", "A: i32 = 2"),
        (
            "#define A ((float3)(0, -9.8f, 0))\n#define B (int2)(7)",
            "A: Float3 = Float3([0.0, -9.8, 0.0]), B: Int2 = Int2([7; 2])",
        ),
        (
            "constant float dt = 0.1, maxSpeed = 2 / dt;\n#define DT 1",
            "DT_: f32 = 0.1, MAX_SPEED: f32 = 20.0, DT: i32 = 1",
        ),
        (
            "static __constant char w[][2] = {{1, 2}, {3, -4},}, n = 2;",
            "W: [[i8; 2]; 2] = [[1, 2], [3, -4]], N: i8 = 2",
        ),
        (
            "enum { A = 2, B, C = sizeof(int), D, E = 1u << 31 };\n#define A A",
            "A: i32 = 2, B: i32 = 3, E: i32 = -2147483648",
        ),
        (
            "#define GUARD\n#define T float\n#define F(x) 1\n#define I get_global_id(0)\n#define S \"s\"\n#define H 1.0h",
            "",
        ),
        (
            "constant int short_[3] = {1}; constant sampler_t s = 1; global int g = 1; constant char *constant p = 0;",
            "",
        ),
    ];
    for (source, expected) in cases {
        assert_eq!(constants(&header(source)).join(", "), expected, "{source}");
        let with_kernel = rust(&format!("{source}\nkernel void f() {{}}")).unwrap();
        assert_eq!(constants(&with_kernel).join(", "), expected, "{source}");
    }
}

#[test]
fn constants_follow_the_build_options() {
    let options = Options { options: vec!["-w -D N=4".into(), "-DON".into()], ..Options::default() };
    let source = b"#ifndef N\n#define N 8\n#endif\n#define TWICE (2 * N)\nkernel void f() {}";
    let rust = generate(source, Path::new("test.cl"), &options).unwrap().rust;
    assert_eq!(constants(&rust), ["N: i32 = 4", "ON: i32 = 1", "TWICE: i32 = 8"]);
}

#[test]
fn a_struct_that_cannot_be_bound_says_why() {
    let cases = [
        ("typedef struct { global int *next; } S;", "its field `next` is a pointer"),
        ("typedef struct { bool on; } S;", "its field `on` is a `bool`"),
        ("typedef struct { int a : WIDTH; } S;", "its field `a` is a bit-field"),
        ("typedef struct { int a[sizeof(int)]; } S;", "its field `a` has a length that is no number"),
        ("typedef struct { int a __attribute__((aligned(8))); } S;", "its field `a` has an attribute"),
        ("typedef struct { int a; } S __attribute__((aligned(8)));", "its typedef has an attribute"),
        ("typedef struct __attribute__((packed)) { int a; } S;", "it is packed"),
        ("typedef struct { union { int a; }; } S;", "it has a member with no name"),
        ("typedef struct { struct { int a; } b; } S;", "its field `b` is of a struct with no name"),
        ("union U { int a; }; typedef struct { union U u; } S;", "its field `u` is a `U`, and it is a union"),
        ("typedef struct S S; struct S { int a; };", "its typedef comes before the definition"),
    ];
    for (source, reason) in cases {
        let source = format!("{source} kernel void f(global S *s) {{}}");
        for rust in [rust(&source).unwrap(), header(&source)] {
            assert!(rust.contains(&format!("`S` has no Rust type, since {reason}")), "{rust}");
        }
        let options = Options { opaque: vec!["S".into()], ..Options::default() };
        assert!(!generate(source.as_bytes(), Path::new("test.cl"), &options).unwrap().rust.contains("deprecated"));
    }
}

#[test]
fn a_shared_header_keeps_its_names() {
    let folder = tempfile::tempdir().unwrap();
    let (shared, path) = (folder.path().join("a.h"), folder.path().join("a.cl"));
    fs::write(&shared, "#define N 2\nenum Kind { A };\nstruct Point { float x[N]; };").unwrap();
    let source =
        b"#include \"a.h\"\ntypedef struct Point P;\nenum Own { B };\nkernel void f(P p, enum Kind k, enum Own o) {}";
    let rust = generate(source, &path, &Options { shared: vec![shared], ..Options::default() }).unwrap().rust;
    assert_eq!(signatures(&rust), ["f(p: Point, k: Kind, o: i32)"]);
    assert_eq!(constants(&rust), ["B: i32 = 0"]);
    assert!(!rust.contains("pub struct Point"));
    let absent = Options { shared: vec!["absent.h".into()], ..Options::default() };
    assert_eq!(generate(source, &path, &absent).unwrap_err(), Error::NoHeader("absent.h".into()));
}

#[test]
fn declares_the_structs_that_a_source_takes_from_rust() {
    let declare = |source: &str, rust: &str| {
        with_rust_structs(source.as_bytes(), Path::new("test.cl"), &Options::default(), &[rust.into()])
    };
    let rust = r##"
        const TEXT: &str = r#"/* #[derive(Element)] struct Outer { wrong: u8 }"#;
        const SIDE: usize = 1_0;
        type Real = f64;
        #[derive(Clone, Copy, Element)] #[repr(C)] struct Unused { text: Unknown }
        #[derive(Debug)] struct Plain { a: u8 }
        mod inner {
            /// Two numbers.
            #[derive(ferrocl::Element)]
            #[repr(C, align(32))]
            pub struct Inner(pub(crate) ferrocl::vector::UInt3, Complex<f32>);
        }
        #[repr(C)]
        #[derive(Element)]
        struct Outer { pub r#type: Real, #[allow(dead_code)] grid: [[inner::Inner; 2]; (SIDE + 2) / 4usize], }
    "##;
    let source = "kernel void f(global Outer *a, Plain b) {}";
    let expected = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable \
        typedef struct Complex32 { float re; float im; } Complex32; \
        typedef struct __attribute__((aligned(32))) Inner { uint3 _0; Complex32 _1; } Inner; \
        typedef struct Outer { double type; Inner grid[3][2]; } Outer; #line 1 ";
    let words = declare(source, rust).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(words, expected.to_owned() + source);
    assert!(declare("typedef int Unused;", rust).unwrap().starts_with("#line 1\n"));
    for (source, rust, words) in [
        ("Unused a;", rust, "the field `text` of `Unused`"),
        ("A a;", "#[derive(Element)] struct A { a: [A; 1] }", "the field `a` of `A`"),
        ("A a;", "struct A {", "not Rust"),
    ] {
        assert!(declare(source, rust).unwrap_err().to_string().contains(words));
    }
}
