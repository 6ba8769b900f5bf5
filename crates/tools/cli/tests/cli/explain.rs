//! `explain`, for files and for programs.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, HABITS, LAUNCHER, call, ferrocl, inputs, list, run, snapshot};

const OPTIONS: &str = "-D SCALE=0.1";

fn explain_launches(options: &[&str]) -> Command {
    ferrocl(&[&["explain"], options, &["--", &LAUNCHER, "explained.cl", OPTIONS]].concat())
}

/// The kind, the place and the array of each remark on a line.
fn remarks(kernel: &Value) -> Vec<String> {
    let placed = list(&kernel["remarks"]).iter().filter(|remark| !remark["line"].is_null());
    placed
        .map(|it| format!("{} {}:{} {}", it["kind"], it["line"], it["column"], it["array"]).replace('"', ""))
        .collect()
}

#[test]
fn the_source_is_annotated_however_it_was_saved() {
    let explain =
        |file: &str| call(&["explain", file, "--target", "x86-64-v3"]).succeeds().out.replace(file, "shapes.cl");
    let text = explain("shapes.cl");
    // The shapes of gangs follow the cost model, which the vectorizer's own tests cover.
    let line = |line: &str| {
        line.split_once("gang: ").map_or(format!("{line}\n"), |(margin, _)| format!("{margin}gang: ...\n"))
    };
    snapshot("explain", &text.lines().map(line).collect::<String>());

    let clean = fs::read_to_string(inputs().join("shapes.cl")).unwrap();
    let [from_windows, from_a_mac] = ["\r\n", "\r"].map(|end| format!("\u{feff}{}", clean.replace('\n', end)));
    let bindings = |file: &str| call(&["build", file, "--emit", "rust"]).succeeds().out;
    for saved in [from_windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), from_a_mac.into_bytes()] {
        let folder = Folder::new();
        let file = folder.write("shapes.cl", saved);
        assert_eq!((explain(&file), bindings(&file)), (text.clone(), bindings("shapes.cl")));
    }
}

#[test]
fn a_column_counts_characters_in_any_encoding() {
    let line = "kernel void f(global int *y) { /* Größe */ y[get_global_id(0)] = 1; }";
    for saved in [line.as_bytes().to_vec(), line.chars().map(|letter| letter as u8).collect()] {
        let folder = Folder::new();
        let report = call(&["explain", "--json", "--", &folder.write("f.cl", saved)]).succeeds().json();
        assert_eq!(remarks(&report["kernels"][0]), ["contiguous 1:44 y"]);
    }
}

#[test]
fn code_from_a_header_is_explained_at_its_call() {
    let folder = Folder::new();
    folder.write("get.h", "float get(global float *x, global int *at) { return x[at[get_global_id(0)]] * 0.1; }");
    let source = "#include \"get.h\"\nkernel void f(global float *y, global float *x, global int *at) {\n\
        y[get_global_id(0)] = get(x, at);\n}";
    let report = call(&["explain", "--json", &folder.write("f.cl", source)]).succeeds().json();
    let found = remarks(&report["kernels"][0]);
    assert!(
        ["gather 3:23 x", "double_literal 3:23 null"].iter().all(|it| found.contains(&it.to_string())),
        "{found:?}"
    );

    let text = call(&["explain", &folder.write("all.cl", "#include \"f.cl\"")]).succeeds().out;
    assert!(text.contains("/f.cl\n") && text.contains("3 | y[get_global_id(0)] = get(x, at);"), "{text}");
}

#[test]
fn a_known_argument_changes_the_choice() {
    let folder = Folder::new();
    let source =
        "kernel void f(global int *y, global int *x, long step) { y[get_global_id(0)] = x[get_global_id(0) * step]; }";
    let file = folder.write("f.cl", source);
    let explain = |more: &[&str]| call(&[&["explain", &file], more].concat());
    assert!(explain(&["--argument", "step=1000"]).succeeds().out.contains("gather"));
    assert!(!explain(&["--argument", "step=1"]).succeeds().out.contains("gather"));
    assert_eq!(explain(&["--argument", "x=1"]).ends_with(1).err, "ferrocl: no kernel has an integer argument `x`\n");
}

