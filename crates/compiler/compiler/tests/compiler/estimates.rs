//! The estimate of a launch's work counts its loops.

use ferrocl_abi::message::{KernelLaunch, Request, Response, Work};

use crate::support::{answer, build};

/// Of 64 work-items in groups of 8, with `n` = 1000.
fn work(functions: &str, body: &str, options: &str) -> Work {
    let source = format!("{functions} kernel void k(global int *p, int n) {{ int id = get_global_id(0); {body} }}");
    let values = vec![(1, 1000_i32.to_le_bytes().to_vec().into())];
    let launch = KernelLaunch { kernel: "k".into(), global_size: [64, 1, 1], local_size: [8, 1, 1], values };
    let Response::Estimated(work) = answer(&Request::Estimate(build(source, options).program, launch)) else {
        panic!("no estimate for {body}")
    };
    work
}

/// How often a long statement under `loops` is expected to run in one work-item.
fn trips(loops: &str) -> f64 {
    let [short, long] = ["p[id]++;", "p[id]++; p[id]++;"].map(|body| work("", &format!("{loops} {{ {body} }}"), ""));
    (long.executed - short.executed) / (long.written - short.written) / 64.0
}

#[test]
fn a_loop_counts_as_often_as_it_runs() {
    let loops = [
        ("", 1.0),
        ("for (int i = 0; i < n; i++)", 1000.0),
        ("for (int i = n; i > 0; i -= 4)", 250.0),
        ("for (int i = 1; i < n; i *= 2)", 10.0),
        ("for (int i = get_local_size(0); i > 0; i >>= 1)", 4.0),
        ("for (size_t i = id; i < n; i += get_global_size(0))", 16.0),
        ("for (int i = id * 10; i < min(n, id * 10 + 10); i++)", 10.0),
        ("for (int i = 0; p[i] && i < n; i++)", 1000.0),
        ("for (int i = 0; i < n; i++) for (int j = 0; j < i; j++)", 500_000.0),
        ("for (int i = 0; i < p[0]; i++)", 8.0),
        ("for (int i = 0; i < n; i += 0)", 8.0),
        ("for (int i = 0; i < n / (id - id); i++)", 8.0),
    ];
    for (text, expected) in loops {
        assert_eq!(trips(text), expected, "{text}");
    }
}

#[test]
fn numbers_pass_into_and_out_of_calls() {
    let functions = "int twice(int n) { return 2 * n; }
        __attribute__((optnone)) void walk(global int *p, int n) { for (int i = 0; i < n; i++) p[i]++; }";
    for options in ["", "-cl-opt-disable"] {
        let [once, twice] = ["walk(p, n);", "walk(p, twice(n));"].map(|body| work(functions, body, options).executed);
        assert!(once > 64e3 && (1.99..2.01).contains(&(twice / once)), "{once} and {twice}");
    }
}

#[test]
fn calls_that_multiply_and_loops_with_two_entries_get_an_answer() {
    let double = |level: u32| format!("void f{}(global int *p) {{ f{level}(p); f{level}(p); }}", level + 1);
    let functions: String =
        ["void f0(global int *p) { p[0]++; }".into()].into_iter().chain((0..60).map(double)).collect();
    assert!(work(&functions, "f60(p);", "").written > 1e4);
    let tangled =
        "if (p[0]) goto b; a: p[1]++; b: switch (p[2]--) { case 0: return; case 1: goto b; default: goto a; }";
    let Work { executed, written, is_guess } = work("", tangled, "");
    assert!(executed > 64.0 * written && is_guess);
}
