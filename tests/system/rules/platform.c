/* The platform, devices and contexts, and how a loader finds them. */
#include "rules.h"

#define LISTS_PLATFORMS(function)                           \
    do {                                                    \
        cl_platform_id found = NULL;                        \
        cl_uint count = 0;                                  \
        RETURNS(CL_INVALID_VALUE, function, 0, &found, &count); \
        RETURNS(CL_INVALID_VALUE, function, 1, NULL, NULL); \
        OK(function, 0, NULL, &count);                      \
        OK(function, 1, &found, NULL);                      \
        HOLDS(count == 1 && found == platform);             \
    } while (0)

static void platforms(void)
{
    LISTS_PLATFORMS(clGetPlatformIDs);
    LISTS_PLATFORMS(clIcdGetPlatformIDsKHR);
    NO_ANSWER(CL_INVALID_PLATFORM, clGetPlatformInfo, (Handle)device, CL_PLATFORM_NAME);
    NO_ANSWER(CL_INVALID_VALUE, clGetPlatformInfo, platform, UNKNOWN);
    ANSWERS_TEXT("FULL_PROFILE", clGetPlatformInfo, platform, CL_PLATFORM_PROFILE);
    ANSWERS(cl_version, CL_MAKE_VERSION(3, 1, 0), clGetPlatformInfo, platform, CL_PLATFORM_NUMERIC_VERSION);
    HOLDS(!strncmp(ASK_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_VERSION), "OpenCL 3.1 ", 11));
    HOLDS(strstr(ASK_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_EXTENSIONS), "cl_khr_icd"));
    HOLDS(*ASK_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_ICD_SUFFIX_KHR));
    RETURNS(CL_INVALID_PLATFORM, clUnloadPlatformCompiler, (Handle)device);
    OK(clUnloadPlatformCompiler, platform);
    OK(clUnloadCompiler);

    Handle function = api.clCreateCommandBufferKHR;
    GIVES(function, clGetExtensionFunctionAddress, "clCreateCommandBufferKHR");
    GIVES_NULL(clGetExtensionFunctionAddress, "clNoSuchFunctionKHR");
    GIVES(function, clGetExtensionFunctionAddressForPlatform, platform, "clCreateCommandBufferKHR");
    GIVES_NULL(clGetExtensionFunctionAddressForPlatform, platform, "clNoSuchFunctionKHR");
    GIVES_NULL(clGetExtensionFunctionAddressForPlatform, (Handle)device, "clCreateCommandBufferKHR");
}

static void exported_symbols(void)
{
    api.clIcdGetPlatformIDsKHR = dlsym(library, "clIcdGetPlatformIDsKHR");
    api.clGetPlatformInfo = dlsym(library, "clGetPlatformInfo");
    api.clGetExtensionFunctionAddress = dlsym(library, "clGetExtensionFunctionAddress");
    platforms();
}

