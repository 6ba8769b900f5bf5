//! NVIDIA's dialect. All PTX here has passed NVIDIA's assembler.

use ferrocl_abi::code::{Format, GpuNeeds, Needs, Version};
use ferrocl_abi::message::{Compile, Generate, Request, Response};
use ferrocl_abi::program::PTX_PROBE;
use ferrocl_abi::target::Target;

use crate::nvidia::{program, ptx, special, special_ptx};
use crate::support::*;

const HOPPER: Target = Target::Nvidia { compute_capability: 90 };

fn kernel(body: &str) -> String {
    format!("kernel void k(global uint *p, global uint *q) {{\n size_t i = get_global_id(1); uint r; {body} }}")
}

fn needs(body: &str) -> GpuNeeds {
    let (program, format) = (program(&kernel(body)), Format::Loadable);
    let request = Generate { program, kernel: "k".into(), target: HOPPER, version: special(None), format };
    let Response::Generated(code) = answer(&Request::Generate(request)) else { panic!("no code for {body}") };
    let Needs::Gpu(needs) = code.needs else { panic!("the code is not for a GPU") };
    needs
}

#[test]
fn every_kind_of_operand_assembles() {
    let source = r#"kernel void k(global ulong *p, constant float *c, global half *h, global uchar *bytes) {
        local uint tile[32];
        uint low, high; ulong wide; ushort narrow; float f; double d; uchar byte; uint2 pair;
        asm volatile("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(p[0]));
        asm("{ .reg .b32 a, b; mov.b64 {a, b}, %1; mov.b64 %0, {b, a}; }" : "=l"(pair) : "l"(as_uint2(p[1])));
        asm("mad.wide.u32 %0, %1, %2, %3;" : "=&l"(wide) : "r"(get_local_id(0)), "r"(bytes[0]), "n"(7));
        asm("add.u16 %0, %1, %2;" : "=h"(narrow) : "h"(h[0]), "h"(bytes[1]));
        asm("ld.const.f32 %0, [%1];" : "=f"(f) : "l"(c));
        asm("cvt.f64.f32 %0, %1;" : "=d"(d) : "f"(f));
        asm("fma.rn.f64 %0, %0, %1, %1;" : "+d"(d) : "d"(0.5));
        asm("bfe.u32 %0, %1, 8, 8;" : "=r"(byte) : "ri"(low));
        asm("st.shared.u32 [%0], %1; st.shared.u8 [%2], %1;" :: "r"(tile), "r"(high), "l"(tile + 1));
        asm("add.cc.u32 %0, %0, 1;" : "+r"(low));
        asm("addc.u32 %0, %0, 0;" : "+r"(high));
        asm("{ .reg .pred done; again%=: sub.u32 %0, %0, 1; setp.eq.u32 done, %0, 0; @!done bra again%=; }" : "+r"(low));
        p[2] = wide + narrow + d + byte + low + high + pair.x + tile[0];
    }"#;
    let program = program(source);
    for (capability, version) in [(70, Version::default()), (90, special(None))] {
        let text = ptx(&program, "k", capability, version).unwrap();
        assert_contains(&text, "ld.global.f32");
        assert_contains(&text, "; st.shared.u8 [");
        assert!(text.find("add.cc.u32") < text.find("addc.u32"));
    }
    assert_contains(&ptx(&program, PTX_PROBE, 90, Version::default()).unwrap(), "// from program.cl:6\n\tmad.wide");
}

