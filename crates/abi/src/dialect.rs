//! The optional parts of the language: as typed [`Features`], and by the names that the compiler defines for them.

use bitflags::bitflags;

use crate::message::Dialect;
use crate::target::Target;

bitflags! {
    /// What a device's kernels may use.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u32 {
        const FP16 = 1 << 0;
        const FP64 = 1 << 1;
        const INT64_ATOMICS = 1 << 2;
        /// For `float`, and for `half` and `double` where the device has those.
        const FLOAT_ATOMICS = 1 << 3;
        const ATOMIC_ORDER_ACQ_REL = 1 << 4;
        const ATOMIC_ORDER_SEQ_CST = 1 << 5;
        const ATOMIC_SCOPE_DEVICE = 1 << 6;
        const ATOMIC_SCOPE_ALL_DEVICES = 1 << 7;
        const IMAGES = 1 << 8;
        const IMAGE_3D_WRITES = 1 << 9;
        const READ_WRITE_IMAGES = 1 << 10;
        const DEPTH_IMAGES = 1 << 11;
        const SUB_GROUPS = 1 << 12;
        /// Votes, ballots, shuffles and the rest of the `cl_khr_subgroup_*` extensions, and a required size.
        const SUB_GROUP_EXTENSIONS = 1 << 13;
        const WORK_GROUP_FUNCTIONS = 1 << 14;
        const GENERIC_ADDRESS_SPACE = 1 << 15;
        const PROGRAM_VARIABLES = 1 << 16;
        const EXPECT_ASSUME = 1 << 17;
        const EXTENDED_BIT_OPS = 1 << 18;
        const INTEGER_DOT_PRODUCT = 1 << 19;
        const KERNEL_CLOCK = 1 << 20;
        const PIPES = 1 << 21;
        const DEVICE_ENQUEUE = 1 << 22;
        /// A sub-group runs on while another of its work-group waits for it, as `cl_khr_subgroups` demands.
        const SUB_GROUP_PROGRESS = 1 << 23;
        /// Inline PTX, and NVIDIA's build options and pragmas.
        const NVIDIA_DIALECT = 1 << 31;
    }
}

/// What every device of the full profile has.
const ALWAYS: Features = Features::empty();

const EXTENSIONS: &[(Features, &str)] = &[
    (ALWAYS, "cl_khr_byte_addressable_store"),
    (ALWAYS, "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics"),
    (ALWAYS, "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics"),
    (Features::INT64_ATOMICS, "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics"),
    (Features::FP16, "cl_khr_fp16"),
    (Features::FP64, "cl_khr_fp64"),
    (Features::IMAGE_3D_WRITES, "cl_khr_3d_image_writes"),
    (Features::DEPTH_IMAGES, "cl_khr_depth_images"),
    (Features::EXPECT_ASSUME, "cl_khr_expect_assume"),
    (Features::EXTENDED_BIT_OPS, "cl_khr_extended_bit_ops"),
    (Features::INTEGER_DOT_PRODUCT, "cl_khr_integer_dot_product"),
    (Features::KERNEL_CLOCK, "cl_khr_kernel_clock"),
    (Features::SUB_GROUPS.union(Features::SUB_GROUP_PROGRESS), "cl_khr_subgroups"),
    (
        Features::SUB_GROUP_EXTENSIONS,
        "cl_khr_subgroup_extended_types cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_ballot \
         cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative \
         cl_khr_subgroup_clustered_reduce cl_khr_subgroup_rotate",
    ),
    (Features::FLOAT_ATOMICS, "cl_ext_float_atomics"),
    (Features::NVIDIA_DIALECT, "cl_nv_compiler_options cl_nv_pragma_unroll"),
    (Features::SUB_GROUP_EXTENSIONS, "cl_intel_required_subgroup_size"),
    (
        Features::SUB_GROUP_EXTENSIONS,
        "cl_intel_subgroups cl_intel_subgroups_char cl_intel_subgroups_short cl_intel_subgroups_long \
         cl_intel_subgroup_local_block_io",
    ),
];

