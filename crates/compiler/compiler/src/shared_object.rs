//! Links objects into a library that `dlopen` loads. No file is written.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;

use ferrocl_abi::target::Architecture;
use rustix::fs::{MemfdFlags, memfd_create};

use crate::native;

macro_rules! built {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name))
    };
}

/// What a kernel is linked with, on one architecture.
struct Runtime {
    options: &'static str,
    /// Each goes in only if the kernel uses it.
    objects: &'static [&'static [u8]],
    /// Stand-ins that only name the functions of the system's libraries.
    libraries: [&'static [u8]; 2],
}

const X86: Runtime =
    Runtime { options: "", objects: &[built!("half.o")], libraries: [built!("libm.x86_64"), built!("libgcc.x86_64")] };
/// The segments are aligned for the largest pages, so a cached kernel loads on any system.
const AARCH64: Runtime = Runtime {
    options: "-z max-page-size=65536 --fix-cortex-a53-843419",
    objects: &[],
    libraries: [built!("libm.aarch64"), built!("libgcc.aarch64")],
};

/// Few segments make for few system calls when the library is loaded.
const OPTIONS: &str = "-shared -Bsymbolic -z defs -z now -z norelro --no-rosegment --hash-style=gnu --eh-frame-hdr \
    --as-needed --threads=1 --no-mmap-output-file";

pub fn link(objects: &[Vec<u8>], architecture: Architecture) -> Result<Vec<u8>, String> {
    let runtime = match architecture {
        Architecture::X86 => X86,
        Architecture::Aarch64 => AARCH64,
    };
    link_in_memory(objects, &runtime).map_err(|error| format!("the kernel could not be linked: {error}"))
}

/// The output goes through a pipe, since lld replaces any regular file by renaming another.
fn link_in_memory(objects: &[Vec<u8>], runtime: &Runtime) -> io::Result<Vec<u8>> {
    let files = [memory_files(objects)?, memory_files(runtime.objects)?, memory_files(&runtime.libraries)?];
    let (mut reader, writer) = io::pipe()?;
    let path = |file: &dyn AsRawFd| format!("/proc/self/fd/{} ", file.as_raw_fd());
    let [inputs, optional, libraries] =
        files.each_ref().map(|files| files.iter().map(|file| path(file)).collect::<String>());
    let (output, options) = (path(&writer), runtime.options);
    let command =
        format!("ld.lld {OPTIONS} {options} -o {output} {inputs} --start-lib {optional} --end-lib {libraries}");
    let arguments = command.split_whitespace().map(CString::new).collect::<Result<Vec<_>, _>>()?;
    let mut bytes = Vec::new();
    std::thread::scope(|scope| {
        let reading = scope.spawn(|| reader.read_to_end(&mut bytes));
        let linked = native::lld(&arguments).map_err(io::Error::other);
        drop(writer);
        linked.and(reading.join().expect("reading does not panic"))
    })?;
    Ok(bytes)
}

fn memory_files(contents: &[impl AsRef<[u8]>]) -> io::Result<Vec<File>> {
    contents.iter().map(|content| memory_file(content.as_ref())).collect()
}

fn memory_file(content: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("ferrocl", MemfdFlags::CLOEXEC)?);
    file.write_all(content)?;
    Ok(file)
}
