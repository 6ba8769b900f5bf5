//! The built-in functions of OpenCL C, as LLVM bitcode for `spir64`.
//!
//! They come in small modules, so that a compiler loads only those that a kernel uses. What a shard declares is defined
//! by another shard, or is an LLVM intrinsic, or is one of the primitives in `cl/primitives.h`.
//!
//! Most functions on vectors are in no shard: they apply a scalar function to each component. See [`scalar_form`].

mod mangling;

static BITCODE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/bitcode"));
static BOUNDS: &[usize] = &include!(concat!(env!("OUT_DIR"), "/bounds.rs"));
static NAMES: &str = include_str!(concat!(env!("OUT_DIR"), "/names"));
/// Sorted by name. Each holds the name's offset and length in `NAMES`, and the shard.
static RECORDS: &[[u8; 8]] = include_bytes!(concat!(env!("OUT_DIR"), "/records")).as_chunks().0;

/// One module of built-in functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shard(u16);

impl Shard {
    pub fn bitcode(self) -> &'static [u8] {
        let index = usize::from(self.0);
        &BITCODE[BOUNDS[index]..BOUNDS[index + 1]]
    }
}

/// The shard that defines a function.
pub fn shard_of(mangled_name: &str) -> Option<Shard> {
    let index = RECORDS.binary_search_by(|record| decode(record).0.cmp(mangled_name)).ok()?;
    Some(decode(&RECORDS[index]).1)
}

/// For a function on vectors that no shard defines: the scalar function that gives each component of its result.
pub fn scalar_form(mangled_name: &str) -> Option<String> {
    mangling::without_vectors(mangled_name).filter(|name| shard_of(name).is_some() && shard_of(mangled_name).is_none())
}

/// Every function with its shard, sorted by name.
pub fn functions() -> impl Iterator<Item = (&'static str, Shard)> {
    RECORDS.iter().map(decode)
}

fn decode(&[a, b, c, d, e, f, g, h]: &[u8; 8]) -> (&'static str, Shard) {
    let start = u32::from_le_bytes([a, b, c, d]) as usize;
    let length = usize::from(u16::from_le_bytes([e, f]));
    (&NAMES[start..start + length], Shard(u16::from_le_bytes([g, h])))
}
