use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use crate::support::{Folder, LAUNCHER, call, inputs, list, snapshot};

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
    assert_eq!(checked.err, "\nNo faults in 11 launches\n");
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
    let expected = json!({"launches": 4, "findings": [{
        "kind": "out_of_bounds", "kernel": "f", "message": "out-of-bounds write", "other": null,
        "at": {
            "action": "write", "file": folder.path("put.h"), "line": 3, "source": "to[get_global_id(1)] = 1;",
            "global_id": [0, 2], "local_id": [0, 0], "group_id": [0, 2],
        },
        "buffer": {"name": "out", "space": "global", "argument": 0, "size": 8, "offset": 8, "length": 4},
    }]});
    assert_eq!(serde_json::from_str::<serde_json::Value>(&folder.read("report")).unwrap(), expected);
}

#[test]
fn a_program_without_kernels_is_pointed_out() {
    assert!(call(&["check", "--", "true"]).succeeds().err.contains("nothing was checked"));
}
