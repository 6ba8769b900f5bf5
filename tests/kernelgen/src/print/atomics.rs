//! Atomics, waits and locks as OpenCL C, in the idioms that programs use.

use super::expression::pointing_to;
use crate::tree::{Atomic, Class, Expression, Lock, Order, Poll, Signal, Spelling, Spin};

fn named(order: Order) -> &'static str {
    match order {
        Order::Relaxed => "memory_order_relaxed",
        Order::Acquire => "memory_order_acquire",
        Order::Release => "memory_order_release",
        Order::AcquireRelease => "memory_order_acq_rel",
        Order::Sequential => "memory_order_seq_cst",
    }
}

pub fn fence(order: Order) -> String {
    let memory = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE";
    format!("atomic_work_item_fence({memory}, {}, memory_scope_device);", named(order))
}

/// Declares `name` as a pointer to a volatile `target`.
fn declare(target: &str, name: &str, pointer: &Expression) -> String {
    format!("volatile {}{target} *{name} = {};", pointer.space().qualifier(), pointing_to(target, pointer))
}

pub fn update(
    result: Option<usize>,
    operation: Atomic,
    spelling: Spelling,
    pointer: &Expression,
    operand: &Expression,
) -> String {
    let (ty, keep) = (operand.ty, result.map_or(String::new(), |result| format!("v{result} = ")));
    let (prefix, word) = (if ty.bits == 64 { "atom" } else { "atomic" }, ty.with_class(Class::Unsigned));
    let sum = |old: &str| match ty.class {
        Class::Float => format!("{old} + step"),
        _ => format!("({ty})(({word}){old} + ({word})step)"),
    };
    let looped = |target: String, text: String| {
        format!("{{ {} {ty} step = {operand}; {text} }}", declare(&target, "p", pointer))
    };
    let name = format!("{operation:?}").to_lowercase();
    match (operation, spelling) {
        (Atomic::AddUnderLock, _) => {
            let (space, pointer) = (pointer.space().qualifier(), pointing_to(ty, pointer));
            format!("{{ {space}{ty} *p = {pointer}; {ty} step = {operand}; *p = {}; }}", sum("*p"))
        }
        (Atomic::AddBySwapping, Spelling::C11(order)) => {
            let (order, relaxed) = (named(order), named(Order::Relaxed));
            let swap = format!("atomic_compare_exchange_weak_explicit(p, &old, {}, {order}, {relaxed})", sum("old"));
            looped(
                format!("atomic_{ty}"),
                format!("{ty} old = atomic_load_explicit(p, {relaxed}); while (!{swap}); {keep}old;"),
            )
        }
        (Atomic::AddBySwapping, _) => {
            let swap = format!("{prefix}_cmpxchg(p, old, as_{word}({}))", sum(&format!("as_{ty}(old)")));
            let retry = match spelling {
                Spelling::Reloading => format!("{word} old; do old = *p; while ({swap} != old);"),
                _ => format!("{word} old = 0, seen; while ((seen = {swap}) != old) old = seen;"),
            };
            looped(word.to_string(), format!("{retry} {keep}as_{ty}(old);"))
        }
        (Atomic::AddByExchanging, _) => {
            let exchange = |new: &str| match spelling {
                Spelling::C11(order) => format!("atomic_exchange_explicit(p, {new}, {})", named(order)),
                _ if ty.bits == 64 => format!("as_double(atom_xchg(p, as_ulong({new})))"),
                _ => format!("atomic_xchg(p, {new})"),
            };
            let target = match spelling {
                Spelling::C11(_) => format!("atomic_{ty}"),
                _ => if ty.bits == 64 { word } else { ty }.to_string(),
            };
            looped(target, format!("while ((step = {}) != 0);", exchange(&sum(&exchange(&format!("({ty})0"))))))
        }
        (_, Spelling::C11(order)) => {
            let (fetch, order) = (if operation == Atomic::Exchange { "" } else { "fetch_" }, named(order));
            format!(
                "{keep}atomic_{fetch}{name}_explicit({}, {operand}, {order});",
                pointing_to(format!("atomic_{ty}"), pointer)
            )
        }
        (Atomic::Exchange, _) => format!("{keep}{prefix}_xchg({}, {operand});", pointing_to(ty, pointer)),
        _ => format!("{keep}{prefix}_{name}({}, {operand});", pointing_to(ty, pointer)),
    }
}

pub fn signal(signal: Signal, flag: &Expression) -> String {
    let flag = pointing_to("atomic_int", flag);
    let fenced =
        |name| format!("{} atomic_fetch_{name}_explicit({flag}, 1, memory_order_relaxed);", fence(Order::Release));
    match signal {
        Signal::Store => format!("atomic_store_explicit({flag}, 1, memory_order_release, memory_scope_work_group);"),
        Signal::Exchange => format!("atomic_exchange({flag}, 1);"),
        Signal::Add => format!("atomic_fetch_add({flag}, 1);"),
        Signal::FenceAndAdd => fenced("add"),
        Signal::FenceAndMax => fenced("max"),
    }
}

