use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use ferrocl_abi::wire;
use ferrocl_layer::record::{FILE_VARIABLE, Kind, Record};
use serde_json::{Value, json};

use crate::support::{Folder, Ran, WORKLOAD, call, device_name, inputs, list, run, snapshot, without_measures};

const HOSTILE: &str = "=1+1,\"</script><img src=x>";

/// The count and bytes of each name.
fn totals(report: &Value) -> Value {
    let entry = |total: &Value| (total["name"].as_str().unwrap().to_owned(), json!([total["count"], total["bytes"]]));
    Value::Object(list(&report["commands"]).iter().map(entry).collect())
}

/// Profiles a program whose records are known: queue 1 is busy for 0..4 and 6..8 ms, and queue 2 for 3..7 ms.
fn replay(folder: &Folder, options: &[&str]) -> Ran {
    const MILLISECOND: u64 = 1_000_000;
    let commands = [
        (1, Kind::Kernel, "blur", 0, 0..3),
        (1, Kind::Kernel, "blur", 0, 3..4),
        (2, Kind::Transfer, "read buffer", 8_000_000, 3..7),
        (1, Kind::Kernel, HOSTILE, 0, 6..8),
    ];
    let queue = |queue| Record::Queue { queue, device: 1, device_name: "Chip".into(), platform_name: "Vendor".into() };
    let mut records = vec![queue(1), queue(2), Record::Built { start: 0, end: 0 }];
    for (command, (queue, kind, name, bytes, run)) in (0..).zip(commands) {
        let [queued, start, end] = [0, run.start, run.end].map(|time| (time + 500) * MILLISECOND);
        records.push(Record::Enqueued { command, queue, kind, name: name.into(), bytes, at: 0 });
        records.push(Record::Timed { command, queued, start, end });
    }
    let mut bytes = Vec::new();
    records.into_iter().for_each(|record| wire::send(&mut bytes, &(1_u32, record)).unwrap());
    bytes.extend(b"\x20\0\0\0torn");
    let script = format!("sleep 0.1; cat \"$0\" >> \"${FILE_VARIABLE}\"");
    call(&[&["profile"], options, &["--", "sh", "-c", &script, &folder.write("<img>", bytes)]].concat()).succeeds()
}

#[test]
fn launches_and_bytes_are_counted_exactly() {
    let folder = Folder::new();
    let ran = call(&["profile", "--json", "--trace", &folder.path("trace"), "--", &WORKLOAD, "5000"]).succeeds();
    assert!(ran.out.starts_with("value 10000, properties 0\n"));
    let report = ran.json();
    let expected = json!({"add": [5000, 0], "twice": [1, 0], "write buffer": [1, 4096], "copy buffer": [1, 1024], "read buffer": [2, 300]});
    assert_eq!(totals(&report), expected);
    assert_eq!([&report["format"], &report["builds"], &report["untimed"]], [1, 1, 0]);
    assert_eq!(report["unreleased"], json!([{"class": "buffer", "count": 1, "bytes": 4096}]));

    let trace: Value = serde_json::from_str(&folder.read("trace")).unwrap();
    let slices: Vec<_> = list(&trace["traceEvents"]).iter().filter(|event| event["ph"] == "X").collect();
    assert_eq!((slices.len(), slices.iter().filter(|slice| slice["name"] == "add").count()), (5005, 5000));
    let wall = report["wall_ns"].as_f64().unwrap() / 1e3;
    assert!(slices.iter().all(|slice| (0.0..wall).contains(&slice["ts"].as_f64().unwrap())));
}

/// PyOpenCL's wheel brings a loader of its own, which is newer than Debian's.
#[test]
fn pyopencl_is_counted_exactly() {
    let script = "
import pyopencl as cl
queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
mark = cl.Program(queue.context, 'kernel void mark(global char *x) { x[get_global_id(0)] = 1; }').build(cache_dir=False).mark
data = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 100)
for _ in range(7):
    mark(queue, (100,), None, data)
    cl.enqueue_copy(queue, bytearray(100), data)
