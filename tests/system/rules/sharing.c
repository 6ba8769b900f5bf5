/* cl_khr_gl_sharing and cl_khr_gl_event, with an EGL context. hosts/opengl.c has other bindings, and every format. */
#include "rules.h"
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>

static intptr_t display, gl_context;
/* A context, and a queue in it, that know nothing of OpenGL. */
static cl_context plain_context;
static cl_command_queue plain_queue;

#define SETTINGS(...) LIST(cl_context_properties, __VA_ARGS__, 0)
#define SHARED CL_GL_CONTEXT_KHR, gl_context, CL_EGL_DISPLAY_KHR, display
#define CURRENT CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR
#define REFUSES_SETTINGS(code, ...)                                                                 \
    (REFUSES(code, clCreateContext, SETTINGS(__VA_ARGS__), 1, &device, NULL, NULL),                 \
     REFUSES(code, clCreateContextFromType, SETTINGS(__VA_ARGS__), CL_DEVICE_TYPE_ALL, NULL, NULL), \
     NO_ANSWER(code, clGetGLContextInfoKHR, SETTINGS(__VA_ARGS__), CURRENT))

static void contexts(void)
{
    EGLDisplay opened = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    HOLDS(eglInitialize(opened, NULL, NULL) && eglBindAPI(EGL_OPENGL_API));
    EGLContext current = eglCreateContext(opened, NULL, NULL, LIST(EGLint, EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE));
    HOLDS(eglMakeCurrent(opened, NULL, NULL, current));
    display = (intptr_t)opened;
    gl_context = (intptr_t)current;

    REFUSES_SETTINGS(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, CL_GL_CONTEXT_KHR, (intptr_t)numbers, CL_EGL_DISPLAY_KHR,
                     display);
    REFUSES_SETTINGS(CL_INVALID_OPERATION, SHARED, CL_GLX_DISPLAY_KHR, display);
    REFUSES_SETTINGS(CL_INVALID_OPERATION, CL_GL_CONTEXT_KHR, gl_context, CL_WGL_HDC_KHR, display);
    REFUSES(CL_INVALID_PROPERTY, clCreateContext, SETTINGS(SHARED, CL_CONTEXT_INTEROP_USER_SYNC, CL_TRUE), 1, &device,
            NULL, NULL);
    NO_ANSWER(CL_INVALID_VALUE, clGetGLContextInfoKHR, SETTINGS(SHARED, UNKNOWN, 1), CURRENT);
    NO_ANSWER(CL_INVALID_VALUE, clGetGLContextInfoKHR, SETTINGS(SHARED), UNKNOWN);
    cl_device_id sharer = ASK(cl_device_id, clGetGLContextInfoKHR, SETTINGS(SHARED), CURRENT);
    ANSWERS(Handle, platform, clGetDeviceInfo, sharer, CL_DEVICE_PLATFORM);

    plain_context = context;
    plain_queue = queue;
    context = MAKE(clCreateContext, SETTINGS(SHARED), 1, &device, NULL, NULL);
    queue = MAKE(clCreateCommandQueue, context, device, 0);
}

