//! Descriptors that stay open between calls, in a process whose host may fork or close all that it finds.

use std::ffi::CStr;
use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ops::Deref;
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};

/// The most descriptors that are held at once.
const CAPACITY: usize = 256;

/// A fork handler can take no lock, so it finds the descriptors in a fixed table. Zero marks a free slot.
static TABLE: [Slot; CAPACITY] = [const { Slot { number: AtomicI32::new(0), inode: AtomicU64::new(0) } }; CAPACITY];

struct Slot {
    number: AtomicI32,
    inode: AtomicU64,
}

impl Slot {
    /// Closes the descriptor, unless its number has come to mean one of the host's files.
    fn close(&self) {
        let inode = self.inode.load(Ordering::Acquire);
        let number = self.number.swap(0, Ordering::AcqRel);
        if number != 0 && inode_of(number) == Some(inode) {
            // SAFETY: the slot owned this descriptor, and no longer names it.
            unsafe { libc::close(number) };
        }
    }
}

fn inode_of(number: RawFd) -> Option<u64> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: `fstat` fills `status` when it succeeds.
    unsafe { (libc::fstat(number, status.as_mut_ptr()) == 0).then(|| status.assume_init().st_ino) }
}

pub fn close_inherited() {
    TABLE.iter().for_each(Slot::close);
}

/// A file or socket that a forked child does not keep.
pub struct Held<T> {
    file: ManuallyDrop<T>,
    slot: &'static Slot,
}

impl<T: From<OwnedFd> + AsRawFd> Held<T> {
    pub fn new(descriptor: OwnedFd) -> io::Result<Self> {
        let descriptor = above_standard_streams(descriptor)?;
        let number = descriptor.as_raw_fd();
        let inode = inode_of(number).ok_or_else(io::Error::last_os_error)?;
        let claim = |slot: &&Slot| slot.number.compare_exchange(0, number, Ordering::AcqRel, Ordering::Relaxed).is_ok();
        let slot = TABLE.iter().find(claim).ok_or_else(|| io::Error::from_raw_os_error(libc::EMFILE))?;
        slot.inode.store(inode, Ordering::Release);
        Ok(Self { file: ManuallyDrop::new(descriptor.into()), slot })
    }

    /// False if the host has closed it.
    pub fn is_intact(&self) -> bool {
        inode_of(self.file.as_raw_fd()) == Some(self.slot.inode.load(Ordering::Acquire))
    }
}

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.file
    }
}

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        self.slot.close();
    }
}

/// A host that has closed its standard output must not end up printing to a compiler.
pub fn above_standard_streams(descriptor: OwnedFd) -> io::Result<OwnedFd> {
    if descriptor.as_raw_fd() > libc::STDERR_FILENO { Ok(descriptor) } else { descriptor.try_clone() }
}

/// Visits the open descriptors from `first` on, or none without `/proc`. It allocates nothing and takes no lock.
pub fn for_each_open(first: RawFd, mut visit: impl FnMut(RawFd)) {
    const LENGTH: usize = std::mem::offset_of!(libc::dirent64, d_reclen);
    const NAME: usize = std::mem::offset_of!(libc::dirent64, d_name);
    let flags = libc::O_RDONLY | libc::O_DIRECTORY | libc::O_CLOEXEC;
    let mut buffer = [0_u8; 1024];
    // SAFETY: the path is a C string.
    let folder = unsafe { libc::syscall(libc::SYS_openat, libc::AT_FDCWD, c"/proc/self/fd".as_ptr(), flags) } as RawFd;
    // SAFETY: the call writes at most the buffer's length.
    while let filled @ 1.. = unsafe { libc::syscall(libc::SYS_getdents64, folder, buffer.as_mut_ptr(), buffer.len()) } {
        let mut entries = &buffer[..filled as usize];
        while !entries.is_empty() {
            let name = CStr::from_bytes_until_nul(&entries[NAME..]).ok().and_then(|name| name.to_str().ok());
            if let Some(number) = name.and_then(|name| name.parse().ok()).filter(|&it| it >= first && it != folder) {
                visit(number);
            }
            entries = &entries[u16::from_ne_bytes([entries[LENGTH], entries[LENGTH + 1]]).into()..];
        }
    }
    // SAFETY: the descriptor is ours, or else negative.
    unsafe { libc::syscall(libc::SYS_close, folder) };
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;

    #[test]
    fn every_open_descriptor_is_visited() {
        // More than one read of the folder holds.
        let files: Vec<_> = (0..100).map(|_| File::open("/dev/null").unwrap()).collect();
        let mut visited = Vec::new();
        for_each_open(3, |number| visited.push(number));
        assert!(files.iter().all(|file| visited.contains(&file.as_raw_fd())) && !visited.contains(&2));
    }
}
