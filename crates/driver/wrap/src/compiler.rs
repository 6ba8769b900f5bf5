//! Builds with the other driver's compiler.
//!
//! The `ir` of a program is the device's tag and then a [`Code`]. PoCL compiles every kernel when it is asked for an
//! executable's binary. So that stays with the driver until a program wants it, and the `ir` has a ticket instead.

use std::ffi::CString;
use std::sync::Arc;

use ferrocl_abi::message::{Built, Cause, Compile, Failure, Link, Source};
use ferrocl_abi::program::{self as abi, ProgramKind};
use ferrocl_device::{Capabilities, Compiler, Error, Features, Foreign};
use opencl_sys::*;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::device::Wrapped;
use crate::driver::{self, Program, Query, Refusal};
use crate::entry_points::{self, EntryPoints};
use crate::programs::Ticket;
use crate::signature;

/// Any change to [`Code`] needs a new one.
const FORMAT_VERSION: u8 = 1;
/// It makes the driver tell what a kernel's arguments are. It comes first, since the last option may lack its value.
const ARGUMENT_INFO: &[u8] = b"-cl-kernel-arg-info ";

type Result<T> = std::result::Result<T, Failure>;

#[derive(Serialize, Deserialize)]
pub struct Code {
    pub facts: Facts,
    pub body: Body,
}

/// What no driver tells of a program.
#[derive(Default, Serialize, Deserialize)]
pub struct Facts {
    /// Those that its binary is built with.
    pub options: CString,
    /// Whether the local size must divide the global size.
    uniform_groups: bool,
    entry_points: EntryPoints,
}

#[derive(Serialize, Deserialize)]
pub enum Body {
    Binary(ByteBuf),
    Ticket(Ticket),
}

/// `identity` tells the driver and the kind of device from all others.
pub fn binary_tag(identity: &[u8]) -> Vec<u8> {
    [Foreign::BINARY_PREFIX, &[FORMAT_VERSION], identity].concat()
}

fn tag_of(device: &Wrapped) -> &[u8] {
    device.description.foreign.as_ref().map_or(&[], |foreign| &foreign.binary_tag)
}

impl Code {
    pub fn read(device: &Wrapped, ir: &[u8]) -> ferrocl_device::Result<Self> {
        let code = ir.strip_prefix(tag_of(device)).and_then(|rest| postcard::from_bytes(rest).ok());
        code.ok_or_else(|| Error::OutOfResources("the binary is not for this device".into()))
    }

    pub fn write(&self, device: &Wrapped) -> Vec<u8> {
        postcard::to_extend(self, tag_of(device).to_vec()).expect("plain data can be serialized")
    }
}

fn failure(cause: impl ToString) -> Failure {
    Failure { cause: Cause::Program, log: format!("error: {}\n", cause.to_string()) }
}

fn c_string(bytes: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(bytes).map_err(|_| failure("an option or the name of a header has a zero byte"))
}

pub fn log_of(program: &Program) -> String {
    program.build_info().text(CL_PROGRAM_BUILD_LOG).unwrap_or_default()
}

/// Passes on the driver's log, or else names its error code.
fn refused(refusal: Refusal, log: String) -> Failure {
    let bad_options = [CL_INVALID_BUILD_OPTIONS, CL_INVALID_COMPILER_OPTIONS, CL_INVALID_LINKER_OPTIONS];
    let cause = if bad_options.contains(&refusal.code) { Cause::Options } else { Cause::Program };
    Failure { cause, log: if log.trim().is_empty() { failure(refusal).log } else { log } }
}

fn has_option(options: &[u8], is_it: impl Fn(&[u8]) -> bool) -> bool {
    options.split(u8::is_ascii_whitespace).any(is_it)
}

/// Only OpenCL C 1 has no other groups, and that is the default.
fn needs_uniform_groups(request: &Compile) -> bool {
    let is_later = |word: &[u8]| word.starts_with(b"-cl-std=") && !word.starts_with(b"-cl-std=CL1");
    let is_version_1 = matches!(request.source, Source::Text { .. }) && !has_option(&request.options, is_later);
    is_version_1 || has_option(&request.options, |word| word == b"-cl-uniform-work-group-size")
}

impl Wrapped {
    fn program_of(&self, source: &Source) -> Result<Program> {
        let context = self.context().map_err(failure)?;
        match source {
            Source::Text { text, .. } => context.program_of_source(text).map_err(failure),
            Source::SpirV { words, constants } if self.description.can(Capabilities::SPIRV) => {
                let constants = constants.iter().map(|(id, value)| (*id, &value[..]));
                // SAFETY: only a driver of OpenCL 3 has the capability.
                unsafe { context.program_of_spirv(words, constants) }.map_err(failure)
            }
            Source::SpirV { .. } => Err(failure("the device takes no SPIR-V")),
        }
    }