/// Each name follows `__opencl_c_`.
const FEATURE_MACROS: &[(Features, &str)] = &[
    (Features::IMAGE_3D_WRITES, "3d_image_writes"),
    (Features::ATOMIC_ORDER_ACQ_REL, "atomic_order_acq_rel"),
    (Features::ATOMIC_ORDER_SEQ_CST, "atomic_order_seq_cst"),
    (Features::ATOMIC_SCOPE_DEVICE, "atomic_scope_device"),
    (Features::ATOMIC_SCOPE_ALL_DEVICES, "atomic_scope_all_devices"),
    (Features::FP64, "fp64"),
    (Features::GENERIC_ADDRESS_SPACE, "generic_address_space"),
    (Features::IMAGES, "images"),
    (ALWAYS, "int64"),
    (Features::PROGRAM_VARIABLES, "program_scope_global_variables"),
    (Features::READ_WRITE_IMAGES, "read_write_images"),
    (Features::SUB_GROUPS, "subgroups"),
    (Features::WORK_GROUP_FUNCTIONS, "work_group_collective_functions"),
    (Features::INTEGER_DOT_PRODUCT, "integer_dot_product_input_4x8bit integer_dot_product_input_4x8bit_packed"),
    (Features::KERNEL_CLOCK, "kernel_clock_scope_device kernel_clock_scope_work_group kernel_clock_scope_sub_group"),
];
const LAST_FEATURE_MACROS: &[(Features, &str)] =
    &[(Features::PIPES, "pipes"), (Features::DEVICE_ENQUEUE, "device_enqueue")];

impl Features {
    fn names_in(self, table: &'static [(Self, &str)]) -> impl Iterator<Item = &'static str> {
        table.iter().filter(move |(needed, _)| self.contains(*needed)).flat_map(|(_, names)| names.split_whitespace())
    }

    /// The names of the extensions that kernels may use.
    pub fn extensions(self) -> impl Iterator<Item = &'static str> {
        self.names_in(EXTENSIONS)
    }

    pub fn dialect(self) -> Dialect {
        let feature_macro = |name: &str| format!("__opencl_c_{name}");
        let mut features: Vec<_> = self.extensions().map(String::from).collect();
        features.extend(self.names_in(FEATURE_MACROS).map(feature_macro));
        for space in ["global", "local"] {
            if self.contains(Self::FLOAT_ATOMICS | Self::FP16) {
                features.push(format!("__opencl_c_ext_fp16_{space}_atomic_load_store"));
            }
            for (bits, has_type) in [(16, Self::FP16), (32, ALWAYS), (64, Self::FP64)] {
                if self.contains(Self::FLOAT_ATOMICS | has_type) {
                    features.push(format!("__opencl_c_ext_fp{bits}_{space}_atomic_add"));
                    features.push(format!("__opencl_c_ext_fp{bits}_{space}_atomic_min_max"));
                }
            }
        }
        features.extend(self.names_in(LAST_FEATURE_MACROS).map(feature_macro));
        Dialect { features }
    }
}

impl Dialect {
    /// Whether `asm` statements hold PTX. No extension names that, but it comes with NVIDIA's options.
    pub fn has_inline_ptx(&self) -> bool {
        self.features.iter().any(|name| name == "cl_nv_compiler_options")
    }
}

impl Target {
    /// What the built-in functions offer on this target.
    pub fn features(&self) -> Features {
        match self {
            Self::Cpu(_) => Features::all() - Features::NVIDIA_DIALECT,
            Self::Nvidia { .. } => Features::all() - Features::PIPES - Features::DEVICE_ENQUEUE,
            Self::Vulkan(profile) => profile.features(),
        }
    }

    pub fn dialect(&self) -> Dialect {
        self.features().dialect()
    }
}
