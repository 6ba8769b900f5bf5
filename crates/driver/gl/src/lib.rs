//! Reads and writes the objects of a program's OpenGL context.
//!
//! All work is done in a context of our own, which shares the program's objects and is current on a thread of our own.
//! So the program's state, bindings and current context never change. OpenGL is loaded when sharing starts.

#[macro_use]
mod functions;

mod attributes;
mod copy;
mod egl;
mod formats;
mod glx;
mod names;
mod object;

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use ferrocl_os::process;
use functions::Gl;
pub use object::{Layout, Object, Pixels};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// OpenGL is absent, or the display and context are not valid.
    Context,
    /// The object is unknown, empty, incomplete, of another kind, or no longer as it was.
    Object,
    Target,
    Level,
    Format,
    Multisampled,
}

pub type Result<T> = std::result::Result<T, Error>;

/// The address of a display.
#[derive(Clone, Copy, Debug)]
pub enum Display {
    Egl(usize),
    Glx(usize),
}

/// Our context, in the terms of one window system.
trait Binding: Send + Sync {
    /// Makes it current on this thread, and loads its functions.
    fn enter(&self) -> Result<Gl>;

    /// Destroys it, on the thread that entered it.
    fn leave(&self);

    /// Whether this thread has a current context on the same display.
    fn is_current(&self) -> bool;

    /// Whether this thread can tell that [`Self::leave`] is still safe.
    fn can_leave(&self) -> bool;
}

enum Request {
    Run(Box<dyn FnOnce(&Gl) + Send>),
    Stop { leave: bool },
}

pub struct Share {
    binding: Arc<dyn Binding>,
    requests: mpsc::Sender<Request>,
    thread: Option<JoinHandle<()>>,
    finish: unsafe extern "C" fn(),
    /// The generation of the process that has the thread. A forked child does not.
    generation: u32,
}

impl Share {
    /// # Safety
    /// An X display must be open, and stay so while the share is in use.
    pub unsafe fn open(display: Display, context: usize) -> Result<Self> {
        let binding: Arc<dyn Binding> = match display {
            Display::Egl(display) => Arc::new(egl::Context::new(display, context)?),
            // SAFETY: the caller vouches for the display.
            Display::Glx(display) => Arc::new(unsafe { glx::Context::new(display, context) }?),
        };
        let ((requests, inbox), (started, start)) = (mpsc::channel(), mpsc::channel());
        let own = binding.clone();
        let thread = process::spawn("ferrocl-gl", move || serve(&*own, &started, &inbox)).or(Err(Error::Context))?;
        let finish = start.recv().or(Err(Error::Context))?;
        Ok(Self { binding, requests, thread: Some(thread), finish, generation: process::generation() })
    }

    /// Whether the calling thread has a current context of the program.
    pub fn is_current(&self) -> bool {
        self.binding.is_current()
    }

    /// Waits for the commands of the calling thread's context, if it has one.
    pub fn finish_current(&self) {
        if self.is_current() {
            // SAFETY: a context is current.
            unsafe { (self.finish)() };
        }
    }

    fn run<T: Send + 'static>(&self, task: impl FnOnce(&Gl) -> Result<T> + Send + 'static) -> Result<T> {
        if self.generation != process::generation() {
            return Err(Error::Context);
        }
        let (reply, answer) = mpsc::channel();
        let request = Request::Run(Box::new(move |gl| drop(reply.send(task(gl)))));
        self.requests.send(request).or(Err(Error::Context))?;
        answer.recv().unwrap_or(Err(Error::Context))
    }

    pub fn describe(&self, object: Object) -> Result<Layout> {
        self.finish_current();
        self.run(move |gl| object.bound(gl, Ok))
    }

    /// Copies the object to memory whose rows lie `row_pitch` apart, with no gap between slices.
    ///
    /// # Safety
    /// The memory must be valid for an object of this layout.
    pub unsafe fn read(&self, object: Object, layout: Layout, address: u64, row_pitch: u64) -> Result<()> {
        let host = copy::Host { address, row_pitch };
        // SAFETY: the caller vouches for the memory, and waits here.
        self.run(move |gl| object.unchanged(gl, layout, || unsafe { copy::read(gl, object, layout, host) }))
    }

    /// The reverse of [`Self::read`]. The object has its new content when this returns.
    ///
    /// # Safety
    /// As for [`Self::read`].
    pub unsafe fn write(&self, object: Object, layout: Layout, address: u64, row_pitch: u64) -> Result<()> {
        let host = copy::Host { address, row_pitch };
        // SAFETY: the caller vouches for the memory, and waits here.
        self.run(move |gl| object.unchanged(gl, layout, || unsafe { copy::write(gl, object, layout, host) }))
    }

    /// Calls `then` when a fence has been reached. The program may delete the fence as soon as this returns.
    pub fn after_fence(&self, fence: usize, then: impl FnOnce() + Send + 'static) -> Result<()> {
        self.finish_current();
        self.run(move |gl| gl.wait_for_fence(fence))?;
        let request = Request::Run(Box::new(move |gl| {
            gl.finish();
            then();
        }));
        self.requests.send(request).or(Err(Error::Context))
    }
}

fn serve(binding: &dyn Binding, started: &mpsc::Sender<unsafe extern "C" fn()>, inbox: &mpsc::Receiver<Request>) {
    let Ok(gl) = binding.enter() else { return binding.leave() };
    let _ = started.send(gl.calls.glFinish);
    for request in inbox {
        match request {
            Request::Run(task) => task(&gl),
            Request::Stop { leave: true } => return binding.leave(),
            Request::Stop { leave: false } => return,
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.generation != process::generation() {
            return std::mem::forget(self.thread.take());
        }
        // The program's thread waits meanwhile, since its display may not be safe for two threads.
        let thread = self.thread.take().filter(|own| own.thread().id() != thread::current().id());
        let leave = thread.is_some() && self.binding.can_leave();
        if self.requests.send(Request::Stop { leave }).is_ok() && leave {
            drop(thread.map(JoinHandle::join));
        }
    }
}
