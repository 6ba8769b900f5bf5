//! Finds the compiler that was installed with this driver or tool.

use std::ffi::{CStr, OsStr};
use std::fs;
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ferrocl_abi::wire::{BuildId, Greeting, PROTOCOL};

use ferrocl_os::process::{PerProcess, thread_folder};
use ferrocl_os::settings;

pub struct Installed {
    pub path: PathBuf,
    /// What it will say when started, unless it is replaced meanwhile.
    pub greeting: Greeting,
}

impl Installed {
    pub fn get() -> Result<&'static Self, String> {
        static INSTALLED: PerProcess<Installed> = PerProcess::new();
        // A failure is not kept, since its cause may pass, such as a lack of descriptors.
        if let Some(installed) = INSTALLED.get() {
            return Ok(installed);
        }
        let installed = Self::find()?;
        Ok(INSTALLED.get_or_init(|| installed))
    }

    fn find() -> Result<Self, String> {
        let path = settings::path("FERROCL_COMPILER")
            .or_else(|| compiler_beside(&name_as_loaded()?).filter(|path| path.exists()))
            .or_else(|| compiler_beside(&name_as_mapped()?))
            .ok_or("cannot tell where Ferrocl is installed; set FERROCL_COMPILER")?;
        let unreadable = |error| format!("cannot read the compiler {}: {error}", path.display());
        let greeting = Greeting { protocol: PROTOCOL, build: BuildId::of(&path).map_err(unreadable)? };
        Ok(Self { path: path.canonicalize().map_err(unreadable)?, greeting })
    }
}

/// `file` lies in `lib` or `bin`.
fn compiler_beside(file: &Path) -> Option<PathBuf> {
    Some(file.parent()?.parent()?.join("libexec/ferrocl-compiler"))
}

fn own_address() -> usize {
    own_address as *const () as usize
}

/// The loader's name for this file, unless it depends on a working folder that may have changed since.
fn name_as_loaded() -> Option<PathBuf> {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: when `dladdr` succeeds it has filled `info`, whose name lives as long as this file is loaded.
    let name = unsafe {
        let found = libc::dladdr(own_address() as *const _, info.as_mut_ptr()) != 0;
        found.then(|| CStr::from_ptr(info.assume_init().dli_fname))?
    };
    Some(PathBuf::from(OsStr::from_bytes(name.to_bytes()))).filter(|path| path.is_absolute())
}

/// The system's name for this file, with all links followed.
fn name_as_mapped() -> Option<PathBuf> {
    fs::read(thread_folder().join("maps")).ok()?.split(|&byte| byte == b'\n').find_map(|line| {
        let (fields, path) = line.split_at(line.iter().position(|&byte| byte == b'/')?);
        let (start, end) = str::from_utf8(fields).ok()?.split_once(' ')?.0.split_once('-')?;
        let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
        range.contains(&own_address()).then(|| OsStr::from_bytes(path).into())
    })
}