/* The rules of every function that shares an object. Returns the memory object, after checking what it stands for. */
#define SHARES(type, name, function, ...)                                                       \
    ({                                                                                          \
        EACH(Handle, invalid, NULL, platform, plain_context)                                    \
            REFUSES(CL_INVALID_CONTEXT, function, invalid, 0, ##__VA_ARGS__, name);             \
        REFUSES(CL_INVALID_VALUE, function, context, CL_MEM_USE_HOST_PTR, ##__VA_ARGS__, name); \
        REFUSES(CL_INVALID_GL_OBJECT, function, context, 0, ##__VA_ARGS__, UNKNOWN);            \
        cl_mem shared = MAKE(function, context, CL_MEM_READ_WRITE, ##__VA_ARGS__, name);        \
        cl_uint told_type = 0, told_name = 0;                                                   \
        OK(clGetGLObjectInfo, shared, &told_type, &told_name);                                  \
        HOLDS(told_type == type && told_name == name);                                          \
        shared;                                                                                 \
    })
#define REJECTS_BOTH(code, on, ...)                                             \
    (RETURNS(code, clEnqueueAcquireGLObjects, on, __VA_ARGS__, NO_EVENTS),      \
     RETURNS(code, clEnqueueReleaseGLObjects, on, __VA_ARGS__, NO_EVENTS))

static void buffers(void)
{
    GLuint name;
    glGenBuffers(1, &name);
    glBindBuffer(GL_ARRAY_BUFFER, name);
    REFUSES(CL_INVALID_GL_OBJECT, clCreateFromGLBuffer, context, 0, name);
    glBufferData(GL_ARRAY_BUFFER, BYTES, numbers, GL_STATIC_DRAW);
    cl_mem buffer = SHARES(CL_GL_OBJECT_BUFFER, name, clCreateFromGLBuffer), unshared = new_buffer(0);
    EACH_INVALID(invalid) {
        RETURNS(CL_INVALID_MEM_OBJECT, clGetGLObjectInfo, invalid, NULL, NULL);
        NO_ANSWER(CL_INVALID_MEM_OBJECT, clGetGLTextureInfo, invalid, CL_GL_TEXTURE_TARGET);
        REJECTS_BOTH(CL_INVALID_MEM_OBJECT, queue, 1, (cl_mem *)&invalid);
    }
    RETURNS(CL_INVALID_GL_OBJECT, clGetGLObjectInfo, unshared, NULL, NULL);
    NO_ANSWER(CL_INVALID_GL_OBJECT, clGetGLTextureInfo, buffer, CL_GL_TEXTURE_TARGET);
    REJECTS_BOTH(CL_INVALID_VALUE, queue, 0, &buffer);
    REJECTS_BOTH(CL_INVALID_VALUE, queue, 1, NULL);
    REJECTS_BOTH(CL_INVALID_CONTEXT, plain_queue, 1, &buffer);
    REJECTS_BOTH(CL_INVALID_GL_OBJECT, queue, 1, &unshared);

    GLuint word = 0;
    RUNS(CL_COMMAND_ACQUIRE_GL_OBJECTS, clEnqueueAcquireGLObjects, 1, &buffer);
    OK(clEnqueueCopyBuffer, queue, buffer, buffer, 36, 0, 4, NO_EVENTS);
    RUNS(CL_COMMAND_RELEASE_GL_OBJECTS, clEnqueueReleaseGLObjects, 1, &buffer);
    glGetBufferSubData(GL_ARRAY_BUFFER, 0, 4, &word);
    HOLDS(word == 9);
}

static GLuint new_texture(GLenum target)
{
    GLuint name;
    glGenTextures(1, &name);
    glBindTexture(target, name);
    glTexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    return name;
}

static void images(void)
{
    GLuint flat = new_texture(GL_TEXTURE_2D), solid = new_texture(GL_TEXTURE_3D), target;
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 4, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, numbers);
    glTexImage3D(GL_TEXTURE_3D, 0, GL_RGBA8, 4, 4, 3, 0, GL_RGBA, GL_UNSIGNED_BYTE, numbers);
    REFUSES(CL_INVALID_VALUE, clCreateFromGLTexture, context, 0, UNKNOWN, 0, flat);
    REFUSES(CL_INVALID_VALUE, clCreateFromGLTexture2D, context, 0, GL_TEXTURE_3D, 0, solid);
    REFUSES(CL_INVALID_VALUE, clCreateFromGLTexture3D, context, 0, GL_TEXTURE_2D, 0, flat);
    REFUSES(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, context, 0, GL_TEXTURE_3D, 0, flat);
    EACH(GLint, level, -1, 3)
        REFUSES(CL_INVALID_MIP_LEVEL, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, level, flat);
    SHARES(CL_GL_OBJECT_TEXTURE2D, flat, clCreateFromGLTexture2D, GL_TEXTURE_2D, 0);
    SHARES(CL_GL_OBJECT_TEXTURE3D, solid, clCreateFromGLTexture3D, GL_TEXTURE_3D, 0);
    cl_mem image = SHARES(CL_GL_OBJECT_TEXTURE3D, solid, clCreateFromGLTexture, GL_TEXTURE_3D, 0);
    ANSWERS(size_t, 3, clGetImageInfo, image, CL_IMAGE_DEPTH);
    ANSWERS(GLenum, GL_TEXTURE_3D, clGetGLTextureInfo, image, CL_GL_TEXTURE_TARGET);
    ANSWERS(GLint, 0, clGetGLTextureInfo, image, CL_GL_MIPMAP_LEVEL);
    NO_ANSWER(CL_INVALID_VALUE, clGetGLTextureInfo, image, UNKNOWN);
    RETURNS(CL_INVALID_VALUE, clGetGLTextureInfo, image, CL_GL_MIPMAP_LEVEL, 4, NULL, NULL);

    glGenRenderbuffers(1, &target);
    glBindRenderbuffer(GL_RENDERBUFFER, target);
    glRenderbufferStorageMultisample(GL_RENDERBUFFER, 4, GL_RGBA8, 5, 4);
    REFUSES(CL_INVALID_OPERATION, clCreateFromGLRenderbuffer, context, 0, target);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGB8, 5, 4);
    REFUSES(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateFromGLRenderbuffer, context, 0, target);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, 5, 4);
    image = SHARES(CL_GL_OBJECT_RENDERBUFFER, target, clCreateFromGLRenderbuffer);
    ANSWERS(size_t, 5, clGetImageInfo, image, CL_IMAGE_WIDTH);
}

static void fences(void)
{
    cl_GLsync fence = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
    EACH(Handle, invalid, NULL, platform, plain_context)
        REFUSES(CL_INVALID_CONTEXT, clCreateEventFromGLsyncKHR, invalid, fence);
    REFUSES(CL_INVALID_GL_OBJECT, clCreateEventFromGLsyncKHR, context, (cl_GLsync)numbers);
    cl_event event = MAKE(clCreateEventFromGLsyncKHR, context, fence);
    ANSWERS(Handle, NULL, clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
    ANSWERS(cl_uint, CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR, clGetEventInfo, event, CL_EVENT_COMMAND_TYPE);
    RETURNS(CL_INVALID_EVENT, clEnqueueMarkerWithWaitList, queue, 1, &event, NULL);
    OK(clWaitForEvents, 1, &event);
}

#define IS_FOUND_BY_NAME(function) GIVES((Handle)api.function, clGetExtensionFunctionAddress, #function)

static void table(void)
{
    if (!has_extension("cl_khr_gl_sharing"))
        return;
    IS_FOUND_BY_NAME(clGetGLContextInfoKHR);
    IS_FOUND_BY_NAME(clCreateFromGLBuffer);
    IS_FOUND_BY_NAME(clCreateFromGLTexture);
    IS_FOUND_BY_NAME(clCreateFromGLTexture2D);
    IS_FOUND_BY_NAME(clCreateFromGLTexture3D);
    IS_FOUND_BY_NAME(clCreateFromGLRenderbuffer);
    IS_FOUND_BY_NAME(clGetGLObjectInfo);
    IS_FOUND_BY_NAME(clGetGLTextureInfo);
    IS_FOUND_BY_NAME(clEnqueueAcquireGLObjects);
    IS_FOUND_BY_NAME(clEnqueueReleaseGLObjects);
    IS_FOUND_BY_NAME(clCreateEventFromGLsyncKHR);
    contexts();
    buffers();
    if (DEVICE(cl_bool, CL_DEVICE_IMAGE_SUPPORT))
        images();
    fences();
}
