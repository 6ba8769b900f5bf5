use std::process::Command;
use std::{env, fs};

use ferrocl_abi::code::{Facts, Format, Tier, Version};
use ferrocl_abi::message::{Compile, Generate, Request, Response};
use ferrocl_abi::program::Program;
use ferrocl_abi::target::Target;

use crate::support::*;

const FEATURES: &str = include_str!("../kernels/features.cl");
const LAUNCHES: &str = include_str!("../../../../driver/cuda/tests/launches/kernels.cl");
const HOPPER: u32 = 90;

pub fn program(source: &str) -> Program {
    let dialect = Target::Nvidia { compute_capability: HOPPER }.dialect();
    let built = compile(Compile { dialect, ..request(source, "-cl-std=CL3.0") });
    built.unwrap_or_else(|failure| panic!("{}", failure.log)).program
}

/// The PTX, which NVIDIA's assembler has accepted.
pub fn ptx(program: &Program, kernel: &str, compute_capability: u32, version: Version) -> Result<String, String> {
    let (program, target) = (program.clone(), Target::Nvidia { compute_capability });
    let request = Generate { program, kernel: kernel.into(), target, version, format: Format::Loadable };
    let code = match answer(&Request::Generate(request)) {
        Response::Generated(code) => code,
        Response::Failed(failure) => return Err(failure.log),
        other => panic!("a request for code was answered with {other:?}"),
    };
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernel.ptx"), &code.bytes).unwrap();
    let mut assembler = Command::new(env::var_os("PTXAS").unwrap_or_else(|| "ptxas".into()));
    assembler.args([&format!("-arch=sm_{compute_capability}"), "-O1", "kernel.ptx"]).current_dir(&folder);
    let output = assembler.output().expect("`make test` installs ptxas");
    assert!(output.status.success(), "{kernel}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(code.bytes).unwrap())
}

pub fn special(width: Option<u32>) -> Version {
    let local_size = Some([32, 4, 1]);
    Version {
        tier: Tier::Full,
        width,
        facts: Facts { narrow: true, disjoint: true, aligned: true, local_size, ..Facts::default() },
        ..Version::default()
    }
}

pub fn special_ptx(source: &str, width: Option<u32>) -> Result<String, String> {
    ptx(&program(source), "k", HOPPER, special(width))
}

#[test]
fn every_test_kernel_assembles_for_old_and_new_gpus() {
    for program in [FEATURES, LAUNCHES, include_str!("../../../../driver/cuda/src/fill.cl")].map(program) {
        for kernel in &program.kernels {
            ptx(&program, &kernel.name, 70, Version::default()).unwrap();
            ptx(&program, &kernel.name, HOPPER, special(None)).unwrap();
        }
    }
    assert_contains(&ptx(&program(LAUNCHES), "smooth", 61, Version::default()).unwrap_err(), "older than sm_70");
}

#[test]
fn a_private_array_with_a_counted_index_lives_in_registers() {
    let source = "kernel void k(global uint *p) {
        uint w[80] = {p[0], p[1]};
        for (int i = 2; i < 80; i++) w[i] = rotate(w[i - 1], 5u) + (w[i - 2] ^ w[i / 2]) * p[i];
        for (int i = 0; i < 80; i++) p[i] = w[79 - i];
    }";
    assert!(!special_ptx(source, None).unwrap().contains(".local"));
}

#[test]
fn interleaved_groups_share_their_barriers() {
    let source = "kernel void k(global int *p) {
        local int tile[128];
        tile[get_local_linear_id()] = p[get_group_id(1)];
        barrier(CLK_LOCAL_MEM_FENCE);
        p[get_global_linear_id()] = tile[get_local_id(1)];
    }";
    let text = special_ptx(source, Some(4)).unwrap();
    assert_contains(&text, "[2048]");
    // One for all four, and at most one each for the end of the range.
    assert!((2..=5).contains(&text.matches("bar.sync").count()), "{text}");
    for kernel in ["smooth", "sum_groups", "reverse_and_add"] {
        let mut version = special(Some(2));
        version.facts.one_dimensional = kernel != "smooth";
        ptx(&program(LAUNCHES), kernel, HOPPER, version).unwrap();
    }
}

