//! Loads generated code into the process.

use std::ffi::{CStr, CString, c_void};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use ferrocl_abi::code::{Code, Debugging};
use ferrocl_abi::launch::Entry;
use ferrocl_jit::compiler::cache::Cache;
use ferrocl_os::process::{PerProcess, between_forks, check_file_size, memory_file, thread_folder};
use ferrocl_os::settings;

pub struct Library {
    _handle: Handle,
    /// A debugger opens it again whenever it likes.
    _file: Option<File>,
    pub entry: Entry,
}

struct Handle(NonNull<c_void>);

// SAFETY: the loader's functions may be called from any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Library {
    pub fn load(code: &Code, kernel: &str, debugging: Option<&Debugging>) -> io::Result<Self> {
        let is_debugged = debugging.is_some_and(|debugging| debugging.shows_variables);
        let (handle, file) = match from_cache(&code.bytes, debugging.is_some()) {
            Some(handle) => (handle, None),
            None => from_memory(&code.bytes, kernel).map(|(handle, file)| (handle, is_debugged.then_some(file)))?,
        };
        // SAFETY: the handle is open, and the compiler gave this symbol the type of an entry.
        let entry = unsafe {
            let symbol = libc::dlsym(handle.0.as_ptr(), CString::new(&*code.entry)?.as_ptr());
            std::mem::transmute::<*mut c_void, Option<Entry>>(symbol)
        };
        Ok(Self { entry: entry.ok_or_else(loader_error)?, _handle: handle, _file: file })
    }
}

/// A profiler, or a debugger with a core dump, finds symbols and instructions only in a file that outlasts the process.
fn from_cache(bytes: &[u8], is_for_debugger: bool) -> Option<Handle> {
    static WANTED: PerProcess<bool> = PerProcess::new();
    let cache = (is_for_debugger || *WANTED.get_or_init(|| settings::is_on("FERROCL_SYMBOLS"))).then(Cache::get)??;
    let handle = cache.keep_object(bytes).and_then(|path| Handle::open(&path));
    handle.inspect_err(|error| settings::log(format_args!("cannot load code from the cache: {error}"))).ok()
}

fn from_memory(bytes: &[u8], kernel: &str) -> io::Result<(Handle, File)> {
    static LOADED: AtomicU64 = AtomicU64::new(0);
    let mut file = memory_file(&CString::new(format!("ferrocl:{kernel:.60}"))?)?;
    check_file_size(bytes.len())?;
    file.write_all(bytes)?;
    // The loader takes a path that it has seen for the library that it has, so each is spelled differently.
    let serial = format!("{:b}", LOADED.fetch_add(1, Ordering::Relaxed)).replace('0', "/").replace('1', "./");
    Ok((Handle::open(&thread_folder().join(format!("fd/{serial}{}", file.as_raw_fd())))?, file))
}

impl Handle {
    fn open(path: &Path) -> io::Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: generated code has no constructors, so loading it runs nothing.
        let handle = between_forks(|| unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) });
        NonNull::new(handle).map(Self).ok_or_else(loader_error)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: a launch borrows the library, so none is running.
        between_forks(|| unsafe { libc::dlclose(self.0.as_ptr()) });
    }
}

fn loader_error() -> io::Error {
    // SAFETY: the loader's message is a C string that lasts until this thread's next call of it.
    let message = unsafe { NonNull::new(libc::dlerror()).map(|text| CStr::from_ptr(text.as_ptr()).to_string_lossy()) };
    io::Error::other(message.unwrap_or_default())
}
