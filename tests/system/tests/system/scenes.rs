//! The scenes of the programs in `hosts`, which check their own results.

use crate::support::{Sandbox, assert_contains, host, output_of};

fn play(program: &str, scene: &str) {
    let output = Sandbox::new().command(host(program)).arg(scene).output().unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success() && said.is_empty(), "{}\n{}", output.status, String::from_utf8_lossy(&said));
}

#[test]
fn the_profiler_swallows_no_failure() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(ferrocl_testkit::stage().join("bin/ferrocl"));
    output_of(command.args(["profile", "--"]).arg(host("gpu_failures")).arg("random_calls_agree_with_a_model"));
}

macro_rules! scenes {
    ($program:ident: $($scene:ident),*) => {
        mod $program {
            $(#[test]
            fn $scene() {
                super::play(stringify!($program), stringify!($scene));
            })*
        }
    };
}

scenes!(bad_input: null_handles, handles_of_another_kind, released_handles, sizes_and_offsets, flags, damaged_binaries);
scenes!(forks: just_after_an_event_has_ended, with_work_in_flight, beside_threads_that_use_the_same_objects,
    during_a_build);
scenes!(gpu_dialect: inline_ptx_runs, a_fault_in_inline_ptx_fails_the_build, a_build_assembles_inline_ptx_once,
    the_cpu_refuses_inline_ptx, nvidias_options_reach_the_assembler, the_attributes_are_those_of_cuda);
scenes!(gpu_failures: each_kind_of_wait_reports_once, what_was_enqueued_before_the_report_fails,
    another_thread_swallows_nothing, a_blocking_call_has_its_own_outcome, a_failure_crosses_queues,
    out_of_order_only_dependants_fail, a_command_buffer_fails_as_a_whole, a_callback_lets_the_queue_go_on,
    a_failed_user_event_fails_what_follows, random_calls_agree_with_a_model, a_kernel_that_does_not_trap_succeeds);
scenes!(gpu_guest: capture_a_graph, synchronize_beside_a_command_buffer, reset_with_all_released,
    reset_before_the_release, reset_after_a_compile_in_the_background, exit_during_the_first_compile,
    exit_on_another_thread, exit_just_before_a_compile, compile_in_an_exit_handler, take_no_signals,
    fork_with_work_on_the_gpu);
scenes!(gpu_queues: two_gpus_take_turns, a_long_run_goes_out_in_graphs, fills_and_large_copies,
    a_command_buffer_is_a_graph, a_lost_graph_loses_no_launch, a_refused_launch_loses_no_other,
    a_held_launch_that_is_refused_is_reported, a_flush_sends_the_held_launches, a_compile_holds_up_no_other_thread,
    a_kernel_that_prints_holds_up_no_caller, threads_share_a_stream, a_command_buffer_picks_up_better_code,
    a_high_priority_is_that_of_the_stream, an_updated_command_buffer_earns_its_graph,
    a_semaphore_is_a_wait_between_streams);
scenes!(guest: fork_beside_busy_threads, reap_or_ignore_children, close_all_descriptors, share_no_descriptors,
    run_out_of_descriptors, limit_file_sizes, run_out_of_memory, unload_and_load_again, fall_idle,
    call_from_a_small_stack);
scenes!(process: wait_for_all_children, wait_as_a_reaper, pinned_threads, pin_after_opening, keep_to_given_cores,
    main_thread_leaves, barriers_over_all_groups);
scenes!(memory: rectangles, sub_buffers_and_maps, host_pointers, image_transfers, image_fills, images_from_buffers,
    destructors, shared_virtual_memory, slips, released_data, pointer_arguments, program_variables,
    enqueued_blocks_share_the_variables);
scenes!(gpu_memory: slips, released_data, pointer_arguments, clearing_only_between_contexts,
    buffers_lie_where_they_are_used, small_maps_pin_nothing, large_maps_are_pinned, coarse_svm_is_managed,
    fine_svm_is_pinned, program_variables, shared_usm_follows_its_use);
scenes!(scheduling: user_events_hold_commands_back, failures_spread, barriers_order_an_unordered_queue, callbacks,
    profiling, progress_without_a_flush, long_chains_across_queues, threads_share_queues,
    native_kernels, sub_devices, code_is_made_ahead_of_a_launch);
scenes!(programs: compile_and_link, build_callbacks, kernel_queries, clones_and_snapshots, deprecated_calls,
    every_slot_is_filled);
scenes!(extensions: command_buffers, unified_memory, buffer_addresses, suggested_sizes);

#[test]
fn the_checker_reports_slips_and_no_pointer_that_is_only_passed() {
    let report = |scene| {
        let sandbox = Sandbox::new();
        let mut check = sandbox.command(ferrocl_testkit::stage().join("bin/ferrocl"));
        let output = check.args(["check", "--"]).arg(host("memory")).arg(scene).output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert_contains(&report("slips"), "4 bytes at offset -4 of `x`");
    assert_contains(&report("pointer_arguments"), "No faults");
}
