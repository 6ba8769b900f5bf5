//! Programs and kernels. One round trip loads a program and tells all that its launches need to know.

use std::sync::Arc;

use ferrocl_abi::binary;
use ferrocl_abi::message::{Built, Cause, Compile, Failure, Link};
use ferrocl_abi::program::Program;
use ferrocl_device::{Compiler, DeviceKind, Executable, Kernel, KernelLimits, Owner, Result, grid};
use serde::Serialize;

use super::device::{LARGEST_COUNT, Port, RemoteDevice};
use super::includes;
use super::link::Handle;
use crate::protocol::{Answer, Id, KernelFacts, Question};

pub struct RemoteExecutable {
    port: Arc<Port>,
    handle: Handle,
    log: String,
    kernels: Vec<Result<KernelFacts>>,
}

/// The runtime divides by these numbers.
fn is_plausible(limits: &KernelLimits) -> bool {
    let counts = [limits.max_group_size, limits.preferred_group_multiple, limits.sub_group_size];
    counts.iter().all(|count| (1..=LARGEST_COUNT).contains(count))
}

impl RemoteExecutable {
    pub fn load(port: &Arc<Port>, program: &Program, owner: Owner) -> Result<Self> {
        let handle = Handle::new(&port.link);
        let question = Question::Load { device: port.index, program: handle.id, owner };
        match port.link.ask(question, &binary::encode(program))? {
            (Answer::Loaded { log, kernels }, _)
                if kernels.len() == program.kernels.len()
                    && kernels.iter().flatten().flat_map(|facts| &facts.limits).all(is_plausible) =>
            {
                Ok(Self { port: port.clone(), handle, log, kernels })
            }
            _ => Err(port.link.refuse_answer()),
        }
    }
}

impl Executable for RemoteExecutable {
    fn kernel(self: Arc<Self>, index: usize) -> Result<Arc<dyn Kernel>> {
        Ok(Arc::new(RemoteKernel { facts: self.kernels[index].clone()?, executable: self, index }))
    }

    fn log(&self) -> &str {
        &self.log
    }

    fn export(&self) -> Result<Option<Vec<u8>>> {
        let Port { link, index: device, description, .. } = &*self.port;
        // Portable IR is its own binary.
        if description.foreign.is_none() {
            return Ok(None);
        }
        match link.ask(Question::Export { device: *device, program: self.handle.id }, &[])? {
            (Answer::Exported(has_any), ir) => Ok(has_any.then_some(ir)),
            _ => Err(link.refuse_answer()),
        }
    }
}

pub struct RemoteKernel {
    executable: Arc<RemoteExecutable>,
    pub index: usize,
    facts: KernelFacts,
}

impl RemoteKernel {
    pub fn program(&self) -> Id {
        self.executable.handle.id
    }
}

impl Kernel for RemoteKernel {
    fn limits(&self) -> Result<KernelLimits> {
        self.facts.limits.clone()
    }

    /// The choice that the real device makes, without asking it.
    fn suggest_local_size(&self, global: [u64; 3], uniform: bool) -> [u64; 3] {
        let description = &self.executable.port.description;
        match (&self.facts.limits, description.kind) {
            (Ok(limits), DeviceKind::Cpu) => {
                grid::suggest_for_cpu(global, uniform, limits, description.compute_units.into())
            }
            (Ok(limits), _) => grid::Geometry { max_group_size: limits.max_group_size, ..description.geometry() }
                .suggest(global, uniform),
            (Err(_), _) => [1; 3],
        }
    }

    fn only_reads(&self, index: usize) -> bool {
        self.facts.only_reads.contains(&index)
    }

    fn sub_group_info(&self, name: u32, input: &[u64]) -> Result<Option<[u64; 3]>> {
        let Port { link, index: device, description, .. } = &*self.executable.port;
        // Ferrocl's own devices have nothing to add to their limits.
        if description.foreign.is_none() {
            return Ok(None);
        }
        let (device, program, kernel, input) = (*device, self.program(), self.index, input.into());
        match link.ask(Question::SubGroupInfo { device, program, kernel, name, input }, &[])? {
            (Answer::SubGroupInfo(answer), _) => Ok(answer),
            _ => Err(link.refuse_answer()),
        }
    }
}

fn failure(cause: impl std::fmt::Display) -> Failure {
    Failure { cause: Cause::Program, log: format!("error: {cause}\n") }
}

impl RemoteDevice {
    fn build(&self, question: Question, request: &impl Serialize) -> std::result::Result<Built, Failure> {
        let link = &self.port.link;
        let has_room =
            |program: &Program| program.kernels.iter().all(|it| u64::from(it.arguments_size) <= LARGEST_COUNT);
        match link.ask(question, &postcard::to_stdvec(request).map_err(failure)?).map_err(failure)? {
            (Answer::NotBuilt(failure), _) => Err(failure),
            (Answer::Built(log), bytes) => {
                let program = binary::decode(&bytes).ok().filter(has_room);
                let program = program.ok_or_else(|| failure(link.refuse_answer()))?;
                Ok(Built { program, log, files: Vec::new(), repeatable: false })
            }
            _ => Err(failure(link.refuse_answer())),
        }
    }
}

/// Another vendor's compiler, which runs on the server.
impl Compiler for RemoteDevice {
    fn compile(&self, request: &Compile) -> std::result::Result<Built, Failure> {
        self.build(Question::Compile { device: self.port.index }, &includes::expand(request).map_err(failure)?)
    }

    fn link(&self, request: &Link) -> std::result::Result<Built, Failure> {
        self.build(Question::Link { device: self.port.index }, request)
    }
}
