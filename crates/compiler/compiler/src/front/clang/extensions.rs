//! The names of the extensions that some vendor has. Programs enable these whatever the device, so only a pragma for
//! any other name is worth a warning.

/// Each prefix, with what may follow it.
const NAMES: [(&str, &str); 15] = [
    (
        "cl_khr_",
        "3d_image_writes async_work_group_copy_fence byte_addressable_store command_buffer \
        command_buffer_multi_device command_buffer_mutable_dispatch context_abort create_command_queue d3d10_sharing \
        d3d11_sharing depth_images device_enqueue_local_arg_types device_uuid dx9_media_sharing egl_event egl_image \
        expect_assume extended_async_copies extended_bit_ops extended_versioning external_memory \
        external_memory_android_hardware_buffer external_memory_dma_buf external_memory_opaque_fd \
        external_memory_win32 external_semaphore external_semaphore_dx_fence external_semaphore_opaque_fd \
        external_semaphore_sync_fd external_semaphore_win32 fp16 fp64 gl_depth_images gl_event gl_msaa_sharing \
        gl_sharing global_int32_base_atomics global_int32_extended_atomics icd icd_unloadable il_program \
        image2d_from_buffer initialize_memory int64 int64_base_atomics int64_extended_atomics integer_dot_product \
        kernel_clock local_int32_base_atomics local_int32_extended_atomics mipmap_image mipmap_image_writes \
        pci_bus_info priority_hints select_fprounding_mode semaphore spir spirv_extended_debug_info \
        spirv_linkonce_odr spirv_no_integer_wrap_decoration spirv_queries srgb_image_writes subgroup_ballot \
        subgroup_clustered_reduce subgroup_extended_types subgroup_named_barrier subgroup_non_uniform_arithmetic \
        subgroup_non_uniform_vote subgroup_rotate subgroup_shuffle subgroup_shuffle_relative subgroups \
        suggested_local_work_size terminate_context throttle_hints unified_svm work_group_uniform_arithmetic",
    ),
    (
        "cl_ext_",
        "atomic_counters_32 atomic_counters_64 buffer_device_address cxx_for_opencl device_fission float_atomics \
        image_from_buffer image_raw10_raw12 image_requirements_info image_unorm_int_2_101010 \
        image_unsigned_10x6_12x4_14x2 immutable_memory_objects migrate_memobject",
    ),
    (
        "cl_amd_",
        "assembly_program bus_addressable_memory copy_buffer_p2p device_attribute_query device_memory_flags \
        event_callback fp64 image2d_from_buffer_read_only liquid_flash media_ops media_ops2 offline_devices \
        planar_yuv popcnt predefined_macros printf svm vec3",
    ),
    (
        "cl_arm_",
        "controlled_kernel_termination core_id get_core_id import_memory import_memory_android_hardware_buffer \
        import_memory_dma_buf import_memory_host import_memory_protected integer_dot_product_accumulate_int16 \
        integer_dot_product_accumulate_int8 integer_dot_product_accumulate_saturate_int8 integer_dot_product_int8 \
        job_slot_selection matrix_multiply non_uniform_work_group_size printf protected_memory_allocation \
        scheduling_controls shared_virtual_memory thread_limit_hint",
    ),
    (
        "cl_intel_",
        "accelerator advanced_motion_estimation bfloat16_conversions channels command_queue_families \
        create_buffer_with_properties create_mem_object_properties device_attribute_query device_partition_by_names \
        device_side_avc_motion_estimation dot_accumulate driver_diagnostics dx9_media_sharing egl_image_yuv \
        exec_by_local_thread fpga_host_pipe global_float_atomics kernel_allocations_info media_block_io \
        mem_alloc_buffer_location mem_channel_property mem_force_host_memory motion_estimation packed_yuv planar_yuv \
        printf program_scope_host_pipe queue_no_sync_operations required_subgroup_size sharing_format_query \
        simultaneous_sharing split_work_group_barrier subgroup_2d_block_io subgroup_buffer_prefetch \
        subgroup_extended_block_read subgroup_local_block_io subgroup_matrix_multiply_accumulate \
        subgroup_matrix_multiply_accumulate_tf32 subgroup_split_matrix_multiply_accumulate subgroups subgroups_char \
        subgroups_long subgroups_short unified_shared_memory va_api_media_sharing vec_len_hint",
    ),
    (
        "cl_nv_",
        "compiler_options copy_opts create_buffer d3d9_sharing d3d10_sharing d3d11_sharing device_attribute_query \
        kernel_attribute pragma_unroll",
    ),
    (
        "cl_qcom_",
        "accelerated_image_ops android_native_buffer_host_ptr bitreverse compressed_image dot_product8 ext_host_ptr \
        ext_host_ptr_iocoherent extended_images extra_vector_types ion_host_ptr ml_ops other_image perf_hint \
        priority_hint reqd_sub_group_size subgroup_constant_load subgroup_shuffle subgroup_uniform_load \
        vector_image_ops",
    ),
    (
        "cl_img_",
        "bitwise_ops cached_allocations cancel_command dot_interleaved generate_mipmap matrix_multiply \
        mem_properties memory_management safety_mechanisms scheduling_controls swap_ops use_gralloc_ptr yuv_image",
    ),
    (
        "cl_APPLE_",
        "ContextLoggingFunctions SetMemObjectDestructor biased_fixed_point_image_formats clut \
        command_queue_priority fp64_basic_ops gl_sharing query_kernel_names",
    ),
    ("cl_altera_", "channels compiler_mode device_temperature live_object_tracking"),
    ("cl_clang_", "storage_class_specifiers"),
    ("cl_pocl_", "content_size"),
    ("cles_khr_", "2d_image_array_writes int64"),
    ("__cl_clang_", "bitfields function_pointers non_portable_kernel_param_types variadic_functions"),
    // Not an extension, but the pragma takes it.
    ("", "all"),
];

pub fn exists(name: &str) -> bool {
    let has = |(prefix, names): (&str, &str)| {
        name.strip_prefix(prefix).is_some_and(|rest| names.split_whitespace().any(|known| known == rest))
    };
    NAMES.into_iter().any(has)
}
