//! Turns one source file into shards, through a cache keyed by all that the result depends on.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, split};

const FLAGS: &str = "--target=spirv64 -cl-std=CL3.0 -O2 -S -emit-llvm -o - -Icl -Wall -Werror -Wno-unused-function \
    -cl-fp32-correctly-rounded-divide-sqrt -ffp-contract=off -fno-strict-aliasing -fno-jump-tables -fno-vectorize \
    -fno-slp-vectorize -fomit-frame-pointer -fdiscard-value-names -Xclang -no-enable-noundef-analysis";

pub struct Shard {
    pub symbols: Vec<String>,
    pub bitcode: Vec<u8>,
}

pub struct Compiler<'a> {
    cache: &'a Path,
    /// LLVM's folder of programs.
    tools: PathBuf,
    version: String,
}

impl<'a> Compiler<'a> {
    pub fn new(cache: &'a Path) -> Result<Self> {
        println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
        let config = env::var_os("LLVM_CONFIG").unwrap_or_else(|| "llvm-config-22".into());
        let tools = PathBuf::from(run(Command::new(config).arg("--bindir"))?.trim());
        Ok(Self { cache, version: run(Command::new(tools.join("clang")).arg("--version"))?, tools })
    }

    pub fn shards(&self, source: &Path) -> Result<Vec<Shard>> {
        let entry = self.cache.join(self.key(source)?);
        // A build that runs beside this one waits for its result.
        let lock = File::create(entry.with_extension("lock"))?;
        lock.lock()?;
        if !entry.exists() {
            let draft = tempfile::tempdir_in(self.cache)?;
            compile(&self.tools, source, draft.path())?;
            fs::rename(draft.keep(), &entry)?;
        }
        let read = |(index, line): (usize, &str)| {
            let symbols = line.split(' ').map(String::from).collect();
            Ok(Shard { symbols, bitcode: fs::read(entry.join(format!("{index}.bc")))? })
        };
        fs::read_to_string(entry.join("symbols"))?.lines().enumerate().map(read).collect()
    }

    fn key(&self, source: &Path) -> Result<String> {
        let mut texts = BTreeMap::new();
        read_with_includes(source.to_owned(), &mut texts)?;
        let mut hasher = DefaultHasher::new();
        (&self.version, include_str!("compile.rs"), include_str!("split.rs"), texts).hash(&mut hasher);
        Ok(format!("{}-{:016x}", source.file_stem().unwrap_or_default().display(), hasher.finish()))
    }
}

fn read_with_includes(path: PathBuf, texts: &mut BTreeMap<PathBuf, String>) -> Result<()> {
    if texts.contains_key(&path) {
        return Ok(());
    }
    let text = fs::read_to_string(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    texts.insert(path.clone(), text.clone());
    for name in text.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next()) {
        let beside = path.with_file_name(name);
        read_with_includes(if beside.exists() { beside } else { Path::new("cl").join(name) }, texts)?;
    }
    Ok(())
}

fn compile(tools: &Path, source: &Path, folder: &Path) -> Result<()> {
    let ir = run(Command::new(tools.join("clang")).args(FLAGS.split_whitespace()).arg(source))?;
    let mut symbols = String::new();
    for (index, part) in split::split(&ir).iter().enumerate() {
        let text = folder.join(format!("{index}.ll"));
        fs::write(&text, &part.ir)?;
        run(Command::new(tools.join("llvm-as")).arg(&text))?;
        fs::remove_file(text)?;
        symbols += &(part.symbols.join(" ") + "\n");
    }
    Ok(fs::write(folder.join("symbols"), symbols)?)
}

fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{program} failed:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}
