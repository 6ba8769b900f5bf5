//! The scenes of the programs in `hosts`, which check their own results.

use crate::support::{Sandbox, host};

fn play(program: &str, scene: &str) {
    let output = Sandbox::new().command(host(program)).arg(scene).output().unwrap();
    let said = [output.stdout, output.stderr].concat();
    assert!(output.status.success() && said.is_empty(), "{}\n{}", output.status, String::from_utf8_lossy(&said));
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
scenes!(gpu_queues: two_gpus_take_turns, a_long_run_goes_out_in_graphs, fills_and_large_copies);
scenes!(guest: fork_beside_busy_threads, reap_or_ignore_children, close_all_descriptors, share_no_descriptors,
    run_out_of_descriptors, limit_file_sizes, run_out_of_memory, unload_and_load_again, fall_idle,
    call_from_a_small_stack);
scenes!(process: wait_for_all_children, wait_as_a_reaper, pinned_threads, pin_after_opening, keep_to_given_cores,
    main_thread_leaves, barriers_over_all_groups);
scenes!(memory: rectangles, sub_buffers_and_maps, host_pointers, image_transfers, image_fills, images_from_buffers,
    destructors, shared_virtual_memory, slips, released_data, pointer_arguments);
scenes!(gpu_memory: slips, released_data, pointer_arguments, clearing_only_between_contexts,
    buffers_lie_where_they_are_used, small_maps_pin_nothing, large_maps_are_pinned, coarse_svm_is_managed,
    fine_svm_is_pinned);
scenes!(scheduling: user_events_hold_commands_back, failures_spread, barriers_order_an_unordered_queue, callbacks,
    profiling, progress_without_a_flush, long_chains_across_queues, threads_share_queues,
    native_kernels, sub_devices);
scenes!(programs: compile_and_link, build_callbacks, kernel_queries, clones_and_snapshots, deprecated_calls,
    every_slot_is_filled);
scenes!(extensions: command_buffers, unified_memory, buffer_addresses, suggested_sizes);
