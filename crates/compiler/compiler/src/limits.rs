//! What a build may ask for. All are far above real use, and the log names the one that is passed.

use std::time::Duration;

/// Of the source and all that it includes, or of a SPIR-V module.
pub const SOURCE_BYTES: usize = 256 << 20;
pub const OPTION_BYTES: usize = 16 << 20;
pub const INCLUDED_FILES: usize = 100_000;
/// Of parentheses, brackets and braces.
pub const NESTING: u32 = 2048;
/// Of the text of a build log. The rest is cut off.
pub const LOG_BYTES: usize = 4 << 20;
/// Of all program-scope variables and constants, and of the private or local variables of a kernel.
pub const VARIABLE_BYTES: u64 = 1 << 32;
/// Of one request.
pub const PROCESSOR_TIME: Duration = Duration::from_secs(600);
pub const MEMORY_BYTES: u64 = 8 << 30;
pub const STACK_BYTES: usize = 512 << 20;
