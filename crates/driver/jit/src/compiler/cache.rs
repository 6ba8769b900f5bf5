//! The disk cache: one folder with a file for each key. Nothing fails for lack of it.
//!
//! It holds code that gets run, so a folder or a file that anyone else could have written is not read.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ferrocl_abi::ledger::{CACHE_ENTRY, Destination};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use ferrocl_os::process::{self, PerProcess};
use ferrocl_os::{clock, settings};

const DEFAULT_MEBIBYTES: u64 = 1024;
/// How often the folder is measured while as much as the limit is written.
const CHECKS_PER_LIMIT: u64 = 32;
/// A hit refreshes an entry's time only when it is older than this.
const FRESH: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key([u8; 32]);

impl Key {
    pub fn of(value: &impl Serialize) -> Self {
        let hasher = postcard::to_io(value, blake3::Hasher::new()).expect("plain data can be serialized");
        Self(hasher.finalize().into())
    }

    pub fn bytes(self) -> [u8; 32] {
        self.0
    }

    /// Half of the key, as a name that stays the same from run to run.
    pub fn uuid(self) -> [u8; 16] {
        std::array::from_fn(|index| self.0[index])
    }

    /// A key that no other writer of this entry has.
    fn unique(self) -> Self {
        Self::of(&(self, std::process::id(), clock::now()))
    }

    fn file_name(self, extension: &str) -> String {
        format!("{}.{extension}", blake3::Hash::from(self.0))
    }
}

/// The entry from the cache that the environment names.
pub fn load<T: DeserializeOwned>(key: Key) -> Option<T> {
    Cache::get()?.load(key)
}

/// Whether [`load`] is likely to succeed. The entry is not read, so it may yet prove damaged.
pub fn contains(key: Key) -> bool {
    Cache::get().is_some_and(|cache| cache.check_folder().is_ok() && cache.folder.join(key.file_name("entry")).exists())
}

pub fn store(key: Key, value: &impl Serialize) {
    if let Some(Err(error)) = Cache::get().map(|cache| cache.store(key, value)) {
        settings::log(format_args!("cannot write to the cache: {error}"));
    }
}

#[derive(Clone, Debug)]
pub struct Cache {
    pub folder: PathBuf,
    /// In bytes.
    pub limit: u64,
}

/// A file of the cache.
#[derive(Clone, Debug)]
pub struct Entry {
    pub path: PathBuf,
    /// On the disk.
    pub bytes: u64,
    pub last_used: SystemTime,
}

