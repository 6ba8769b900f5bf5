use std::fmt::Debug;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use ferrocl::{Kernel, Program, Queue, Result, UserEvent};
pub use ferrocl_testkit::queue;

pub const ADD: &str = "kernel void add(global int *x, int by) { x[get_global_id(0)] += by; }";

pub fn kernel(queue: &Queue, source: &str) -> Kernel {
    Program::build(queue.context(), source).unwrap().kernels().unwrap().remove(0)
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

/// A second queue of the same context, whose commands start only after a while.
pub fn slow_queue(queue: &Queue) -> Queue {
    let gate = UserEvent::new(queue.context()).unwrap();
    let slow = Queue::new(queue.context(), queue.device()).unwrap().after([&*gate]).unwrap();
    thread::spawn(|| {
        thread::sleep(Duration::from_millis(100));
        gate.complete().unwrap();
    });
    slow
}

pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (waker, mut future) = (Waker::from(Arc::new(Unpark(thread::current()))), Box::pin(future.into_future()));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}
