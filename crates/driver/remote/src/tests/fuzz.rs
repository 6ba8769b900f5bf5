//! Gives each end a damaged recording of the other. `make fuzz` runs a million for each.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Read};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use ferrocl_device::Owner;
use ferrocl_os::process::lock;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::conversation::{HostMemory, RECORDING, UNTOUCHED, converse, is_in_box, open_server};
use super::stand_in;
use crate::client::devices_of;
use crate::client::link::Transport;

/// A kind of damage, a frame, a place in that, and a byte.
type Edits = Vec<(u8, Index, Index, u8)>;

fn edits() -> impl Strategy<Value = Edits> {
    let byte = prop_oneof![any::<u8>(), 0..40_u8, select(&[0, 1, 0x7f, 0x80, 0xff][..])];
    prop::collection::vec((0..12_u8, any::<Index>(), any::<Index>(), byte), 1..4)
}

/// Gives one frame at a time, as a link with a live sender does.
struct Replay(VecDeque<VecDeque<u8>>);

impl Replay {
    /// Most edits keep the frames whole, so that the damage gets as far as the meaning of a message.
    fn new(recorded: &[Vec<u8>], edits: Edits) -> Self {
        let mut frames = recorded.to_vec();
        for (kind, frame, place, byte) in edits {
            let (index, other) = (frame.index(frames.len()), place.index(frames.len()));
            let frame = &mut frames[index];
            let (anywhere, in_body) = (place.index(frame.len()), 8 + place.index(frame.len().max(9) - 8));
            match kind {
                0 => drop(frames.remove(index)),
                1 => frames.insert(other, frames[index].clone()),
                2 => frames.swap(index, other),
                3 => frame.truncate(anywhere + 1),
                4 => frame[anywhere] = byte,
                _ if frame.len() <= 8 => {}
                // A number grows by up to 63 bits.
                5 | 6 => {
                    let count = 1 + byte % 9;
                    frame.splice(in_body..in_body, vec![0xff; count.into()]);
                    frame[0] = frame[0].wrapping_add(count);
                }
                // So does a payload.
                7 => {
                    frame.extend(vec![byte; byte.into()]);
                    frame[4] = frame[4].wrapping_add(byte);
                }
                _ => frame[in_body] = byte,
            }
        }
        Self(frames.into_iter().map(Into::into).collect())
    }
}

impl Read for Replay {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while self.0.front().is_some_and(VecDeque::is_empty) {
            self.0.pop_front();
        }
        self.0.front_mut().map_or(Ok(0), |frame| frame.read(bytes))
    }
}

/// Returns why the server has ended. Its devices check each command, and the guards of each allocation.
fn serve(requests: Replay) -> io::Error {
    let census = Arc::default();
    let end = open_server(stand_in::devices(&census), requests, io::sink()).and_then(|(mut session, shared)| {
        loop {
            let outcome = session.receive();
            shared.run_tasks();
            outcome?;
        }
    });
    assert_eq!(Arc::strong_count(&census), 1, "memory has leaked");
    end.unwrap_or_else(|error| error)
}

struct FalseServer {
    replies: Mutex<Replay>,
    has_hung_up: AtomicBool,
}

impl Transport for FalseServer {
    fn read(&self, bytes: &mut [u8]) -> io::Result<usize> {
        lock(&self.replies).read(bytes)
    }

    fn write(&self, parts: &[IoSlice<'_>]) -> io::Result<usize> {
        Ok(parts.iter().map(|part| part.len()).sum())
    }

    fn is_cut(&self) -> bool {
        false
    }

    fn hang_up(&self, error: &io::Error) -> String {
        // The client turns its own panic into the loss of the link.
        assert!(!error.to_string().contains("internal error"));
        self.has_hung_up.store(true, Ordering::Relaxed);
        error.to_string()
    }
}

/// Converses until the link is lost, and checks that only the reads' own bytes were written.
fn listen(replies: Replay) {
    let server = Arc::new(FalseServer { replies: Mutex::new(replies), has_hung_up: false.into() });
    let Ok(devices) = devices_of("there", server.clone(), 0) else { return };
    let mut hosts = [HostMemory::default(), HostMemory::default()];
    for (device, host) in devices.iter().zip(&mut hosts) {
        _ = converse(&**device, host);
    }
    while !server.has_hung_up.load(Ordering::Relaxed) {
        _ = devices[0].load(Arc::new(stand_in::program()), Owner::DRIVER);
    }
    assert!(devices.iter().all(|device| device.is_lost()));
    for host in hosts {
        assert!((0..).zip(host.boxed).all(|(offset, byte)| byte == UNTOUCHED || is_in_box(offset)));
        assert_eq!([host.packed[0], host.packed[17]], [UNTOUCHED; 2]);
    }
}

proptest! {
    #![proptest_config(super::config())]

    #[test]
    fn fuzz_requests(edits in edits()) {
        serve(Replay::new(&RECORDING.requests, edits));
    }

    #[test]
    fn fuzz_replies(edits in edits()) {
        listen(Replay::new(&RECORDING.replies, edits));
    }
}

#[test]
fn the_server_takes_the_whole_recording_and_refuses_a_long_message_unread() {
    assert_eq!(serve(Replay::new(&RECORDING.requests, Vec::new())).kind(), ErrorKind::UnexpectedEof);
    for header in [[0, 0, 0, 2, 0, 0, 0, 0], [1, 0, 0, 0, 1, 0, 0, 0x40]] {
        let frames = [RECORDING.requests[0].clone(), header.into()];
        assert_eq!(serve(Replay::new(&frames, Vec::new())).to_string(), "it has sent a message that is too long");
    }
}

/// Whichever frame is missing, a read that succeeds has all its bytes.
#[test]
fn no_read_ends_well_without_its_data() {
    for missing in 0..RECORDING.replies.len() {
        let mut replies = RECORDING.replies.clone();
        replies.remove(missing);
        let server = FalseServer { replies: Mutex::new(Replay::new(&replies, Vec::new())), has_hung_up: false.into() };
        let Ok(devices) = devices_of("there", Arc::new(server), 0) else { continue };
        let mut hosts = [HostMemory::default(), HostMemory::default()];
        for (device, host) in devices.iter().zip(&mut hosts) {
            assert!(converse(&**device, host).is_err() || !host.packed[1..17].contains(&UNTOUCHED));
        }
    }
}
