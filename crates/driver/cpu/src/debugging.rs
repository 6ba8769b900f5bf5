//! The driver's part in debugging a program that was built with `-g`.
//!
//! Such a program runs as fast as any until a debugger attaches. From then on, launches get a version that shows its
//! variables. The source goes into a folder of the cache in either case, so a core dump and a profile have it too.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use ferrocl_abi::code::{self, SourceText, Tier};
use ferrocl_abi::program::Program;
use ferrocl_jit::compiler::Generator;
use ferrocl_jit::compiler::cache::{Cache, Key};
use ferrocl_os::{clock, process, settings};

/// In nanoseconds: how often launches look for a debugger.
const LOOK_EVERY: u64 = 50_000_000;
/// In bytes, for the folder that stands in for the cache.
const SPARE_LIMIT: u64 = 64 << 20;

/// When a program's kernels show their variables.
#[derive(Clone, Copy)]
pub enum Debugging {
    /// The user has asked for optimized code.
    Never,
    UnderDebugger,
    Always,
}

impl Debugging {
    /// None without `-g`. Checked kernels have no debug information.
    pub fn of(program: &Program) -> Option<Self> {
        if !program.has_debug_information() || settings::check_records().is_some() {
            None
        } else if settings::forced_tier() == Some(Tier::Full) {
            Some(Self::Never)
        } else if program.has_option("-cl-opt-disable") || program.has_option("-O0") {
            Some(Self::Always)
        } else {
            Some(Self::UnderDebugger)
        }
    }

    pub fn shows_variables(self) -> bool {
        match self {
            Self::Never => false,
            Self::UnderDebugger => is_traced(),
            Self::Always => true,
        }
    }
}

fn is_traced() -> bool {
    static NEXT_LOOK: AtomicU64 = AtomicU64::new(0);
    static IS_TRACED: AtomicBool = AtomicBool::new(false);
    let now = clock::now();
    if now >= NEXT_LOOK.load(Relaxed) {
        let status = fs::read_to_string(process::thread_folder().join("status")).unwrap_or_default();
        let tracer = status.lines().find_map(|line| line.strip_prefix("TracerPid:"));
        IS_TRACED.store(tracer.is_some_and(|id| id.trim() != "0"), Relaxed);
        NEXT_LOOK.store(now + LOOK_EVERY, Relaxed);
    }
    IS_TRACED.load(Relaxed)
}

/// Gives the generator a folder for the source. Without one, a debugger still has lines and variables.
pub fn prepare(generator: Generator, shows_variables: bool) -> Generator {
    let key = generator.key(&"source");
    let mut folder = Cache::get().ok_or(io::ErrorKind::NotFound.into()).and_then(|cache| cache.source_folder(key));
    if folder.is_err() && shows_variables {
        folder = spare_folder(key);
    }
    let source_folder = folder.ok().and_then(|folder| folder.into_os_string().into_string().ok()).unwrap_or_default();
    generator.with_debugging(code::Debugging { source_folder, shows_variables })
}

/// A debugger may kill the program at any time, so what is left there is bounded and not removed.
fn spare_folder(key: Key) -> io::Result<PathBuf> {
    // SAFETY: `geteuid` has no preconditions.
    let name = format!("ferrocl-source-{}", unsafe { libc::geteuid() });
    let spare = Cache { folder: settings::path("TMPDIR").unwrap_or("/tmp".into()).join(name), limit: SPARE_LIMIT };
    // Anyone could have put a link there.
    if spare.folder.is_symlink() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let folder = spare.source_folder(key)?;
    spare.shrink_to(SPARE_LIMIT)?;
    Ok(folder)
}

pub fn save_sources(folder: &str, sources: &[SourceText]) {
    let is_inside = |source: &&SourceText| {
        !folder.is_empty() && Path::new(&source.name).components().all(|part| matches!(part, Component::Normal(_)))
    };
    for SourceText { name, text } in sources.iter().filter(is_inside) {
        if let Err(error) = save(&Path::new(folder).join(name), text) {
            settings::log(format_args!("cannot save {name} for a debugger: {error}"));
        }
    }
}

fn save(path: &Path, text: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|saved| saved == text) {
        return Ok(());
    }
    process::check_file_size(text.len())?;
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    let mut file = File::create(path)?;
    file.write_all(text)?;
    // gdb warns of a source that is newer than its code.
    file.set_modified(SystemTime::UNIX_EPOCH)
}