impl Cache {
    /// The cache that the environment names, unless it is turned off or there is no home folder.
    pub fn get() -> Option<&'static Self> {
        static CACHE: PerProcess<Option<Cache>> = PerProcess::new();
        CACHE.get_or_init(Self::from_environment).as_ref()
    }

    fn from_environment() -> Option<Self> {
        let mebibytes = settings::parsed("FERROCL_CACHE_MIB", "a whole number", |text| text.parse().ok());
        let limit = mebibytes.unwrap_or(DEFAULT_MEBIBYTES).saturating_mul(1 << 20);
        let folder = settings::path("FERROCL_CACHE_DIR")
            .or_else(|| Some(settings::path("XDG_CACHE_HOME")?.join("ferrocl")))
            .or_else(|| Some(settings::path("HOME")?.join(".cache/ferrocl")))?;
        (limit > 0).then_some(Self { folder, limit })
    }

    /// Fails if the folder is missing, or anyone else can write to it.
    pub fn check_folder(&self) -> io::Result<()> {
        check_private(&self.folder, &fs::metadata(&self.folder)?)
    }

    pub fn load<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let bytes = self.read(&key.file_name("entry")).ok()?;
        let (stored_key, value): (Key, T) = CACHE_ENTRY.read(&bytes).ok()?;
        (stored_key == key).then_some(value)
    }

    pub fn store(&self, key: Key, value: &impl Serialize) -> io::Result<()> {
        self.write(key, "entry", &CACHE_ENTRY.write(&(key, value))).map(drop)
    }

    /// Where a compiler can store an entry by itself. Fails as [`Self::check_folder`] does.
    pub fn destination(&self, key: Key) -> io::Result<Destination> {
        self.check_folder()?;
        Ok(Destination {
            // A compiler has another working folder.
            folder: std::path::absolute(&self.folder)?.into(),
            draft_name: key.unique().file_name("draft"),
            name: key.file_name("entry"),
            key: key.0,
            most_bytes: (self.limit / 2).min(process::limit_on(libc::RLIMIT_FSIZE).unwrap_or(u64::MAX)),
        })
    }

    /// Keeps a shared object as a file of its own, for a loader or a profiler that needs one.
    pub fn keep_object(&self, bytes: &[u8]) -> io::Result<PathBuf> {
        let key = Key(blake3::hash(bytes).into());
        let name = key.file_name("so");
        if self.read(&name).is_ok_and(|kept| kept == bytes) {
            return Ok(self.folder.join(name));
        }
        self.write(key, "so", bytes)
    }

    /// Makes a folder for the source that a debugger shows. It is an entry like any other.
    pub fn source_folder(&self, key: Key) -> io::Result<PathBuf> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.check_folder()?;
        let folder = self.folder.join(key.file_name("source"));
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        File::open(&folder)?.set_modified(SystemTime::now())?;
        Ok(folder)
    }

    /// Only files with the names that the cache gives are listed, whatever else the folder holds.
    pub fn entries(&self) -> io::Result<Vec<Entry>> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok().filter(|entry| entry.file_name().to_str().is_some_and(is_own_name))?;
            let status = entry.metadata().ok()?;
            Some(Entry { path: entry.path(), bytes: bytes_on_disk(&entry), last_used: status.modified().ok()? })
        };
        match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            listing => Ok(listing?.filter_map(describe).collect()),
        }
    }

    /// Removes the entries that were used longest ago until `bytes` or fewer remain.
    pub fn shrink_to(&self, bytes: u64) -> io::Result<()> {
        let mut entries = self.entries()?;
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.last_used));
        let mut total = 0;
        for entry in entries {
            total += entry.bytes.max(1);
            let is_folder = entry.path.extension().is_some_and(|extension| extension == "source");
            if total > bytes
                && let Err(error) = if is_folder { fs::remove_dir_all(entry.path) } else { fs::remove_file(entry.path) }
                && error.kind() != io::ErrorKind::NotFound
            {
                return Err(error);
            }
        }
        Ok(())
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        self.check_folder()?;
        let path = self.folder.join(name);
        let mut file = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(&path)?;
        let status = file.metadata()?;
        check_private(&path, &status)?;
        if status.len() > self.limit {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        if status.modified()?.elapsed().is_ok_and(|age| age > FRESH) {
            // A read-only cache still serves.
            let _ = file.set_modified(SystemTime::now());
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// Readers see a file whole or not at all. What a killed process leaves behind ages out like any entry.
    fn write(&self, key: Key, extension: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        process::check_file_size(bytes.len())?;
        if bytes.len() as u64 > self.limit / 2 {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.check_folder()?;
        let unique = key.unique();
        self.trim_now_and_then(unique, bytes.len() as u64)?;
        let draft = self.folder.join(unique.file_name("draft"));
        let path = self.folder.join(key.file_name(extension));
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
        file.write_all(bytes).and_then(|()| fs::rename(&draft, &path)).or_else(|error| {
            fs::remove_file(&draft)?;
            Err(error)
        })?;
        Ok(path)
    }

    /// Drawing lots by size spreads the cost of measuring over all writers, with no counter for them to share.
    fn trim_now_and_then(&self, Key(random): Key, bytes: u64) -> io::Result<()> {
        let lot = random.iter().fold(0, |lot: u64, &byte| lot << 8 | u64::from(byte));
        if lot % self.limit.div_ceil(CHECKS_PER_LIMIT) < bytes.next_multiple_of(4096) {
            self.shrink_to((self.limit / 4 * 3).saturating_sub(bytes))?;
        }
        Ok(())
    }
}

fn bytes_on_disk(entry: &fs::DirEntry) -> u64 {
    let Ok(status) = entry.metadata() else { return 0 };
    let inside = status.is_dir().then(|| fs::read_dir(entry.path()).ok()).flatten().into_iter().flatten().flatten();
    status.len().max(status.blocks() * 512) + inside.map(|entry| bytes_on_disk(&entry)).sum::<u64>()
}

fn is_own_name(name: &str) -> bool {
    let is_key = |stem: &str| blake3::Hash::from_hex(stem).is_ok();
    name.split_once('.')
        .is_some_and(|(stem, extension)| is_key(stem) && ["entry", "so", "draft", "source"].contains(&extension))
}

fn check_private(path: &Path, status: &Metadata) -> io::Result<()> {
    // SAFETY: `geteuid` has no preconditions.
    if status.uid() == unsafe { libc::geteuid() } && status.mode() & 0o022 == 0 {
        return Ok(());
    }
    let cause = format!("{} is not trusted, since other users can write to it", path.display());
    Err(io::Error::new(io::ErrorKind::PermissionDenied, cause))
}
