//! Buffers over the host's memory.

use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use ferrocl::vector::Int4;
use ferrocl::{Buffer, Status};

use crate::support::*;

/// Owns elements that are aligned to four bytes and no more, and tells their values when it is dropped.
struct Lender(Box<Int4>, Sender<Int4>);

impl AsMut<[i32]> for Lender {
    fn as_mut(&mut self) -> &mut [i32] {
        &mut self.0[1..3]
    }
}

impl Drop for Lender {
    fn drop(&mut self) {
        let _ = self.1.send(*self.0);
    }
}

#[test]
fn a_vector_comes_back_with_no_copy() {
    let (queue, data) = (queue(), Vec::from_iter(0..5000));
    let (add, address) = (kernel(&queue, ADD), data.as_ptr());
    let buffer = Buffer::from_vec(&queue, data).unwrap();
    assert_eq!(buffer.map(&queue).unwrap().as_ptr(), address);
    // SAFETY: each work-item touches its own element.
    unsafe { add.launch(&slow_queue(&queue), buffer.len(), &[&buffer, &7]) }.unwrap();
    assert_eq!(buffer.slice(1..3).unwrap().into_vec(&queue).unwrap(), [8, 9]);
    assert_eq!(buffer.clone().into_vec(&queue).unwrap()[4999], 5006);
    let data = buffer.into_vec(&queue).unwrap();
    assert!(data.as_ptr() == address && data.into_iter().eq(7..5007));
}

#[test]
fn any_buffer_gives_a_vector() {
    let queue = queue();
    let bytes = Buffer::from_vec(&queue, vec![0x0101_u16, 0x0202]).unwrap().cast::<u8>().unwrap();
    assert_eq!(bytes.into_vec(&queue).unwrap(), [1, 1, 2, 2]);
    assert_eq!(Buffer::from_slice(&queue, &[1, 2]).unwrap().into_vec(&queue).unwrap(), [1, 2]);
    assert!(Buffer::<u8>::from_vec(&queue, Vec::new()).unwrap().into_vec(&queue).unwrap().is_empty());
}

#[test]
fn an_owner_outlives_its_commands() {
    let (queue, (sender, dropped)) = (queue(), mpsc::channel());
    let buffer = Buffer::from_owner(&queue, Lender(Box::new(Int4([1, 2, 3, 4])), sender)).unwrap();
    assert_refused(buffer.cast::<u64>(), "not aligned to 8 bytes");
    assert_eq!(buffer.to_vec(&queue).unwrap(), [2, 3]);
    let slow = slow_queue(&queue);
    let filled = buffer.fill(&slow, 9).unwrap();
    drop(buffer);
    let early = dropped.try_recv().ok();
    assert!(early.is_none() || filled.status().unwrap() == Status::Complete);
    slow.finish().unwrap();
    drop(filled);
    let Int4([first, .., last]) = early.unwrap_or_else(|| dropped.recv_timeout(Duration::from_secs(60)).unwrap());
    assert_eq!([first, last], [1, 4]);
}

#[test]
fn a_map_shows_results_in_borrowed_memory() {
    let (queue, mut data) = (queue(), [1, 2, 3]);
    // SAFETY: the array is left alone until the buffer is dropped, after its one command.
    let buffer = unsafe { Buffer::from_host_pointer(&queue, data.as_mut_ptr(), 2) }.unwrap();
    buffer.fill(&queue, 5).unwrap();
    drop(buffer.map(&queue).unwrap());
    drop(buffer);
    assert_eq!(data, [5, 5, 3]);
}