";
    let python = ferrocl_testkit::python().display().to_string();
    let report = call(&["profile", "--json", "--", &python, "-c", script]).succeeds().json();
    assert_eq!(totals(&report), json!({"mark": [7, 0], "read buffer": [7, 700]}));
}

#[test]
fn a_crash_keeps_the_profile() {
    let ran = call(&["profile", "--json", "--", "sh", "-c", r#"ulimit -c 0; exec "$0" 3 crash"#, &WORKLOAD]);
    assert_eq!(ran.status.signal(), Some(libc::SIGABRT));
    assert_eq!(totals(&ran.json()), json!({"add": [3, 0], "twice": [1, 0], "write buffer": [1, 4096]}));
    assert_eq!(ran.json()["untimed"], 0);
}

#[test]
fn calls_are_logged_with_named_codes() {
    let log = call(&["profile", "--calls", "--", &WORKLOAD, "1"]).succeeds().err;
    let has = |parts: &[&str]| log.lines().any(|line| parts.iter().all(|part| line.contains(part)));
    assert!(has(&["clCreateKernel(", "kernel_name=\"absent\"", "= NULL, CL_INVALID_KERNEL_NAME"]), "{log}");
    assert!(has(&["clEnqueueNDRangeKernel(", "\"twice\"", "global_size=[64]", "= CL_SUCCESS"]), "{log}");
    assert!(has(&[&format!("2: {} on Ferrocl", device_name())]), "{log}");
}

#[test]
fn totals_gaps_and_overlap_are_right_in_text_and_csv() {
    let folder = Folder::new();
    let report = replay(&folder, &["--csv", &folder.path("csv")]).err.replace(folder.root(), "FOLDER");
    let line =
        |line: &str| if line.starts_with("Wall") { without_measures(line, &["ms", "s"]) } else { format!("{line}\n") };
    snapshot("profile", &report.lines().map(line).collect::<String>());
    snapshot("profile_csv", &folder.read("csv"));
}

#[test]
fn a_bad_path_is_refused_before_the_run_and_old_files_survive() {
    let folder = Folder::new();
    let ran = call(&["profile", "--html", "/no/such", "--", "echo", "ran"]).ends_with(1);
    assert_eq!(
        (&*ran.out, &*ran.err),
        ("", "ferrocl: cannot write /no/such: No such file or directory (os error 2)\n")
    );
    call(&["profile", "--csv", &folder.write("old", "kept"), "--", "./absent"]).ends_with(127);
    assert_eq!(folder.read("old"), "kept");
}

#[test]
fn the_page_zooms_shows_details_and_sorts_in_a_browser() {
    let folder = Folder::new();
    replay(&folder, &["--html", &folder.path("page")]);
    let script = std::fs::read_to_string(inputs().join("drive_page.js")).unwrap();
    let page = folder.write("driven.html", format!("{}<script>{script}</script>", folder.read("page")));
    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--window-size=1200,900",
    ]);
    let document =
        run(browser.args([&format!("--user-data-dir={}", folder.root()), "--dump-dom", &page])).succeeds().out;
    let seen = document.split_once("<pre id=\"seen\">").expect(&document).1.split_once("</pre>").unwrap().0;
    let seen = seen.replace("&lt;", "<").replace("&gt;", ">");
    let mut seen: Value = serde_json::from_str(&seen).unwrap();
    assert!(seen["program"].take().as_str().unwrap().ends_with("/<img>"));
    let expected = json!({
        "program": null, "injected": 0, "is_drawn": true, "different_views": 5, "pointed_at": ["blur", HOSTILE],
        "by_name": [HOSTILE, "blur", "read buffer"], "by_name_again": ["read buffer", "blur", HOSTILE], "most_frequent": "blur",
    });
    assert_eq!(seen, expected);
}
