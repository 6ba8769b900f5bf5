//! What a module may ask for. The error names the limit that it passes.

pub const MODULE_BYTES: usize = 256 << 20;
/// Of the translation, which a small module can make huge by nesting constants.
pub const TEXT_BYTES: u64 = 1 << 30;
/// Of arrays and structs inside each other, as in the specification's universal limits.
pub const NESTING: u32 = 255;
/// Of one type.
pub const TYPE_BYTES: u64 = 1 << 40;
/// Of an array or struct that is rebuilt member by member, counting nested members.
pub const REBUILT_MEMBERS: u64 = 1 << 16;
