// workload LAUNCHES [crash]: known commands on two queues. It leaves one buffer of 4 KiB unreleased.
#include "host.h"

enum { BYTES = 4096 };

int main(int count, char **words) {
    open_device(CL_DEVICE_TYPE_CPU);
    cl_queue_properties any_order[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    cl_command_queue first = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_command_queue second = clCreateCommandQueueWithProperties(context, device, any_order, NULL);
    cl_program program = build("kernel void add(global int *x) { x[get_global_id(0)] += 1; }\n"
                               "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }\n", "");
    cl_kernel add = clCreateKernel(program, "add", NULL), twice = clCreateKernel(program, "twice", NULL);
    clCreateKernel(program, "absent", NULL);
    cl_mem data = clCreateBuffer(context, 0, BYTES, NULL, NULL), kept = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    MUST(clSetKernelArg(add, 0, sizeof data, &data));
    MUST(clSetKernelArg(twice, 0, sizeof data, &data));

    static int values[BYTES / 4];
    size_t items = 64;
    MUST(clEnqueueWriteBuffer(first, data, CL_FALSE, 0, BYTES, values, 0, NULL, NULL));
    for (int left = atoi(words[1]); left > 0; left--)
        MUST(clEnqueueNDRangeKernel(first, add, 1, NULL, &items, NULL, 0, NULL, NULL));
    cl_event doubled;
    MUST(clEnqueueNDRangeKernel(first, twice, 1, NULL, &items, NULL, 0, NULL, &doubled));
    MUST(clFinish(first));
    if (count > 2)
        abort();
    MUST(clEnqueueCopyBuffer(second, data, kept, 0, 0, 1024, 1, &doubled, NULL));
    MUST(clEnqueueReadBuffer(second, data, CL_FALSE, 0, 256, values, 0, NULL, NULL));
    MUST(clEnqueueReadBuffer(second, data, CL_FALSE, 256, 44, values + 64, 0, NULL, NULL));
    MUST(clFinish(second));

    cl_command_queue_properties properties;
    MUST(clGetCommandQueueInfo(first, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    printf("value %d, properties %d\n", values[0], (int)properties);
    MUST(clReleaseEvent(doubled) | clReleaseMemObject(data) | clReleaseKernel(add) | clReleaseKernel(twice));
    MUST(clReleaseProgram(program) | clReleaseCommandQueue(first) | clReleaseCommandQueue(second));
    MUST(clReleaseContext(context));
}
