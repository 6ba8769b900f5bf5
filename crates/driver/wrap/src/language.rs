//! The versions, features and extensions of a wrapped device.
//!
//! An extension is passed on only if it is known to need nothing but the compiler, and queries that are passed on too.
//! Any other may have entry points or objects, which would not reach the driver.

use ferrocl_device::Foreign;
use opencl_sys::*;

use crate::driver::{DeviceId, Query, text_of};

const EXTENSIONS: &str = "\
    cl_khr_3d_image_writes cl_khr_async_work_group_copy_fence cl_khr_byte_addressable_store cl_khr_depth_images \
    cl_khr_expect_assume cl_khr_extended_async_copies cl_khr_extended_bit_ops cl_khr_fp16 cl_khr_fp64 \
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics cl_khr_int64_base_atomics \
    cl_khr_int64_extended_atomics cl_khr_integer_dot_product cl_khr_kernel_clock cl_khr_local_int32_base_atomics \
    cl_khr_local_int32_extended_atomics cl_khr_work_group_uniform_arithmetic cles_khr_int64 \
    cl_ext_cxx_for_opencl cl_ext_float_atomics \
    cl_amd_fp64 cl_amd_media_ops cl_amd_media_ops2 cl_amd_popcnt cl_amd_printf cl_amd_vec3 \
    cl_arm_integer_dot_product_accumulate_int16 cl_arm_integer_dot_product_accumulate_int8 \
    cl_arm_integer_dot_product_accumulate_saturate_int8 cl_arm_integer_dot_product_int8 \
    cl_intel_bfloat16_conversions cl_intel_sigmoid cl_intel_split_work_group_barrier cl_intel_vec_len_hint \
    cl_nv_compiler_options cl_nv_pragma_unroll";
const WITH_SUB_GROUPS: &str = "\
    cl_khr_subgroups cl_khr_subgroup_ballot cl_khr_subgroup_clustered_reduce cl_khr_subgroup_extended_types \
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_rotate \
    cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative \
    cl_intel_required_subgroup_size cl_intel_subgroup_2d_block_io cl_intel_subgroup_buffer_prefetch \
    cl_intel_subgroup_local_block_io cl_intel_subgroup_matrix_multiply_accumulate \
    cl_intel_subgroup_split_matrix_multiply_accumulate cl_intel_subgroups cl_intel_subgroups_char \
    cl_intel_subgroups_long cl_intel_subgroups_short";
const WITH_SPIRV: &str = "\
    cl_khr_il_program cl_khr_spirv_extended_debug_info cl_khr_spirv_linkonce_odr \
    cl_khr_spirv_no_integer_wrap_decoration cl_khr_spirv_queries cl_intel_spirv_subgroups";

/// Pipes and queues on the device are objects that only the driver can make.
const ABSENT_FEATURES: [&str; 2] = ["__opencl_c_pipes", "__opencl_c_device_enqueue"];
/// SPIR-V's `Pipes`, `DeviceEnqueue` and `PipeStorage`.
const ABSENT_CAPABILITIES: [u32; 3] = [17, 19, 60];
const SPIRV_QUERIES: [u32; 3] = [CL_DEVICE_IL_VERSION, CL_DEVICE_ILS_WITH_VERSION, CL_DEVICE_SPIRV_CAPABILITIES];

const FIRST_VERSION: cl_version = make_version(1, 0, 0);

pub struct Language {
    /// Of OpenCL, for both the device and its platform.
    pub version: (u32, u32),
    /// What the device's version says after the number.
    version_details: String,
    /// All that the driver lists.
    extensions: Vec<(String, cl_version)>,
    /// These two are set only if the driver has OpenCL 3, and so all the entry points that they need.
    pub takes_spirv: bool,
    pub has_sub_groups: bool,
}

/// Splits "OpenCL 3.0 CUDA" into its number and the rest.
fn parse_version(text: &str) -> Result<((u32, u32), &str), String> {
    let parse = || {
        let rest = text.strip_prefix("OpenCL ")?;
        let (number, details) = rest.split_once(' ').unwrap_or((rest, ""));
        let (major, minor) = number.split_once('.')?;
        Some(((major.parse().ok()?, minor.parse().ok()?), details))
    };
    parse().ok_or_else(|| format!("its version, {text:?}, is not one of OpenCL"))
}

/// The entries of a list of `cl_name_version`.
fn names_and_versions(list: &[u8]) -> impl Iterator<Item = (String, cl_version, &[u8])> {
    list.chunks_exact(size_of::<cl_name_version>()).map(|entry| {
        let (version, name) = entry.split_at(size_of::<cl_version>());
        (text_of(name), bytemuck::pod_read_unaligned(version), entry)
    })
}

fn keep_entries(list: &[u8], is_kept: impl Fn(&str, cl_version) -> bool) -> Vec<u8> {
    let kept = names_and_versions(list).filter(|(name, version, _)| is_kept(name, *version));
    kept.flat_map(|(_, _, entry)| entry).copied().collect()
}

