//! Declares the functions of the extensions that Clang's own table lacks.
//!
//! There are hundreds, and parsing them would slow every build. So a program gets them only if it could name one.

/// What the names start with, and the header that declares them.
const HEADERS: [(&str, &str); 2] =
    [("intel_sub", include_str!("intel_sub_groups.h")), ("work_group_", include_str!("work_group_arithmetic.h"))];

pub fn needed(source: &[u8], options: &[u8]) -> String {
    let texts = [source, options].map(String::from_utf8_lossy);
    let mentions = |word: &str| texts.iter().any(|text| text.contains(word));
    let reads_more = mentions("include");
    HEADERS.iter().filter(|(start, _)| reads_more || mentions(start)).map(|(_, header)| *header).collect()
}
