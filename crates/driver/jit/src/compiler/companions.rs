//! Uses the cores that are idle while a launch waits for a compile.
//!
//! The kernels of a time step tend to need their full versions at about the same time. So while one is waited for,
//! another compiler makes what the others have ordered, into the cache. The launch goes on only when that is done too,
//! since a compile would take a core from it.

use std::sync::{Arc, Mutex, Weak, mpsc};

use ferrocl_abi::code::Version;
use ferrocl_os::cores;
use ferrocl_os::process::{self, PerProcess, lock};

use super::cache::Cache;
use super::{Generator, Urgency};

const MOST_OFFERS: usize = 64;

struct Offer {
    generator: Weak<Generator>,
    version: Version,
    compile_time: u64,
}

/// The latest is last.
fn offers() -> &'static Mutex<Vec<Offer>> {
    static OFFERS: PerProcess<Mutex<Vec<Offer>>> = PerProcess::new();
    OFFERS.get_or_init(Mutex::default)
}

pub fn offer(generator: &Arc<Generator>, version: Version, compile_time: u64) {
    let mut offers = lock(offers());
    if offers.len() == MOST_OFFERS {
        offers.remove(0);
    }
    offers.push(Offer { generator: Arc::downgrade(generator), version, compile_time });
}

pub fn withdraw(generator: &Arc<Generator>, version: &Version) {
    lock(offers()).retain(|offer| offer.generator.as_ptr() != Arc::as_ptr(generator) || offer.version != *version);
}

/// Runs `compile`, which is expected to take so many nanoseconds, and beside it offers that take about as long.
pub fn make_during<T>(compile_time: u64, compile: impl FnOnce() -> T) -> T {
    let has_room = cores::count() > 1 && Cache::get().is_some();
    let chosen = if has_room { take_offers(compile_time + compile_time / 4) } else { Vec::new() };
    if chosen.is_empty() {
        return compile();
    }
    let (running, ended) = mpsc::channel::<()>();
    let make = move || {
        let _running = running;
        for Offer { generator, version, .. } in chosen {
            // After a failure the kernel tries by itself, and then reports it.
            if let Some(generator) = generator.upgrade()
                && generator.generate(&version, Urgency::Background).is_ok()
            {
                generator.close_order(&version);
            }
        }
    };
    // Without a thread the orders are still in the ledger.
    let _ = process::spawn("ferrocl-compile", make);
    let outcome = compile();
    // This fails, and so returns, when the sender is gone.
    let _ = ended.recv();
    outcome
}

/// The latest offers that fit into so many nanoseconds. Earlier ones are likelier to be for kernels that ran only once.
fn take_offers(mut room: u64) -> Vec<Offer> {
    let (mut offers, mut chosen) = (lock(offers()), Vec::new());
    offers.retain(|offer| offer.generator.strong_count() > 0);
    while let Some(index) = offers.iter().rposition(|offer| offer.compile_time <= room) {
        room -= offers[index].compile_time;
        chosen.push(offers.remove(index));
    }
    chosen
}