#[test]
fn an_operand_that_fits_no_register_fails_the_build_with_its_line() {
    for (statement, cause) in [
        (r#"asm("mov.u32 %0, 1;" : "=x"(r));"#, "operand 0 of the inline PTX has the constraint `x`"),
        (r#"asm("mov.u32 %0, 1;" : "=m"(r));"#, "operand 0 of the inline PTX has the constraint `m`"),
        (r#"asm("mov.u32 %0, 1;" : "=r"(i));"#, "operand 0 of the inline PTX does not fit the 32 bits"),
        (r#"asm("ld.u32 %0, [%1];" : "=r"(r) : "r"(p));"#, "operand 1 of the inline PTX does not fit the 32 bits"),
        (r#"asm("mov.b64 %0, %1;" : "=l"(i) : "d"(1.0f));"#, "operand 1 of the inline PTX does not fit the 64 bits"),
    ] {
        let failure = compile(Compile { dialect: HOPPER.dialect(), ..request(kernel(statement), "") }).unwrap_err();
        assert_contains(&failure.log, &format!("error: program.cl:2: {cause}"));
    }
}

#[test]
fn only_arithmetic_is_coarsened_or_retiled() {
    let arithmetic = r#"asm volatile("prmt.b32 %0, %1, 0, 0x0123;" : "=r"(r) : "r"(q[i])); p[i] = r;"#;
    assert!(special_ptx(&kernel(arithmetic), Some(4)).unwrap().matches("prmt.b32").count() >= 4);
    assert!(needs(arithmetic).free_tiling);
    for text in ["mov.u32 %0, %%tid.x;", "add.cc.u32 %0, %1, 1;", "shfl.sync.up.b32 %0, %1, 1, 0, -1;", "bar.sync 0;"] {
        let body = format!(r#"asm("{text}" : "=r"(r) : "r"(q[i])); p[i] = r;"#);
        assert_contains(&special_ptx(&kernel(&body), Some(4)).unwrap_err(), "inline PTX");
        assert!(!needs(&body).free_tiling);
    }
}

#[test]
fn a_statement_that_may_write_keeps_loads_coherent() {
    let body = |text| format!(r#"r = q[0]; asm volatile("{text}" :: "l"((ulong)r << 8)); p[0] = r + q[0];"#);
    let loads = |text| special_ptx(&kernel(&body(text)), None).unwrap().matches("ld.global").count();
    assert_eq!((loads("{ .reg .b64 t; mov.b64 t, %0; }"), loads("st.global.u32 [%0], 1;")), (1, 2));
    assert!(!needs(&body("st.global.u32 [%0], 1;")).dependent_launch);
}

#[test]
fn a_statement_that_declares_a_name_is_not_unrolled() {
    let count = |text| {
        let body = format!(r#"for (int j = 0; j < 4; j++) asm volatile("{text}" : "=r"(p[j]));"#);
        special_ptx(&kernel(&body), None).unwrap().matches(".reg .u32 t;").count()
    };
    assert_eq!(count("{ .reg .u32 t; mov.u32 t, 1; mov.u32 %0, t; }"), 4);
    assert_eq!(count(".reg .u32 t; mov.u32 t, 1; mov.u32 %0, t;"), 1);
}

#[test]
fn a_statement_in_both_branches_stays_in_both() {
    let lanes = r#"asm("activemask.b32 %0;" : "=r"(r));"#;
    let body = format!("if (q[i]) {{ {lanes} p[0] = r; }} else {{ {lanes} p[1] = r; }}");
    assert_eq!(special_ptx(&kernel(&body), None).unwrap().matches("activemask").count(), 2);
}

#[test]
fn the_unroll_pragma_is_obeyed() {
    let stores = |pragma| {
        let body =
            format!("\n#pragma unroll {pragma}\n for (int j = 0; j < 24; j++) ((volatile global uint *)p)[j] = j;");
        special_ptx(&kernel(&body), None).unwrap().matches("st.volatile").count()
    };
    assert_eq!([stores("1"), stores("3"), stores("")], [1, 3, 24]);
}

#[test]
fn a_limit_on_registers_leaves_room_for_the_group() {
    let source = "kernel void k(global int *p) { *p = 1; }";
    for (limit, side, directive) in [(40, 32, ".maxnreg 40"), (1, 32, ".maxnreg 24"), (200, 256, ".maxnreg 64")] {
        let request = Compile { dialect: HOPPER.dialect(), ..request(source, &format!("-cl-nv-maxrregcount={limit}")) };
        let mut version = special(None);
        version.facts.local_size = Some([side, 4, 1]);
        assert_contains(&ptx(&compile(request).unwrap().program, "k", 90, version).unwrap(), directive);
    }
}
