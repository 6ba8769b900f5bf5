//! What the kernels of a SPIR-V module take. A driver need not tell that, and Intel's does not.

use std::collections::{BTreeMap, HashMap};

use ferrocl_abi::program::{Access, ArgumentKind, ImageShape};
use spirv::{AccessQualifier, Dim, Op, StorageClass};

use crate::driver::text_of;
use crate::signature::VALUE;

const HEADER_WORDS: usize = 5;

/// The kinds of each kernel's arguments, by its name.
pub type EntryPoints = BTreeMap<String, Vec<ArgumentKind>>;

/// The module has been checked to be whole. A kernel with a parameter of an unknown type is left out.
pub fn read(words: &[u32]) -> EntryPoints {
    let mut names: Vec<(u32, String)> = Vec::new();
    let mut types = HashMap::new();
    // Both the types of functions and the functions have their parameters here.
    let mut parameters: HashMap<u32, &[u32]> = HashMap::new();
    for (op, operands) in instructions(words) {
        match (op, operands) {
            (Op::EntryPoint, [_, function, name @ ..]) => {
                names.push((*function, text_of(&name.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())));
            }
            (Op::TypeFunction, [id, _, list @ ..]) => _ = parameters.insert(*id, list),
            (Op::Function, [_, id, _, signature]) => {
                parameters.extend(parameters.get(signature).map(|&list| (*id, list)))
            }
            (_, [id, rest @ ..]) => types.extend(kind_of(op, rest).map(|kind| (*id, kind))),
            _ => {}
        }
    }
    let kinds_of = |function| parameters.get(&function)?.iter().map(|id| types.get(id).copied()).collect::<Option<_>>();
    names.into_iter().filter_map(|(function, name)| Some((name, kinds_of(function)?))).collect()
}

fn instructions(words: &[u32]) -> impl Iterator<Item = (Op, &[u32])> {
    let mut rest = words.get(HEADER_WORDS..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (first, operands) = rest.split_off(..(*rest.first()? >> 16) as usize)?.split_first()?;
        Some((Op::from_u32(first & 0xffff).unwrap_or(Op::Nop), operands))
    })
}

/// `operands` follow the type's id.
fn kind_of(op: Op, operands: &[u32]) -> Option<ArgumentKind> {
    Some(match (op, operands) {
        (Op::TypeInt | Op::TypeFloat | Op::TypeVector | Op::TypeStruct | Op::TypeArray, _) => VALUE,
        (Op::TypePointer | Op::TypeUntypedPointerKHR, [class, ..]) => match StorageClass::from_u32(*class)? {
            StorageClass::CrossWorkgroup => ArgumentKind::Global,
            StorageClass::UniformConstant => ArgumentKind::Constant,
            StorageClass::Workgroup => ArgumentKind::Local,
            // A struct that is passed by value.
            StorageClass::Function => VALUE,
            _ => return None,
        },
        (Op::TypeImage, &[_, dimensions, depth, arrayed, 0, _, _, access]) => {
            ArgumentKind::Image { shape: shape_of(dimensions, depth == 1, arrayed == 1)?, access: access_of(access)? }
        }
        (Op::TypeSampler, _) => ArgumentKind::Sampler,
        (Op::TypePipe, &[access]) => ArgumentKind::Pipe { access: access_of(access)? },
        (Op::TypeQueue, _) => ArgumentKind::Queue,
        _ => return None,
    })
}

fn shape_of(dimensions: u32, is_depth: bool, is_array: bool) -> Option<ImageShape> {
    Some(match (Dim::from_u32(dimensions)?, is_depth, is_array) {
        (Dim::Dim1D, _, false) => ImageShape::Image1d,
        (Dim::Dim1D, _, true) => ImageShape::Image1dArray,
        (Dim::DimBuffer, ..) => ImageShape::Image1dBuffer,
        (Dim::Dim2D, false, false) => ImageShape::Image2d,
        (Dim::Dim2D, false, true) => ImageShape::Image2dArray,
        (Dim::Dim2D, true, false) => ImageShape::Image2dDepth,
        (Dim::Dim2D, true, true) => ImageShape::Image2dArrayDepth,
        (Dim::Dim3D, ..) => ImageShape::Image3d,
        _ => return None,
    })
}

fn access_of(qualifier: u32) -> Option<Access> {
    Some(match AccessQualifier::from_u32(qualifier)? {
        AccessQualifier::ReadOnly => Access::ReadOnly,
        AccessQualifier::WriteOnly => Access::WriteOnly,
        AccessQualifier::ReadWrite => Access::ReadWrite,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn module() -> Vec<u32> {
        let instructions: [(Op, &[u32]); 13] = [
            (Op::EntryPoint, &[6, 20, u32::from_le_bytes(*b"step"), 0, 9]),
            (Op::EntryPoint, &[6, 21, u32::from_le_bytes(*b"odd\0")]),
            (Op::TypeVoid, &[1]),
            (Op::TypeInt, &[2, 32, 0]),
            (Op::TypePointer, &[3, StorageClass::CrossWorkgroup as u32, 2]),
            (Op::TypePointer, &[4, StorageClass::Workgroup as u32, 2]),
            (Op::TypePointer, &[5, StorageClass::Function as u32, 2]),
            (Op::TypeImage, &[6, 1, Dim::Dim2D as u32, 0, 1, 0, 0, 0, AccessQualifier::WriteOnly as u32]),
            (Op::TypeSampler, &[7]),
            (Op::TypeFunction, &[10, 1, 2, 3, 4, 5, 6, 7]),
            (Op::TypeFunction, &[11, 1, 2, 1]),
            (Op::Function, &[1, 20, 0, 10]),
            (Op::Function, &[1, 21, 0, 11]),
        ];
        let encode = |(op, rest): (Op, &[u32])| [&[(rest.len() as u32 + 1) << 16 | op as u32], rest].concat();
        [0; HEADER_WORDS].into_iter().chain(instructions.into_iter().flat_map(encode)).collect()
    }

    #[test]
    fn each_parameter_has_its_kind() {
        let image = ArgumentKind::Image { shape: ImageShape::Image2dArray, access: Access::WriteOnly };
        let kinds = vec![VALUE, ArgumentKind::Global, ArgumentKind::Local, VALUE, image, ArgumentKind::Sampler];
        assert_eq!(read(&module()), [("step".into(), kinds)].into());
    }

    proptest! {
        #[test]
        fn a_damaged_module_gives_no_more_kernels(at in 0..module().len(), word in 0..1_u32 << 20, cut in 0..9_usize) {
            let mut words = module();
            words[at] = word;
            prop_assert!(read(&words[..words.len() - cut]).len() <= 2);
        }
    }
}