impl Language {
    pub fn of(id: DeviceId) -> Result<Self, String> {
        let text = id.text(CL_DEVICE_VERSION)?;
        let (own, details) = parse_version(&text)?;
        let version = own.min(parse_version(&id.platform.text(CL_PLATFORM_VERSION)?)?.0);
        if version < (1, 2) {
            return Err(format!("it has OpenCL {}.{}, and 1.2 is needed", version.0, version.1));
        }
        let versioned = id.list(CL_DEVICE_EXTENSIONS_WITH_VERSION).unwrap_or_default();
        let versioned: Vec<_> = names_and_versions(&versioned).collect();
        let with_version = |name: &str| {
            (name.into(), versioned.iter().find(|entry| entry.0 == name).map_or(FIRST_VERSION, |entry| entry.1))
        };
        let is_current = version >= (3, 0);
        Ok(Self {
            version,
            version_details: details.into(),
            extensions: id.text(CL_DEVICE_EXTENSIONS)?.split_whitespace().map(with_version).collect(),
            takes_spirv: is_current && id.text(CL_DEVICE_IL_VERSION).is_ok_and(|list| list.contains("SPIR-V")),
            has_sub_groups: is_current && id.is_set(CL_DEVICE_MAX_NUM_SUB_GROUPS),
        })
    }

    pub fn has(&self, extension: &str) -> bool {
        self.extensions.iter().any(|(name, _)| name == extension)
    }

    /// What the device tells programs.
    pub fn offer(&self, id: DeviceId) -> Foreign {
        let groups = [(true, EXTENSIONS), (self.has_sub_groups, WITH_SUB_GROUPS), (self.takes_spirv, WITH_SPIRV)];
        let known = || groups.iter().filter(|(is_offered, _)| *is_offered).flat_map(|(_, names)| names.split(' '));
        let mut foreign = Foreign {
            extensions: self.extensions.iter().filter(|(name, _)| known().any(|it| it == name)).cloned().collect(),
            answers: Foreign::queries().filter_map(|query| Some((query, self.answer(id, query)?))).collect(),
            ..Foreign::default()
        };
        if self.takes_spirv && self.has("cl_khr_spirv_queries") {
            // SAFETY: the extension makes both answers lists of C strings.
            let strings = |query| unsafe { id.strings(query) }.unwrap_or_default();
            foreign.spirv_instruction_sets = strings(CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS);
            foreign.spirv_extensions = strings(CL_DEVICE_SPIRV_EXTENSIONS);
        }
        foreign
    }

    fn answer(&self, id: DeviceId, query: u32) -> Option<Vec<u8>> {
        // OpenCL 2 demands shared virtual memory, and 3.1 that the local size of a launch is known before it.
        let (major, minor) = if self.version >= (3, 0) { (3, 0) } else { (1, 2) };
        let own = || id.list::<u8>(query).ok();
        match query {
            _ if SPIRV_QUERIES.contains(&query) && !self.takes_spirv => None,
            CL_DEVICE_MAX_NUM_SUB_GROUPS if !self.has_sub_groups => None,
            CL_DEVICE_VERSION => Some(format!("OpenCL {major}.{minor} {}\0", self.version_details).into()),
            CL_DEVICE_NUMERIC_VERSION => Some(make_version(major, minor, 0).to_ne_bytes().into()),
            CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
                let is_offered = |_: &str, it| version_major(it) != 2 && it < make_version(major, minor + 1, 0);
                Some(own().map_or_else(versions_of_opencl_1, |list| keep_entries(&list, is_offered)))
            }
            CL_DEVICE_OPENCL_C_FEATURES => {
                Some(keep_entries(&own().unwrap_or_default(), |name, _| !ABSENT_FEATURES.contains(&name)))
            }
            CL_DEVICE_SPIRV_CAPABILITIES => {
                let all = id.list::<u32>(query).unwrap_or_default().into_iter();
                Some(all.filter(|number| !ABSENT_CAPABILITIES.contains(number)).flat_map(u32::to_ne_bytes).collect())
            }
            _ => own(),
        }
    }
}

fn versions_of_opencl_1() -> Vec<u8> {
    let entry = |minor| {
        let mut entry = [&make_version(1, minor, 0).to_ne_bytes()[..], b"OpenCL C"].concat();
        entry.resize(size_of::<cl_name_version>(), 0);
        entry
    };
    (0..=2).flat_map(entry).collect()
}

#[test]
fn versions_are_parsed_or_refused() {
    assert_eq!(parse_version("OpenCL 3.0 CUDA 12.4"), Ok(((3, 0), "CUDA 12.4")));
    assert_eq!(parse_version("OpenCL 1.2"), Ok(((1, 2), "")));
    for text in ["", "OpenCL ", "OpenCL 3", "OpenCL x.y", "Vulkan 1.2 "] {
        assert!(parse_version(text).is_err(), "{text}");
    }
}
