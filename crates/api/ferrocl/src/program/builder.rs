//! Building programs.

use std::ffi::CString;
use std::fmt::Display;
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{self, Poll};
use std::thread::{self, JoinHandle};
use std::{panic, ptr};

use opencl_sys::cl_program;

use crate::handle::Handle;
use crate::signal::Signal;
use crate::{Code, Context, Declarations, Device, Element, Error, Program, Result};

/// What to build a [`Program`] from, and how.
///
/// ```no_run
/// # let queue = ferrocl::Queue::open()?;
/// let program = ferrocl::ProgramBuilder::source("kernel void f(global T *x) { *x = N; }")
///     .define("T", "unsigned int")
///     .define("N", 7)
///     .option("-cl-fast-relaxed-math")
///     .build(queue.context())?;
/// # Ok::<(), ferrocl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ProgramBuilder {
    input: Input,
    declarations: Declarations,
    defines: String,
    options: Vec<String>,
    constants: Vec<(u32, Vec<u8>)>,
}

#[derive(Clone, Debug)]
enum Input {
    Source(Vec<u8>),
    SpirV(Vec<u8>),
    Binaries(Vec<Vec<u8>>),
}

impl ProgramBuilder {
    fn new(input: Input) -> Self {
        Self {
            input,
            declarations: Declarations::new(),
            defines: String::new(),
            options: Vec::new(),
            constants: Vec::new(),
        }
    }

    /// From OpenCL C, as a string or as the bytes of a file.
    pub fn source(source: impl AsRef<[u8]>) -> Self {
        let source = source.as_ref();
        Self::new(Input::Source(source.strip_prefix(b"\xef\xbb\xbf").unwrap_or(source).into()))
    }

    /// From a SPIR-V module.
    pub fn spirv(module: impl Into<Vec<u8>>) -> Self {
        Self::new(Input::SpirV(module.into()))
    }

    /// From what [`Program::binaries`] gave: one for each device of the context.
    pub fn binaries(binaries: Vec<Vec<u8>>) -> Self {
        Self::new(Input::Binaries(binaries))
    }

    /// Defines a macro before the source. The value may hold spaces, quotes and line breaks.
    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        self.defines += &format!("#define {name} {}\n", value.to_string().replace(['\r', '\n'], " "));
        self
    }

    /// Declares a struct before the source, and enables the extensions that the type needs.
    pub fn declare<T: Element>(mut self) -> Self {
        self.declarations.add::<T>();
        self
    }

    /// Adds a folder in which `#include` looks.
    pub fn include(self, folder: impl AsRef<Path>) -> Self {
        let folder = folder.as_ref().display().to_string();
        self.option(if folder.contains(char::is_whitespace) {
            format!("-I \"{folder}\"")
        } else {
            format!("-I {folder}")
        })
    }

    /// Adds options as `clBuildProgram` takes them.
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Sets a specialisation constant of a SPIR-V module to these bytes.
    pub fn constant(mut self, id: u32, bytes: impl Into<Vec<u8>>) -> Self {
        self.constants.push((id, bytes.into()));
        self
    }

    /// Builds for all devices of `context`. If the compiler refuses, the error carries its log.
    pub fn build(&self, context: &Context) -> Result<Program> {
        let driver = context.driver();
        let mut options = self.options.clone();
        if matches!(self.input, Input::Source(_)) {
            options.push("-cl-kernel-arg-info".into());
        }
        let options =
            CString::new(options.join(" ")).map_err(|_| Error::Invalid("an option holds a zero byte".into()))?;
        // SAFETY: the program comes with one reference.
        let program = Program(unsafe { Handle::adopt(driver, self.create(context)?) });
        let raw = program.as_raw();
        for (id, bytes) in &self.constants {
            // SAFETY: the driver copies that many bytes.
            unsafe { call!(driver, clSetProgramSpecializationConstant(raw, *id, bytes.len(), bytes.as_ptr().cast())) }?;
        }
        // SAFETY: the options end in a zero, and with no callback the call blocks.
        match unsafe { call!(driver, clBuildProgram(raw, 0, ptr::null(), options.as_ptr(), None, ptr::null_mut())) } {
            Err(Error::Call { code: code @ (Code::BUILD_PROGRAM_FAILURE | Code::INVALID_BUILD_OPTIONS), .. }) => {
                Err(Error::Build { code, log: program.log().unwrap_or_default() })
            }
            built => built.map(|()| program),
        }
    }

    /// Builds on a thread of its own.
    pub fn build_in_background(self, context: &Context) -> Result<PendingProgram> {
        let (context, signal) = (context.clone(), Arc::new(Signal::new()));
        let sender = signal.clone();
        // Drivers that compile in process need more stack than Rust gives a thread.
        let thread = thread::Builder::new().name("ferrocl-build".into()).stack_size(16 << 20).spawn(move || {
            let built = self.build(&context);
            sender.set(built.clone());
            built
        });
        Ok(PendingProgram {
            thread: thread.map_err(|error| Error::Unsupported(format!("cannot start a thread: {error}")))?,
            signal,
        })
    }

    fn create(&self, context: &Context) -> Result<cl_program> {
        let (driver, raw) = (context.driver(), context.as_raw());
        match &self.input {
            Input::Source(source) => {
                let prelude = format!("{}{}", self.declarations, self.defines);
                let restart = if prelude.is_empty() { "" } else { "#line 1\n" };
                let text = [prelude.as_bytes(), restart.as_bytes(), source, b"\n"].concat();
                // SAFETY: there is one string, of that length.
                unsafe { create!(driver, clCreateProgramWithSource(raw, 1, &mut text.as_ptr().cast(), &text.len())) }
            }
            // SAFETY: the module has that length.
            Input::SpirV(module) => unsafe {
                create!(driver, clCreateProgramWithIL(raw, module.as_ptr().cast(), module.len()))
            },
            Input::Binaries(binaries) => {
                let devices = context.devices()?;
                Error::check_length("the list of binaries", devices.len(), binaries.len())?;
                let ids: Vec<_> = devices.iter().map(Device::as_raw).collect();
                let (lengths, mut starts): (Vec<_>, Vec<_>) = binaries.iter().map(|it| (it.len(), it.as_ptr())).unzip();
                let (count, starts) = (ids.len() as u32, starts.as_mut_ptr());
                // SAFETY: the three lists are equally long.
                unsafe {
                    create!(
                        driver,
                        clCreateProgramWithBinary(raw, count, ids.as_ptr(), lengths.as_ptr(), starts, ptr::null_mut())
                    )
                }
            }
        }
    }
}

/// A program that is being built in the background. It can be awaited, on any executor.
#[must_use]
pub struct PendingProgram {
    thread: JoinHandle<Result<Program>>,
    signal: Arc<Signal<Result<Program>>>,
}

impl PendingProgram {
    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_ready(&self) -> bool {
        self.thread.is_finished()
    }

    /// Waits for the build.
    pub fn wait(self) -> Result<Program> {
        self.thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    }
}

impl Future for PendingProgram {
    type Output = Result<Program>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Self::Output> {
        self.signal.poll(context)
    }
}
