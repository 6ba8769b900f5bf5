//! Entry points. Each becomes a kernel that calls its function, described by the metadata that Clang would write.

use spirv::{AccessQualifier, Capability, ExecutionMode};

use super::Translator;
use super::annotations::FIRST_OF_EXTENSIONS;
use super::builder::Body;
use super::functions::Function;
use super::types::{BOOL, Handle, Number, Space, Type};
use super::value::{Value, list, quoted};
use crate::Result;
use crate::binary::{Id, Instruction};

/// The records of the functions that run when the program's variables are made and destroyed.
#[derive(Default)]
struct Lifetime {
    initializers: Vec<String>,
    finalizers: Vec<String>,
}

fn is_lifetime(mode: ExecutionMode) -> bool {
    matches!(mode, ExecutionMode::Initializer | ExecutionMode::Finalizer)
}

/// The modes of extensions that are hints, or that ask for what every device does anyway.
fn changes_nothing(mode: ExecutionMode) -> bool {
    use ExecutionMode::*;
    matches!(mode, DenormPreserve | SignedZeroInfNanPreserve | RoundingModeRTE | FPFastMathDefault)
        || matches!(mode, MaxWorkgroupSizeINTEL | MaxWorkDimINTEL | NoGlobalOffsetINTEL | NumSIMDWorkitemsINTEL)
        || matches!(mode, MaximumRegistersINTEL | MaximumRegistersIdINTEL | NamedMaximumRegistersINTEL)
}

impl Translator<'_> {
    pub fn kernels(&mut self) -> Result<()> {
        let mut lifetime = Lifetime::default();
        for (id, name) in std::mem::take(&mut self.preamble.entry_points) {
            if let Err(cause) = self.entry_point(id, &name, &mut lifetime) {
                let mut modes = self.preamble.modes.get(&id).into_iter().flatten();
                if modes.any(|&(mut mode)| mode.choice(ExecutionMode::from_u32).is_ok_and(is_lifetime)) {
                    return Err(cause);
                }
                self.stub(&format!("spir_kernel void @{}() #0", quoted(&name)), cause)?;
            }
        }
        self.list_procedures("ctors", &lifetime.initializers)?;
        self.list_procedures("dtors", &lifetime.finalizers)
    }

    fn entry_point(&mut self, id: Id, name: &str, lifetime: &mut Lifetime) -> Result<()> {
        let function = self.function(id)?;
        let mut metadata = self.describe_arguments(name, &function);
        // Compilers list the blocks that kernels enqueue, which take a generic pointer, as entry points too.
        let is_block = self.preamble.declares(Capability::DeviceEnqueue)
            && matches!(function.parameters.first(), Some((_, Type::Pointer { space: Space::Generic, .. })));
        let mut is_kernel = !is_block;
        for instruction in self.preamble.modes.get(&id).cloned().unwrap_or_default() {
            instruction.read(|instruction| {
                let mode = instruction.choice(ExecutionMode::from_u32)?;
                let record = format!("{{ i32, ptr, ptr }} {{ i32 65535, ptr {}, ptr null }}", function.symbol);
                is_kernel &= !is_lifetime(mode);
                self.spend(record.len() as u64)?;
                match mode {
                    ExecutionMode::Initializer => lifetime.initializers.push(record),
                    ExecutionMode::Finalizer => lifetime.finalizers.push(record),
                    _ => metadata += &self.describe_mode(mode, instruction)?,
                }
                Ok(())
            })?;
        }
        if is_kernel {
            self.kernel(name, &function, &metadata).map_err(|cause| invalid!("the kernel `{name}`: {cause}"))?;
        }
        Ok(())
    }

    fn list_procedures(&mut self, kind: &str, records: &[String]) -> Result<()> {
        if records.is_empty() {
            return Ok(());
        }
        let ty = format!("[{} x {{ i32, ptr, ptr }}]", records.len());
        self.write(format_args!("@llvm.global_{kind} = appending global {ty} [{}]", list(records)))
    }

    fn kernel(&mut self, name: &str, function: &Function, metadata: &str) -> Result<()> {
        if function.result != Type::Void {
            return Err(invalid!("a kernel returns nothing"));
        }
        self.body = Some(Body::default());
        let parameters = function.parameters.iter().map(|&(id, ty)| self.kernel_parameter(id, ty));
        let (declared, arguments): (Vec<_>, _) = parameters.collect::<Result<_>>()?;
        self.call_function(function, arguments)?;
        self.finish_function(
            &format!("spir_kernel void @{}({}) #0{metadata}", quoted(name), list(declared)),
            "ret void\n",
        )
    }

    /// The kernel's parameter, and what it passes on. Structs always come by address, as from Clang.
    fn kernel_parameter(&mut self, id: Id, ty: Type) -> Result<(String, Value)> {
        let by_value = match ty {
            Type::Struct { id: pointee, .. } | Type::Array(pointee) => {
                let address = self.body()?.register(Type::Pointer { space: Space::Private, pointee });
                return Ok((self.parameter(id, &address, true)?, self.emit(ty, format_args!("load {ty}, {address}"))?));
            }
            Type::Pointer { space: Space::Private, .. } => true,
            // The host can only mean global memory.
            Type::Pointer { space: Space::Generic, pointee } => {
                let address = self.body()?.register(Type::Pointer { space: Space::Global, pointee });
                return Ok((self.parameter(id, &address, false)?, self.move_to(&address, Space::Generic)?));
            }
            Type::Pointer { .. } => false,
            Type::Number(number) if number.scalar() != BOOL => false,
            Type::Image(_) | Type::Pipe(_) | Type::Handle(Handle::Sampler | Handle::Queue) => false,
            _ => return Err(invalid!("the host cannot pass the argument %{id}")),
        };
        let value = self.body()?.register(ty);
        Ok((self.parameter(id, &value, by_value)?, value))
    }

    fn describe_arguments(&self, name: &str, function: &Function) -> String {
        let parameters = || function.parameters.iter().copied();
        let mut metadata = column("base_type", parameters().map(|(_, ty)| base_type(ty)))
            + &column("access_qual", parameters().map(|(_, ty)| access(ty)))
            + &column("type_qual", parameters().map(|(id, ty)| self.qualifiers(id, ty)));
        let names: Option<Vec<_>> = parameters().map(|(id, _)| self.annotations.names.get(&id)).collect();
        let types = self.annotations.argument_types.get(name).map(|types| types.split_terminator(','));
        if let Some((names, types)) = names.zip(types).filter(|(names, types)| names.len() == types.clone().count()) {
            metadata += &(column("name", names) + &column("type", types));
        }
        metadata
    }

    fn qualifiers(&self, id: Id, ty: Type) -> String {
        let decorations = self.annotations.of(id);
        let is_pointer = ty.pointer().is_ok_and(|(space, _)| space != Space::Private);
        let words = [
            (matches!(ty, Type::Pipe(_)), "pipe"),
            (is_pointer && decorations.restrict, "restrict"),
            (is_pointer && decorations.constant, "const"),
            (is_pointer && decorations.volatile, "volatile"),
        ];
        words.iter().filter(|word| word.0).map(|word| word.1).collect::<Vec<_>>().join(" ")
    }

    fn describe_mode(&mut self, mode: ExecutionMode, instruction: &mut Instruction) -> Result<String> {
        let (kind, count) = match mode {
            ExecutionMode::LocalSize | ExecutionMode::LocalSizeId => ("reqd_work_group_size", 3),
            ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId => ("work_group_size_hint", 3),
            ExecutionMode::SubgroupSize => ("intel_reqd_sub_group_size", 1),
            ExecutionMode::VecTypeHint => return type_hint(instruction.word()?),
            _ if (mode as u32) < FIRST_OF_EXTENSIONS || changes_nothing(mode) => return Ok(String::new()),
            _ => return Err(invalid!("the execution mode {mode:?} is not supported")),
        };
        let by_id = matches!(mode, ExecutionMode::LocalSizeId | ExecutionMode::LocalSizeHintId);
        let size = |_| {
            let size = if by_id { self.operand(instruction)?.known()? } else { instruction.word()?.into() };
            let size = u32::try_from(size).ok().filter(|&size| size > 0);
            size.map(Value::int).ok_or_else(|| invalid!("a size is zero or takes over 32 bits"))
        };
        Ok(format!(" !{kind} !{{{}}}", list((0..count).map(size).collect::<Result<Vec<_>>>()?)))
    }
}

