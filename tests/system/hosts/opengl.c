/* Sharing with OpenGL. BINDING chooses the kind of context: egl, es or glx. MODE may name robust and no-error. */
#include "api.h"
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>
#include <time.h>

enum { SIDE = 6, LAYERS = 3 };

static cl_context_properties properties[5] = {CL_GL_CONTEXT_KHR};
static cl_uint numbers[ITEMS];
static int is_es;

static int is_in_mode(const char *name) { return getenv("MODE") && strstr(getenv("MODE"), name); }

static void open_egl(void)
{
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    REQUIRE(eglInitialize(display, NULL, NULL) && eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API));
    EGLint resets = is_in_mode("robust") ? EGL_LOSE_CONTEXT_ON_RESET : EGL_NO_RESET_NOTIFICATION;
    EGLint attributes[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY, resets,
                           EGL_CONTEXT_OPENGL_NO_ERROR_KHR, is_in_mode("no-error"), EGL_NONE};
    if (is_es)
        attributes[2] = EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT;
    EGLContext context = eglCreateContext(display, NULL, NULL, attributes);
    REQUIRE(eglMakeCurrent(display, NULL, NULL, context));
    memcpy(properties + 1, (intptr_t[]){(intptr_t)context, CL_EGL_DISPLAY_KHR, (intptr_t)display},
           3 * sizeof(intptr_t));
}

static void open_glx(void)
{
    int count;
    Display *display = XOpenDisplay(NULL);
    REQUIRE(display);
    GLXFBConfig config = *glXChooseFBConfig(display, 0, (int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, None}, &count);
    GLXPbuffer surface = glXCreatePbuffer(display, config, (int[]){GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, None});
    int resets = is_in_mode("robust") ? GLX_LOSE_CONTEXT_ON_RESET_ARB : GLX_NO_RESET_NOTIFICATION_ARB;
    int attributes[] = {GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_RESET_NOTIFICATION_STRATEGY_ARB, resets,
                        GLX_CONTEXT_OPENGL_NO_ERROR_ARB, is_in_mode("no-error"), None};
    PFNGLXCREATECONTEXTATTRIBSARBPROC create = (void *)glXGetProcAddress((GLubyte *)"glXCreateContextAttribsARB");
    GLXContext context = getenv("MODE") ? create(display, config, NULL, True, attributes)
                                        : glXCreateNewContext(display, config, GLX_RGBA_TYPE, NULL, True);
    REQUIRE(glXMakeContextCurrent(display, surface, surface, context));
    memcpy(properties + 1, (intptr_t[]){(intptr_t)context, CL_GLX_DISPLAY_KHR, (intptr_t)display},
           3 * sizeof(intptr_t));
}

static void set_up(void)
{
    is_es = !strcmp(getenv("BINDING"), "es");
    (strcmp(getenv("BINDING"), "glx") ? open_egl : open_glx)();
    session = open_session();
    close_session(session);
    session.context = MAKE(clCreateContext, properties, 1, &session.device, NULL, NULL);
    session.queue = MAKE(clCreateCommandQueue, session.context, session.device, 0);
    count_up(numbers);
}

static void acquire(cl_mem memory) { OK(clEnqueueAcquireGLObjects(session.queue, 1, &memory, NO_EVENTS)); }
static void release(cl_mem memory) { OK(clEnqueueReleaseGLObjects(session.queue, 1, &memory, NO_EVENTS)); }

static GLuint new_buffer(void)
{
    GLuint name;
    glGenBuffers(1, &name);
    glBindBuffer(GL_ARRAY_BUFFER, name);
    glBufferData(GL_ARRAY_BUFFER, sizeof numbers, numbers, GL_STATIC_DRAW);
    return name;
}

static cl_uint gl_word(size_t index)
{
    cl_uint word = *(cl_uint *)glMapBufferRange(GL_ARRAY_BUFFER, index * 4, 4, GL_MAP_READ_BIT);
    REQUIRE(glUnmapBuffer(GL_ARRAY_BUFFER));
    return word;
}

