//! Declares Intel's sub-group functions, which Clang's own table lacks.
//!
//! There are hundreds, and parsing them takes 8 ms. So a program gets them only if it names one. Where that shows only
//! in an included file, or in the errors after a macro has pasted a name together, Clang runs a second time.

pub const HEADER: &str = include_str!("intel_sub_groups.h");

pub fn are_named_in(text: &[u8]) -> bool {
    String::from_utf8_lossy(text).contains("intel_sub_group_")
}
