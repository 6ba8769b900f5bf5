//! Keeps compilers for later requests, and limits how many run at once.

use std::sync::{Condvar, Mutex, PoisonError};

use ferrocl_abi::message::{Request, Response};
use ferrocl_abi::wire::Greeting;

use super::child::{Child, memory_limits};
use super::install::Installed;
use ferrocl_os::cores;
use ferrocl_os::process::{PerProcess, lock};

const MOST_AWAITED: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// The host program waits for the answer.
    Awaited,
    /// Made [`in_background`](super::in_background). It takes no place from an awaited request.
    Background,
}

struct Pool {
    idle: Mutex<Vec<Child>>,
    free_places: Mutex<usize>,
    place_freed: Condvar,
}

/// The right to keep one compiler busy with an awaited request.
struct Place<'a>(&'a Pool);

impl Pool {
    fn get() -> &'static Self {
        static POOL: PerProcess<Pool> = PerProcess::new();
        POOL.get_or_init(|| {
            let places = cores::count().clamp(2, MOST_AWAITED);
            Self { idle: Mutex::default(), free_places: Mutex::new(places), place_freed: Condvar::new() }
        })
    }

    fn take_place(&self) -> Place<'_> {
        let free = self.place_freed.wait_while(lock(&self.free_places), |free| *free == 0);
        *free.unwrap_or_else(PoisonError::into_inner) -= 1;
        Place(self)
    }

    /// The compiler that was used last is the warmest, and taking it lets the others idle out.
    fn take_idle(&self) -> Option<Child> {
        let mut idle = lock(&self.idle);
        *idle = idle.drain(..).filter_map(Child::if_alive).collect();
        idle.pop()
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        *lock(&self.0.free_places) += 1;
        self.0.place_freed.notify_one();
    }
}

pub fn ask(installed: &Installed, request: &Request, urgency: Urgency) -> Result<(Response, Greeting), String> {
    let pool = Pool::get();
    let _place = (urgency == Urgency::Awaited).then(|| pool.take_place());
    let outcome = match pool.take_idle().map(|child| child.ask(request)) {
        Some(outcome) if !outcome.as_ref().is_err_and(|loss| loss.worth_retrying) => outcome,
        _ => {
            let path = &installed.path;
            let explain = |error| format!("cannot start {}: {error}{}", path.display(), memory_limits());
            Child::start(path).map_err(explain)?.ask(request)
        }
    };
    let (child, response, greeting) = outcome.map_err(|loss| loss.cause)?;
    if let (Request::Generate(_), Response::Failed(_)) = (request, &response) {
        // The program was sound, so the cause may lie in this compiler, such as a limit that it has inherited.
        child.dismiss();
    } else {
        lock(&pool.idle).push(child);
    }
    Ok((response, greeting))
}
