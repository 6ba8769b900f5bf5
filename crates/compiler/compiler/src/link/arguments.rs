//! Describes the arguments of a kernel and lays out its argument block.

use ferrocl_abi::program::{Access, Argument, ArgumentInfo, ArgumentKind, ImageShape};
use ferrocl_llvm::{Module, Place, Type, Value};

use crate::portable::{CONSTANT, LOCAL, PRIVATE};

const MOST_MEMBERS: usize = 32;
const LONGEST_ARRAY_OF_MEMBERS: u64 = 4;
const LARGEST_BLOCK_WITH_MEMBERS: u32 = 2048;

/// One kind of Clang's `kernel_arg_*` metadata, which SPIR-V may lack.
struct Column(Vec<Value>);

impl Column {
    fn of(kernel: Value, kind: &str) -> Self {
        Self(kernel.description(&format!("kernel_arg_{kind}")).unwrap_or_default())
    }

    fn get(&self, index: usize) -> Option<String> {
        self.0.get(index).and_then(|text| text.metadata_text())
    }
}

/// The arguments, each at its natural alignment, and the size of their block.
pub fn describe(kernel: Value) -> Result<(Vec<Argument>, u32), String> {
    let module = kernel.module();
    let [names, types, base_types, qualifiers, accesses] =
        ["name", "type", "base_type", "type_qual", "access_qual"].map(|kind| Column::of(kernel, kind));
    let mut arguments = Vec::new();
    let mut end = 0_u64;
    for (index, parameter) in kernel.parameters().into_iter().enumerate() {
        let place = Place::Parameter(index as u32);
        let qualifiers = qualifiers.get(index).unwrap_or_default();
        let has = |qualifier| qualifiers.split(' ').any(|word| word == qualifier);
        let (ty, kind) = match kernel.attribute_type(place, "byval") {
            Some(structure) => (structure, ArgumentKind::Value { integer: false }),
            None if has("pipe") => (parameter.ty(), ArgumentKind::Pipe { access: access(accesses.get(index)) }),
            None => {
                let base_type = base_types.get(index).unwrap_or_default();
                (parameter.ty(), kind_of(parameter.ty(), &base_type, access(accesses.get(index))))
            }
        };
        let info = names.get(index).zip(types.get(index)).map(|(name, type_name)| ArgumentInfo {
            name,
            type_name,
            is_const: has("const"),
            is_restrict: has("restrict"),
            is_volatile: has("volatile"),
        });
        let (offset, size) = (end.next_multiple_of(module.alignment_of(ty).into()), module.size_of(ty));
        end = offset.saturating_add(size);
        if u32::try_from(end).is_err() {
            return Err(format!("the arguments of `{}` are over the limit of 4 GiB", kernel.name()));
        }
        arguments.push(Argument { kind, offset: offset as u32, size: size as u32, info });
    }
    Ok((arguments, end as u32))
}

fn access(qualifier: Option<String>) -> Access {
    match qualifier.as_deref() {
        Some("write_only") => Access::WriteOnly,
        Some("read_write") => Access::ReadWrite,
        _ => Access::ReadOnly,
    }
}

fn kind_of(ty: Type, base_type: &str, access: Access) -> ArgumentKind {
    if !ty.is_pointer() {
        return ArgumentKind::Value { integer: ty.is_int() };
    }
    let shape = match base_type {
        "image1d_t" => ImageShape::Image1d,
        "image1d_buffer_t" => ImageShape::Image1dBuffer,
        "image1d_array_t" => ImageShape::Image1dArray,
        "image2d_t" => ImageShape::Image2d,
        "image2d_array_t" => ImageShape::Image2dArray,
        "image2d_depth_t" => ImageShape::Image2dDepth,
        "image2d_array_depth_t" => ImageShape::Image2dArrayDepth,
        "image3d_t" => ImageShape::Image3d,
        "sampler_t" => return ArgumentKind::Sampler,
        "queue_t" => return ArgumentKind::Queue,
        _ if ty.address_space() == LOCAL => return ArgumentKind::Local,
        _ if ty.address_space() == CONSTANT => return ArgumentKind::Constant,
        _ => return ArgumentKind::Global,
    };
    ArgumentKind::Image { shape, access }
}

/// The pointers and integers inside the structs among `declared`, as further arguments.
///
/// SYCL passes most of what a kernel captures in this way. Each member costs a launch a little, and a GPU has only 4 KiB
/// for arguments, so they are few, and pointers come first.
pub fn members(kernel: Value, declared: &[Argument]) -> Vec<Argument> {
    let mut found = Vec::new();
    for (index, argument) in (0..).zip(declared) {
        if argument.offset + argument.size > LARGEST_BLOCK_WITH_MEMBERS {
            return Vec::new();
        }
        if let Some(ty) = kernel.attribute_type(Place::Parameter(index), "byval") {
            add_members(kernel.module(), ty, argument.offset, &mut found);
        }
    }
    found.sort_by_key(|member| member.kind != ArgumentKind::Global);
    found.truncate(MOST_MEMBERS);
    found
}

fn add_members(module: Module, ty: Type, offset: u32, found: &mut Vec<Argument>) {
    let size = module.size_of(ty) as u32;
    if size == 0 {
        return;
    }
    if ty.is_struct() {
        for index in 0..ty.length() as u32 {
            add_members(module, ty.member(index), offset + module.offset_of(ty, index) as u32, found);
        }
    } else if ty.is_array() {
        // A longer one is a table, which kernels index by a variable.
        if ty.length() <= LONGEST_ARRAY_OF_MEMBERS {
            for start in (offset..offset + size).step_by(module.size_of(ty.element()) as usize) {
                add_members(module, ty.element(), start, found);
            }
        }
    } else if ty.is_pointer() && ![PRIVATE, LOCAL].contains(&ty.address_space()) {
        found.push(Argument { kind: ArgumentKind::Global, offset, size, info: None });
    } else if ty.is_int() && matches!(ty.bits(), 32 | 64) {
        found.push(Argument { kind: ArgumentKind::Value { integer: true }, offset, size, info: None });
    }
}
