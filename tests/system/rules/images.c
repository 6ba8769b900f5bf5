/* Images, the commands on them, and samplers. */
#include "rules.h"

/* One mistake in the flags, format or host pointer, through all four ways to make an image. */
#define REFUSES_EVERY_IMAGE(code, owner, flags, format, host)                                   \
    (REFUSES(code, clCreateImage, owner, flags, format, SQUARE, host),                          \
     REFUSES(code, clCreateImageWithProperties, owner, NULL, flags, format, SQUARE, host),      \
     REFUSES(code, clCreateImage2D, owner, flags, format, 8, 8, 0, host),                       \
     REFUSES(code, clCreateImage3D, owner, flags, format, 4, 4, 4, 0, 0, host))
#define REFUSES_SHAPE(code, flags, descriptor, host)                            \
    (REFUSES(code, clCreateImage, context, flags, &rgba8, descriptor, host),    \
     REFUSES(code, clCreateImageWithProperties, context, NULL, flags, &rgba8, descriptor, host))
#define FORMAT(order, type) (&(cl_image_format){order, type})

static int is_listed(const cl_image_format *format, cl_mem_object_type type)
{
    cl_image_format listed[512];
    cl_uint count = 0;
    OK(clGetSupportedImageFormats, context, CL_MEM_READ_WRITE, type, COUNT(listed), listed, &count);
    for (cl_uint i = 0; i < count && i < COUNT(listed); i++)
        if (!memcmp(&listed[i], format, sizeof *format))
            return 1;
    return 0;
}

static void formats(void)
{
    cl_image_format first;
    cl_uint count;
    EACH_INVALID(invalid)
        RETURNS(CL_INVALID_CONTEXT, clGetSupportedImageFormats, invalid, 0, CL_MEM_OBJECT_IMAGE2D, 0, NULL, &count);
    RETURNS(CL_INVALID_VALUE, clGetSupportedImageFormats, context, UNKNOWN_FLAG, CL_MEM_OBJECT_IMAGE2D, 1, &first,
            NULL);
    RETURNS(CL_INVALID_VALUE, clGetSupportedImageFormats, context, 0, CL_MEM_OBJECT_BUFFER, 1, &first, NULL);
    RETURNS(CL_INVALID_VALUE, clGetSupportedImageFormats, context, 0, CL_MEM_OBJECT_IMAGE2D, 0, &first, &count);

    EACH(cl_uint, type, CL_UNORM_INT8, CL_UNORM_INT16, CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32,
         CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32, CL_HALF_FLOAT, CL_FLOAT)
        HOLDS(is_listed(FORMAT(CL_RGBA, type), CL_MEM_OBJECT_IMAGE2D));
    HOLDS(is_listed(FORMAT(CL_BGRA, CL_UNORM_INT8), CL_MEM_OBJECT_IMAGE2D));

    /* These are valid, and optional. */
    const cl_image_format optional[] = {{CL_RGBx, CL_UNORM_SHORT_555}, {CL_sRGB, CL_UNORM_INT8}, {CL_RGx, CL_FLOAT}};
    for (size_t i = 0; i < COUNT(optional); i++) {
        cl_int code = is_listed(&optional[i], CL_MEM_OBJECT_IMAGE2D) ? CL_SUCCESS : CL_IMAGE_FORMAT_NOT_SUPPORTED;
        CREATES(code, clCreateImage, context, 0, &optional[i], SQUARE, NULL);
    }
}