static GLuint new_texture(GLenum target)
{
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(target, name);
    if (target != GL_TEXTURE_BUFFER)
        glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    return name;
}

/* No call of ours waits: acquiring and releasing keep the order with the current context. */
static void buffers(void)
{
    set_up();
    GLuint name = new_buffer(), reported;
    cl_gl_object_type type;
    cl_mem buffer = MAKE(clCreateFromGLBuffer, session.context, CL_MEM_READ_WRITE, name);
    OK(clGetGLObjectInfo(buffer, &type, &reported));
    REQUIRE(type == CL_GL_OBJECT_BUFFER && reported == name);
    cl_kernel kernel = step_kernel();
    set_step(kernel, buffer, 1);
    glPixelStorei(GL_PACK_ALIGNMENT, 8);
    for (cl_uint frame = 10; frame < 13; frame++) {
        glBufferSubData(GL_ARRAY_BUFFER, 8, 4, &frame);
        acquire(buffer);
        launch(kernel, 3);
        release(buffer);
        REQUIRE(gl_word(2) == frame * 3 + 1 && gl_word(3) == 3);
    }
    GLint bound, alignment;
    glGetIntegerv(GL_ARRAY_BUFFER_BINDING, &bound);
    glGetIntegerv(GL_PACK_ALIGNMENT, &alignment);
    REQUIRE(bound == (GLint)name && alignment == 8 && glGetError() == GL_NO_ERROR);

    /* What kernels only read is not copied back, but the host may still write it. */
    cl_mem input = MAKE(clCreateFromGLBuffer, session.context, CL_MEM_READ_ONLY, name);
    acquire(input);
    REQUIRE(word_at(input, 5) == 5);
    glBufferSubData(GL_ARRAY_BUFFER, 20, 4, &numbers[50]);
    release(input);
    REQUIRE(gl_word(5) == 50);
    acquire(input);
    OK(clEnqueueWriteBuffer(session.queue, input, CL_FALSE, 20, 4, &numbers[60], NO_EVENTS));
    release(input);
    REQUIRE(gl_word(5) == 60);

    if (!is_es) {
        name = new_buffer();
        glBufferStorage(GL_ARRAY_BUFFER, sizeof numbers, numbers, 0);
        cl_mem unmappable = MAKE(clCreateFromGLBuffer, session.context, CL_MEM_WRITE_ONLY, name);
        acquire(unmappable);
        OK(clEnqueueWriteBuffer(session.queue, unmappable, CL_FALSE, 0, 4, &numbers[70], NO_EVENTS));
        release(unmappable);
        cl_uint words[2];
        glGetBufferSubData(GL_ARRAY_BUFFER, 0, sizeof words, words);
        REQUIRE(words[0] == 70 && words[1] == 1);
    }
}

