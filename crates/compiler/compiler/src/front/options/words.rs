//! Splits an option string into words, much as a shell does.

/// Double quotes group anywhere in a word. Single quotes group only at its start or straight after `-D` or `-I`, since
/// elsewhere they make a character constant. A backslash protects a double quote or a space, and is otherwise itself.
pub fn split(text: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    let mut words = Vec::new();
    let mut rest = text.trim_ascii_start();
    while !rest.is_empty() {
        words.push(take_word(&mut rest)?);
        rest = rest.trim_ascii_start();
    }
    Ok(words)
}

fn take_word(rest: &mut &[u8]) -> Result<Vec<u8>, String> {
    let mut word = Vec::new();
    let mut quote = None;
    loop {
        let taken = match (*rest, quote) {
            ([], Some(_)) => return Err("a quotation mark is not closed".into()),
            ([], None) => return Ok(word),
            ([0, ..], _) => return Err("the options hold a NUL character".into()),
            ([byte, ..], None) if byte.is_ascii_whitespace() => return Ok(word),
            ([b'\\', byte @ (b'"' | b' '), ..], _) => {
                word.push(*byte);
                2
            }
            ([byte, ..], Some(open)) if *byte == open => {
                quote = None;
                1
            }
            ([byte @ (b'"' | b'\''), ..], None) if *byte == b'"' || matches!(&word[..], b"" | b"-D" | b"-I") => {
                quote = Some(*byte);
                1
            }
            ([b'\'', _, b'\'', ..], None) => {
                word.extend_from_slice(&rest[..3]);
                3
            }
            ([byte, ..], _) => {
                word.push(*byte);
                1
            }
        };
        *rest = &rest[taken..];
    }
}
