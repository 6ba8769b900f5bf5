//! A device of another vendor's OpenCL driver.
//!
//! That driver's compiler decides what the language has, how arguments are laid out and what a binary holds. So for
//! such a device the runtime derives less from the description, and its launches differ in two ways:
//!
//! - [`Launch::arguments`](crate::Launch::arguments) is a [list](Foreign::arguments), since OpenCL has no query for
//!   the size of an argument. A value whose size is zero in the kernel's signature takes any size.
//! - [`NdRange::local`](crate::NdRange::local) is zero if the program left the choice to the driver.

use std::ffi::CString;

use opencl_sys::*;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Foreign {
    /// The extensions of the language, with their packed versions. They replace those that the features imply.
    pub extensions: Vec<(String, u32)>,
    /// Answers to some of the [`Self::queries`], as C lays them out. They replace the runtime's.
    pub answers: Vec<(cl_device_info, Vec<u8>)>,
    pub spirv_instruction_sets: Vec<CString>,
    pub spirv_extensions: Vec<CString>,
    /// The bytes that the origin of a sub-buffer must be a multiple of, for a kernel to take it.
    pub sub_buffer_alignment: u64,
    /// The `ir` of this device's binaries starts with it, and it starts with [`Self::BINARY_PREFIX`].
    pub binary_tag: Vec<u8>,
}

/// The single, double and half capabilities of `cl_ext_float_atomics`, which the bindings lack.
const FLOAT_ATOMIC_QUERIES: [cl_device_info; 3] = [0x4231, 0x4232, 0x4233];

const QUERIES: &[cl_device_info] = &[
    CL_DEVICE_PROFILE,
    CL_DEVICE_VERSION,
    CL_DEVICE_NUMERIC_VERSION,
    CL_DRIVER_VERSION,
    CL_DRIVER_UUID,
    CL_DEVICE_LINKER_AVAILABLE,
    CL_DEVICE_OPENCL_C_ALL_VERSIONS,
    CL_DEVICE_OPENCL_C_FEATURES,
    CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT,
    CL_DEVICE_IL_VERSION,
    CL_DEVICE_ILS_WITH_VERSION,
    CL_DEVICE_SPIRV_CAPABILITIES,
    CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR,
    CL_DEVICE_MAX_NUM_SUB_GROUPS,
    CL_DEVICE_MAX_CONSTANT_ARGS,
    CL_DEVICE_PROFILING_TIMER_RESOLUTION,
    CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES,
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT,
    CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED,
    CL_DEVICE_ADDRESS_BITS,
    CL_DEVICE_ERROR_CORRECTION_SUPPORT,
    CL_DEVICE_GLOBAL_MEM_CACHE_TYPE,
    CL_DEVICE_LOCAL_MEM_TYPE,
    CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE,
    CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE,
    CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES,
    CL_DEVICE_ATOMIC_FENCE_CAPABILITIES,
    CL_DEVICE_MAX_READ_IMAGE_ARGS,
    CL_DEVICE_MAX_WRITE_IMAGE_ARGS,
    CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS,
    CL_DEVICE_MAX_SAMPLERS,
    CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF,
];

impl Foreign {
    /// Tells a foreign driver's code from portable IR.
    pub const BINARY_PREFIX: &[u8] = b"foreign\0";

    /// The queries that the other driver may answer. None of them gives a handle or an address.
    pub fn queries() -> impl Iterator<Item = cl_device_info> {
        let preferred_widths = CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE;
        let native_widths = CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF;
        QUERIES.iter().copied().chain(FLOAT_ATOMIC_QUERIES).chain(preferred_widths).chain(native_widths)
    }

    pub fn answer(&self, query: cl_device_info) -> Option<&[u8]> {
        let (_, answer) = self.answers.iter().find(|(name, _)| *name == query)?;
        Self::queries().any(|name| name == query).then_some(answer)
    }

    /// Adds to a list of [`Self::arguments`].
    pub fn push_argument(list: &mut impl Extend<u8>, value: &[u8]) {
        list.extend((value.len() as u32).to_le_bytes());
        list.extend(value.iter().copied());
    }

    /// The value of each argument of a launch. It is as in an argument block, but that of a local argument is its
    /// size. The list ends early if it is damaged.
    pub fn arguments(mut list: &[u8]) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || {
            let (length, rest) = list.split_first_chunk()?;
            let (value, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
            list = rest;
            Some(value)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_list_gives_back_its_whole_values(values in vec(vec(any::<u8>(), 0..20), 1..6), cut in 0..2_usize) {
            let mut list = Vec::new();
            values.iter().for_each(|value| Foreign::push_argument(&mut list, value));
            let read: Vec<_> = Foreign::arguments(&list[..list.len() - cut]).collect();
            prop_assert_eq!(read, &values[..values.len() - cut]);
        }
    }

    #[test]
    fn no_answer_can_replace_a_handle() {
        let answers = vec![(CL_DEVICE_PLATFORM, vec![1; 8]), (CL_DEVICE_MAX_SAMPLERS, vec![2; 4])];
        let foreign = Foreign { answers, ..Foreign::default() };
        assert_eq!(foreign.answer(CL_DEVICE_PLATFORM), None);
        assert_eq!(foreign.answer(CL_DEVICE_MAX_SAMPLERS), Some(&[2; 4][..]));
    }
}
