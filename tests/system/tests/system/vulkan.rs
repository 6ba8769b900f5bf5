//! The Vulkan device, on lavapipe. Its memory is the host's, which would hide faults. So most scenes also run with
//! staging forced, and all run under the validation layer with its checks of synchronization.

use std::process::Command;

use ferrocl_testkit::vulkan::{self, STAGED};

use crate::support::{Sandbox, assert_contains, host, libcuda, libvulkan, output_of};

fn play(program: &str, scene: &str, without: &str) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(host(program));
    let output = command.arg(scene).envs(vulkan::settings(without)).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.is_empty(), "{} without `{without}`\n{said:.4000}", output.status);
}

macro_rules! scenes {
    ($program:ident, $settings:expr; $($scene:ident),*) => {
        mod $program {
            use super::*;

            $(#[test]
            fn $scene() {
                $settings.into_iter().for_each(|without| play(stringify!($program), stringify!($scene), without));
            })*
        }
    };
}

scenes!(memory, ["", STAGED]; rectangles, sub_buffers_and_maps, host_pointers, image_transfers, image_fills,
    images_from_buffers);
scenes!(scheduling, [STAGED]; user_events_hold_commands_back, failures_spread, barriers_order_an_unordered_queue,
    callbacks, profiling, threads_share_queues);
scenes!(extensions, ["", STAGED]; command_buffers, buffer_addresses);
scenes!(vulkan_memory, ["", STAGED]; fills_of_any_pattern_and_place, large_rectangles,
    only_a_discrete_gpu_copies_for_a_map, buffers_move_between_the_gpu_and_the_cpu,
    small_buffers_share_allocations_but_no_bytes, no_context_sees_what_another_released, too_much_memory_is_an_error,
    the_texture_units_filter_the_latest_pixels);
scenes!(vulkan_queues, [STAGED]; a_long_run_goes_out_in_batches, only_dependent_launches_get_barriers,
    split_launches_cover_their_range_once, queues_wait_for_each_other, profiles_are_in_order_and_on_the_hosts_clock,
    a_settled_command_buffer_is_recorded, arguments_beyond_the_push_constants, a_trap_fails_its_own_launch,
    a_refused_submission_fails_its_commands, kernels_print, a_pipeline_comes_from_the_cache, odd_ranges_share_pipelines,
    a_long_loop_is_right_or_fails);
scenes!(vulkan_guest, [""]; a_lost_device_fails_its_events, fork_with_work_on_the_gpu, exit_with_work_in_flight,
    exit_during_a_compile, release_in_an_exit_handler, take_no_signals);

/// The `ferrocl` command, beside the stand-in `libcuda` and with lavapipe in the spy's `disguises`.
fn ferrocl(sandbox: &Sandbox, disguises: &str) -> Command {
    let mut command = sandbox.command(ferrocl_testkit::stage().join("bin/ferrocl"));
    command.env("LD_PRELOAD", [libcuda(), libvulkan()].join(":")).env_remove("FERROCL_BACKENDS");
    command.env("VK_ICD_FILENAMES", vulkan::driver_file("lvp")).env("SPY_GPU", disguises);
    command
}

#[test]
fn each_gpu_is_listed_once_unless_vulkan_is_named() {
    let cases = [
        ("", "", 0),
        ("", "discrete", 1),
        ("", "discrete twice", 1),
        ("", "discrete cudas", 0),
        ("", "discrete old", 0),
        ("", "discrete no-addresses", 0),
        ("cpu,cuda", "discrete", 0),
        ("vulkan", "", 1),
        ("cuda,vulkan", "discrete cudas twice", 2),
    ];
    let sandbox = Sandbox::new();
    for (backends, disguises, count) in cases {
        let output = ferrocl(&sandbox, disguises).arg("devices").env("FERROCL_BACKENDS", backends).output().unwrap();
        let table = String::from_utf8(output.stdout).unwrap();
        let listed = table.lines().filter(|line| line.contains("(Vulkan)") && line.contains(" GPU "));
        assert_eq!((listed.count(), &output.stderr[..]), (count, &b""[..]), "`{backends}`, `{disguises}`\n{table}");
    }
}

#[test]
fn a_machine_with_no_driver_prints_nothing() {
    let sandbox = Sandbox::new();
    let mut command = ferrocl(&sandbox, "");
    let output = command.arg("devices").env("VK_ICD_FILENAMES", sandbox.path("none.json")).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn the_doctor_names_what_a_gpu_lacks() {
    let sandbox = Sandbox::new();
    let report = |disguises| output_of(ferrocl(&sandbox, disguises).arg("doctor"));
    assert_contains(&report("discrete no-addresses"), ") lacks bufferDeviceAddress\n");
    assert_contains(&report("discrete old"), ") has Vulkan 1.1, and 1.2 is needed\n");
}

#[test]
fn what_is_switched_off_is_not_advertised_and_does_not_build() {
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.path("k.cl"), "kernel void k(global double *x) { *x *= 3; }").unwrap();
    let run = |without, arguments: &[&str]| {
        let mut command = ferrocl(&sandbox, "");
        command.args(arguments).env("FERROCL_BACKENDS", "vulkan").env("FERROCL_VULKAN_WITHOUT", without);
        let output = command.output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert_contains(&run("", &["devices", "extensions"]), "cl_khr_fp64");
    assert!(!run("double", &["devices", "extensions"]).contains("cl_khr_fp64"));
    assert_contains(&run("double", &["build", "k.cl", "--device", "vulkan"]), "cl_khr_fp64");
}
