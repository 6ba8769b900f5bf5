//! Links x86-64 objects into a library that `dlopen` loads. No file is written.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;

use rustix::fs::{MemfdFlags, memfd_create};

use crate::native;

const HALF_CONVERSIONS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/half.o"));
const C_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libm.names"));
const GCC_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libgcc.names"));

/// Few segments make for few system calls when the library is loaded.
const OPTIONS: &str = "-shared -Bsymbolic -z defs -z now -z norelro --no-rosegment --hash-style=gnu --eh-frame-hdr \
    --as-needed --threads=1 --no-mmap-output-file";

pub fn link(objects: &[Vec<u8>]) -> Result<Vec<u8>, String> {
    link_in_memory(objects).map_err(|error| format!("the kernel could not be linked: {error}"))
}

/// The output goes through a pipe, since lld replaces any regular file by renaming another.
fn link_in_memory(objects: &[Vec<u8>]) -> io::Result<Vec<u8>> {
    let objects = objects.iter().map(|object| memory_file(object)).collect::<io::Result<Vec<_>>>()?;
    let libraries = [memory_file(HALF_CONVERSIONS)?, memory_file(C_LIBRARY)?, memory_file(GCC_LIBRARY)?];
    let (mut reader, writer) = io::pipe()?;
    let path = |file: &dyn AsRawFd| format!("/proc/self/fd/{}", file.as_raw_fd());
    let (output, [half, libm, libgcc]) = (path(&writer), libraries.each_ref().map(|file| path(file)));
    let inputs = objects.iter().map(|file| path(file)).collect::<Vec<_>>().join(" ");
    let command = format!("ld.lld {OPTIONS} -o {output} {inputs} --start-lib {half} --end-lib {libm} {libgcc}");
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

fn memory_file(content: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("ferrocl", MemfdFlags::CLOEXEC)?);
    file.write_all(content)?;
    Ok(file)
}
