//! Wrapped devices, on PoCL. Debian's `libpocl2` registers no `.icd` file, so no other test sees it.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Sandbox, assert_contains, host, output_of};

const POCL: &str = "libpocl.so.2";

/// They make the wrapped device the default one. PoCL's cache is shared, since many tests have the same kernel.
pub fn settings() -> [(&'static str, String); 3] {
    [
        ("FERROCL_WRAP", std::env::var("FERROCL_TEST_WRAP").unwrap_or(POCL.into())),
        ("FERROCL_BACKENDS", "wrap,cpu".into()),
        ("POCL_CACHE_DIR", format!("{}/pocl", env!("CARGO_TARGET_TMPDIR"))),
    ]
}

/// It has a `PATH`, since PoCL runs the system's linker.
fn wrapping(sandbox: &Sandbox, program: impl AsRef<OsStr>) -> Command {
    let mut command = sandbox.tool(program);
    command.envs(settings());
    command
}

fn play(program: &str, scene: &str) -> String {
    output_of(wrapping(&Sandbox::new(), host(program)).arg(scene))
}

macro_rules! scenes {
    ($program:ident: $($scene:ident),*) => {
        mod $program {
            $(#[test]
            fn $scene() {
                assert_eq!(super::play(stringify!($program), stringify!($scene)), "");
            })*
        }
    };
}

scenes!(memory: rectangles, sub_buffers_and_maps, host_pointers, image_transfers, images_from_buffers);
scenes!(scheduling: user_events_hold_commands_back, failures_spread, barriers_order_an_unordered_queue, callbacks,
    profiling, threads_share_queues);
scenes!(extensions: command_buffers);
scenes!(wrap_features: arguments_of_every_kind, binaries_load_on_their_own_device_only, objects_and_libraries_link,
    the_drivers_log_is_passed_on, profiles_are_on_the_hosts_clock, images_agree_with_their_buffer,
    images_of_every_shape, a_kernel_writes_the_layers_of_a_1d_array, it_advertises_only_what_it_carries,
    sub_groups_are_the_drivers);
scenes!(wrap_spy: the_driver_does_no_needless_work, a_failure_is_reported_and_the_queue_goes_on,
    a_ruined_context_loses_the_device, a_child_does_not_call_the_driver, exit_with_work_in_flight,
    a_driver_of_version_2_is_shown_as_1_2, a_driver_of_version_1_1_is_left_out, sub_buffers_keep_the_drivers_alignment,
    a_kernel_that_is_not_described_is_refused, rectangles_stay_within_their_pitches,
    a_cpu_offers_no_more_memory_than_images_can_fill);

#[test]
fn kernels_print() {
    assert_eq!(play("wrap_features", "kernels_print"), "42 from a kernel\nafter it\n");
}

/// Plays a scene of `wrap_features` beside a server that offers only its `served` back end.
fn play_with_server(backends: &str, served: &str, scene: &str) -> String {
    let sandbox = Sandbox::new();
    let script = sandbox.path("login");
    fs::write(&script, format!("#!/bin/sh\nshift 2\nFERROCL_BACKENDS={served} exec \"$SERVER\" \"$@\"\n")).unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = wrapping(&sandbox, host("wrap_features"));
    command.env("SERVER", ferrocl_testkit::stage().join("bin/ferrocl")).env("FERROCL_BACKENDS", backends);
    output_of(command.env("FERROCL_REMOTE", "lab").env("FERROCL_REMOTE_COMMAND", script).arg(scene))
}

#[test]
fn a_buffer_passes_through_the_cpu_a_wrapped_and_a_remote_device() {
    assert_eq!(play_with_server("wrap,remote,cpu", "cpu", "a_buffer_passes_through_every_device"), "3 devices\n");
}

#[test]
fn a_server_offers_a_wrapped_device() {
    let scenes = [
        ("a_buffer_passes_through_every_device", "2 devices\n"),
        ("kernels_print", "42 from a kernel\nafter it\n"),
        ("arguments_of_every_kind", ""),
        ("binaries_load_on_their_own_device_only", ""),
        ("objects_and_libraries_link", ""),
        ("the_drivers_log_is_passed_on", ""),
        ("profiles_are_on_the_hosts_clock", ""),
        ("images_agree_with_their_buffer", ""),
        ("it_advertises_only_what_it_carries", ""),
        ("sub_groups_are_the_drivers", ""),
    ];
    for (scene, output) in scenes {
        assert_eq!(play_with_server("remote,cpu", "wrap", scene), output, "{scene}");
    }
}

/// The number of devices, and the standard error.
fn listing(sandbox: &Sandbox, backends: &str, drivers: &str) -> (usize, String) {
    let mut clinfo = wrapping(sandbox, "clinfo");
    clinfo.env("VK_ICD_FILENAMES", sandbox.path("none.json")).env("CUDA_VISIBLE_DEVICES", "");
    let output = clinfo.arg("--list").env("FERROCL_BACKENDS", backends).env("FERROCL_WRAP", drivers).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let [text, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (text.matches("Device #").count(), errors)
}

#[test]
fn a_driver_is_named_by_its_library_its_icd_file_or_their_folder() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("my vendors")).unwrap();
    fs::write(sandbox.path("my vendors/pocl.icd"), format!("\u{feff}{POCL}\r\n")).unwrap();
    fs::write(sandbox.path("my vendors/ferrocl.icd"), sandbox.driver.to_str().unwrap()).unwrap();
    fs::write(sandbox.path("my vendors/absent.icd"), "libabsent.so").unwrap();
    let cases = [
        ("", "", 1),
        ("cpu", POCL, 1),
        ("wrap", POCL, 1),
        ("", "my vendors/pocl.icd", 2),
        ("", "my vendors/", 2),
        ("", " libpocl.so.2 , my vendors/pocl.icd,", 2),
    ];
    for (backends, drivers, count) in cases {
        assert_eq!(listing(&sandbox, backends, drivers), (count, String::new()), "`{backends}`, `{drivers}`");
    }
}

