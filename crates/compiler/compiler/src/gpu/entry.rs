//! The function that a GPU launches. It takes the kernel's arguments and then the grid.

use ferrocl_abi::code::Facts;
use ferrocl_abi::launch::Grid;
use ferrocl_abi::program::{Argument, ArgumentKind, Kernel};
use ferrocl_llvm::{Builder, Linkage, Place, Value};

use super::{Isa, primitives};
use crate::middle::{Unit, members, specialize};
use crate::portable::{LOCAL, PRIVATE};

const LOCAL_ALIGNMENT: u32 = 128;

pub struct Entry<'a> {
    pub function: Value,
    pub unit: Unit<'a>,
    pub isa: &'static Isa,
    /// The size of every block.
    pub fixed_size: Option<[u32; 3]>,
    /// The local memory that a launch adds: `scratch_bytes` for work-group functions, and then the local arguments.
    pub dynamic_memory: Value,
    pub scratch_bytes: u64,
    pub is_free_of_groups: bool,
    /// The work-items of each thread.
    pub coarsening_factor: u32,
    /// The arguments that the source calls `restrict`.
    pub restricted: Vec<bool>,
}

impl<'a> Entry<'a> {
    /// Blocks may reach past the range if the kernel is free of its groups, or coarsened.
    pub fn wrap(unit: Unit<'a>, isa: &'static Isa, is_free_of_groups: bool, scratch_bytes: u64) -> Self {
        let (Unit { module, kernel, version, .. }, body) = (unit, unit.function());
        let context = module.context();
        body.set_name("");
        body.set_linkage(Linkage::LLVMInternalLinkage);
        let dynamic_memory = module.add_variable("__local_arguments", context.int(8).array(0), LOCAL);
        let entry = Self {
            function: declare(body, kernel),
            unit,
            isa,
            fixed_size: specialize::local_size(&unit),
            dynamic_memory: dynamic_memory.aligned(LOCAL_ALIGNMENT),
            scratch_bytes,
            is_free_of_groups,
            coarsening_factor: version.width.unwrap_or(1),
            restricted: (0..kernel.arguments.len() as u32)
                .map(|index| body.has_attribute(Place::Parameter(index), "noalias"))
                .collect(),
        };

        let builder = context.builder();
        let [start, work, end] = [(); 3].map(|()| context.append_block(entry.function, ""));
        builder.move_to_end(start);
        builder.branch(builder.is_not_zero(builder.call(primitives::is_in_range(module), &[])), work, end);
        builder.move_to_end(work);
        let arguments: Vec<_> = (0..kernel.arguments.len() as u32).map(|index| entry.pass(&builder, index)).collect();
        builder.call(body, &arguments[..kernel.declared_arguments().len()]);
        builder.jump(end);
        builder.move_to_end(end);
        builder.ret(None);
        entry
    }

    pub fn grid(&self) -> Value {
        self.function.parameter(self.unit.kernel.arguments.len() as u32)
    }

    fn pass(&self, builder: &Builder, index: u32) -> Value {
        let (context, parameter) = (builder.context(), self.function.parameter(index));
        match self.unit.kernel.arguments[index as usize].kind {
            ArgumentKind::Local => {
                let offset = builder.and(parameter, context.i64(i64::from(i32::MAX) & -i64::from(LOCAL_ALIGNMENT)));
                builder.offset(builder.offset_by(self.dynamic_memory, self.scratch_bytes as i64), offset)
            }
            ArgumentKind::Global | ArgumentKind::Constant if self.unit.version.facts.aligned => {
                self.function.add_attribute(Place::Parameter(index), "align", Facts::ALIGNMENT);
                parameter
            }
            _ => parameter,
        }
    }
}

fn declare(body: Value, kernel: &Kernel) -> Value {
    let (module, context) = (body.module(), body.context());
    let own_type = |(parameter, argument): (Value, &Argument)| match argument.kind {
        ArgumentKind::Local => context.int(64),
        _ => parameter.ty(),
    };
    let mut types: Vec<_> = body.parameters().into_iter().zip(&kernel.arguments).map(own_type).collect();
    types.extend(members::types(context, kernel));
    types.push(context.pointer(PRIVATE));
    // PTX allows few characters in a name, and reserves many words.
    let name: String = kernel.name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let function = module.add_function(&format!("cl_{name}"), context.void().function(&types));
    function.add_attribute(Place::Function, "convergent", 0);
    function.add_attribute(Place::Function, "nounwind", 0);

    let by_value = |index: usize, bytes: u64, alignment: u64| {
        let place = Place::Parameter(index as u32);
        function.add_type_attribute(place, "byval", context.int(8).array(bytes.max(1)));
        function.add_attribute(place, "align", alignment);
    };
    for (index, argument) in kernel.arguments.iter().enumerate() {
        let place = Place::Parameter(index as u32);
        if let Some(ty) = body.attribute_type(place, "byval") {
            let alignment = body.attribute_value(place, "align").unwrap_or(1).max(module.alignment_of(ty).into());
            by_value(index, argument.size.into(), alignment);
        }
    }
    by_value(kernel.arguments.len(), size_of::<Grid>() as u64, align_of::<Grid>() as u64);
    function
}
