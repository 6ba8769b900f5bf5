//! The driver's side of the [ledger](ferrocl_abi::ledger), by which an earned compile outlives the program.
//!
//! An order is written by the thread whose launch earned it, since the program may end right after that launch. No exit
//! handler is needed, so it makes no difference how the program ends.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use ferrocl_abi::ledger::{Order, Record};
use ferrocl_abi::message::KernelVersion;
use ferrocl_os::descriptor::Held;
use ferrocl_os::process::{PerProcess, check_file_size, lock, memory_file};

use super::cache::{Cache, Key};
use super::install::Installed;
use super::{Module, child, pool};

/// The most seconds that a compiler works for a program that is gone.
const MOST_SECONDS: u64 = 120;
/// Orders for released kernels stay in the ledger. It starts anew when it has grown to this.
const MOST_BYTES: u64 = 16 << 20;

#[derive(Default)]
struct Ledger {
    file: Option<Held<File>>,
    bytes: u64,
    programs: Vec<Key>,
    /// The cache keys of the orders that have not been carried out.
    open: Vec<Key>,
}

fn ledger() -> &'static Mutex<Ledger> {
    static LEDGER: PerProcess<Mutex<Ledger>> = PerProcess::new();
    LEDGER.get_or_init(Mutex::default)
}

impl Ledger {
    fn file(&mut self) -> io::Result<&File> {
        let file = match self.file.take() {
            Some(file) if file.is_intact() => file,
            // The host may have closed all descriptors, and so the sockets of the compilers that had the old file.
            _ => {
                *self = Self::default();
                Held::new(memory_file(c"ferrocl-ledger")?.into())?
            }
        };
        Ok(self.file.insert(file))
    }

    fn clear(&mut self) -> io::Result<()> {
        self.file()?.set_len(0)?;
        *self = Self { file: self.file.take(), ..Self::default() };
        Ok(())
    }

    fn append(&mut self, module: &Module, key: Key, order: Order) -> io::Result<()> {
        // This comes first, since a new file holds no program.
        self.file()?;
        if self.bytes > MOST_BYTES {
            self.clear()?;
        }
        if self.open.contains(&key) {
            return Ok(());
        }
        let (mut records, is_new) = (Vec::new(), !self.programs.contains(&module.hash()));
        if is_new {
            Record::Program { hash: order.program, program: (*module.program).clone() }.append_to(&mut records)?;
        }
        Record::Order(order).append_to(&mut records)?;
        self.write(&records)?;
        if is_new {
            self.programs.push(module.hash());
        }
        self.open.push(key);
        Ok(())
    }

    fn close(&mut self, key: Key) -> io::Result<()> {
        self.file()?;
        let Some(index) = self.open.iter().position(|&open| open == key) else { return Ok(()) };
        self.open.swap_remove(index);
        if self.open.is_empty() {
            return self.clear();
        }
        let mut record = Vec::new();
        Record::Closed(key.bytes()).append_to(&mut record)?;
        self.write(&record)
    }

    fn write(&mut self, records: &[u8]) -> io::Result<()> {
        let end = self.bytes;
        check_file_size(end as usize + records.len())?;
        self.file()?.write_all_at(records, end)?;
        self.bytes += records.len() as u64;
        Ok(())
    }
}

/// What a new compiler inherits. A compiler can do without it.
pub fn descriptor() -> Option<RawFd> {
    lock(ledger()).file().ok().map(AsRawFd::as_raw_fd)
}

/// Writes down that `key` should get this code, and makes sure that a compiler is there to find the order.
pub fn open_order(module: &Module, wanted: KernelVersion, key: Key) -> io::Result<()> {
    let Some(cache) = Cache::get() else { return Ok(()) };
    let installed = Installed::get().map_err(io::Error::other)?;
    let order = Order {
        compiler: installed.greeting.clone(),
        program: module.hash().bytes(),
        wanted,
        destination: cache.destination(key)?,
        seconds: child::time_limit().min(MOST_SECONDS) as u32,
    };
    lock(ledger()).append(module, key, order)?;
    pool::keep_one_running(installed)
}

/// Notes that the driver has got the compiler's answer by itself, or no longer wants it.
pub fn close_order(key: Key) {
    // An order that stays costs at most a needless compile.
    let _ = lock(ledger()).close(key);
}
