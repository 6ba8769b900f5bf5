//! Learns from the driver what a kernel takes.
//!
//! OpenCL tells the type of an argument only by name, and has no query for its size. But a driver refuses a value of
//! the wrong size, so the size of a struct is found by trying. One that takes several is left to judge each launch.

use ferrocl_abi::program::{self as abi, Access, Argument, ArgumentInfo, ArgumentKind, ImageShape};
use ferrocl_device::{Description, Features};
use opencl_sys::*;

use crate::driver::{self, Kernel, Program, Query};

/// What all arguments but values take in a block.
const WORD: u32 = 8;

/// A longer name comes before one that it starts with.
const SHAPES: [(&str, ImageShape); 8] = [
    ("image1d_array", ImageShape::Image1dArray),
    ("image1d_buffer", ImageShape::Image1dBuffer),
    ("image1d", ImageShape::Image1d),
    ("image2d_array_depth", ImageShape::Image2dArrayDepth),
    ("image2d_array", ImageShape::Image2dArray),
    ("image2d_depth", ImageShape::Image2dDepth),
    ("image2d", ImageShape::Image2d),
    ("image3d", ImageShape::Image3d),
];

/// Leaves out the name. `kinds` are those that SPIR-V has told. The error says why the kernel cannot be launched.
pub fn of(kernel: &mut Kernel, kinds: &[ArgumentKind], device: &Description) -> Result<abi::Kernel, String> {
    let mut signature = abi::Kernel::default();
    for index in 0..kernel.value(CL_KERNEL_NUM_ARGS)? {
        let argument = argument(kernel, index, kinds.get(index as usize).copied(), device.limits.max_parameter_bytes)?;
        let offset = signature.arguments_size;
        signature.arguments_size += argument.size;
        signature.arguments.push(Argument { offset, ..argument });
    }
    signature.attributes = kernel.text(CL_KERNEL_ATTRIBUTES).unwrap_or_default();
    let required: [u64; 3] = kernel.group_info().value(CL_KERNEL_COMPILE_WORK_GROUP_SIZE)?;
    signature.required_local_size = (!required.contains(&0)).then(|| required.map(|side| side as u32));
    if device.has(Features::SUB_GROUPS) {
        // SAFETY: only a driver of OpenCL 3 has the feature.
        let size = unsafe { kernel.sub_group_info(&[]) }.value::<u64>(CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL);
        signature.required_sub_group_size = size.ok().filter(|&size| size > 0).map(|size| size as u32);
    }
    Ok(signature)
}

/// Whether the driver keeps the arguments of an executable's kernels to itself.
pub fn are_untold(program: &Program) -> bool {
    let is_untold = |kernel: &Kernel| {
        let space = kernel.argument_info(0).value::<u32>(CL_KERNEL_ARG_ADDRESS_QUALIFIER);
        space.is_err_and(|refusal| refusal.code == CL_KERNEL_ARG_INFO_NOT_AVAILABLE)
    };
    program.kernels().is_ok_and(|kernels| kernels.iter().any(is_untold))
}

fn argument(kernel: &mut Kernel, index: u32, known: Option<ArgumentKind>, most_bytes: u64) -> Result<Argument, String> {
    let info = info(&kernel.argument_info(index)).ok();
    let kind = known.map_or_else(|| kind(&kernel.argument_info(index)), Ok);
    let (kind, size) =
        match kind.map_err(|refusal| format!("the driver does not describe argument {index}: {refusal}"))? {
            ArgumentKind::Pipe { .. } | ArgumentKind::Queue => {
                return Err("a wrapped device has no pipes and no queues of its own".into());
            }
            VALUE => match info.as_ref().and_then(|info| built_in_size(&info.type_name)) {
                Some(size) => (VALUE, size),
                None => probe(kernel, index, most_bytes).ok_or(format!("argument {index} takes a value of no size"))?,
            },
            other => (other, WORD),
        };
    Ok(Argument { kind, offset: 0, size, info })
}

fn has_qualifier(argument: &impl Query, qualifier: u32) -> bool {
    argument.value::<u64>(CL_KERNEL_ARG_TYPE_QUALIFIER).is_ok_and(|all| all & u64::from(qualifier) != 0)
}

fn info(argument: &impl Query) -> driver::Result<ArgumentInfo> {
    Ok(ArgumentInfo {
        name: argument.text(CL_KERNEL_ARG_NAME)?,
        type_name: argument.text(CL_KERNEL_ARG_TYPE_NAME)?,
        is_const: has_qualifier(argument, CL_KERNEL_ARG_TYPE_CONST),
        is_restrict: has_qualifier(argument, CL_KERNEL_ARG_TYPE_RESTRICT),
        is_volatile: has_qualifier(argument, CL_KERNEL_ARG_TYPE_VOLATILE),
    })
}

