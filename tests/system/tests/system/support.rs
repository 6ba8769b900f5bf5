//! Builds the host programs, and runs them apart from the user's settings and from each other.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use ferrocl_os::process::lock;
use tempfile::TempDir;

const STRICT: [&str; 6] = ["-O2", "-g", "-Wall", "-Wextra", "-Werror", "-pthread"];

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [text, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?} ended with {}\n{text}{errors}", output.status);
    text
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:.2000}");
}

/// Compiles a C file of the repository, once in a run.
pub fn compiled(compiler: &str, source: &str, flags: &[&str]) -> PathBuf {
    static BUILT: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let compile = || {
        let source = repository().join(source);
        let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join(source.file_stem().unwrap());
        output_of(Command::new(compiler).args(STRICT).arg("-o").arg(&built).arg(source).args(flags));
        built
    };
    lock(&BUILT).entry(source.into()).or_insert_with(compile).clone()
}

/// Builds the stand-in for NVIDIA's library, once in a run.
pub fn libcuda() -> &'static str {
    static BUILT: LazyLock<String> = LazyLock::new(|| {
        let listing = fs::read_dir(repository().join("tests/system/libcuda")).unwrap();
        let sources = listing.map(|entry| entry.unwrap().path()).filter(|path| path.extension() == Some("c".as_ref()));
        let built = format!("{}/libcuda.so.1", env!("CARGO_TARGET_TMPDIR"));
        let flags = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-lm"];
        output_of(Command::new("cc").args(STRICT).arg("-o").arg(&built).args(sources).args(flags));
        built
    });
    &BUILT
}

/// Builds the spy that stands in for Vulkan's loader, once in a run.
pub fn libvulkan() -> &'static str {
    static BUILT: LazyLock<String> = LazyLock::new(|| {
        let real = output_of(Command::new("cc").arg("-print-file-name=libvulkan.so.1"));
        // The folder of the stand-in `libcuda` is some tests' library path, and they do not want the spy.
        let folder = format!("{}/spy", env!("CARGO_TARGET_TMPDIR"));
        fs::create_dir_all(&folder).unwrap();
        let (source, built) = (repository().join("tests/system/libvulkan/spy.c"), format!("{folder}/libvulkan.so.1"));
        let flags = ["-shared", "-fPIC", "-Wl,-soname,libvulkan.so.1", &format!("-DREAL_LOADER={:?}", real.trim())];
        output_of(Command::new("cc").args(STRICT).arg("-o").arg(&built).arg(source).args(flags).arg("-ldl"));
        built
    });
    &BUILT
}

/// A program whose name starts with `gpu` is linked to the stand-in `libcuda`, which the driver then finds loaded. One
/// whose name starts with `vulkan` gets the spy in that way.
pub fn host(name: &str) -> PathBuf {
    let mut flags = vec!["-lOpenCL"];
    if name.starts_with("gpu") {
        flags.extend(["-Wl,--no-as-needed", libcuda(), "-Wl,-rpath,$ORIGIN"]);
    } else if name.starts_with("vulkan") {
        flags.extend([libvulkan(), "-Wl,-rpath,$ORIGIN/spy"]);
    }
    compiled("cc", &format!("tests/system/hosts/{name}.c"), &flags)
}

/// A folder to work in, with a cache that starts out missing.
pub struct Sandbox {
    folder: TempDir,
    pub driver: PathBuf,
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = TempDir::with_prefix("ferrocl test ").unwrap();
        Self { folder, driver: ferrocl_testkit::driver_path() }
    }

    /// Uses a copy of the staged tree, in the folder `stage`.
    pub fn with_own_stage() -> Self {
        let mut sandbox = Self::new();
        output_of(Command::new("cp").arg("-RL").arg(ferrocl_testkit::stage()).arg(sandbox.path("stage")));
        sandbox.driver = sandbox.path("stage/lib/libferrocl.so");
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn cache_files(&self) -> Vec<PathBuf> {
        let listing = fs::read_dir(self.path("cache")).into_iter().flatten();
        let mut paths: Vec<_> = listing.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
    }

    /// A command that has no `PATH` and no home, and sees only the driver under test.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_clear().env("PATH", "");
        command.env("OCL_ICD_VENDORS", &self.driver).env("FERROCL_CACHE_DIR", self.path("cache"));
        // Tests count the devices, and most machines have a GPU with Vulkan.
        command.env("FERROCL_BACKENDS", "cpu,cuda");
        command
    }

    /// As [`Sandbox::command`], for one of the system's programs.
    pub fn tool(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command(program);
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command
    }

    /// Checks that an installation's `ferrocl` command runs a program on its driver, with no other setting.
    pub fn run_through(&self, ferrocl: &Path) {
        let mut command = self.command(ferrocl);
        output_of(command.env_remove("OCL_ICD_VENDORS").args(["run", "--"]).arg(host("guest")).arg("scramble_anew"));
        assert!(!self.cache_files().is_empty(), "another driver ran the program");
        fs::remove_dir_all(self.path("cache")).unwrap();
    }
}
