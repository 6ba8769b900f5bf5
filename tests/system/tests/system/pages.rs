//! The driver's memory works with the larger pages of Arm systems.

use crate::support::{Sandbox, compiled, host, output_of};

#[test]
fn pages_of_16_and_64_kib() {
    let pages = compiled("cc", "tests/system/hosts/large_pages.c", &["-shared", "-fPIC"]);
    let sandbox = Sandbox::new();
    // Between them they have buffers in huge pages, arenas, a stack with its guard, and the host's copies for a GPU.
    let scenes = [
        ("memory", "slips"),
        ("memory", "released_data"),
        ("memory", "shared_virtual_memory"),
        ("guest", "call_from_a_small_stack"),
        ("gpu_memory", "small_maps_pin_nothing"),
    ];
    for bytes in [16 << 10, 64 << 10] {
        for (program, scene) in scenes {
            let mut command = sandbox.command(host(program));
            output_of(command.env("LD_PRELOAD", &pages).env("PAGE_BYTES", bytes.to_string()).arg(scene));
        }
    }
}
