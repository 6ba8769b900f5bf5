//! Keeps compilers for later requests, and limits how many run at once.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use ferrocl_abi::message::Response;
use ferrocl_abi::wire::Greeting;

use super::Question;
use super::child::{Child, memory_limits};
use super::install::Installed;
use ferrocl_os::cores;
use ferrocl_os::process::{PerProcess, lock};

const MOST_AWAITED: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// The host program waits for the answer.
    Awaited,
    /// Made [`in_background`](super::in_background). It takes no permit from an awaited request.
    Background,
}

struct Pool {
    idle: Mutex<Vec<Child>>,
    /// How many compilers are answering a question.
    busy: AtomicUsize,
    free_permits: Mutex<usize>,
    permit_freed: Condvar,
}

/// The right to keep one compiler busy with an awaited request.
struct Permit<'a>(&'a Pool);

impl Pool {
    fn get() -> &'static Self {
        static POOL: PerProcess<Pool> = PerProcess::new();
        POOL.get_or_init(|| {
            let permits = cores::count().clamp(2, MOST_AWAITED);
            Self {
                idle: Mutex::default(),
                busy: AtomicUsize::new(0),
                free_permits: Mutex::new(permits),
                permit_freed: Condvar::new(),
            }
        })
    }

    fn take_permit(&self) -> Permit<'_> {
        let free = self.permit_freed.wait_while(lock(&self.free_permits), |free| *free == 0);
        *free.unwrap_or_else(PoisonError::into_inner) -= 1;
        Permit(self)
    }

    /// The compiler that was used last is the warmest, and taking it lets the others idle out.
    fn take_idle(&self) -> Option<Child> {
        let mut idle = lock(&self.idle);
        *idle = idle.drain(..).filter_map(Child::if_alive).collect();
        idle.pop()
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *lock(&self.0.free_permits) += 1;
        self.0.permit_freed.notify_one();
    }
}

/// Starts a compiler unless there is one. It does not wait for that to be ready.
pub fn keep_one_running(installed: &Installed) -> io::Result<()> {
    let pool = Pool::get();
    // A thread that is about to start one may not get that far, so only a compiler that exists counts.
    if pool.busy.load(Ordering::SeqCst) == 0 {
        let child = pool.take_idle().map_or_else(|| Child::start(&installed.path), Ok)?;
        lock(&pool.idle).push(child);
    }
    Ok(())
}

pub fn ask(installed: &Installed, question: Question<'_>, urgency: Urgency) -> Result<(Response, Greeting), String> {
    let pool = Pool::get();
    let _permit = (urgency == Urgency::Awaited).then(|| pool.take_permit());
    let ask = |child: Child| {
        pool.busy.fetch_add(1, Ordering::SeqCst);
        let outcome = child.ask(question);
        pool.busy.fetch_sub(1, Ordering::SeqCst);
        outcome
    };
    let outcome = match pool.take_idle().map(ask) {
        Some(outcome) if !outcome.as_ref().is_err_and(|loss| loss.worth_retrying) => outcome,
        _ => {
            let path = &installed.path;
            let explain = |error| format!("cannot start {}: {error}{}", path.display(), memory_limits());
            ask(Child::start(path).map_err(explain)?)
        }
    };
    let (child, response, greeting) = outcome.map_err(|loss| loss.cause)?;
    if question.code().is_some() && matches!(response, Response::Failed(_)) {
        // The program was sound, so the cause may lie in this compiler, such as a limit that it has inherited.
        child.dismiss();
    } else {
        lock(&pool.idle).push(child);
    }
    Ok((response, greeting))
}
