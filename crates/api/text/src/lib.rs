//! Decodes source files as editors save them. The compiler, the tools and `kernels!` all read source through this, so a
//! file has the same lines for each of them.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const END_OF_DOS_FILE: u8 = 0x1a;

/// The bytes that a compiler should read.
///
/// UTF-16 becomes UTF-8, and CRLF and CR become LF. Byte order marks go, also from the starts of later lines, where they
/// end up when a program puts text in front of a file's. All other bytes stay, since a string literal may hold any.
pub fn normalize(content: &[u8]) -> Vec<u8> {
    let mut text = match Encoding::for_bom(content) {
        Some((encoding, _)) if encoding != UTF_8 => {
            // A program may pass one byte of a terminator with the text.
            let whole_units = &content[..content.len() / 2 * 2];
            with_plain_lines(encoding.decode_with_bom_removal(whole_units).0.as_bytes())
        }
        _ if content.is_ascii() && !content.contains(&b'\r') => content.to_vec(),
        _ => with_plain_lines(content),
    };
    while text.pop_if(|last| [0, END_OF_DOS_FILE].contains(last)).is_some() {}
    text
}

/// The same lines as text. Bytes that are not UTF-8 are taken for Windows-1252, which has all the letters of Latin-1.
pub fn decode(content: &[u8]) -> String {
    let mut text = String::new();
    for chunk in normalize(content).utf8_chunks() {
        text += chunk.valid();
        text += &WINDOWS_1252.decode_without_bom_handling(chunk.invalid()).0;
    }
    text
}

fn with_plain_lines(content: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(content.len());
    let mut follows_return = false;
    for line in content.split_inclusive(|byte| b"\r\n".contains(byte)) {
        if !(follows_return && line == b"\n") {
            text.extend_from_slice(line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line));
        }
        follows_return = text.pop_if(|last| *last == b'\r').is_some();
        if follows_return {
            text.push(b'\n');
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "// Größe in €\n\nint a;\n";

    #[test]
    fn each_way_to_save_a_file_gives_the_same_text() {
        for line_end in ["\n", "\r\n", "\r"] {
            let text = CLEAN.replace('\n', line_end);
            let marked = format!("\u{feff}{text}");
            let saved = [
                text.clone().into_bytes(),
                marked.clone().into_bytes(),
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                marked.encode_utf16().flat_map(u16::to_be_bytes).chain([0]).collect(),
                WINDOWS_1252.encode(&text).0.into_owned(),
                format!("{text}\u{1a}").into_bytes(),
            ];
            for bytes in saved {
                assert_eq!(decode(&bytes), CLEAN, "{bytes:?}");
            }
        }
    }

    #[test]
    fn a_mark_after_a_programs_own_lines_goes() {
        assert_eq!(normalize("#define A\r\u{feff}int a;".as_bytes()), b"#define A\nint a;");
    }

    #[test]
    fn a_compiler_gets_the_bytes_of_a_literal() {
        assert_eq!(normalize(b"\"\xe9\"\r\n"), b"\"\xe9\"\n");
    }
}