/// `number` makes its label unique.
pub fn wait(spin: Spin, poll: Poll, flags: &Expression, count: &Expression, number: usize) -> String {
    let (is_up, is_relaxed) = match poll {
        Poll::Load => ("atomic_load(p)".into(), false),
        Poll::RelaxedLoad => ("atomic_load_explicit(p, memory_order_relaxed, memory_scope_work_group)".into(), true),
        Poll::VolatileLoad => (format!("*(volatile {}int *)p", flags.space().qualifier()), true),
        Poll::AddZero => ("atomic_fetch_add_explicit(p, 0, memory_order_relaxed)".into(), true),
        Poll::OrZero => ("atomic_fetch_or(p, 0)".into(), false),
        Poll::MaxZero => ("atomic_fetch_max_explicit(p, 0, memory_order_relaxed)".into(), true),
        Poll::CompareAndSwap => ("(seen = 1, atomic_compare_exchange_weak(p, &seen, 1))".into(), false),
        Poll::TakeByExchange => ("atomic_exchange(p, 0)".into(), false),
        Poll::TakeByCompareAndSwap => {
            ("((seen = atomic_load(p)) > 0 && atomic_compare_exchange_strong(p, &seen, seen - 1))".into(), false)
        }
        Poll::TakeByDecrement => ("(atomic_fetch_sub(p, 1) > 0 || (atomic_fetch_add(p, 1), 0))".into(), false),
    };
    let each = |spin: String| format!("for (; p < first + count; p++) {{ {spin} }}");
    let spin = match spin {
        Spin::While => each(format!("while (!{is_up}) {{}}")),
        Spin::DoWhile => each(format!("int is_up; do is_up = {is_up}; while (!is_up);")),
        Spin::Goto => each(format!("again{number}: if (!{is_up}) goto again{number};")),
        Spin::InTurn => format!("for (int k = 0; k < count; ) {{ p = first + k; if ({is_up}) k++; }}"),
        Spin::Advancing => format!("while (p != first + count) p += {is_up} != 0;"),
        Spin::RoundRobin => {
            let visit = format!("p = first + k; if (down >> k & 1 && {is_up}) down ^= 1ul << k;");
            format!("for (ulong down = (1ul << count) - 1; down; ) for (int k = 0; k < count; k++) {{ {visit} }}")
        }
        Spin::Bounded => each(format!("for (long tries = 0; tries < 1l << 60; tries++) if ({is_up}) break;")),
        Spin::Backoff => {
            let pause = "for (volatile int k = 0; k < pause; k++) {}";
            each(format!("for (int pause = 1; !{is_up}; pause = min(2 * pause, 16)) {pause}"))
        }
        Spin::ThroughMemory => each(format!("volatile int is_up = 0; while (!is_up) is_up = {is_up};")),
    };
    let acquire = if is_relaxed { fence(Order::Acquire) } else { String::new() };
    let pointer = declare("atomic_int", "first", flags).replace(';', ", *p = first;");
    format!("{{ {pointer} int count = {count}, seen; {spin} {acquire} }}")
}

/// What takes a lock, and what releases it.
pub fn lock(lock: Lock, pointer: &Expression) -> [String; 2] {
    let unlock = "atomic_store(lock, 0);";
    let [take, release] = match lock {
        Lock::TestAndSet => ["while (atomic_exchange(lock, 1)) {}", unlock],
        Lock::TestAndTestAndSet => {
            ["do while (atomic_load_explicit(lock, memory_order_relaxed)) {} while (atomic_exchange(lock, 1));", unlock]
        }
        Lock::CompareAndSwap => {
            ["int held = 0; while (!atomic_compare_exchange_weak(lock, &held, 1)) held = 0;", unlock]
        }
        Lock::Versioned => [
            "int held; do held = atomic_load(lock); \
             while (held & 1 || !atomic_compare_exchange_weak(lock, &held, held + 1));",
            "atomic_store(lock, held + 2);",
        ],
        Lock::Ticket => [
            "int held = atomic_fetch_add(lock, 1); while (atomic_load(lock + 1) != held) {}",
            "atomic_store(lock + 1, held + 1);",
        ],
        Lock::Legacy => {
            let take = format!("while (atomic_cmpxchg(lock, 0, 1)) {{}} {}", fence(Order::Acquire));
            return [
                format!("{} {take}", declare("int", "lock", pointer)),
                fence(Order::Release) + " atomic_xchg(lock, 0);",
            ];
        }
    };
    [format!("{} {take}", declare("atomic_int", "lock", pointer)), release.into()]
}