#[test]
fn what_cannot_be_wrapped_gets_one_line_and_the_others_go_on() {
    let sandbox = Sandbox::new();
    fs::copy(&sandbox.driver, sandbox.path("copy.so")).unwrap();
    fs::write(sandbox.path("empty.icd"), "").unwrap();
    fs::write(sandbox.path("stale.icd"), "/no/such/library.so\n").unwrap();
    fs::write(sandbox.path("text.so"), "not a library").unwrap();
    fs::create_dir(sandbox.path("nothing")).unwrap();
    output_of(sandbox.tool("mkfifo").args(["pipe.icd", "pipe.so"]));
    let cases = [
        (sandbox.driver.to_str().unwrap(), "it is Ferrocl itself"),
        ("./copy.so", "it is Ferrocl itself"),
        ("libOpenCL.so.1", "it is an ICD loader"),
        ("libm.so.6", "it is not an OpenCL driver"),
        ("libabsent.so", "cannot open shared object file"),
        ("absent.icd", "No such file"),
        ("empty.icd", "it does not name one library"),
        ("stale.icd", "/no/such/library.so: No such file"),
        ("./text.so", "text.so: "),
        ("nothing/", "the folder has no .icd file"),
        ("pipe.icd", "it is not a file"),
        ("./pipe.so", "it is not a file"),
    ];
    let (count, errors) = listing(&sandbox, "", &format!("{},{POCL}", cases.map(|(name, _)| name).join(",")));
    assert_eq!((count, errors.lines().count()), (2, cases.len()), "{errors}");
    for (line, (name, cause)) in errors.lines().zip(cases) {
        let rest = line.strip_prefix(&format!("ferrocl: cannot wrap {name}: "));
        assert!(rest.is_some_and(|rest| rest.contains(cause)), "{line}");
    }
}

#[test]
fn the_doctor_says_why_a_driver_cannot_be_wrapped() {
    let sandbox = Sandbox::new();
    let crash = "__attribute__((constructor)) static void start(void) { __builtin_trap(); }";
    fs::write(sandbox.path("crash.c"), crash).unwrap();
    output_of(sandbox.tool("cc").args(["-shared", "-fPIC", "-o", "crash.so", "crash.c"]));
    let mut doctor = wrapping(&sandbox, ferrocl_testkit::stage().join("bin/ferrocl"));
    let output = doctor.arg("doctor").env("FERROCL_WRAP", format!("libm.so.6,./crash.so,{POCL}")).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1), "{report}");
    assert_contains(&report, "problem  libm.so.6 in FERROCL_WRAP: it is not an OpenCL driver\n");
    assert_contains(&report, "problem  ./crash.so in FERROCL_WRAP: it ends the program that loads it");
    assert_contains(&report, "ok       libpocl.so.2 in FERROCL_WRAP: ");
}

#[test]
fn the_checker_gets_no_wrapped_device() {
    let sandbox = Sandbox::new();
    let mut check = wrapping(&sandbox, ferrocl_testkit::stage().join("bin/ferrocl"));
    assert_eq!(output_of(check.args(["check", "--", "clinfo", "--list"])).matches("Device #").count(), 1);
}