    /// Describes a program that the driver has built.
    fn built(&self, program: Program, kind: ProgramKind, facts: Facts) -> Result<Built> {
        let mut log = log_of(&program);
        let mut described = abi::Program {
            kind,
            options: facts.options.to_string_lossy().into(),
            ir: Vec::new(),
            kernels: Vec::new(),
            variables: abi::Variables::default(),
            refusals: Vec::new(),
        };
        if kind == ProgramKind::Executable {
            for mut kernel in program.kernels().map_err(failure)? {
                let name = kernel.text(CL_KERNEL_FUNCTION_NAME).map_err(failure)?;
                let (kinds, uniform_groups) =
                    (facts.entry_points.get(&name).map_or(&[][..], Vec::as_slice), facts.uniform_groups);
                match signature::of(&mut kernel, kinds, &self.description) {
                    Ok(signature) => described.kernels.push(abi::Kernel { name, uniform_groups, ..signature }),
                    Err(cause) => {
                        log += &format!("warning: the kernel `{name}` is left out: {cause}\n");
                        described.refusals.push(abi::Refusal { kernel: name, cause });
                    }
                }
            }
            if self.description.has(Features::PROGRAM_VARIABLES) {
                described.variables.size =
                    program.build_info().value(CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE).unwrap_or(0);
            }
            described.ir = Code { facts, body: Body::Ticket(self.programs.keep_executable(program)) }.write(self);
        } else {
            described.ir = Code { facts, body: Body::Binary(program.binary().map_err(failure)?.into()) }.write(self);
            self.programs.keep_object(&described.ir, program);
        }
        // Only the driver knows which files it has read.
        Ok(Built { program: described, log, files: Vec::new(), repeatable: false })
    }
}

impl Compiler for &'static Wrapped {
    fn compile(&self, request: &Compile) -> Result<Built> {
        let _hold = self.enter().map_err(failure)?;
        let (program, options) =
            (self.program_of(&request.source)?, c_string([ARGUMENT_INFO, &request.options].concat())?);
        let (kind, outcome) = if request.link {
            (ProgramKind::Executable, program.build(&options))
        } else {
            let context = self.context().map_err(failure)?;
            let header = |(name, text): &(ByteBuf, ByteBuf)| {
                Ok((c_string(&name[..])?, context.program_of_source(text).map_err(failure)?))
            };
            let headers = request.headers.iter().map(header).collect::<Result<Vec<_>>>()?;
            (ProgramKind::Object, program.compile(&options, &headers))
        };
        driver::note_use();
        outcome.map_err(|refusal| refused(refusal, log_of(&program)))?;
        let entry_points = match &request.source {
            Source::SpirV { words, .. } => entry_points::read(words),
            Source::Text { .. } => EntryPoints::new(),
        };
        self.built(program, kind, Facts { options, uniform_groups: needs_uniform_groups(request), entry_points })
    }

    fn link(&self, request: &Link) -> Result<Built> {
        let (_hold, context) = (self.enter().map_err(failure)?, self.context().map_err(failure)?);
        let (mut inputs, mut facts) = (Vec::new(), Facts::default());
        for input in &request.inputs {
            let code = Code::read(self, &input.ir).map_err(failure)?;
            let Body::Binary(binary) = &code.body else { return Err(failure("an input is an executable")) };
            let reloaded = || context.program_of_binary(binary).map(Arc::new).map_err(failure);
            inputs.push(self.programs.object(&input.ir).map_or_else(reloaded, Ok)?);
            facts.uniform_groups |= code.facts.uniform_groups;
            facts.entry_points.extend(code.facts.entry_points);
        }
        let is_library = has_option(&request.options, |word| word == b"-create-library");
        let given = c_string(request.options.trim_ascii())?;
        let (mut program, outcome) = context.link(&given, &inputs);
        // PoCL forgets the arguments unless a link with options asks for them too, which other drivers refuse.
        let may_have_forgotten = outcome.is_ok() && !is_library && !given.is_empty();
        if may_have_forgotten
            && program.as_ref().is_ok_and(signature::are_untold)
            && let (second, Ok(())) = context.link(&c_string([ARGUMENT_INFO, given.to_bytes()].concat())?, &inputs)
        {
            program = second;
        }
        driver::note_use();
        outcome.map_err(|refusal| refused(refusal, program.as_ref().map(log_of).unwrap_or_default()))?;
        let kind = if is_library { ProgramKind::Library } else { ProgramKind::Executable };
        self.built(program.map_err(failure)?, kind, facts)
    }
}
