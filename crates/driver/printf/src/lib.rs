//! The host's side of `printf`. It formats by itself, since the C library would heed the host's locale and rounding.
//!
//! [`printf_descriptor`](ferrocl_abi::launch::printf_descriptor) describes the record of one call.

mod conversion;
mod float;

use std::cell::RefCell;
use std::collections::HashMap;

use conversion::Conversion;

/// Appends the text of one call to `out`, and tells whether its format and arguments agreed.
///
/// `text` reads the C string at an address of the device.
pub fn format(record: &[u64], text: &dyn Fn(u64) -> Vec<u8>, out: &mut Vec<u8>) -> bool {
    let [_, format, arguments @ ..] = record else { return false };
    let (format, mut arguments) = (text(*format), arguments);
    let mut rest = &format[..];
    let mut agreed = true;
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        if byte != b'%' {
            out.push(byte);
        } else if let Some(after) = rest.strip_prefix(b"%") {
            out.push(b'%');
            rest = after;
        } else if let Some((conversion, after)) = Conversion::parse(rest, &mut || Some(take(&mut arguments)?.first()))
            && let Some(argument) = take(&mut arguments)
        {
            conversion.write(&argument, text, out);
            rest = after;
        } else {
            // What cannot be converted is shown as it stands, which points at the mistake.
            out.push(b'%');
            agreed = false;
        }
    }
    agreed
}

/// Prints the records that a GPU kernel has left one after another. `read_text` is asked once for each address.
pub fn print_records(words: &[u64], read_text: impl Fn(u64) -> Vec<u8>) {
    let texts = RefCell::new(HashMap::new());
    let text = |address| texts.borrow_mut().entry(address).or_insert_with(|| read_text(address)).clone();
    let mut out = Vec::new();
    for record in records(words) {
        format(record, &text, &mut out);
    }
    print(&out);
}

/// A record that did not fit has left a zero.
fn records(mut words: &[u64]) -> impl Iterator<Item = &[u64]> {
    std::iter::from_fn(move || {
        let length = *words.first().filter(|&&length| length > 0)?;
        words.split_off(..length as usize)
    })
}

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

/// Writes to standard output, after all that the host program has printed through the C library.
pub fn print(text: &[u8]) {
    if !text.is_empty() {
        write(text);
        flush();
    }
}

/// As [`print`], but the text may stay in the C library's buffer until [`flush`].
pub fn write(text: &[u8]) {
    // SAFETY: `text` is valid for its length, and the C library locks the stream.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
}

pub fn flush() {
    // SAFETY: the C library locks the stream.
    unsafe { libc::fflush(stdout) };
}

/// A scalar or a vector, as the kernel passed it.
struct Argument<'a> {
    is_float: bool,
    element_bytes: usize,
    lanes: usize,
    words: &'a [u64],
}

impl Argument<'_> {
    /// The bits of a lane, zero-extended.
    fn lane(&self, lane: usize) -> u64 {
        let at = lane * self.element_bytes;
        self.words[at / 8] >> (at % 8 * 8) & u64::MAX >> (64 - self.element_bytes * 8)
    }

    fn first(&self) -> i32 {
        self.lane(0) as i32
    }
}

fn take<'a>(arguments: &mut &'a [u64]) -> Option<Argument<'a>> {
    let [element_bytes, lanes, is_float, ..] = arguments.split_off_first()?.to_le_bytes().map(usize::from);
    if ![1, 2, 4, 8].contains(&element_bytes) || lanes == 0 {
        return None;
    }
    let words = arguments.split_off(..(lanes * element_bytes).div_ceil(8))?;
    Some(Argument { is_float: is_float != 0, element_bytes, lanes, words })
}

#[test]
fn records_end_where_the_buffer_was_full() {
    let all = |words: &[u64]| records(words).map(<[u64]>::to_vec).collect::<Vec<_>>();
    assert_eq!(all(&[2, 7, 3, 8, 9, 0, 0]), [vec![2, 7], vec![3, 8, 9]]);
    assert_eq!(all(&[2, 7, 9, 1]), [vec![2, 7]]);
}