fn kind(argument: &impl Query) -> driver::Result<ArgumentKind> {
    let (space, type_name) =
        (argument.value(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?, argument.text(CL_KERNEL_ARG_TYPE_NAME)?);
    let access = match argument.value(CL_KERNEL_ARG_ACCESS_QUALIFIER)? {
        _ if type_name.ends_with('*') => None,
        CL_KERNEL_ARG_ACCESS_READ_ONLY => Some(Access::ReadOnly),
        CL_KERNEL_ARG_ACCESS_WRITE_ONLY => Some(Access::WriteOnly),
        CL_KERNEL_ARG_ACCESS_READ_WRITE => Some(Access::ReadWrite),
        _ => None,
    };
    let shape = SHAPES.iter().find(|(name, _)| type_name.contains(name)).map(|&(_, shape)| shape);
    Ok(match (access, shape, space) {
        _ if has_qualifier(argument, CL_KERNEL_ARG_TYPE_PIPE) => {
            ArgumentKind::Pipe { access: access.unwrap_or(Access::ReadOnly) }
        }
        (Some(access), Some(shape), _) => ArgumentKind::Image { shape, access },
        // A typedef hides the shape. An image of another is then refused.
        (Some(access), None, CL_KERNEL_ARG_ADDRESS_GLOBAL) => {
            ArgumentKind::Image { shape: ImageShape::Image2d, access }
        }
        _ if type_name == "sampler_t" => ArgumentKind::Sampler,
        _ if type_name == "queue_t" => ArgumentKind::Queue,
        (.., CL_KERNEL_ARG_ADDRESS_GLOBAL) => ArgumentKind::Global,
        (.., CL_KERNEL_ARG_ADDRESS_CONSTANT) => ArgumentKind::Constant,
        (.., CL_KERNEL_ARG_ADDRESS_LOCAL) => ArgumentKind::Local,
        _ => VALUE,
    })
}

/// Only Ferrocl's own JIT asks whether a value is an integer.
pub const VALUE: ArgumentKind = ArgumentKind::Value { integer: false };

fn built_in_size(type_name: &str) -> Option<u32> {
    let element = type_name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let bytes = match element {
        "char" | "uchar" => 1,
        "short" | "ushort" | "half" => 2,
        "int" | "uint" | "float" => 4,
        "long" | "ulong" | "double" => 8,
        _ => return None,
    };
    let count = match &type_name[element.len()..] {
        "" => 1,
        "2" => 2,
        "3" | "4" => 4,
        "8" => 8,
        "16" => 16,
        _ => return None,
    };
    Some(bytes * count)
}

/// For a struct or a typedef.
fn probe(kernel: &mut Kernel, index: u32, most_bytes: u64) -> Option<(ArgumentKind, u32)> {
    /// Some drivers tell no real limit.
    const MOST_TRIED: u64 = 64 << 10;
    let most = most_bytes.clamp(WORD.into(), MOST_TRIED) as usize;
    let zeros = vec![0; 2 * most];
    // SAFETY: the bytes are zeros.
    let mut set = |size: usize| unsafe { kernel.set_bytes(index, &zeros[..size]) };
    if set(WORD as usize).is_err_and(|refusal| refusal.code == CL_INVALID_SAMPLER) {
        return Some((ArgumentKind::Sampler, WORD));
    }
    Some((VALUE, only_size(most, |size| set(size).is_ok())? as u32))
}

/// The one size up to `most` that a driver `takes`, or zero if it takes several.
fn only_size(most: usize, mut takes: impl FnMut(usize) -> bool) -> Option<usize> {
    let least = (1..=most).find(|&size| takes(size))?;
    // PoCL takes three quarters of any size, for the sake of vectors of three.
    let size = if least.is_multiple_of(3) && takes(least / 3 * 4) { least / 3 * 4 } else { least };
    Some(if takes(size + 1) { 0 } else { size })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_types_have_their_sizes() {
        let sizes = ["uchar", "half3", "float2", "double16", "int32", "float5", "Point", "3", ""].map(built_in_size);
        assert_eq!(sizes, [Some(1), Some(8), Some(8), Some(128), None, None, None, None, None]);
    }

    #[test]
    fn a_size_is_known_only_if_the_driver_insists_on_it() {
        for real in 1..=64 {
            assert_eq!(only_size(64, |size| size == real), Some(real));
            assert_eq!(only_size(64, |size| size == real || 4 * size == 3 * real), Some(real));
            assert_eq!(only_size(64, |size| size >= real), Some(0));
            assert_eq!(only_size(64, |size| size <= real), Some(if real == 1 { 1 } else { 0 }));
        }
        assert_eq!(only_size(64, |_| false), None);
    }
}