static void creation(void)
{
    enum { BAD_FORMAT = CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, BAD_DESCRIPTOR = CL_INVALID_IMAGE_DESCRIPTOR };
    EACH_INVALID(invalid) REFUSES_EVERY_IMAGE(CL_INVALID_CONTEXT, invalid, 0, &rgba8, NULL);
    REFUSES_EVERY_IMAGE(CL_INVALID_VALUE, context, UNKNOWN_FLAG, &rgba8, NULL);
    REFUSES_EVERY_IMAGE(CL_INVALID_VALUE, context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, &rgba8, NULL);
    REFUSES_EVERY_IMAGE(CL_INVALID_HOST_PTR, context, CL_MEM_COPY_HOST_PTR, &rgba8, NULL);
    REFUSES_EVERY_IMAGE(CL_INVALID_HOST_PTR, context, 0, &rgba8, numbers);
    REFUSES_EVERY_IMAGE(BAD_FORMAT, context, 0, NULL, NULL);
    REFUSES_EVERY_IMAGE(BAD_FORMAT, context, 0, FORMAT(UNKNOWN, CL_FLOAT), NULL);
    REFUSES_EVERY_IMAGE(BAD_FORMAT, context, 0, FORMAT(CL_RGBA, UNKNOWN), NULL);
    REFUSES_EVERY_IMAGE(BAD_FORMAT, context, 0, FORMAT(CL_RGBA, CL_UNORM_SHORT_565), NULL);
    REFUSES(CL_INVALID_PROPERTY, clCreateImageWithProperties, context, PROPERTIES(UNKNOWN, 1), 0, &rgba8, SQUARE, NULL);

    size_t widest = DEVICE(size_t, CL_DEVICE_IMAGE2D_MAX_WIDTH), deepest = DEVICE(size_t, CL_DEVICE_IMAGE3D_MAX_DEPTH);
    size_t layers = DEVICE(size_t, CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
    cl_mem_flags copy = CL_MEM_COPY_HOST_PTR;
    REFUSES_SHAPE(BAD_DESCRIPTOR, 0, NULL, NULL);
    REFUSES_SHAPE(BAD_DESCRIPTOR, 0, IMAGE(BUFFER, .image_width = 8), NULL);
    REFUSES_SHAPE(BAD_DESCRIPTOR, 0, IMAGE(IMAGE1D, .image_width = 8, .num_mip_levels = 2), NULL);
    REFUSES_SHAPE(BAD_DESCRIPTOR, 0, IMAGE(IMAGE1D, .image_width = 8, .num_samples = 2), NULL);
    REFUSES_SHAPE(BAD_DESCRIPTOR, 0, IMAGE(IMAGE1D, .image_width = 8, .image_row_pitch = 32), NULL);
    REFUSES_SHAPE(BAD_DESCRIPTOR, 0, IMAGE(IMAGE1D_BUFFER, .image_width = 8), NULL);
    EACH(size_t, pitch, 28, 34) {
        REFUSES_SHAPE(BAD_DESCRIPTOR, copy, IMAGE(IMAGE2D, .image_width = 8, 8, .image_row_pitch = pitch), numbers);
        REFUSES(CL_INVALID_IMAGE_SIZE, clCreateImage2D, context, copy, &rgba8, 8, 8, pitch, numbers);
    }
    EACH(size_t, width, 0, widest + 1) {
        REFUSES_SHAPE(CL_INVALID_IMAGE_SIZE, 0, IMAGE(IMAGE2D, .image_width = width, .image_height = 1), NULL);
        REFUSES(CL_INVALID_IMAGE_SIZE, clCreateImage2D, context, 0, &rgba8, width, 1, 0, NULL);
    }
    REFUSES_SHAPE(CL_INVALID_IMAGE_SIZE, 0, IMAGE(IMAGE1D_ARRAY, .image_width = 1, .image_array_size = layers + 1),
                  NULL);
    EACH(size_t, depth, 0, 1, deepest + 1)
        REFUSES(CL_INVALID_IMAGE_SIZE, clCreateImage3D, context, 0, &rgba8, 1, 1, depth, 0, 0, NULL);
    REFUSES(CL_INVALID_IMAGE_SIZE, clCreateImage3D, context, copy, &rgba8, 4, 4, 4, 16, 48, numbers);

    cl_mem read_only = new_buffer(CL_MEM_READ_ONLY);
    cl_image_desc over_buffer = *IMAGE(IMAGE1D_BUFFER, .image_width = 8, .buffer = read_only);
    REFUSES_SHAPE(CL_INVALID_VALUE, CL_MEM_READ_WRITE, &over_buffer, NULL);
    REFUSES_SHAPE(CL_INVALID_VALUE, CL_MEM_ALLOC_HOST_PTR, &over_buffer, NULL);
    cl_mem line = MAKE(clCreateImageWithProperties, context, NULL, 0, &rgba8, &over_buffer, NULL);
    ANSWERS(Handle, read_only, clGetMemObjectInfo, line, CL_MEM_ASSOCIATED_MEMOBJECT);
    HOLDS(ASK(cl_mem_flags, clGetMemObjectInfo, line, CL_MEM_FLAGS) & CL_MEM_READ_ONLY);
    REJECTS(CL_INVALID_MEM_OBJECT, clEnqueueCopyImageToBuffer, line, read_only, XYZ(0), XYZ(1, 1, 1), 64);
    REJECTS(CL_INVALID_MEM_OBJECT, clEnqueueCopyBufferToImage, read_only, line, 64, XYZ(0), XYZ(1, 1, 1));
}

static void queries(void)
{
    const struct { cl_mem image; cl_uint type; size_t width, height, depth, layers; } shapes[] = {
        {MAKE(clCreateImage2D, context, 0, &rgba8, 5, 3, 0, NULL), CL_MEM_OBJECT_IMAGE2D, 5, 3, 0, 0},
        {MAKE(clCreateImage3D, context, 0, &rgba8, 5, 3, 2, 0, 0, NULL), CL_MEM_OBJECT_IMAGE3D, 5, 3, 2, 0},
        {MAKE(clCreateImage, context, 0, &rgba8, IMAGE(IMAGE1D_ARRAY, .image_width = 5, .image_array_size = 4), NULL),
         CL_MEM_OBJECT_IMAGE1D_ARRAY, 5, 0, 0, 4},
    };
    for (size_t i = 0; i < COUNT(shapes); i++) {
        cl_mem image = shapes[i].image;
        ANSWERS(cl_uint, shapes[i].type, clGetMemObjectInfo, image, CL_MEM_TYPE);
        ANSWERS(size_t, shapes[i].width, clGetImageInfo, image, CL_IMAGE_WIDTH);
        ANSWERS(size_t, shapes[i].height, clGetImageInfo, image, CL_IMAGE_HEIGHT);
        ANSWERS(size_t, shapes[i].depth, clGetImageInfo, image, CL_IMAGE_DEPTH);
        ANSWERS(size_t, shapes[i].layers, clGetImageInfo, image, CL_IMAGE_ARRAY_SIZE);
        ANSWERS(size_t, 4, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
        ANSWERS(size_t, 4 * shapes[i].width, clGetImageInfo, image, CL_IMAGE_ROW_PITCH);
        HOLDS(ASK(cl_image_format, clGetImageInfo, image, CL_IMAGE_FORMAT).image_channel_order == CL_RGBA);
        NO_ANSWER(CL_INVALID_VALUE, clGetImageInfo, image, UNKNOWN);
    }
    cl_mem copied = MAKE(clCreateImage3D, context, CL_MEM_COPY_HOST_PTR, &rgba8, 2, 2, 2, 12, 36, numbers);
    ANSWERS(size_t, 12, clGetImageInfo, copied, CL_IMAGE_ROW_PITCH);
    ANSWERS(size_t, 36, clGetImageInfo, copied, CL_IMAGE_SLICE_PITCH);
    EACH(Handle, invalid, NULL, platform, foreign_buffer)
        NO_ANSWER(CL_INVALID_MEM_OBJECT, clGetImageInfo, invalid, CL_IMAGE_WIDTH);
}

static cl_mem sound_image, sound_buffer;
static cl_uint pixels[WORDS];
static size_t row_pitch, slice_pitch;

#define REFUSES_MAP(code, image, ...) REFUSES(code, clEnqueueMapImage, queue, image, CL_TRUE, __VA_ARGS__, NO_EVENTS)

/* Every command that names an image and a region of it must give this code. */
static void reject_everywhere(cl_int code, cl_mem image, const size_t *origin, const size_t *region)
{
    REJECTS(code, clEnqueueReadImage, image, CL_TRUE, origin, region, 0, 0, pixels);
    REJECTS(code, clEnqueueWriteImage, image, CL_TRUE, origin, region, 0, 0, pixels);
    REJECTS(code, clEnqueueFillImage, image, numbers, origin, region);
    REJECTS(code, clEnqueueCopyImage, image, sound_image, origin, XYZ(0), region);
    REJECTS(code, clEnqueueCopyImage, sound_image, image, XYZ(0), origin, region);
    REJECTS(code, clEnqueueCopyImageToBuffer, image, sound_buffer, origin, region, 0);
    REJECTS(code, clEnqueueCopyBufferToImage, sound_buffer, image, 0, origin, region);
    REFUSES_MAP(code, image, CL_MAP_READ, origin, region, &row_pitch, &slice_pitch);
}

static void refused_commands(void)
{
    const size_t *zero = XYZ(0), *two = XYZ(2, 2, 1);
    cl_mem image = new_image(0), buffer = new_buffer(0);
    sound_image = new_image(0);
    sound_buffer = new_buffer(0);
    EACH(Handle, invalid, NULL, platform, buffer) reject_everywhere(CL_INVALID_MEM_OBJECT, invalid, zero, two);
    reject_everywhere(CL_INVALID_CONTEXT, MAKE(clCreateImage, foreign_context, 0, &rgba8, SQUARE, NULL), zero, two);
    reject_everywhere(CL_INVALID_VALUE, image, NULL, two);
    reject_everywhere(CL_INVALID_VALUE, image, zero, NULL);
    reject_everywhere(CL_INVALID_VALUE, image, XYZ(7, 0), two);
    reject_everywhere(CL_INVALID_VALUE, image, XYZ(0, 7), two);
    reject_everywhere(CL_INVALID_VALUE, image, XYZ(0, 0, 1), two);
    reject_everywhere(CL_INVALID_VALUE, image, zero, XYZ(2, 2, 2));
    reject_everywhere(CL_INVALID_VALUE, image, zero, XYZ(2, 0, 1));

    REJECTS(CL_INVALID_VALUE, clEnqueueReadImage, image, CL_TRUE, zero, two, 0, 0, NULL);
    REJECTS(CL_INVALID_VALUE, clEnqueueWriteImage, image, CL_TRUE, zero, two, 0, 0, NULL);
    REJECTS(CL_INVALID_VALUE, clEnqueueReadImage, image, CL_TRUE, zero, two, 8, 16, pixels);
    REJECTS(CL_INVALID_VALUE, clEnqueueWriteImage, image, CL_TRUE, zero, two, 8, 16, pixels);
    REJECTS(CL_INVALID_VALUE, clEnqueueFillImage, image, NULL, zero, two);
    EACH(cl_mem, unreadable, new_image(CL_MEM_HOST_NO_ACCESS), new_image(CL_MEM_HOST_WRITE_ONLY)) {
        REJECTS(CL_INVALID_OPERATION, clEnqueueReadImage, unreadable, CL_TRUE, zero, two, 0, 0, pixels);
        REFUSES_MAP(CL_INVALID_OPERATION, unreadable, CL_MAP_READ, zero, two, &row_pitch, NULL);
    }
    EACH(cl_mem, unwritable, new_image(CL_MEM_HOST_NO_ACCESS), new_image(CL_MEM_HOST_READ_ONLY)) {
        REJECTS(CL_INVALID_OPERATION, clEnqueueWriteImage, unwritable, CL_TRUE, zero, two, 0, 0, pixels);
        REFUSES_MAP(CL_INVALID_OPERATION, unwritable, CL_MAP_WRITE, zero, two, &row_pitch, NULL);
    }

    cl_mem floats = MAKE(clCreateImage, context, 0, FORMAT(CL_RGBA, CL_FLOAT), SQUARE, NULL);
    REJECTS(CL_IMAGE_FORMAT_MISMATCH, clEnqueueCopyImage, image, floats, zero, zero, two);
    REJECTS(CL_MEM_COPY_OVERLAP, clEnqueueCopyImage, image, image, zero, XYZ(1, 1), two);
    const struct { cl_int code; Handle buffer; size_t offset; } unfit[] = {
        {CL_INVALID_MEM_OBJECT, NULL, 0},
        {CL_INVALID_MEM_OBJECT, floats, 0},
        {CL_INVALID_CONTEXT, foreign_buffer, 0},
        {CL_INVALID_VALUE, buffer, BYTES - 12},
    };
    for (size_t i = 0; i < COUNT(unfit); i++) {
        REJECTS(unfit[i].code, clEnqueueCopyImageToBuffer, image, unfit[i].buffer, zero, two, unfit[i].offset);
        REJECTS(unfit[i].code, clEnqueueCopyBufferToImage, unfit[i].buffer, image, unfit[i].offset, zero, two);
    }
    REJECTS(CL_INVALID_MEM_OBJECT, clEnqueueReadBuffer, image, CL_TRUE, 0, 4, pixels);

    cl_mem solid = MAKE(clCreateImage3D, context, 0, &rgba8, 4, 4, 4, 0, 0, NULL);
    REFUSES_MAP(CL_INVALID_VALUE, image, UNKNOWN_FLAG, zero, two, &row_pitch, NULL);
    REFUSES_MAP(CL_INVALID_VALUE, image, CL_MAP_READ, zero, two, NULL, NULL);
    REFUSES_MAP(CL_INVALID_VALUE, solid, CL_MAP_READ, zero, two, &row_pitch, NULL);
    CHECKS_ITS_EVENTS(REFUSES, clEnqueueMapImage, image, CL_TRUE, CL_MAP_READ, zero, two, &row_pitch, NULL);
}

/* Each command changes one pixel of the first row. */
static void commands(void)
{
    const size_t *one = XYZ(1, 1, 1);
    cl_mem image = new_image(0), buffer = new_buffer(0);
    cl_event event;
    RUNS(CL_COMMAND_WRITE_IMAGE, clEnqueueWriteImage, image, CL_FALSE, XYZ(0), one, 0, 0, &numbers[90]);
    RUNS(CL_COMMAND_FILL_IMAGE, clEnqueueFillImage, image, &numbers[1], XYZ(1), one);
    RUNS(CL_COMMAND_COPY_IMAGE, clEnqueueCopyImage, image, image, XYZ(3, 2), XYZ(2), one);
    RUNS(CL_COMMAND_COPY_IMAGE_TO_BUFFER, clEnqueueCopyImageToBuffer, image, buffer, XYZ(4, 5), one, 12);
    RUNS(CL_COMMAND_COPY_BUFFER_TO_IMAGE, clEnqueueCopyBufferToImage, buffer, image, 12, XYZ(3), one);
    cl_uint *mapped = MAKE(clEnqueueMapImage, queue, image, CL_FALSE, CL_MAP_WRITE, XYZ(4), XYZ(1, 2, 1), &row_pitch,
                           &slice_pitch, 0, NULL, &event);
    COMPLETES(event, CL_COMMAND_MAP_IMAGE);
    HOLDS(slice_pitch == 0);
    mapped[0] = mapped[row_pitch / 4];
    RUNS(CL_COMMAND_UNMAP_MEM_OBJECT, clEnqueueUnmapMemObject, image, mapped);
    RUNS(CL_COMMAND_READ_IMAGE, clEnqueueReadImage, image, CL_FALSE, XYZ(0), XYZ(6, 1, 1), 0, 0, pixels);
    HOLDS(!memcmp(pixels, LIST(cl_uint, 90, 0x04030201, 19, 44, 12, 5), 24));
}

static void samplers(void)
{
    EACH_INVALID(invalid) {
        REFUSES(CL_INVALID_CONTEXT, clCreateSampler, invalid, CL_TRUE, CL_ADDRESS_NONE, CL_FILTER_LINEAR);
        REFUSES(CL_INVALID_CONTEXT, clCreateSamplerWithProperties, invalid, NULL);
    }
    REFUSES(CL_INVALID_VALUE, clCreateSampler, context, 2, CL_ADDRESS_NONE, CL_FILTER_LINEAR);
    REFUSES(CL_INVALID_VALUE, clCreateSampler, context, CL_TRUE, UNKNOWN, CL_FILTER_LINEAR);
    REFUSES(CL_INVALID_VALUE, clCreateSampler, context, CL_TRUE, CL_ADDRESS_NONE, UNKNOWN);
    EACH(cl_ulong, name, UNKNOWN, CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE)
        REFUSES(CL_INVALID_VALUE, clCreateSamplerWithProperties, context, PROPERTIES(name, UNKNOWN));
    REFUSES(CL_INVALID_VALUE, clCreateSamplerWithProperties, context,
            PROPERTIES(CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR));

    const struct { cl_sampler sampler; cl_uint normalized, addressing, filter; } made[] = {
        {MAKE(clCreateSamplerWithProperties, context, NULL), CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST},
        {MAKE(clCreateSamplerWithProperties, context, PROPERTIES(CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_REPEAT)),
         CL_TRUE, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST},
        {MAKE(clCreateSampler, context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_LINEAR), CL_FALSE, CL_ADDRESS_NONE,
         CL_FILTER_LINEAR},
    };
    for (size_t i = 0; i < COUNT(made); i++) {
        cl_sampler sampler = made[i].sampler;
        ANSWERS(Handle, context, clGetSamplerInfo, sampler, CL_SAMPLER_CONTEXT);
        ANSWERS(cl_bool, made[i].normalized, clGetSamplerInfo, sampler, CL_SAMPLER_NORMALIZED_COORDS);
        ANSWERS(cl_uint, made[i].addressing, clGetSamplerInfo, sampler, CL_SAMPLER_ADDRESSING_MODE);
        ANSWERS(cl_uint, made[i].filter, clGetSamplerInfo, sampler, CL_SAMPLER_FILTER_MODE);
        IS_COUNTED(sampler, CL_INVALID_SAMPLER, clRetainSampler, clReleaseSampler, clGetSamplerInfo,
                   CL_SAMPLER_REFERENCE_COUNT);
    }
}

static void table(void)
{
    if (!DEVICE(cl_bool, CL_DEVICE_IMAGE_SUPPORT)) {
        REFUSES_EVERY_IMAGE(CL_INVALID_OPERATION, context, 0, &rgba8, NULL);
        REFUSES(CL_INVALID_OPERATION, clCreateSampler, context, CL_TRUE, CL_ADDRESS_NONE, CL_FILTER_LINEAR);
        REFUSES(CL_INVALID_OPERATION, clCreateSamplerWithProperties, context, NULL);
        return;
    }
    formats();
    creation();
    queries();
    refused_commands();
    commands();
    samplers();
}