#[test]
fn what_interleaving_would_change_is_refused() {
    for (body, cause) in [
        ("atomic_inc(p);", "atomics"),
        ("p[y] = sub_group_reduce_add(y);", "sub-groups"),
        ("while (p[y] > 0) y = p[y]; *p = y;", "leave a loop"),
        ("if (y >= *p) return; p[y] = 1; barrier(CLK_GLOBAL_MEM_FENCE); p[y + 1]++;", "skip a barrier"),
    ] {
        let source = format!("kernel void k(global int *p) {{ int y = get_global_id(1); {body} }}");
        assert_contains(&special_ptx(&source, Some(4)).unwrap_err(), cause);
    }
}

#[test]
fn small_integers_are_not_added_in_pairs() {
    let source = "kernel void k(global short4 *p) { p[0] = p[1] + (short4)(1, 2, 3, 4); }";
    assert!(!special_ptx(source, None).unwrap().contains("s16x2"));
}

#[test]
fn a_store_takes_a_register_of_its_own_width() {
    let source = "typedef struct __attribute__((packed, aligned(4))) { double value; int tag; } Entry;
    kernel void k(global Entry *entry, global ushort2 *parts, global uchar *byte, double d, float f, half h) {
        entry[get_global_id(0)].value = d + 0.5;
        *parts = (ushort2)(as_uint(f + 1), as_uint(f * 3));
        *byte = as_ushort(h + h);
    }";
    let text = special_ptx(source, None).unwrap();
    let is_wider = |line: &&str| match line.trim().split_once(|character: char| character.is_whitespace()) {
        Some(("st.global.b32", operands)) => operands.contains("], %rd"),
        Some(("st.global.b16" | "st.global.b8", operands)) => operands.contains("], %r"),
        _ => false,
    };
    assert_eq!(text.lines().find(is_wider), None);
    assert_contains(&text, "cvt.u32.u64 %low0");
    assert_contains(&text, "cvt.u8.u16 %low0");
}

#[test]
fn a_pointer_from_an_integer_keeps_loads_coherent() {
    let ptx = |pointer: &str| {
        let source = format!("kernel void k(global int *p, global int *q) {{ *p = *q; *({pointer}) = 1; p[1] = *q; }}");
        special_ptx(&source, None).unwrap().matches("ld.global").count()
    };
    assert_eq!((ptx("p + 2"), ptx("(global int *)0x7000000")), (1, 2));
}

#[test]
fn a_misaligned_cast_of_a_private_array_gets_narrow_accesses() {
    let ptx = |offset: u32| {
        let source = format!(
            "kernel void k(global int4 *p, int n) {{ int a[900]; for (int j = 0; j < n; j++) a[j] = p[j].x; 
            int4 *wide = (int4 *)(a + {offset}); *p = wide[n]; }}"
        );
        special_ptx(&source, None).unwrap()
    };
    assert_contains(&ptx(4), "ld.local.v");
    assert!(!ptx(1).contains("ld.local.v"));
}

#[test]
fn all_that_a_program_may_bring_assembles() {
    let source = r#"kernel void k(global float *p, global ulong *q) {
        unsigned long long w = (unsigned long long)q[0] << 64 | q[1];
        int exponent;
        asm volatile("" ::: "memory");
        q[2] = w / q[3] + (long long)p[0] + __builtin_lrintf(p[1]) + (ulong)(half)w;
        p[2] = w + __builtin_tanh(p[3]) + __builtin_frexpf(p[4], &exponent) + exponent + __builtin_nearbyintf(p[5]);
    }"#;
    for options in ["", "-cl-denorms-are-zero"] {
        let dialect = Target::Nvidia { compute_capability: HOPPER }.dialect();
        let program = compile(Compile { dialect, ..request(source, options) }).unwrap().program;
        ptx(&program, "k", 70, Version::default()).unwrap();
    }
}
