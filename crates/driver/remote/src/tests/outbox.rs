//! Many threads on one outbox.

use std::io;
use std::thread;

use crate::wire::{BATCH_BYTES, CLIENT, Inbox, Outbox};

#[test]
fn frames_of_all_sizes_arrive_whole_and_in_each_threads_order() {
    const THREADS: usize = 4;
    const FRAMES: usize = 300;
    let payload =
        |sender: usize, number: usize| vec![number as u8; [0, 9, 5000, 3 * BATCH_BYTES][(sender + number) % 4]];
    let (reader, writer) = io::pipe().unwrap();
    let (mut inbox, outbox) = (Inbox::new(reader), &Outbox::new(writer, CLIENT, BATCH_BYTES));
    thread::scope(|scope| {
        for sender in 0..THREADS {
            scope.spawn(move || {
                (0..FRAMES).for_each(|number| outbox.push(&(sender, number), &payload(sender, number)));
                if sender % 2 == 0 { outbox.flush() } else { outbox.flush_soon() }
            });
        }
        inbox.receive_greeting(CLIENT).unwrap();
        let mut next = [0; THREADS];
        while next != [FRAMES; THREADS] {
            let (sender, number): (usize, usize) = inbox.receive().unwrap();
            assert_eq!(number, next[sender]);
            assert_eq!(inbox.payload(u64::MAX).unwrap(), payload(sender, number));
            next[sender] += 1;
        }
    });
}
