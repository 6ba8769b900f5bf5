use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Folder, LAUNCHER, SCENES, call, inputs, list, snapshot};

#[test]
fn each_planted_fault_is_found_at_its_line_and_nothing_else() {
    let source = fs::read_to_string(inputs().join("faults.cl")).unwrap();
    let planted = (1..).zip(source.lines()).filter_map(|(number, line)| Some((number, line.split_once("// ! ")?.1)));
    let planted: BTreeSet<_> = planted.collect();
    for options in ["", "-cl-std=CL3.0"] {
        let ran = call(&["check", "--json", "--", &LAUNCHER, "faults.cl", options]).ends_with(1);
        let (report, mut found) = (ran.json(), BTreeSet::new());
        for finding in list(&report["findings"]) {
            let lines = ["at", "other"].into_iter().filter_map(|witness| finding[witness]["line"].as_u64());
            found.extend(lines.map(|line| (line, finding["kind"].as_str().unwrap())));
        }
        assert_eq!(found, planted);
        // A bad write changes nothing, and a bad read gives zero.
        assert!(ran.out.starts_with("into_neighbour: 0 3 0 0\nprivates: 11\nread_only_buffer: 0\n"), "{}", ran.out);
    }
}

#[test]
fn the_report_names_kernel_line_work_item_and_buffer() {
    let report = call(&["check", "--", &LAUNCHER, "faults.cl", ""]).ends_with(1).err;
    let is_steady = |line: &&str| !line.contains("of `first`");
    snapshot("check", &report.split_inclusive('\n').filter(is_steady).collect::<String>());
}

#[test]
fn correct_kernels_pass_and_compute_the_same() {
    let checked = call(&["check", "--", &LAUNCHER, "sound.cl", "-cl-std=CL3.0"]).succeeds();
    assert_eq!(checked.err, "\nNo faults in 23 launches\n");
    snapshot("check_sound_results", &checked.out);
}

#[test]
fn a_header_is_named_once_for_all_launches_and_processes() {
    let folder = Folder::new();
    folder.write("put.h", "\r\nvoid put(global int *to) {\r\n    to[get_global_id(1)] = 1;\r\n}\r\n");
    let source = "#include \"put.h\"\n// launch f 1x3 1x1 b8\n// launch f 1x9 1x1 b8\nkernel void f(global int *out) { put(out); }";
    let (file, options) = (folder.write("main.cl", source), format!("-I \"{}\"", folder.root()));
    let twice = r#""$@" && "$@" gpu"#;
    let ran =
        call(&["check", "--json", &folder.path("report"), "--", "sh", "-c", twice, "sh", &LAUNCHER, &file, &options]);
    ran.ends_with(1);
    let expected = json!({"launches": 4, "suppressed": 0, "warnings": [], "notes": [], "findings": [{
        "kind": "out_of_bounds", "kernel": "f", "message": "out-of-bounds write",
        "other": null, "detail": null, "used": null,
        "at": {
            "action": "write", "file": folder.path("put.h"), "line": 3, "source": "to[get_global_id(1)] = 1;",
            "global_id": [0, 2], "local_id": [0, 0], "group_id": [0, 2],
            "column": 26, "source_offset": 21, "command": null, "queue": null,
        },
        "buffer": {"name": "out", "space": "global", "argument": 0, "size": 8, "offset": 8, "length": 4},
    }]});
    assert_eq!(serde_json::from_str::<Value>(&folder.read("report")).unwrap(), expected);
}

#[test]
fn a_program_without_kernels_is_pointed_out() {
    assert!(call(&["check", "--", "true"]).succeeds().err.contains("nothing was checked"));
}

/// The kind and the kernel of each finding.
fn found(report: &Value) -> Vec<(&str, &str)> {
    list(&report["findings"]).iter().map(|it| (it["kind"].as_str().unwrap(), it["kernel"].as_str().unwrap())).collect()
}

#[test]
fn each_scene_of_commands_has_its_own_fault_or_none() {
    let listing = call(&["run", &SCENES]).succeeds().out;
    assert!(listing.lines().count() > 50);
    for (scene, fault) in listing.lines().map(|line| line.split_once(' ').unwrap()) {
        let ran = call(&["check", "--json", "--", &SCENES, scene]);
        let report = ran.json();
        let kinds: Vec<_> = found(&report).into_iter().map(|(kind, _)| kind).collect();
        assert_eq!(kinds, Vec::from_iter((fault != "sound").then_some(fault)), "{scene}: {ran:?}");
        ran.ends_with((fault != "sound").into());
    }
}

