use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

pub static HABITS: LazyLock<String> = LazyLock::new(|| compile("habits"));
pub static LAUNCHER: LazyLock<String> = LazyLock::new(|| compile("launcher"));
pub static SCENES: LazyLock<String> = LazyLock::new(|| compile("scenes"));
pub static WORKLOAD: LazyLock<String> = LazyLock::new(|| compile("workload"));

pub fn inputs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs")
}

fn compile(name: &str) -> String {
    let program = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
    run(Command::new("cc").current_dir(inputs()).args([&format!("{name}.c"), "-lOpenCL", "-o", &program])).succeeds();
    program
}

pub fn command_path() -> String {
    ferrocl_testkit::stage()
        .join("bin/ferrocl")
        .canonicalize()
        .expect("run `make` before the tests")
        .display()
        .to_string()
}

/// In the folder of inputs, with the driver under test as the only one.
pub fn ferrocl(arguments: &[&str]) -> Command {
    let mut command = Command::new(command_path());
    command.args(arguments).current_dir(inputs()).env("OCL_ICD_VENDORS", ferrocl_testkit::driver_path());
    command.env("CUDA_VISIBLE_DEVICES", "").env("FERROCL_BACKENDS", "cpu,cuda").env_remove("CLICOLOR_FORCE");
    command
}

#[derive(Debug)]
pub struct Ran {
    pub status: ExitStatus,
    pub out: String,
    pub err: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran { status: output.status, out, err }
}

pub fn call(arguments: &[&str]) -> Ran {
    run(&mut ferrocl(arguments))
}

impl Ran {
    #[track_caller]
    pub fn ends_with(self, code: i32) -> Self {
        assert_eq!(self.status.code(), Some(code), "{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.ends_with(0)
    }

    /// What follows the program's own output.
    #[track_caller]
    pub fn json(&self) -> Value {
        let start = self.out.find(['{', '[']).unwrap_or_else(|| panic!("{self:?}"));
        serde_json::from_str(&self.out[start..]).unwrap()
    }
}

/// A temporary folder with a space in its name.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("a folder ").unwrap())
    }

    pub fn root(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.root())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        fs::write(self.path(name), content).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// Compares with `tests/snapshots/NAME.txt`, or with `UPDATE_SNAPSHOTS=1` rewrites it.
#[track_caller]
pub fn snapshot(name: &str, text: &str) {
    let path = inputs().with_file_name("snapshots").join(name).with_extension("txt");
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, text).unwrap();
    }
    assert!(fs::read_to_string(&path).unwrap() == text, "the output differs from {}:\n{text}", path.display());
}

/// For output that holds measurements: each becomes `#`, and columns are no longer aligned.
pub fn without_measures(text: &str, units: &[&str]) -> String {
    let line = |line: &str| {
        let mut words: Vec<&str> = Vec::new();
        for word in line.split_whitespace() {
            let is_unit = units.contains(&word);
            words.truncate(words.len() - usize::from(is_unit));
            words.push(if is_unit || word.ends_with('%') { "#" } else { word });
        }
        words.join(" ") + "\n"
    };
    text.lines().map(line).collect()
}

pub fn device_name() -> String {
    ferrocl_testkit::device().name().unwrap()
}
