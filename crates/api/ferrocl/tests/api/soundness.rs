//! The rules that hold at run time. Those that the compiler enforces are in `fixtures/rejected.rs`.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ferrocl::{Buffer, Error, Status, Svm};

use crate::support::*;

#[test]
fn a_map_shuts_out_commands_and_mutable_maps() {
    let queue = queue();
    let (add, buffer) = (kernel(&queue, ADD), Buffer::<i32>::zeroed(&queue, 4).unwrap());
    let (alias, other) = (buffer.slice(..).unwrap(), Buffer::zeroed(&queue, 4).unwrap());
    let maps = [buffer.map(&queue).unwrap(), alias.map(&queue).unwrap()];
    assert!(matches!(alias.map_mut(&queue), Err(Error::Mapped)));
    assert!(matches!(alias.fill(&queue, 1), Err(Error::Mapped)));
    assert!(matches!(alias.write_async(&queue, vec![1; 4]), Err(Error::Mapped)));
    assert!(matches!(other.copy_from(&queue, &alias), Err(Error::Mapped)));
    // SAFETY: the launch is refused.
    assert_refused(unsafe { add.launch(&queue, 4, &[&alias, &1]) }, "mapped");
    drop(maps);
    let only = buffer.map_mut(&queue).unwrap();
    assert!(matches!(alias.map(&queue), Err(Error::Mapped)));
    assert_eq!(*only, [0; 4]);
}

#[test]
fn a_leaked_map_keeps_the_memory_shut() {
    let queue = queue();
    let buffer = Buffer::<i32>::zeroed(&queue, 4).unwrap();
    mem::forget(buffer.map_mut(&queue).unwrap());
    assert!(matches!(buffer.to_vec(&queue), Err(Error::Mapped)));
}

#[test]
fn a_map_waits_for_other_queues_even_if_they_are_gone() {
    let queue = queue();
    let buffer = Buffer::zeroed(&queue, 4).unwrap();
    let slow = slow_queue(&queue);
    buffer.fill(&slow, 1).unwrap();
    assert_eq!(*buffer.map(&queue).unwrap(), [1; 4]);
    mem::forget(buffer.write_async(&slow_queue(&queue), vec![2; 4]).unwrap());
    assert_eq!(*buffer.map(&queue).unwrap(), [2; 4]);
}

#[test]
fn a_panic_waits_for_the_transfer_and_ends_the_map() {
    let queue = queue();
    let (buffer, mapped) = (Buffer::zeroed(&queue, 4).unwrap(), Buffer::zeroed(&queue, 1).unwrap());
    let (slow, mut event) = (slow_queue(&queue), None);
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let (transfer, mut map) = (buffer.read_async(&slow, vec![1; 4]).unwrap(), mapped.map_mut(&queue).unwrap());
        (event, map[0]) = (Some(transfer.event().clone()), 7);
        panic!("on purpose");
    }));
    assert!(outcome.is_err());
    assert_eq!(event.unwrap().status().unwrap(), Status::Complete);
    assert_eq!(mapped.get(&queue, 0).unwrap(), 7);
}

#[test]
fn shared_memory_outlives_its_commands() {
    let queue = queue();
    let (add, memory) = (kernel(&queue, ADD), Svm::<i32>::zeroed(&queue, 4).unwrap());
    let slow = slow_queue(&queue);
    // SAFETY: each work-item touches its own element.
    let launched = unsafe { add.launch(&slow, 4, &[&memory, &1]) }.unwrap();
    drop(memory);
    assert_eq!(launched.status().unwrap(), Status::Complete);
}
