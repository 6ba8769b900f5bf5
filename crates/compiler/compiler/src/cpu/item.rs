//! The item function: the kernel, with all that it can ask about its launch as parameters.

use ferrocl_abi::code::NARROW_LIMIT;
use ferrocl_abi::launch::Image;
use ferrocl_abi::program::ArgumentKind;
use ferrocl_llvm::{Place, Type, Value};
use ferrocl_spmd::provenance;

use crate::middle::{Unit, members};
use crate::native;
use crate::portable::{GLOBAL, LOCAL};

const SCRATCH: &str = "__ferrocl_group_scratch";
/// The most work-items of a group that the device allows.
pub const LARGEST_GROUP: u32 = 4096;

/// The meaning of one parameter. Dimensions, arguments and variables go by their index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Input {
    Size(usize),
    Arena,
    /// Of the whole range.
    Items,
    /// The global id of the tile's first work-item.
    Origin(usize),
    Tile(usize),
    /// A 64-bit field of the launch record, by its offset.
    Field(usize),
    Launch,
    Memory,
    Variables,
    Argument(usize),
    /// The memory of an image argument.
    Texels(usize),
    /// A local variable, by its offset.
    Local(u64),
}

pub struct Item<'a> {
    pub function: Value,
    pub unit: Unit<'a>,
    pub inputs: Vec<Input>,
    /// Of the arguments that are passed as the address of a copy.
    pub structs: Vec<Option<Type>>,
    /// Of the declared arguments, without their `typedef`s.
    pub base_types: Vec<String>,
    pub local_bytes: u64,
    /// By name, since a pass may delete one, with their offsets.
    local_variables: Vec<(String, u64)>,
    pub scratch: Option<u64>,
}

impl<'a> Item<'a> {
    pub fn wrap(unit: Unit<'a>, sub_group_size: u32) -> Self {
        let (Unit { module, kernel, .. }, body) = (unit, unit.function());
        let context = module.context();
        let mut local_bytes = 0_u64;
        let mut reserve = |size: u64, alignment: u32| {
            // Whole cache lines suit vectors.
            let start = local_bytes.next_multiple_of(u64::from(alignment).max(if size >= 64 { 64 } else { 1 }));
            local_bytes = start + size.max(1);
            start
        };
        let is_local = |variable: &Value| variable.ty().address_space() == LOCAL && variable.is_used();
        let place = |variable: Value| {
            let ty = variable.content_type();
            if variable.name().is_empty() {
                variable.set_name("local");
            }
            (variable.name(), reserve(module.size_of(ty), variable.alignment().max(module.alignment_of(ty))))
        };
        let local_variables: Vec<_> = module.variables().into_iter().filter(is_local).map(place).collect();
        let scratch = module.function(SCRATCH).map(|_| reserve(8 * u64::from(LARGEST_GROUP / sub_group_size), 8));

        let (word, pointer) = (context.int(64), context.pointer(0));
        let mut inputs: Vec<_> = (0..3).map(|dimension| (Input::Size(dimension), context.int(32))).collect();
        inputs.extend([(Input::Arena, pointer), (Input::Items, word)]);
        inputs.extend([Input::Launch, Input::Memory].map(|input| (input, pointer)));
        inputs.push((Input::Variables, context.pointer(GLOBAL)));
        inputs.extend(
            (0..3).flat_map(|dimension| [Input::Origin(dimension), Input::Tile(dimension)]).map(|input| (input, word)),
        );
        inputs.extend(super::primitives::fields().map(|offset| (Input::Field(offset), word)));
        let first_argument = inputs.len();
        let types = body.parameters().into_iter().map(Value::ty).chain(members::types(context, kernel));
        inputs.extend(types.enumerate().map(|(index, ty)| (Input::Argument(index), ty)));
        let is_image = |&index: &usize| matches!(kernel.arguments[index].kind, ArgumentKind::Image { .. });
        let images = (0..kernel.arguments.len()).filter(is_image);
        inputs.extend(images.map(|index| (Input::Texels(index), context.pointer(GLOBAL))));
        let offsets = local_variables.iter().map(|&(_, offset)| offset).chain(scratch);
        inputs.extend(offsets.map(|offset| (Input::Local(offset), context.pointer(LOCAL))));
        let (inputs, types): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();

        body.set_name("");
        body.set_linkage(ferrocl_llvm::Linkage::LLVMInternalLinkage);
        let function = module.add_function(&format!("kernel.{}", kernel.name), context.void().function(&types));
        function.take_subprogram(body);
        let builder = context.builder();
        builder.move_to_end(context.append_block(function, ""));
        builder.call(body, &function.parameters()[first_argument..][..kernel.declared_arguments().len()]);
        builder.ret(None);
        let structs = (0..kernel.arguments.len() as u32)
            .map(|index| body.attribute_type(Place::Parameter(index), "byval"))
            .collect();
        let base_types = body.description("kernel_arg_base_type").unwrap_or_default();
        let base_types = base_types.into_iter().filter_map(Value::metadata_text).collect();
        let item = Self { function, unit, inputs, structs, base_types, local_bytes, local_variables, scratch };
        item.describe_records_of(function);
        item
    }