/* The image must hold `numbers`. They move on by one pixel, and a second image of the same object must see that. */
static void exchange_pixels(cl_mem image, cl_mem witness, const size_t *size)
{
    size_t pixel = ASK(size_t, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
    size_t bytes = pixel * size[0] * size[1] * size[2];
    char got[sizeof numbers];
    acquire(image);
    OK(clEnqueueReadImage(session.queue, image, CL_TRUE, TRIPLE(0), size, 0, 0, got, NO_EVENTS));
    REQUIRE(!memcmp(got, numbers, bytes));
    OK(clEnqueueWriteImage(session.queue, image, CL_FALSE, TRIPLE(0), size, 0, 0, (char *)numbers + pixel, NO_EVENTS));
    release(image);
    acquire(witness);
    OK(clEnqueueReadImage(session.queue, witness, CL_TRUE, TRIPLE(0), size, 0, 0, got, NO_EVENTS));
    release(witness);
    REQUIRE(!memcmp(got, (char *)numbers + pixel, bytes) && glGetError() == GL_NO_ERROR);
}

static void exchange_texture(GLenum target, GLint level, GLuint name, const size_t *size)
{
    cl_mem image = MAKE(clCreateFromGLTexture, session.context, CL_MEM_READ_WRITE, target, level, name);
    REQUIRE(ASK(cl_uint, clGetGLTextureInfo, image, CL_GL_TEXTURE_TARGET) == target);
    REQUIRE(ASK(cl_int, clGetGLTextureInfo, image, CL_GL_MIPMAP_LEVEL) == level);
    exchange_pixels(image, MAKE(clCreateFromGLTexture, session.context, CL_MEM_READ_ONLY, target, level, name), size);
}

#define RGBA_NUMBERS 0, GL_RGBA, GL_UNSIGNED_BYTE, numbers

static void textures(void)
{
    set_up();
    const GLenum flat[] = {GL_TEXTURE_2D, GL_TEXTURE_RECTANGLE, GL_TEXTURE_1D_ARRAY};
    const GLenum solid[] = {GL_TEXTURE_3D, GL_TEXTURE_2D_ARRAY};
    GLuint name;
    EACH(i, is_es ? 1 : COUNT(flat)) {
        name = new_texture(flat[i]);
        glTexImage2D(flat[i], 0, GL_RGBA8, SIDE, LAYERS, RGBA_NUMBERS);
        exchange_texture(flat[i], 0, name, TRIPLE(SIDE, LAYERS, 1));
    }
    EACH(i, COUNT(solid)) {
        name = new_texture(solid[i]);
        glTexImage3D(solid[i], 0, GL_RGBA8, SIDE, SIDE, LAYERS, RGBA_NUMBERS);
        exchange_texture(solid[i], 0, name, TRIPLE(SIDE, SIDE, LAYERS));
    }
    if (!is_es) {
        name = new_texture(GL_TEXTURE_1D);
        glTexImage1D(GL_TEXTURE_1D, 0, GL_RGBA, SIDE, RGBA_NUMBERS);
        exchange_texture(GL_TEXTURE_1D, 0, name, TRIPLE(SIDE, 1, 1));
    }
    name = new_texture(GL_TEXTURE_CUBE_MAP);
    EACH(face, 6) EACH(level, 3)
        glTexImage2D(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, level, GL_RGBA8, SIDE >> level, SIDE >> level,
                     RGBA_NUMBERS);
    EACH(face, 6) exchange_texture(GL_TEXTURE_CUBE_MAP_POSITIVE_X + face, 1, name, TRIPLE(SIDE / 2, SIDE / 2, 1));
}

static void formats(void)
{
    static const GLenum rows[][5] = {
        {GL_R8, GL_RED, GL_UNSIGNED_BYTE, CL_R, CL_UNORM_INT8},
        {GL_RG16_SNORM, GL_RG, GL_SHORT, CL_RG, CL_SNORM_INT16},
        {GL_RG8I, GL_RG_INTEGER, GL_BYTE, CL_RG, CL_SIGNED_INT8},
        {GL_R32UI, GL_RED_INTEGER, GL_UNSIGNED_INT, CL_R, CL_UNSIGNED_INT32},
        {GL_RGBA16F, GL_RGBA, GL_HALF_FLOAT, CL_RGBA, CL_HALF_FLOAT},
        {GL_RGBA32F, GL_RGBA, GL_FLOAT, CL_RGBA, CL_FLOAT},
        {GL_SRGB8_ALPHA8, GL_RGBA, GL_UNSIGNED_BYTE, CL_sRGBA, CL_UNORM_INT8},
    };
    set_up();
    glPixelStorei(GL_UNPACK_ALIGNMENT, 1);
    EACH(i, COUNT(rows)) {
        GLuint name = new_texture(GL_TEXTURE_2D);
        glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
        glTexImage2D(GL_TEXTURE_2D, 0, rows[i][0], 5, 3, 0, rows[i][1], rows[i][2], numbers);
        cl_mem image = MAKE(clCreateFromGLTexture2D, session.context, CL_MEM_READ_ONLY, GL_TEXTURE_2D, 0, name);
        cl_image_format format = ASK(cl_image_format, clGetImageInfo, image, CL_IMAGE_FORMAT);
        REQUIRE(format.image_channel_order == rows[i][3] && format.image_channel_data_type == rows[i][4]);
        exchange_texture(GL_TEXTURE_2D, 0, name, TRIPLE(5, 3, 1));
    }
}

static void texture_buffers(void)
{
    set_up();
    GLuint buffer = new_buffer(), name = new_texture(GL_TEXTURE_BUFFER);
    glBufferSubData(GL_ARRAY_BUFFER, 256, 64, numbers);
    glTexBufferRange(GL_TEXTURE_BUFFER, GL_R32UI, buffer, 256, 64);
    exchange_texture(GL_TEXTURE_BUFFER, 0, name, TRIPLE(16, 1, 1));
    REQUIRE(gl_word(63) == 63 && gl_word(64) == 1 && gl_word(80) == 80);
}

static GLuint new_renderbuffer(GLsizei samples)
{
    GLuint name;
    glGenRenderbuffers(1, &name);
    glBindRenderbuffer(GL_RENDERBUFFER, name);
    glRenderbufferStorageMultisample(GL_RENDERBUFFER, samples, GL_RGBA8, SIDE, LAYERS);
    return name;
}

static void renderbuffers(void)
{
    set_up();
    GLuint name = new_renderbuffer(0), framebuffer;
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, name);
    cl_mem image = MAKE(clCreateFromGLRenderbuffer, session.context, CL_MEM_READ_WRITE, name);
    cl_kernel kernel = kernel_of("kernel void flip(read_write image2d_t image) {"
                                 "    write_imagef(image, (int2)(1, 2), read_imagef(image, (int2)(0, 0)).wzyx);"
                                 "}", "flip");
    OK(clSetKernelArg(kernel, 0, sizeof image, &image));
    glClearColor(1, 0.2f, 0, 0.4f);
    glClear(GL_COLOR_BUFFER_BIT);
    acquire(image);
    launch(kernel, 1);
    release(image);
    cl_uint got[LAYERS][SIDE];
    glReadPixels(0, 0, SIDE, LAYERS, GL_RGBA, GL_UNSIGNED_BYTE, got);
    EACH(y, LAYERS) EACH(x, SIDE) REQUIRE(got[y][x] == (x == 1 && y == 2 ? 0xff330066 : 0x660033ff));
}

