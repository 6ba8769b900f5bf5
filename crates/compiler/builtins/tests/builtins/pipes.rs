//! Pipes: every packet comes out once, and a reservation keeps its packets together.

use ferrocl::{DeviceKind, WorkSize};

use crate::launch::{QUEUE, both_tiers, kernel, results};
use crate::raw::Memory;

const GROUP: usize = 48;

fn has_pipes() -> bool {
    QUEUE.device().kind().unwrap() == DeviceKind::Cpu
}

#[test]
fn a_full_pipe_refuses_packets_and_an_empty_one_has_none() {
    let write = "kernel void test(global int *out, write_only pipe int2 packets) {
        int2 packet = (int2)(get_global_id(0), ~get_global_id(0));
        out[get_global_id(0)] = write_pipe(packets, &packet) == 0 && get_pipe_max_packets(packets) > 0 ? packet.x : -1;
    }";
    let read = "kernel void test(global int *out, read_only pipe int2 packets) {
        int2 packet;
        out[get_global_id(0)] = read_pipe(packets, &packet) == 0 && packet.x == ~packet.y ? packet.x : -1;
    }";
    for (items, size) in both_tiers(GROUP).into_iter().filter(|_| has_pipes()) {
        let (capacity, kernels) = (items * 2 / 3 + 1, [kernel(write), kernel(read)]);
        let pipe = Memory::pipe(8, capacity as u32);
        for _lap in 0..2 {
            let [written, read] = kernels.each_ref().map(|kernel| {
                let mut packets: Vec<i32> = results(kernel, size, items, &[&pipe.argument()]);
                packets.retain(|&packet| packet >= 0);
                packets.sort_unstable();
                packets
            });
            assert_eq!(written.len(), capacity);
            assert_eq!(written, read);
        }
    }
}

#[test]
fn reservations_keep_their_order() {
    let kinds = [
        ("", "2", "0", "2"),
        ("work_group_", "get_local_size(0)", "get_local_id(0)", "1"),
        ("sub_group_", "get_sub_group_size()", "get_sub_group_local_id()", "1"),
    ];
    for (group, count, first, own) in kinds.into_iter().filter(|_| has_pipes()) {
        // A packet holds its writer and its place in the reservation.
        let end = |end: &str, transfer: &str| {
            kernel(&format!(
                "kernel void test(global int *out, {end}_only pipe int2 packets) {{
                    reserve_id_t id = {group}reserve_{end}_pipe(packets, {count});
                    if (!is_valid_reserve_id(id)) return;
                    for (int place = {first}; place < {first} + {own}; place++) {{
                        int2 packet = (int2)(get_global_id(0), place);
                        {transfer}
                    }}
                    {group}commit_{end}_pipe(packets, id);
                }}"
            ))
        };
        let write = end("write", "out[packet.x] += write_pipe(packets, id, place, &packet) == 0;");
        let read = end("read", "if (!read_pipe(packets, id, place, &packet)) out[packet.x] += packet.y == place;");
        let (items, each) = (10 * 64, own.parse().unwrap());
        let (pipe, size) = (Memory::pipe(8, items as u32 * each), WorkSize::new(items).with_local(64));
        for kernel in [write, read] {
            assert_eq!(results::<u32>(&kernel, size, items, &[&pipe.argument()]), vec![each; items], "{group}");
        }
    }
}