    pub fn index_of(&self, input: Input) -> u32 {
        self.inputs.iter().position(|&own| own == input).expect("each input has a parameter") as u32
    }

    pub fn get(&self, input: Input) -> Value {
        self.function.parameter(self.index_of(input))
    }

    /// The size and alignment of what an argument points to, if that never changes.
    pub fn record(&self, argument: usize) -> Option<(u64, u64)> {
        let module = self.function.module();
        match (self.structs[argument], self.unit.kernel.arguments[argument].kind) {
            (Some(ty), _) => Some((module.size_of(ty).max(1), 128)),
            (_, ArgumentKind::Image { .. }) => Some((size_of::<Image>() as u64, align_of::<Image>() as u64)),
            _ => None,
        }
    }

    /// `function` takes the same parameters as the item function.
    pub fn describe_records_of(&self, function: Value) {
        for argument in 0..self.structs.len() {
            if let Some((size, alignment)) = self.record(argument) {
                for (name, value) in [("noalias", 0), ("readonly", 0), ("dereferenceable", size), ("align", alignment)]
                {
                    function.add_attribute(Place::Parameter(self.index_of(Input::Argument(argument))), name, value);
                }
            }
        }
    }

    /// The parameters that stand for the kernel's arguments.
    pub fn arguments(&self) -> Vec<Value> {
        (0..self.unit.kernel.arguments.len()).map(|index| self.get(Input::Argument(index))).collect()
    }

    /// The symbol of a local variable.
    pub fn local_variable_at(&self, offset: u64) -> Option<&str> {
        self.local_variables.iter().find(|(_, own)| *own == offset).map(|(name, _)| &**name)
    }

    /// Puts parameters in place of local variables, since generated code owns no writable data.
    pub fn place_local_variables(&self) {
        for &(ref name, offset) in &self.local_variables {
            let Some(variable) = self.function.module().variable(name) else { continue };
            native::expand_constant_users(&[variable]);
            for user in variable.users().into_iter().filter(|user| user.is_instruction()) {
                user.replace_operand(variable, self.get(Input::Local(offset)));
            }
        }
    }

    /// The parameters that point into less than [`NARROW_LIMIT`] bytes.
    pub fn small_pointers(&self) -> Vec<u32> {
        if !provenance::keeps_offsets_in_objects(self.function) {
            return Vec::new();
        }
        let is_small = |input: Input| match input {
            Input::Local(_) => self.local_bytes < NARROW_LIMIT,
            Input::Texels(index) => self
                .unit
                .version
                .facts
                .image_formats
                .iter()
                .any(|&(at, format)| at as usize == index && format & Image::COMPACT != 0),
            Input::Argument(index) => match self.unit.kernel.arguments[index].kind {
                ArgumentKind::Global | ArgumentKind::Constant => self.unit.version.facts.narrow,
                ArgumentKind::Local => true,
                _ => self.record(index).is_some(),
            },
            _ => false,
        };
        (0..).zip(&self.inputs).filter(|&(_, &input)| is_small(input)).map(|(index, _)| index).collect()
    }
}