static void fences(void)
{
    set_up();
    __typeof__(clCreateEventFromGLsyncKHR) *link =
        clGetExtensionFunctionAddressForPlatform(own_platform(), "clCreateEventFromGLsyncKHR");
    cl_mem buffer = MAKE(clCreateFromGLBuffer, session.context, CL_MEM_READ_ONLY, new_buffer());
    GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    cl_event event = MAKE(link, session.context, fence);
    glDeleteSync(fence);
    OK(clEnqueueAcquireGLObjects(session.queue, 1, &buffer, 1, &event, NULL));
    REQUIRE(word_at(buffer, 9) == 9 && status_of(event) == CL_COMPLETE);
    REQUIRE(ASK(cl_uint, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE) == CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
    EXPECT(CL_INVALID_EVENT, clEnqueueMarkerWithWaitList(session.queue, 1, &event, NULL));
    REFUSED(CL_INVALID_GL_OBJECT, link, session.context, (cl_GLsync)numbers);
}

static void mistakes(void)
{
    set_up();
    cl_context context = session.context;
    GLuint name = new_buffer(), texture = new_texture(GL_TEXTURE_2D);
    REFUSED(CL_INVALID_CONTEXT, clCreateFromGLBuffer, open_session().context, 0, name);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLBuffer, context, 0, 999);
    REFUSED(CL_INVALID_VALUE, clCreateFromGLBuffer, context, CL_MEM_USE_HOST_PTR, name);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 0, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGB8, SIDE, SIDE, RGBA_NUMBERS);
    REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 0, texture);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIDE, SIDE, RGBA_NUMBERS);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, context, 0, GL_TEXTURE_3D, 0, texture);
    REFUSED(CL_INVALID_VALUE, clCreateFromGLTexture, context, 0, GL_TEXTURE_CUBE_MAP, 0, texture);
    REFUSED(CL_INVALID_MIP_LEVEL, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 3, texture);
    cl_mem image = MAKE(clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 0, texture);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_LINEAR);
    REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 0, texture);
    REFUSED(CL_INVALID_OPERATION, clCreateFromGLRenderbuffer, context, 0, new_renderbuffer(4));

    cl_mem buffer = MAKE(clCreateFromGLBuffer, context, 0, name), plain = counting_buffer();
    EXPECT(CL_INVALID_GL_OBJECT, clEnqueueCopyBuffer(session.queue, buffer, plain, 0, 0, 4, NO_EVENTS));
    EXPECT(CL_INVALID_GL_OBJECT, clEnqueueReleaseGLObjects(session.queue, 1, &buffer, NO_EVENTS));
    EXPECT(CL_INVALID_GL_OBJECT, clEnqueueAcquireGLObjects(session.queue, 1, &plain, NO_EVENTS));
    EXPECT(CL_INVALID_GL_OBJECT, clGetGLObjectInfo(plain, NULL, NULL));

    /* A texture that has grown must not overrun its image. */
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 64, 64, RGBA_NUMBERS);
    acquire(image);
    EXPECT(CL_OUT_OF_RESOURCES, clFinish(session.queue));

    properties[1] = (cl_context_properties)numbers;
    REFUSED(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, clCreateContext, properties, 1, &session.device, NULL, NULL);
}

