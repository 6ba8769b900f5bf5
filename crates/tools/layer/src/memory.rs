//! Reads the program's memory through the system, so that a bad pointer, or one into a device, is only a failed read.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::{io, process};

const SMALLEST_PAGE: u64 = 4096;
const LONGEST_TEXT: usize = 64 << 10;

pub fn read_into(address: u64, buffer: &mut [u8]) -> Option<()> {
    let own = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let theirs = libc::iovec { iov_base: address as _, iov_len: buffer.len() };
    // SAFETY: the system writes only into the buffer, and checks the other address itself.
    let copied = unsafe { libc::process_vm_readv(process::id() as _, &own, 1, &theirs, 1, 0) };
    if copied < 0 && io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT) {
        // A sandbox may forbid that call.
        return File::open("/proc/self/mem").ok()?.read_exact_at(buffer, address).ok();
    }
    (copied as usize == buffer.len()).then_some(())
}

pub fn bytes(address: u64, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    read_into(address, &mut bytes).map(|()| bytes)
}

pub fn words(address: u64, count: usize) -> Option<Vec<u64>> {
    Some(bytes(address, 8 * count)?.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect())
}

pub fn half_word(address: u64) -> Option<u32> {
    Some(u32::from_ne_bytes(bytes(address, 4)?.try_into().ok()?))
}

/// A C string. The page after its end need not exist.
pub fn text(address: u64) -> Option<String> {
    let mut text = Vec::new();
    while !text.contains(&0) && text.len() < LONGEST_TEXT {
        let next = address.checked_add(text.len() as u64)?;
        text.extend(bytes(next, (SMALLEST_PAGE - next % SMALLEST_PAGE) as usize)?);
    }
    Some(String::from_utf8_lossy(text.split(|&byte| byte == 0).next()?).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_pointer_is_a_failed_read() {
        assert_eq!(text(c"there".as_ptr() as u64).as_deref(), Some("there"));
        assert_eq!((text(8), words(u64::MAX - 3, 1)), (None, None));
    }
}
