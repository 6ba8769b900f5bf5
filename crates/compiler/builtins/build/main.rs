//! Compiles every `cl/**/*.cl` into shards of bitcode, and writes the tables that `src/lib.rs` searches.

mod compile;
mod split;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, thread};

use compile::Shard;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() {
    println!("cargo::rerun-if-changed=cl");
    if let Err(error) = build() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

fn build() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let cache = match env::var_os("FERROCL_BUILTINS_CACHE") {
        Some(folder) => folder.into(),
        // From `target/<profile>/build/<package>/out`, so that the profiles share it.
        None => out.ancestors().nth(4).ok_or("OUT_DIR is not inside a target folder")?.join("builtins"),
    };
    fs::create_dir_all(&cache)?;
    let mut sources = Vec::new();
    find_sources(Path::new("cl"), &mut sources)?;
    let mut shards = compile_all(sources, &cache)?;
    shards.sort_by(|a, b| a.symbols.cmp(&b.symbols));
    write_tables(&shards, &out)
}

fn find_sources(folder: &Path, sources: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            find_sources(&path, sources)?;
        } else if path.extension().is_some_and(|extension| extension == "cl") {
            sources.push(path);
        }
    }
    Ok(())
}

fn compile_all(sources: Vec<PathBuf>, cache: &Path) -> Result<Vec<Shard>> {
    let compiler = compile::Compiler::new(cache)?;
    let queue = Mutex::new(sources);
    let next = || queue.lock().expect("no job panics").pop();
    let work = || std::iter::from_fn(next).map(|source| compiler.shards(&source)).collect::<Result<Vec<_>>>();
    let jobs: usize = env::var("NUM_JOBS")?.parse()?;
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        let mut shards = Vec::new();
        for worker in workers {
            shards.extend(worker.join().expect("no job panics")?.into_iter().flatten());
        }
        Ok(shards)
    })
}

/// The tables hold offsets and no pointers, so that loading them needs no relocation.
fn write_tables(shards: &[Shard], out: &Path) -> Result<()> {
    let mut bitcode = Vec::new();
    let mut bounds = vec![0];
    let mut symbols = Vec::new();
    for (index, shard) in shards.iter().enumerate() {
        bitcode.extend(&shard.bitcode);
        bounds.push(bitcode.len());
        symbols.extend(shard.symbols.iter().map(|name| (name.as_str(), index)));
    }
    symbols.sort_unstable();
    if let Some(pair) = symbols.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(format!("{} is defined in two files", pair[0].0).into());
    }
    let mut names = String::new();
    let mut records = Vec::new();
    for (name, shard) in symbols {
        records.extend(u32::try_from(names.len())?.to_le_bytes());
        records.extend(u16::try_from(name.len())?.to_le_bytes());
        records.extend(u16::try_from(shard)?.to_le_bytes());
        names.push_str(name);
    }
    fs::write(out.join("bitcode"), bitcode)?;
    fs::write(out.join("bounds.rs"), format!("{bounds:?}"))?;
    fs::write(out.join("names"), names)?;
    fs::write(out.join("records"), records)?;
    Ok(())
}
