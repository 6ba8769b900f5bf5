//! Stored values that show damage: a tag, a format version, a BLAKE3 checksum, and then the value.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// One kind of stored value.
#[derive(Clone, Copy, Debug)]
pub struct Seal {
    pub tag: [u8; 8],
    pub version: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it was not written by Ferrocl")]
    Foreign,
    #[error("it has format version {0}, which this release of Ferrocl cannot read")]
    Version(u32),
    #[error("it is damaged")]
    Damaged,
}

const CHECKSUM_AT: usize = 12;
const VALUE_AT: usize = CHECKSUM_AT + blake3::OUT_LEN;

impl Seal {
    pub fn write(self, value: &impl Serialize) -> Vec<u8> {
        let header = [&self.tag[..], &self.version.to_le_bytes(), &[0; blake3::OUT_LEN]].concat();
        let mut bytes = postcard::to_extend(value, header).expect("plain data can be serialized");
        let checksum = blake3::hash(&bytes[VALUE_AT..]);
        bytes[CHECKSUM_AT..VALUE_AT].copy_from_slice(checksum.as_bytes());
        bytes
    }

    pub fn read<T: DeserializeOwned>(self, bytes: &[u8]) -> Result<T, Error> {
        let rest = bytes.strip_prefix(&self.tag).ok_or(Error::Foreign)?;
        let (version, rest) = rest.split_first_chunk().ok_or(Error::Damaged)?;
        let version = u32::from_le_bytes(*version);
        if version != self.version {
            return Err(Error::Version(version));
        }
        let (checksum, value) = rest.split_first_chunk::<{ blake3::OUT_LEN }>().ok_or(Error::Damaged)?;
        if blake3::hash(value) != *checksum {
            return Err(Error::Damaged);
        }
        postcard::from_bytes(value).map_err(|_| Error::Damaged)
    }
}