#[test]
fn a_programs_kernels_come_slowest_first_with_their_own_options_sizes_and_arguments() {
    let report = run(&mut explain_launches(&["--json"])).succeeds().json();
    let [first, second] = list(&report["kernels"]) else { panic!("{report}") };
    assert!(first["total_ns"].as_u64() >= second["total_ns"].as_u64());
    let [heavy, light] = if first["name"] == "heavy" { [first, second] } else { [second, first] };
    let facts = |it: &Value| json!([it["name"], it["launches"], it["options"], it["global_size"], it["local_size"]]);
    assert_eq!(facts(heavy), json!(["heavy", 2, OPTIONS, [65536], [64]]));
    assert_eq!(facts(light), json!(["light", 1, OPTIONS, [64], [16]]));
    let values: Vec<_> = list(&heavy["arguments"]).iter().map(|it| json!([it["name"], it["value"]])).collect();
    assert_eq!(json!(values), json!([["out", "256 KiB"], ["in", "256 KiB"], ["step", "1"], ["rounds", null]]));
    // The load is contiguous only for this `step`.
    assert_eq!(remarks(heavy), ["contiguous 9:18 in", "contiguous 12:5 out"]);
    assert!(remarks(light).iter().any(|remark| remark.starts_with("double_literal 5:")));

    let ran = run(&mut explain_launches(&["--kernel", "heavy"])).succeeds();
    assert!(ran.out.is_empty() && ran.err.contains("step = 1, rounds varies") && !ran.err.contains("light"), "{ran:?}");
    assert_eq!(run(&mut explain_launches(&["--top", "1"])).succeeds().err.matches("size: ").count(), 1);
    let refusal = run(&mut explain_launches(&["--kernel", "idle"])).ends_with(1).err;
    assert!(refusal.contains("launched no kernel `idle`; it launched: "), "{refusal}");
    run(&mut explain_launches(&["--local-size", "8"])).ends_with(1);
    run(&mut explain_launches(&["--json", "explained.cl"])).ends_with(1);
}

#[test]
fn a_saved_source_gives_the_same_remarks_and_replaces_no_file() {
    let folder = Folder::new();
    let edited = ["heavy.cl", "light.cl"].map(|name| folder.write(name, "edited"));
    run(&mut explain_launches(&["--save", folder.root(), "--json", &folder.path("report")])).succeeds();
    assert_eq!(edited.map(|path| fs::read_to_string(path).unwrap()), ["edited"; 2]);
    let report: Value = serde_json::from_str(&folder.read("report")).unwrap();
    for kernel in list(&report["kernels"]) {
        let saved = fs::read(kernel["saved"][0].as_str().unwrap()).unwrap();
        assert_eq!(saved, fs::read(inputs().join("explained.cl")).unwrap());
        let words = shlex::split(kernel["command"].as_str().unwrap()).unwrap();
        let again = run(ferrocl(&[]).args(&words[1..]).arg("--json")).succeeds().json();
        assert_eq!(again["kernels"][0]["remarks"], kernel["remarks"]);
    }
}

#[test]
fn linked_programs_and_command_buffers_are_explained_too() {
    let folder = Folder::new();
    let report = call(&["explain", "--json", "--save", folder.root(), "--", &HABITS, "linking"]).succeeds().json();
    let pick = &report["kernels"][0];
    assert_eq!((&pick["options"], &pick["launches"]), (&json!("-DSCALE=3"), &json!(4)));
    assert!(remarks(pick).contains(&"gather 3:34 from".into()), "{pick}");
    assert!(folder.read("own/at.h").contains("#define AT") && folder.read("pick-2.cl").contains("kernel void pick"));

    let report = call(&["explain", "--json", "--", &HABITS, "replaying"]).succeeds().json();
    assert_eq!((&report["kernels"][0]["name"], &report["kernels"][0]["launches"]), (&json!("add"), &json!(6)));
}
