//! Atomic functions, under contention from all work-items.

use ferrocl::WorkSize;

use crate::launch::{QUEUE, both_tiers, buffer, kernel, results};

const GROUP: usize = 72;

fn operand(item: usize) -> i64 {
    (item as i64 * 7919 % 1009) - 500
}

#[test]
fn every_update_counts_once() {
    type Update = fn(i64, i64) -> i64;
    let updates: [(&str, Update); 7] = [
        ("add", |a, b| a + b),
        ("sub", |a, b| a - b),
        ("min", i64::min),
        ("max", i64::max),
        ("or", |a, b| a | b),
        ("xor", |a, b| a ^ b),
        ("and", |a, b| a & b),
    ];
    let families = [
        ("int", "atomic_NAME(CELL, x)", 7),
        ("long", "atom_NAME(CELL, x)", 7),
        ("int", "atomic_fetch_NAME((atomic_int *)CELL, x)", 7),
        ("double", "atomic_fetch_NAME_explicit((atomic_double *)CELL, x, memory_order_relaxed)", 4),
        ("float", "atomic_fetch_NAME_explicit((atomic_float *)CELL, x, memory_order_acq_rel, memory_scope_device)", 4),
    ];
    for (ty, call, count) in families {
        let calls = |cells: &str| -> String {
            let one = |(at, (name, _)): (usize, &(&str, _))| {
                call.replace("NAME", name).replace("CELL", &format!("({cells} + {at})")) + ";"
            };
            updates[..count].iter().enumerate().map(one).collect()
        };
        // Neighbouring groups share their global cells, and half of the work-items take part.
        let source = format!(
            "kernel void test(global long *out, global {ty} *cells) {{
                local {ty} own[8];
                int item = get_global_id(0), lane = get_local_id(0), group = get_group_id(0);
                if (lane < 8) own[lane] = -3;
                barrier(CLK_LOCAL_MEM_FENCE);
                {ty} x = (long)item * 7919 % 1009 - 500;
                if (item % 6 < 3) {{ {} {} }}
                barrier(CLK_LOCAL_MEM_FENCE);
                if (lane < 8) out[8 * group + lane] = own[lane];
            }}",
            calls("own"),
            calls("cells + group % 2 * 8")
        );
        let convert = |from: &str, to: &str| {
            kernel(&format!(
                "kernel void test(global {to} *b, global {from} *a) {{ b[get_global_id(0)] = a[get_global_id(0)]; }}"
            ))
        };
        for (items, size) in both_tiers(GROUP) {
            let cells = buffer(&results::<u64>(&convert("long", ty), 16, 16, &[&buffer(&[-3_i64; 16])]));
            let own: Vec<i64> = results(&kernel(&source), size, items / GROUP * 8, &[&cells.untyped()]);
            let shared: Vec<i64> = results(&convert(ty, "long"), 16, 16, &[&cells.untyped()]);
            for (at, (name, update)) in updates[..count].iter().enumerate() {
                let fold = |items: &mut dyn Iterator<Item = usize>| {
                    items.filter(|item| item % 6 < 3).map(operand).fold(-3, update)
                };
                for group in 0..items / GROUP {
                    assert_eq!(
                        own[8 * group + at],
                        fold(&mut (group * GROUP..(group + 1) * GROUP)),
                        "local {ty} {name}"
                    );
                }
                for half in 0..2 {
                    let expected = fold(&mut (0..items).filter(|item| item / GROUP % 2 == half));
                    assert_eq!(shared[8 * half + at], expected, "global {ty} {name}");
                }
            }
        }
    }
}

/// Each way of drawing a number from `counter` gives every number once.
#[test]
fn tickets_are_unique() {
    let draws = [
        "ticket = atomic_inc(counter);",
        "ticket = -atomic_fetch_sub((atomic_int *)counter, 1);",
        "do ticket = *counter; while (atomic_cmpxchg(counter, ticket, ticket + 1) != ticket);",
        "while (!atomic_compare_exchange_weak((atomic_int *)counter, &ticket, ticket + 1));",
        "ticket = atomic_xchg(counter, get_global_id(0) + 1);",
        "ticket = atomic_fetch_add((atomic_float *)counter, 1.0f);",
        "for (bool done = false; !done;)
            if (!atomic_flag_test_and_set((atomic_flag *)counter + 1)) {
                ticket = (*counter)++, done = true;
                atomic_flag_clear((atomic_flag *)counter + 1);
            }",
    ];
    for draw in draws {
        let source = format!(
            "kernel void test(global int *out, volatile global int *counter) {{
                int ticket = 0;
                {draw}
                out[get_global_id(0)] = ticket;
            }}"
        );
        for (items, size) in both_tiers(GROUP) {
            let counter = buffer(&[0_i32; 2]);
            let mut tickets: Vec<i32> = results(&kernel(&source), size, items, &[&counter]);
            let last = counter.get(&QUEUE, 0).unwrap();
            tickets.push(if draw.contains("atomic_xchg") { last } else { items as i32 });
            tickets.sort_unstable();
            assert!(tickets.into_iter().eq(0..=items as i32), "{draw}");
        }
    }
}

#[test]
fn neighbouring_halves_are_updated_apart() {
    let source = "kernel void test(global atomic_half *out) {
        atomic_fetch_add(out + get_global_id(0) % 3, 0.5h);
        atomic_fetch_max(out + 3, (half)get_global_id(0));
        atomic_store(out + 4, 2.5h);
    }";
    let bits: Vec<u16> = results(&kernel(source), WorkSize::new(960).with_local(32), 6, &[]);
    assert_eq!(bits, [160.0, 160.0, 160.0, 959.0, 2.5, 0.0].map(|value| crate::number::HALF.encode(value) as u16));
}

#[test]
fn a_sub_group_may_wait_for_a_later_one() {
    let source = "kernel void test(global uint *out) {
        local atomic_uint turn;
        local uint order;
        if (get_local_id(0) == 0) atomic_init(&turn, get_num_sub_groups() - 1), order = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        while (atomic_load(&turn) != get_sub_group_id());
        out[get_global_id(0)] = order + get_sub_group_id() + 1 == get_num_sub_groups();
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        if (get_sub_group_local_id() == 0) order++, atomic_fetch_sub(&turn, 1);
    }";
    for (items, size) in both_tiers(GROUP) {
        assert_eq!(results::<u32>(&kernel(source), size, items, &[]), vec![1; items]);
    }
}