fn column(kind: &str, entries: impl IntoIterator<Item: AsRef<str>>) -> String {
    let entries = entries.into_iter().map(|entry| format!("!{}", quoted(entry.as_ref())));
    format!(" !kernel_arg_{kind} !{{{}}}", list(entries))
}

/// Only the opaque types are named: IR tells the others apart.
fn base_type(ty: Type) -> String {
    match ty {
        Type::Image(image) => format!("{}_t", image.name()),
        Type::Handle(Handle::Sampler) => "sampler_t".to_owned(),
        Type::Handle(Handle::Queue) => "queue_t".to_owned(),
        _ => String::new(),
    }
}

fn access(ty: Type) -> &'static str {
    let access = match ty {
        Type::Image(image) => image.access,
        Type::Pipe(access) => access,
        _ => return "none",
    };
    match access {
        AccessQualifier::ReadOnly => "read_only",
        AccessQualifier::WriteOnly => "write_only",
        AccessQualifier::ReadWrite => "read_write",
    }
}

/// The low half of the word counts through the integers and then the floats, and the high half is the length.
fn type_hint(word: u32) -> Result<String> {
    let (is_float, bits) = match word & 0xffff {
        kind @ 0..4 => (false, 8 << kind),
        kind @ 4..7 => (true, 16 << (kind - 4)),
        kind => return Err(invalid!("{kind} is not a known type hint")),
    };
    let ty = Number { is_float, bits, lanes: (word >> 16).max(1) };
    Ok(format!(" !vec_type_hint !{{{ty} poison, i32 1}}"))
}