static void display_closes_first(void)
{
    set_up();
    cl_mem buffer = MAKE(clCreateFromGLBuffer, session.context, 0, new_buffer());
    Display *display = glXGetCurrentDisplay();
    REQUIRE(glXMakeContextCurrent(display, None, None, NULL));
    XCloseDisplay(display);
    OK(clReleaseMemObject(buffer));
    close_session(session);
}

/* Prints what a frame costs, for the manual. */
static void cost(void)
{
    enum { WIDTH = 1920, HEIGHT = 1080, FRAMES = 200 };
    set_up();
    GLuint texture = new_texture(GL_TEXTURE_2D), buffer = new_buffer();
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, WIDTH, HEIGHT, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    cl_mem objects[] = {MAKE(clCreateFromGLBuffer, session.context, 0, buffer),
                        MAKE(clCreateFromGLTexture, session.context, 0, GL_TEXTURE_2D, 0, texture)};
    EACH(is_image, 2) EACH(is_changed, 2) {
        clock_t start = clock();
        EACH(frame, FRAMES) {
            acquire(objects[is_image]);
            if (is_changed && is_image)
                OK(clEnqueueFillImage(session.queue, objects[1], numbers, TRIPLE(0), TRIPLE(1, 1, 1), NO_EVENTS));
            else if (is_changed)
                OK(clEnqueueFillBuffer(session.queue, objects[0], numbers, 4, 0, 4, NO_EVENTS));
            release(objects[is_image]);
        }
        printf("%s, %s: %.3f ms of processor time\n", is_image ? "1920 x 1080 RGBA8 texture" : "16 KiB buffer",
               is_changed ? "changed" : "only read", 1e3 * (clock() - start) / CLOCKS_PER_SEC / FRAMES);
    }
}

SCENES(SCENE(buffers), SCENE(textures), SCENE(formats), SCENE(texture_buffers), SCENE(renderbuffers), SCENE(fences),
       SCENE(mistakes), SCENE(display_closes_first), SCENE(cost))
