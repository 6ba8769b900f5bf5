//! Declares Intel's sub-group functions, which Clang's own table lacks.
//!
//! There are hundreds, and parsing them would slow every build. So a program gets them only if it could name one.

const HEADER: &str = include_str!("intel_sub_groups.h");

pub fn needed(source: &[u8], options: &[u8]) -> &'static str {
    let could_name =
        |text: &[u8]| ["intel_sub", "include"].iter().any(|word| String::from_utf8_lossy(text).contains(word));
    if could_name(source) || could_name(options) { HEADER } else { "" }
}