#[test]
fn the_report_names_commands_failed_calls_and_limits() {
    let scenes = ["refused_calls", "large_group", "two_queues", "only_flushed", "two_transfers", "launch_on_map"];
    let ran = call(&[&["check", "--gpu-limits", "--", &SCENES][..], &scenes].concat()).ends_with(1);
    snapshot("check_commands", &ran.err);
}

#[test]
fn notes_and_warnings_leave_the_status_alone() {
    let report = |options: &[&str]| {
        call(&[&["check", "--json"], options, &["--", &SCENES, "refused_calls", "large_group"]].concat())
            .succeeds()
            .json()
    };
    let plain = report(&[]);
    assert_eq!(plain["warnings"], json!([]));
    let note = json!({
        "function": "clCreateKernel", "code": -46, "error": "CL_INVALID_KERNEL_NAME", "count": 3,
        "reason": "the program has no kernel of this name",
    });
    assert_eq!(plain["notes"][0], note);
    let warnings = json!([
        {"kernel": "roomy", "limit": "local_memory", "needed": 50000, "allowed": 32768},
        {"kernel": "roomy", "limit": "work_group_size", "needed": 512, "allowed": 256},
    ]);
    assert_eq!(report(&["--gpu-limits", "portable"])["warnings"], warnings);
}

#[test]
fn stores_of_one_value_race_on_request() {
    let options = ["check", "--json", "--same-value-races", "--kernel", "same_value_*", "--"];
    let report = call(&[&options[..], &[&LAUNCHER, "sound.cl", "-cl-std=CL3.0"]].concat()).ends_with(1).json();
    assert_eq!((found(&report), &report["launches"]), (vec![("data_race", "same_value_in_lanes"); 3], &json!(1)));
}

#[test]
fn what_a_kernel_that_is_left_out_writes_counts_as_set() {
    let ran = call(&["check", "--kernel", "add", "--", &SCENES, "sub_buffers", "recorded", "stored_pointer"]);
    assert_eq!(ran.succeeds().err, "\nNo faults in 3 launches\n");
    assert!(call(&["check", "--kernel", "ad", "--", &SCENES, "fill"]).succeeds().err.contains("that --kernel names"));
}

const THREE_FAULTS: &str = "// launch f 2 2 p4\nkernel void f(global int *p) { p[get_global_id(0)] = 1; }
// launch g 1 1 p4 w4\nkernel void g(global int *p, global int *q) {\n    *p = *q;\n    p[1] = 0;\n}\n";

#[test]
fn suppressions_choose_by_kind_kernel_and_place() {
    let folder = Folder::new();
    let source = folder.write("three.cl", THREE_FAULTS);
    let check = |options: &[&str]| call(&[&["check", "--json"], options, &["--", &LAUNCHER, &source, ""]].concat());
    let (in_f, read, in_g) = (("out_of_bounds", "f"), ("write_only_read", "g"), ("out_of_bounds", "g"));
    for (rule, left) in [
        ("out_of_bounds", vec![read]),
        ("* g", vec![in_f]),
        ("out_of_bounds [fh]", vec![read, in_g]),
        ("* * program.cl:6", vec![in_f, read]),
        ("* * other.cl", vec![in_f, read, in_g]),
    ] {
        let report = check(&["--suppress", rule]).ends_with(1).json();
        assert_eq!((found(&report), &report["suppressed"]), (left.clone(), &json!(3 - left.len())), "{rule}");
    }
    let rules = folder.write("rules", b"\xef\xbb\xbf# caf\xe9\r\n\r\n* f # known\r\n*\tg  *.cl\r\n");
    assert_eq!(check(&["--suppressions", &rules]).succeeds().json()["suppressed"], 3);

    assert!(check(&["--suppress", "race"]).ends_with(2).err.contains("unknown kind `race`"));
    let ran = check(&["--suppressions", &folder.write("bad", "data_race\nrace f\n")]).ends_with(1);
    assert!(ran.out.is_empty() && ran.err.contains("bad:2: unknown kind `race`"), "{ran:?}");
}

#[test]
fn the_program_can_end_at_its_first_fault_that_is_not_suppressed() {
    let folder = Folder::new();
    let source = folder.write("three.cl", THREE_FAULTS);
    let ran =
        call(&["check", "--json", "--stop-at-first", "--suppress", "* f", "--", &LAUNCHER, &source, ""]).ends_with(1);
    assert!(ran.out.starts_with("f: 1\n{"), "{}", ran.out);
    assert_eq!(found(&ran.json()), [("write_only_read", "g")]);
}
