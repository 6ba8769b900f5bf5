//! The first format of program binaries. It has no refusals, no names of variables and no members of arguments.

use serde::Deserialize;

use crate::program::{self, Argument, ProgramKind};

#[derive(Deserialize)]
pub struct Program {
    kind: ProgramKind,
    options: String,
    #[serde(with = "serde_bytes")]
    ir: Vec<u8>,
    kernels: Vec<Kernel>,
    variables: Variables,
}

#[derive(Deserialize)]
struct Variables {
    size: u64,
    alignment: u64,
    initializer: Option<String>,
    finalizer: Option<String>,
}

#[derive(Deserialize)]
struct Kernel {
    name: String,
    hidden: bool,
    arguments: Vec<Argument>,
    arguments_size: u32,
    attributes: String,
    required_local_size: Option<[u32; 3]>,
    required_sub_group_size: Option<u32>,
    uniform_groups: bool,
    flushes_denormals: bool,
    local_bytes: u64,
    private_bytes: u64,
    prints: bool,
    enqueues: bool,
}

impl From<Program> for program::Program {
    fn from(Program { kind, options, ir, kernels, variables }: Program) -> Self {
        let Variables { size, alignment, initializer, finalizer } = variables;
        let variables = program::Variables { size, alignment, initializer, finalizer, named: Vec::new() };
        Self {
            kind,
            options,
            ir,
            kernels: kernels.into_iter().map(Into::into).collect(),
            variables,
            refusals: Vec::new(),
        }
    }
}

impl From<Kernel> for program::Kernel {
    fn from(kernel: Kernel) -> Self {
        Self {
            name: kernel.name,
            hidden: kernel.hidden,
            arguments: kernel.arguments,
            arguments_size: kernel.arguments_size,
            attributes: kernel.attributes,
            required_local_size: kernel.required_local_size,
            required_sub_group_size: kernel.required_sub_group_size,
            uniform_groups: kernel.uniform_groups,
            flushes_denormals: kernel.flushes_denormals,
            local_bytes: kernel.local_bytes,
            private_bytes: kernel.private_bytes,
            prints: kernel.prints,
            enqueues: kernel.enqueues,
            members: 0,
        }
    }
}
