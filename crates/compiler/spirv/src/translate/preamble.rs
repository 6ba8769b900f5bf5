//! What a module requires, and its entry points.

use std::collections::{HashMap, HashSet};
use std::ffi::CStr;

use spirv::{AddressingModel, Capability, ExecutionMode, ExecutionModel, MemoryModel, Op};

use crate::binary::{Id, Instruction};
use crate::{Result, support};

const DEBUG_SETS: [&str; 4] = ["NonSemantic.", "OpenCL.DebugInfo.", "DebugInfo", "SPIRV.debug"];

#[derive(Default)]
pub struct Preamble<'a> {
    capabilities: Vec<u32>,
    extensions: Vec<&'static CStr>,
    declared: HashSet<Capability>,
    /// What the module declares and the device lacks, by name.
    pub lacking: Vec<String>,
    ignored_sets: HashSet<Id>,
    pub standard_sets: HashSet<Id>,
    pub entry_points: Vec<(Id, String)>,
    pub kernel_names: HashSet<String>,
    /// The execution modes of each function, read up to their numbers.
    pub modes: HashMap<Id, Vec<Instruction<'a>>>,
    contraction_off: bool,
}

impl<'a> Preamble<'a> {
    pub fn new(version @ (major, minor): (u8, u8), features: &[String]) -> Result<Self> {
        let [.., (_, latest)] = support::VERSIONS;
        if !support::VERSIONS.contains(&version) {
            return Err(invalid!("SPIR-V {major}.{minor} is not supported, only 1.0 to 1.{latest}"));
        }
        let (capabilities, extensions) = (support::capabilities(features), support::extensions(features));
        Ok(Self { capabilities, extensions, ..Self::default() })
    }

    pub fn add(&mut self, instruction: &mut Instruction<'a>) -> Result<()> {
        match instruction.op {
            Op::Capability => self.capability(instruction.word()?),
            Op::Extension => {
                let name = instruction.string()?;
                if !self.extensions.iter().any(|known| known.to_bytes() == name.as_bytes()) {
                    self.lacking.push(format!("extension {name}"));
                }
                Ok(())
            }
            Op::ExtInstImport => {
                self.import(instruction.word()?, &instruction.string()?);
                Ok(())
            }
            Op::MemoryModel => {
                let addressing = instruction.choice(AddressingModel::from_u32)?;
                require(addressing == AddressingModel::Physical64, format_args!("addressing model {addressing:?}"))?;
                let memory = instruction.choice(MemoryModel::from_u32)?;
                require(memory == MemoryModel::OpenCL, format_args!("memory model {memory:?}"))
            }
            Op::EntryPoint => self.entry_point(instruction),
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.modes.entry(instruction.word()?).or_default().push(*instruction);
                let mode = ExecutionMode::from_u32(instruction.word()?);
                self.contraction_off |=
                    matches!(mode, Some(ExecutionMode::ContractionOff | ExecutionMode::FPFastMathDefault));
                Ok(())
            }
            _ => Err(invalid!("this instruction is not supported outside a function")),
        }
    }

    fn capability(&mut self, number: u32) -> Result<()> {
        let capability = Capability::from_u32(number);
        self.declared.extend(capability);
        if !self.capabilities.contains(&number) {
            let name = capability.map_or(number.to_string(), |capability| format!("{capability:?}"));
            require(!capability.is_some_and(support::goes_unnoticed), format_args!("capability {name}"))?;
            self.lacking.push(format!("capability {name}"));
        }
        Ok(())
    }

    pub fn declares(&self, capability: Capability) -> bool {
        self.declared.contains(&capability)
    }

    /// For the types and instructions that the translator knows, but that not every device has.
    pub fn check_offered(&self, capability: Capability) -> Result<()> {
        require(self.capabilities.contains(&(capability as u32)), format_args!("capability {capability:?}"))
    }

    fn import(&mut self, id: Id, name: &str) {
        if name == "OpenCL.std" {
            self.standard_sets.insert(id);
        } else if DEBUG_SETS.iter().any(|prefix| name.starts_with(prefix)) {
            self.ignored_sets.insert(id);
        } else {
            self.lacking.push(format!("instruction set {name}"));
        }
    }

    fn entry_point(&mut self, instruction: &mut Instruction) -> Result<()> {
        let model = instruction.choice(ExecutionModel::from_u32)?;
        require(model == ExecutionModel::Kernel, format_args!("execution model {model:?}"))?;
        let (function, name) = (instruction.word()?, instruction.string()?);
        if name.is_empty() || !self.kernel_names.insert(name.clone()) {
            return Err(invalid!("the kernel name `{name}` is empty or used twice"));
        }
        self.entry_points.push((function, name));
        Ok(())
    }

    /// Debug information may stand almost anywhere.
    pub fn is_ignored(&self, mut instruction: Instruction) -> bool {
        match instruction.op {
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                instruction.words().is_ok_and(|[_, _, set]| self.ignored_sets.contains(&set))
            }
            Op::Nop => instruction.unknown_opcode.is_none(),
            op => matches!(op, Op::Line | Op::NoLine | Op::ModuleProcessed),
        }
    }

    /// Only an entry point can forbid contraction, so the functions of a library might be called by one that does.
    pub fn may_contract(&self) -> bool {
        !self.contraction_off && !self.entry_points.is_empty()
    }
}

fn require(is_supported: bool, what: std::fmt::Arguments) -> Result<()> {
    if is_supported { Ok(()) } else { Err(invalid!("the device does not support the {what}")) }
}
