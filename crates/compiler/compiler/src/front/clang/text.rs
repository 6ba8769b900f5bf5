//! Makes source text as editors save it readable to Clang.

const BYTE_ORDER_MARK: char = '\u{feff}';
const END_OF_DOS_FILE: char = '\u{1a}';

/// UTF-16 becomes UTF-8. Byte order marks go, also from the starts of later lines, where they end up when a program
/// puts text in front of a file's.
pub fn clean(content: &[u8]) -> Vec<u8> {
    let mut text = match content {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ if content.is_ascii() => content.to_vec(),
        _ => without_marks(content),
    };
    while text.pop_if(|last| [0, END_OF_DOS_FILE as u8].contains(last)).is_some() {}
    text
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Vec<u8> {
    let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
    String::from_utf16_lossy(&units).into_bytes()
}

fn without_marks(content: &[u8]) -> Vec<u8> {
    let mark = BYTE_ORDER_MARK.to_string();
    let lines = content.split_inclusive(|&byte| byte == b'\n');
    lines.flat_map(|line| line.strip_prefix(mark.as_bytes()).unwrap_or(line)).copied().collect()
}
