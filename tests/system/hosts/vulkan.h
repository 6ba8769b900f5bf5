/* What the tests of the Vulkan device share. They run with FERROCL_BACKENDS=vulkan,cpu, through the spy. */
#include "api.h"

#include "../libvulkan/spy.h"
#include <pthread.h>

static cl_kernel kernel;
static cl_mem buffer;
/* What the steps so far have made of word 1 of the buffer. */
static cl_uint expected;

static inline void set_up(void)
{
    session = open_session();
    kernel = step_kernel();
    buffer = counting_buffer();
    expected = 1;
}

static inline cl_event step_on(cl_command_queue queue, cl_uint by, cl_event after)
{
    cl_event event;
    set_step(kernel, buffer, by);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, TRIPLE(2), NULL, !!after, after ? &after : NULL, &event));
    expected = expected * 3 + by;
    return event;
}

static inline void steps(cl_uint count)
{
    EACH(by, count) {
        set_step(kernel, buffer, by);
        launch(kernel, 2);
        expected = expected * 3 + by;
    }
}

static inline cl_command_queue queue_with(cl_command_queue_properties properties)
{
    return MAKE(clCreateCommandQueue, session.context, session.device, properties);
}

static inline cl_mem zeroed_buffer(size_t bytes)
{
    cl_mem made = MAKE(clCreateBuffer, session.context, 0, bytes, NULL);
    OK(clEnqueueFillBuffer(session.queue, made, &(char){0}, 1, 0, bytes, NO_EVENTS));
    return made;
}

static inline void *content_of(cl_mem memory, size_t bytes)
{
    void *content = malloc(bytes);
    OK(clEnqueueReadBuffer(session.queue, memory, CL_TRUE, 0, bytes, content, NO_EVENTS));
    return content;
}

#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))
