use ferrocl_abi::program::{Access, ArgumentInfo, ArgumentKind, ImageShape, Kernel};

use crate::support::*;

fn kernel(source: &str, options: &str) -> Kernel {
    build(source, options).program.kernels.into_iter().find(|kernel| kernel.name == "k").unwrap()
}

#[test]
fn arguments_have_their_kind_and_place() {
    let source = "typedef struct { char c; int4 v; } S; typedef sampler_t mine;
        kernel void k(char a, S s, float3 v, const global int *restrict g, constant int *c, local int *l,
                      write_only image2d_array_t i, mine m, read_only pipe int p, queue_t q) {}";
    let kernel = kernel(source, "-cl-std=CL2.0");
    let places: Vec<_> = kernel.arguments.iter().map(|it| (it.kind, it.offset, it.size)).collect();
    let expected = [
        (ArgumentKind::Value { integer: true }, 0, 1),
        (ArgumentKind::Value { integer: false }, 16, 32),
        (ArgumentKind::Value { integer: false }, 48, 16),
        (ArgumentKind::Global, 64, 8),
        (ArgumentKind::Constant, 72, 8),
        (ArgumentKind::Local, 80, 8),
        (ArgumentKind::Image { shape: ImageShape::Image2dArray, access: Access::WriteOnly }, 88, 8),
        (ArgumentKind::Sampler, 96, 8),
        (ArgumentKind::Pipe { access: Access::ReadOnly }, 104, 8),
        (ArgumentKind::Queue, 112, 8),
    ];
    assert_eq!((&places[..], kernel.arguments_size), (&expected[..], 120));
    let info = ArgumentInfo {
        name: "g".into(),
        type_name: "int*".into(),
        is_const: true,
        is_restrict: true,
        is_volatile: false,
    };
    assert_eq!(kernel.arguments[3].info, Some(info));
}

#[test]
fn attributes_are_reported() {
    let kernel = kernel("__attribute__((vec_type_hint(uint4), reqd_work_group_size(4, 2, 1))) kernel void k() {}", "");
    assert_eq!(kernel.attributes, "vec_type_hint(uint4) reqd_work_group_size(4,2,1)");
    assert_eq!(kernel.required_local_size, Some([4, 2, 1]));
}

#[test]
fn memory_and_services_count_through_calls() {
    let source = "kernel void inner(global int *p) { local int a[10]; int b[5]; a[*p] = b[*p]; printf(\"a\"); }
        kernel void k(global int *p) { local char c[3]; c[*p] = 1; inner(p); }";
    let kernel = kernel(source, "");
    assert_eq!((kernel.local_bytes, kernel.private_bytes, kernel.prints), (44, 20, true));
}

#[test]
fn groups_are_uniform_before_opencl_c_2_0_or_on_request() {
    for (options, uniform) in
        [("", true), ("-cl-std=CL2.0", false), ("-cl-std=CL3.0 -cl-uniform-work-group-size", true)]
    {
        assert_eq!(kernel("kernel void k() {}", options).uniform_groups, uniform, "{options}");
    }
}

#[test]
fn null_handles_compile() {
    let source = "kernel void k(queue_t q, global int *p) {
        clk_event_t e = CLK_NULL_EVENT; reserve_id_t r = CLK_NULL_RESERVE_ID; *p = q == CLK_NULL_QUEUE; }";
    build(source, "-cl-std=CL2.0");
}
