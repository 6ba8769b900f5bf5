use std::os::unix::process::ExitStatusExt;

use ferrocl_abi::wire;
use ferrocl_layer::record::{Build, FILE_VARIABLE, Kind, Record};
use serde_json::{Value, json};

use crate::support::{Folder, HABITS, Ran, WORKLOAD, call, device_name, inputs, list, snapshot, without_measures};

pub const HOSTILE: &str = "=1+1,\"</script><img src=x>";

/// The count and bytes of each name.
fn totals(report: &Value) -> Value {
    let entry = |total: &Value| (total["name"].as_str().unwrap().to_owned(), json!([total["count"], total["bytes"]]));
    Value::Object(list(&report["commands"]).iter().map(entry).collect())
}

/// Profiles a program whose records are known: queue 1 is busy for 0..4 and 6..8 ms, and queue 2 for 3..7 ms.
pub fn replay(folder: &Folder, options: &[&str]) -> Ran {
    const MILLISECOND: u64 = 1_000_000;
    let commands = [
        (1, Kind::Kernel, "blur", 0, 0..3),
        (1, Kind::Kernel, "blur", 0, 3..4),
        (2, Kind::Transfer, "read buffer", 8_000_000, 3..7),
        (1, Kind::Kernel, HOSTILE, 0, 6..8),
    ];
    let queue = |queue| Record::Queue {
        queue,
        device: 1,
        device_name: "Chip".into(),
        platform_name: "Vendor".into(),
        is_cpu: false,
    };
    let mut records = vec![queue(1), queue(2), Record::Built { start: 0, end: 0, build: Build::default() }];
    for (command, (queue, kind, name, bytes, run)) in (0..).zip(commands) {
        let [queued, start, end] = [0, run.start, run.end].map(|time| (time + 500) * MILLISECOND);
        records.push(Record::Enqueued { command, queue, kind, name: name.into(), bytes, at: 0, detail: None });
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
fn calls_are_logged_with_values_and_names() {
    let both = r#""$0" 1 && "$1" allocating"#;
    let log = call(&["profile", "--calls", "--", "sh", "-c", both, &WORKLOAD, &HABITS]).succeeds().err;
    let expected = [
        "clGetDeviceIDs(platform=platform#1, device_type=CL_DEVICE_TYPE_CPU, room=1, devices=[device#1], found=NULL) = CL_SUCCESS",
        "properties={CL_QUEUE_PROPERTIES: CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE}) = queue#2, CL_SUCCESS",
        r#"clCreateKernel(program=program#1, kernel_name="absent") = NULL, CL_INVALID_KERNEL_NAME"#,
        r#"kernel=kernel#2 "twice", work_dim=1, global_offset=NULL, global_size=[64], local_size=NULL, wait_count=0, waits=NULL, new_event=event#1)"#,
        "size=1024, wait_count=1, waits=[event#1], new_event=NULL) = CL_SUCCESS",
        "flags=CL_MEM_READ_ONLY|CL_MEM_COPY_HOST_PTR, size=4096, host_ptr=host#2) = buffer#2, CL_SUCCESS",
        r#"clSetKernelArg(kernel=kernel#1 "add", index=1 "by", size=8, value=buffer#2)"#,
        r#"index=2 "unused", size=4, value=0.5)"#,
        "format={CL_RGBA, CL_UNORM_INT8}, description={CL_MEM_OBJECT_IMAGE2D, width=64, height=32,",
        "clSVMFree(context=context#1, pointer=svm#1)\n",
        "clGetCommandQueueInfo(queue=queue#1, query=CL_QUEUE_PROPERTIES, room=8,",
        "global_size=0x8 (invalid)",
        &format!("2: {} on Ferrocl", device_name()),
    ];
    expected.iter().for_each(|part| assert!(log.contains(part), "no `{part}` in:\n{log}"));
    assert_eq!(log.matches("0x").count(), 1, "{log}");
}

fn profile_of(habit: &str) -> Value {
    call(&["profile", "--json", "--", &HABITS, habit]).succeeds().json()
}

/// The given fields of each row.
fn rows(table: &Value, fields: &[&str]) -> Value {
    list(table).iter().map(|row| fields.iter().map(|field| row[field].clone()).collect::<Value>()).collect()
}

#[test]
fn needless_work_is_pointed_out_and_needed_work_is_not() {
    let mut found = rows(&profile_of("wasteful")["advice"], &["kind", "count"]);
    // That one also depends on how long the launches took.
    found.as_array_mut().unwrap().retain(|row| *row != json!(["awaited_launches", 59]));
    let expected = json!([
        ["repeated_builds", 3],
        ["round_trips", 3],
        ["copies_through_host", 1],
        ["repeated_writes", 3],
        ["repeated_reads", 1],
    ]);
    assert_eq!(found, expected);
    assert_eq!(profile_of("frugal")["advice"], json!([]));
}

#[test]
fn sizes_allocations_waits_and_failures_are_counted() {
    let report = profile_of("allocating");
    let mut sizes = list(&rows(&report["work_sizes"]["add"]["slowest"], &["global", "local", "count"])).to_vec();
    sizes.sort_by_key(Value::to_string);
    assert_eq!(json!(sizes), json!([[[100], null, 1], [[512], [64], 2]]));
    let expected = json!([
        ["buffer", 6, (6 << 20) + 12288, 3 << 20],
        ["image", 1, 8192, 8192],
        ["svm_allocation", 1, 65536, 65536]
    ]);
    assert_eq!(rows(&report["allocations"], &["class", "count", "bytes", "largest_bytes"]), expected);
    assert_eq!(report["peak_bytes"], (3 << 20) + 12288);
    assert_eq!(rows(&report["waits"]["calls"], &["name", "count"]), json!([["clFinish", 1]]));
    let expected = json!([["CL_INVALID_WORK_GROUP_SIZE", "add", 2], ["CL_INVALID_KERNEL", null, 1]]);
    assert_eq!(rows(&report["failed_calls"], &["error", "kernel", "count"]), expected);
}

#[test]
fn making_code_has_a_row_and_lies_within_the_run() {
    let report = profile_of("allocating");
    assert_eq!(rows(&report["making_code"]["kernels"], &["name"]), json!([["add"]]));
    let awaited = report["making_code"]["awaited_ns"].as_u64().unwrap()
        + report["making_code"]["background_ns"].as_u64().unwrap();
    assert!((1..2 * report["wall_ns"].as_u64().unwrap()).contains(&awaited), "{report}");
}

#[test]
fn a_command_buffer_is_timed_and_lists_what_it_holds() {
    let ran = call(&["profile", "--json", "--", &HABITS, "replaying"]).succeeds();
    let report = ran.json();
    assert!(ran.out.starts_with("value 6\n"), "{}", ran.out);
    assert_eq!(
        (totals(&report), &report["untimed"]),
        (json!({"command buffer 1": [3, 0], "read buffer": [1, 4096]}), &json!(0))
    );
    assert_eq!(
        rows(&report["command_buffers"]["command buffer 1"], &["name", "count"]),
        json!([["add", 2], ["copy buffer", 1]])
    );
}

/// All that the first release wrote is still there, and only measurements may differ.
#[test]
fn format_1_has_only_gained_fields() {
    fn compare(old: &Value, new: &Value, field: &str) {
        let may_differ = field.ends_with("_ns") || ["bytes_per_second", "program", "device"].contains(&field);
        match old {
            Value::Object(fields) => fields.iter().for_each(|(field, old)| compare(old, &new[field], field)),
            Value::Array(rows) => {
                assert_eq!(rows.len(), list(new).len(), "{field}");
                // The order of commands follows their times.
                let by_name =
                    |old: &Value| list(new).iter().find(|new| old["name"].is_string() && new["name"] == old["name"]);
                rows.iter()
                    .zip(list(new))
                    .for_each(|(old, same_place)| compare(old, by_name(old).unwrap_or(same_place), field));
            }
            _ if may_differ => assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{field}"),
            _ => assert_eq!(old, new, "{field}"),
        }
    }
    let fixture = std::fs::read(inputs().with_file_name("fixtures").join("profile-v1.json")).unwrap();
    let report = call(&["profile", "--json", "--", &WORKLOAD, "3"]).succeeds().json();
    compare(&serde_json::from_slice(&fixture).unwrap(), &report, "");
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
