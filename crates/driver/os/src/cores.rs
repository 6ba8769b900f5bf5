//! The processors that belong to the process, whichever of its threads asks.
//!
//! Linux keeps an affinity mask for each thread and none for the process, and a new thread inherits its creator's. So
//! the process's mask is taken to be the union of its threads' masks, when the driver first needs it. `taskset` and
//! `mpirun` restrict the first thread before the program starts, and so the union too.

use std::ffi::{CStr, CString, c_int, c_void};
use std::fs;
use std::path::{Path, PathBuf};

use crate::process::{PerProcess, between_forks};

/// The most that Linux can be built for.
const MOST_PROCESSORS: usize = 8192;
const CALLING_THREAD: libc::pid_t = 0;

/// An affinity mask.
#[derive(Clone, PartialEq, Eq)]
pub struct Mask([u64; MOST_PROCESSORS / 64]);

impl Mask {
    /// Zero stands for the calling thread.
    pub fn of_thread(thread: libc::pid_t) -> Option<Self> {
        let mut mask = Self([0; _]);
        // SAFETY: a set is plain bits, and is passed with its size.
        let status = unsafe { libc::sched_getaffinity(thread, size_of_val(&mask.0), mask.0.as_mut_ptr().cast()) };
        (status == 0).then_some(mask)
    }

    /// Zero stands for the calling thread. The thread keeps its mask if it may use none of these processors.
    pub fn apply_to(&self, thread: libc::pid_t) {
        // SAFETY: a set is plain bits, and is passed with its size.
        unsafe { libc::sched_setaffinity(thread, size_of_val(&self.0), self.0.as_ptr().cast()) };
    }

    pub fn without(&self, processor: usize) -> Self {
        let mut others = self.clone();
        if let Some(word) = others.0.get_mut(processor / 64) {
            *word &= !(1 << (processor % 64));
        }
        others
    }

    fn add(&mut self, processor: usize) {
        if let Some(word) = self.0.get_mut(processor / 64) {
            *word |= 1 << (processor % 64);
        }
    }

    fn add_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, more)| *word |= more);
    }

    fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }
}

fn process_mask() -> Option<&'static Mask> {
    static MASK: PerProcess<Option<Mask>> = PerProcess::new();
    let find = || {
        let mut mask = Mask::of_thread(CALLING_THREAD)?;
        threads().into_iter().filter_map(Mask::of_thread).for_each(|other| mask.add_all(&other));
        openmp_processors().into_iter().for_each(|processor| mask.add(processor as usize));
        Some(mask)
    };
    MASK.get_or_init(find).as_ref()
}

/// How many threads can work at once, as far as the process's mask and its cgroup's quota allow.
pub fn count() -> usize {
    static COUNT: PerProcess<usize> = PerProcess::new();
    *COUNT.get_or_init(|| {
        let allowed = process_mask().map_or(1, Mask::count);
        crate::cgroup::processor_limit().map_or(allowed, |quota| allowed.min(quota as usize)).max(1)
    })
}

/// Runs `start`, so that the threads and processes that it starts inherit all of the process's processors.
pub fn unpinned<T>(start: impl FnOnce() -> T) -> T {
    let (Some(all), Some(own)) = (process_mask(), Mask::of_thread(CALLING_THREAD)) else { return start() };
    if *all == own {
        return start();
    }
    all.apply_to(CALLING_THREAD);
    let started = start();
    own.apply_to(CALLING_THREAD);
    started
}

fn threads() -> Vec<libc::pid_t> {
    // The `/proc` of another PID namespace numbers them differently.
    if fs::read_link("/proc/self").ok() != Some(PathBuf::from(std::process::id().to_string())) {
        return Vec::new();
    }
    let entries = fs::read_dir("/proc/self/task").into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

/// Under `OMP_PROC_BIND`, GCC's OpenMP library pins the first thread as soon as it is loaded, and only its list of
/// places still tells what the process was given. LLVM's pins no thread before the program uses it.
fn openmp_processors() -> Vec<c_int> {
    between_forks(|| libgomp_names().iter().flat_map(|name| processors_of_libgomp(name)).collect())
}

/// Python packages bring copies of their own, under names like `libgomp-a34b3233.so.1`.
fn libgomp_names() -> Vec<CString> {
    extern "C" fn visit(object: *mut libc::dl_phdr_info, _size: usize, names: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded object, whose name is a C string, and passes on the list from below.
        let (name, names) = unsafe { (CStr::from_ptr((*object).dlpi_name), &mut *names.cast::<Vec<CString>>()) };
        let path = name.to_string_lossy();
        if Path::new(&*path).file_name().is_some_and(|file| file.as_encoded_bytes().starts_with(b"libgomp")) {
            names.push(name.into());
        }
        0
    }
    let mut names = Vec::new();
    // SAFETY: `visit` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut names).cast()) };
    names
}

fn processors_of_libgomp(name: &CStr) -> Vec<c_int> {
    type CountPlaces = unsafe extern "C" fn() -> c_int;
    type CountProcessors = unsafe extern "C" fn(place: c_int) -> c_int;
    type ListProcessors = unsafe extern "C" fn(place: c_int, ids: *mut c_int);
    let mut ids = Vec::new();
    // SAFETY: nothing is loaded anew. The functions have the types that OpenMP gives them, and each place gets the room
    // that it asks for.
    unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if library.is_null() {
            return ids;
        }
        let find = |symbol: &CStr| libc::dlsym(library, symbol.as_ptr());
        // LLVM's library also goes by this name, and a question would make it pin the thread that asks.
        if find(c"__kmpc_fork_call").is_null()
            && let Some(places) = std::mem::transmute::<*mut c_void, Option<CountPlaces>>(find(c"omp_get_num_places"))
            && let Some(count) =
                std::mem::transmute::<*mut c_void, Option<CountProcessors>>(find(c"omp_get_place_num_procs"))
            && let Some(list) =
                std::mem::transmute::<*mut c_void, Option<ListProcessors>>(find(c"omp_get_place_proc_ids"))
        {
            for place in 0..places() {
                let first = ids.len();
                ids.resize(first + count(place).max(0) as usize, 0);
                list(place, ids[first..].as_mut_ptr());
            }
        }
        libc::dlclose(library);
    }
    ids
}
