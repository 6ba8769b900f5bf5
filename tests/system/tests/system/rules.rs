//! Runs the tables of the API's rules, in `tests/system/rules`, on every device, and checks that they leave nothing out.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use ferrocl_testkit::vulkan;

use crate::support::{Sandbox, assert_contains, compiled, libcuda, repository};
use crate::wrap;

/// The CPU, and the two GPUs of the stand-in `libcuda`.
const DEVICES_WITH_STAND_IN: usize = 3;
/// The table that needs OpenGL.
const SHARING: &str = "sharing";

fn program(table: &str) -> PathBuf {
    let mut flags = vec!["-O0", "-g0", "-fms-extensions", "-ldl"];
    if table == SHARING {
        flags.extend(["-lEGL", "-lGL"]);
    }
    compiled("cc", &format!("tests/system/rules/{table}.c"), &flags)
}

/// Returns the rows that held, or panics with those that did not.
fn run_on_devices(table: &str, devices: usize, settings: &[(&str, &str)]) -> String {
    let sandbox = Sandbox::new();
    let run = |device: usize| {
        let mut command = sandbox.tool(program(table));
        command.env("LIBGL_ALWAYS_SOFTWARE", "1").env("MESA_SHADER_CACHE_DISABLE", "true");
        let output =
            command.envs(settings.iter().copied()).arg(&sandbox.driver).arg(device.to_string()).output().unwrap();
        let failures = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{table} ended with {} on device {device}:\n{failures}", output.status);
        String::from_utf8(output.stdout).unwrap()
    };
    (0..devices).map(run).collect()
}

fn run_with_stand_in(table: &str) -> String {
    let folder = Path::new(libcuda()).parent().unwrap().to_str().unwrap();
    // Sub-devices need two compute units, whatever the machine has.
    run_on_devices(table, DEVICES_WITH_STAND_IN, &[("LD_LIBRARY_PATH", folder), ("FERROCL_THREADS", "2")])
}

/// On a server's CPU, and on the first GPU of its stand-in.
fn run_remotely(table: &str) {
    let folder = Path::new(libcuda()).parent().unwrap().to_str().unwrap();
    let remote = crate::remote::settings(&Sandbox::new(), "delay=0");
    let mut settings = vec![("LD_LIBRARY_PATH", folder), ("FERROCL_THREADS", "2")];
    settings.extend(remote.iter().map(|(name, value)| (*name, value.as_str())));
    assert_contains(&run_on_devices(table, 2, &settings), "clFinish 0\n");
}

fn run_on_lavapipe(table: &str) {
    for without in ["", vulkan::STAGED] {
        let settings = vulkan::settings(without);
        let rows = run_on_devices(table, 1, &settings.each_ref().map(|(name, value)| (*name, value.as_str())));
        assert_contains(&rows, "clFinish 0\n");
        vulkan::assert_valid(&rows);
    }
}

/// `builds` and `kernels` need SPIR-V and sub-groups, which Debian's PoCL lacks.
#[test]
fn the_tables_hold_on_a_wrapped_device() {
    let settings = wrap::settings();
    for table in TABLES.iter().filter(|table| !["builds", "kernels", SHARING].contains(table)) {
        let rows = run_on_devices(table, 1, &settings.each_ref().map(|(name, value)| (*name, value.as_str())));
        assert_contains(&rows, "clFinish 0\n");
    }
}

macro_rules! tables {
    ($($table:ident),*) => {
        const TABLES: &[&str] = &[$(stringify!($table)),*];

        $(mod $table {
            pub static ROWS: super::LazyLock<String> =
                super::LazyLock::new(|| super::run_with_stand_in(stringify!($table)));

            #[test]
            fn holds_on_every_device() {
                super::assert_contains(&ROWS, "clFinish 0\n");
            }

            #[test]
            fn holds_on_vulkan() {
                super::run_on_lavapipe(stringify!($table));
            }

            #[test]
            fn holds_on_remote_devices() {
                super::run_remotely(stringify!($table));
            }
        })*

        fn all_rows() -> String {
            [$($table::ROWS.as_str()),*].concat()
        }
    };
}

tables!(
    platform,
    queues,
    buffers,
    images,
    builds,
    kernels,
    pointers,
    command_buffers,
    mutable_dispatch,
    semaphores,
    sharing
);

#[test]
fn every_table_is_run() {
    for entry in fs::read_dir(repository().join("tests/system/rules")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(name.strip_suffix(".c").is_none_or(|table| TABLES.contains(&table)), "{name} is not listed here");
    }
}

fn untested(rows: &str) -> Output {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("rows"), rows).unwrap();
    Command::new(repository().join("scripts/untested-api")).arg(sandbox.path("rows")).output().unwrap()
}

#[test]
fn no_entry_point_and_no_error_code_is_untested() {
    let output = untested(&all_rows());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn a_missing_row_is_found() {
    const CL_INVALID_PIPE_SIZE: &str = " -69";
    let is_dropped = |row: &str| {
        row.starts_with("clCloneKernel ")
            || row == "clFlush 0"
            || row.starts_with("clFinish -")
            || row.ends_with(CL_INVALID_PIPE_SIZE)
    };
    let output = untested(&all_rows().lines().filter(|row| !is_dropped(row)).collect::<Vec<_>>().join("\n"));
    assert_eq!(output.status.code(), Some(1));
    let expected = "no row calls clCloneKernel\nno row has clFinish refuse a call\nno row has clFlush succeed\n\
        no row gets CL_INVALID_PIPE_SIZE\n";
    assert_eq!(String::from_utf8(output.stdout).unwrap(), expected);
}

/// `make test-gpu` runs it. Such a machine need not have OpenGL.
#[test]
#[ignore = "needs a GPU"]
fn the_tables_hold_on_the_devices_of_this_machine() {
    let passed_on = ["LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES"].map(|name| (name, std::env::var(name)));
    let mut settings: Vec<_> =
        passed_on.iter().filter_map(|(name, value)| Some((*name, value.as_deref().ok()?))).collect();
    let backends = std::env::var("FERROCL_BACKENDS").unwrap_or_default();
    settings.push(("FERROCL_BACKENDS", &backends));
    let devices = ferrocl::DeviceFilter::new().driver(ferrocl_testkit::driver()).all().unwrap().len();
    for table in TABLES.iter().filter(|&&table| table != SHARING) {
        assert_contains(&run_on_devices(table, devices, &settings), "clFinish 0\n");
    }
}