static void devices(void)
{
    cl_device_id found;
    cl_uint count;
    cl_device_type type = DEVICE(cl_device_type, CL_DEVICE_TYPE);
    RETURNS(CL_INVALID_PLATFORM, clGetDeviceIDs, (Handle)device, type, 1, &found, NULL);
    RETURNS(CL_INVALID_DEVICE_TYPE, clGetDeviceIDs, platform, UNKNOWN_FLAG, 1, &found, NULL);
    RETURNS(CL_INVALID_VALUE, clGetDeviceIDs, platform, type, 0, &found, &count);
    RETURNS(CL_INVALID_VALUE, clGetDeviceIDs, platform, type, 1, NULL, NULL);
    RETURNS(CL_DEVICE_NOT_FOUND, clGetDeviceIDs, platform, CL_DEVICE_TYPE_CUSTOM, 1, &found, NULL);
    OK(clGetDeviceIDs, platform, CL_DEVICE_TYPE_DEFAULT, 0, NULL, &count);
    HOLDS(count == 1);
    OK(clGetDeviceIDs, platform, type, 1, &found, NULL);
    ANSWERS(cl_device_type, type, clGetDeviceInfo, found, CL_DEVICE_TYPE);

    cl_ulong on_device = 0, before = 0, after = 0;
    EACH_INVALID(invalid) {
        NO_ANSWER(CL_INVALID_DEVICE, clGetDeviceInfo, invalid, CL_DEVICE_TYPE);
        RETURNS(CL_INVALID_DEVICE, clRetainDevice, invalid);
        RETURNS(CL_INVALID_DEVICE, clReleaseDevice, invalid);
        RETURNS(CL_INVALID_DEVICE, clGetHostTimer, invalid, &before);
        RETURNS(CL_INVALID_DEVICE, clGetDeviceAndHostTimer, invalid, &on_device, &before);
    }
    NO_ANSWER(CL_INVALID_VALUE, clGetDeviceInfo, device, UNKNOWN);
    RETURNS(CL_INVALID_VALUE, clGetHostTimer, device, NULL);
    RETURNS(CL_INVALID_VALUE, clGetDeviceAndHostTimer, device, NULL, &before);
    RETURNS(CL_INVALID_VALUE, clGetDeviceAndHostTimer, device, &on_device, NULL);
    OK(clGetDeviceAndHostTimer, device, &on_device, &before);
    OK(clGetHostTimer, device, &after);
    HOLDS(on_device && before && before <= after);

    /* A root device is not counted. */
    OK(clRetainDevice, device);
    ANSWERS(cl_uint, 1, clGetDeviceInfo, device, CL_DEVICE_REFERENCE_COUNT);
    OK(clReleaseDevice, device);
    OK(clReleaseDevice, device);
    ANSWERS(Handle, platform, clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    ANSWERS(Handle, NULL, clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE);
}

static void minimums_of_the_full_profile(void)
{
    cl_device_fp_config single = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    HOLDS(DEVICE(cl_uint, CL_DEVICE_MAX_COMPUTE_UNITS) >= 1);
    HOLDS(DEVICE(cl_uint, CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS) >= 3);
    HOLDS(DEVICE(cl_ulong, CL_DEVICE_MAX_MEM_ALLOC_SIZE) >= 32 << 20);
    HOLDS(DEVICE(size_t, CL_DEVICE_MAX_PARAMETER_SIZE) >= 1024);
    HOLDS(DEVICE(cl_uint, CL_DEVICE_MEM_BASE_ADDR_ALIGN) >= 8 * sizeof(cl_long16));
    HOLDS(DEVICE(cl_ulong, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE) >= 64 << 10);
    HOLDS(DEVICE(cl_uint, CL_DEVICE_MAX_CONSTANT_ARGS) >= 8);
    HOLDS(DEVICE(cl_ulong, CL_DEVICE_LOCAL_MEM_SIZE) >= 32 << 10);
    HOLDS(DEVICE(size_t, CL_DEVICE_PRINTF_BUFFER_SIZE) >= 1 << 20);
    HOLDS((DEVICE(cl_device_fp_config, CL_DEVICE_SINGLE_FP_CONFIG) & single) == single);
    HOLDS(DEVICE(cl_bitfield, CL_DEVICE_EXECUTION_CAPABILITIES) & CL_EXEC_KERNEL);
    HOLDS(DEVICE(cl_bitfield, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES) & CL_QUEUE_PROFILING_ENABLE);
    HOLDS(DEVICE(cl_bool, CL_DEVICE_COMPILER_AVAILABLE) && DEVICE(cl_bool, CL_DEVICE_LINKER_AVAILABLE));
}

#define EQUALLY(units) LIST(cl_device_partition_property, CL_DEVICE_PARTITION_EQUALLY, units, 0)
#define BY_COUNTS(...) LIST(cl_device_partition_property, CL_DEVICE_PARTITION_BY_COUNTS, __VA_ARGS__, 0, 0)

static void sub_devices(void)
{
    cl_device_id part;
    cl_uint count, units = DEVICE(cl_uint, CL_DEVICE_MAX_COMPUTE_UNITS);
    EACH_INVALID(invalid) RETURNS(CL_INVALID_DEVICE, clCreateSubDevices, invalid, EQUALLY(1), 0, NULL, &count);
    RETURNS(CL_INVALID_VALUE, clCreateSubDevices, device, NULL, 0, NULL, &count);
    RETURNS(CL_INVALID_VALUE, clCreateSubDevices, device, LIST(intptr_t, UNKNOWN, 1, 0), 0, NULL, &count);
    if (DEVICE(cl_uint, CL_DEVICE_PARTITION_MAX_SUB_DEVICES) == 0) {
        RETURNS(CL_INVALID_VALUE, clCreateSubDevices, device, EQUALLY(1), 0, NULL, &count);
        return;
    }
    RETURNS(CL_INVALID_VALUE, clCreateSubDevices, device, EQUALLY(1), 1, &part, NULL);
    RETURNS(CL_DEVICE_PARTITION_FAILED, clCreateSubDevices, device, EQUALLY(units), 0, NULL, &count);
    RETURNS(CL_INVALID_DEVICE_PARTITION_COUNT, clCreateSubDevices, device, BY_COUNTS(units, 1), 0, NULL, &count);
    RETURNS(CL_INVALID_DEVICE_PARTITION_COUNT, clCreateSubDevices, device, BY_COUNTS(-1), 0, NULL, &count);
    OK(clCreateSubDevices, device, EQUALLY(1), 0, NULL, &count);
    HOLDS(count == units);
    OK(clCreateSubDevices, device, BY_COUNTS(1), 1, &part, NULL);
    ANSWERS(Handle, device, clGetDeviceInfo, part, CL_DEVICE_PARENT_DEVICE);
    ANSWERS(cl_uint, 1, clGetDeviceInfo, part, CL_DEVICE_MAX_COMPUTE_UNITS);
    IS_COUNTED(part, CL_INVALID_DEVICE, clRetainDevice, clReleaseDevice, clGetDeviceInfo, CL_DEVICE_REFERENCE_COUNT);
}

static void count_call(cl_context dying, void *calls) { (void)dying, ++*(_Atomic int *)calls; }

#define SETTINGS(...) LIST(cl_context_properties, __VA_ARGS__, 0)
#define ON_PLATFORM CL_CONTEXT_PLATFORM, (cl_context_properties)platform
#define REFUSES_SETTINGS(code, ...)                                                             \
    (REFUSES(code, clCreateContext, SETTINGS(__VA_ARGS__), 1, &device, NULL, NULL),             \
     REFUSES(code, clCreateContextFromType, SETTINGS(__VA_ARGS__), CL_DEVICE_TYPE_ALL, NULL, NULL))

static void contexts(void)
{
    REFUSES_SETTINGS(CL_INVALID_PLATFORM, CL_CONTEXT_PLATFORM, (cl_context_properties)device);
    REFUSES_SETTINGS(CL_INVALID_PROPERTY, UNKNOWN, 1);
    REFUSES_SETTINGS(CL_INVALID_PROPERTY, ON_PLATFORM, ON_PLATFORM);
    REFUSES_SETTINGS(CL_INVALID_PROPERTY, CL_CONTEXT_INTEROP_USER_SYNC, 2);
    REFUSES(CL_INVALID_VALUE, clCreateContext, NULL, 0, &device, NULL, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateContext, NULL, 1, NULL, NULL, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateContext, NULL, 1, &device, NULL, numbers);
    EACH_INVALID(invalid) REFUSES(CL_INVALID_DEVICE, clCreateContext, NULL, 1, (cl_device_id *)&invalid, NULL, NULL);
    REFUSES(CL_INVALID_VALUE, clCreateContextFromType, NULL, CL_DEVICE_TYPE_ALL, NULL, numbers);
    REFUSES(CL_INVALID_DEVICE_TYPE, clCreateContextFromType, NULL, UNKNOWN_FLAG, NULL, NULL);
    REFUSES(CL_DEVICE_NOT_FOUND, clCreateContextFromType, NULL, CL_DEVICE_TYPE_CUSTOM, NULL, NULL);

    cl_context made = MAKE(clCreateContextFromType, NULL, CL_DEVICE_TYPE_DEFAULT, NULL, NULL);
    ANSWERS(cl_uint, 1, clGetContextInfo, made, CL_CONTEXT_NUM_DEVICES);
    OK(clReleaseContext, made);

    /* A device that is listed twice counts once. */
    made = MAKE(clCreateContext, SETTINGS(ON_PLATFORM), 2, LIST(cl_device_id, device, device), NULL, NULL);
    ANSWERS(Handle, device, clGetContextInfo, made, CL_CONTEXT_DEVICES);
    typedef struct { cl_context_properties words[3]; } Settings;
    Settings settings = ASK(Settings, clGetContextInfo, made, CL_CONTEXT_PROPERTIES);
    HOLDS(!memcmp(&settings, SETTINGS(ON_PLATFORM), sizeof settings));

    static _Atomic int calls;
    EACH_INVALID(invalid) RETURNS(CL_INVALID_CONTEXT, clSetContextDestructorCallback, invalid, count_call, &calls);
    RETURNS(CL_INVALID_VALUE, clSetContextDestructorCallback, made, NULL, NULL);
    OK(clSetContextDestructorCallback, made, count_call, &calls);
    HOLDS(!calls);
    IS_COUNTED(made, CL_INVALID_CONTEXT, clRetainContext, clReleaseContext, clGetContextInfo,
               CL_CONTEXT_REFERENCE_COUNT);
    wait_for_call(&calls);
}

/* The specification leaves the slots of a missing extension open, but a loader may call them. Ferrocl refuses. */
#define LACKS(function) \
    check_code(__FILE__, __LINE__, #function, CL_INVALID_OPERATION, ((cl_int (*)(Handle))(Handle)api.function)(context))
#define LACKS_CONSTRUCTOR(function, ...)                                            \
    do {                                                                            \
        cl_int status = CL_SUCCESS;                                                 \
        HOLDS(!((Handle (*)(Handle, ...))(Handle)api.function)(context, __VA_ARGS__, &status)); \
        check_code(__FILE__, __LINE__, #function, CL_INVALID_OPERATION, status);    \
    } while (0)

static void missing_extensions(void)
{
    LACKS(clCreateSubDevicesEXT);
    LACKS(clRetainDeviceEXT);
    LACKS(clReleaseDeviceEXT);
    LACKS(clGetDeviceIDsFromD3D10KHR);
    LACKS(clGetDeviceIDsFromD3D11KHR);
    LACKS(clGetDeviceIDsFromDX9MediaAdapterKHR);
    LACKS(clEnqueueAcquireD3D10ObjectsKHR);
    LACKS(clEnqueueReleaseD3D10ObjectsKHR);
    LACKS(clEnqueueAcquireD3D11ObjectsKHR);
    LACKS(clEnqueueReleaseD3D11ObjectsKHR);
    LACKS(clEnqueueAcquireDX9MediaSurfacesKHR);
    LACKS(clEnqueueReleaseDX9MediaSurfacesKHR);
    LACKS(clEnqueueAcquireEGLObjectsKHR);
    LACKS(clEnqueueReleaseEGLObjectsKHR);
    LACKS_CONSTRUCTOR(clCreateFromD3D10BufferKHR, 0, 0);
    LACKS_CONSTRUCTOR(clCreateFromD3D11BufferKHR, 0, 0);
    LACKS_CONSTRUCTOR(clCreateEventFromEGLSyncKHR, 0, 0);
    LACKS_CONSTRUCTOR(clCreateFromD3D10Texture2DKHR, 0, 0, 0);
    LACKS_CONSTRUCTOR(clCreateFromD3D10Texture3DKHR, 0, 0, 0);
    LACKS_CONSTRUCTOR(clCreateFromD3D11Texture2DKHR, 0, 0, 0);
    LACKS_CONSTRUCTOR(clCreateFromD3D11Texture3DKHR, 0, 0, 0);
    LACKS_CONSTRUCTOR(clCreateFromDX9MediaSurfaceKHR, 0, 0, 0, 0);
    LACKS_CONSTRUCTOR(clCreateFromEGLImageKHR, 0, 0, 0, 0);
}

static void queries_of_extensions(void)
{
    if (has_extension("cl_khr_pci_bus_info"))
        HOLDS(DEVICE(cl_device_pci_bus_info_khr, CL_DEVICE_PCI_BUS_INFO_KHR).pci_function < 8);
    else
        NO_ANSWER(CL_INVALID_VALUE, clGetDeviceInfo, device, CL_DEVICE_PCI_BUS_INFO_KHR);
    for (cl_uint name = CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV; name <= CL_DEVICE_INTEGRATED_MEMORY_NV; name++)
        if (has_extension("cl_nv_device_attribute_query"))
            HOLDS(DEVICE(cl_uint, name) <= 1 << 16);
        else
            NO_ANSWER(CL_INVALID_VALUE, clGetDeviceInfo, device, name);
}

static void table(void)
{
    platforms();
    exported_symbols();
    devices();
    minimums_of_the_full_profile();
    queries_of_extensions();
    sub_devices();
    contexts();
    missing_extensions();
}
