// launcher FILE OPTIONS [gpu]: makes the launches that the file's own lines ask for, in the form
//
//     // launch NAME GLOBAL LOCAL ARGUMENT...
//
// Sizes are like 64 or 8x4. An argument is a letter and a number: b for a zeroed buffer of so many bytes, p for one
// whose integers are printed afterwards, r for a read-only one, l for local memory, i for an integer, s for the same
// buffer as an earlier argument, v for a pointer so many bytes into 64 bytes of shared memory, and n for null.
// Further, u is a buffer that nothing has set, w a zeroed write-only one, and m a zeroed image with sides so long.
#include "host.h"

static cl_uint read_size(char *text, size_t sides[3]) {
    return sscanf(text, "%zux%zux%zu", sides, sides + 1, sides + 2);
}

static cl_mem make_image(size_t side, void *texels) {
    cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_image_desc sides = {CL_MEM_OBJECT_IMAGE2D, side, side};
    return clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &sides, texels, NULL);
}

static void launch(cl_command_queue queue, cl_program program, char *line) {
    cl_int code;
    cl_kernel kernel = clCreateKernel(program, strtok(line, " "), &code);
    must(code, line);
    size_t global[3], local[3];
    cl_uint dimensions = read_size(strtok(NULL, " "), global);
    read_size(strtok(NULL, " "), local);
    static int zeros[1 << 20], results[1 << 20];
    cl_mem buffers[16] = {0}, printed = NULL;
    int printed_bytes = 0;
    char *word;
    for (cl_uint index = 0; (word = strtok(NULL, " ")); index++) {
        int number = atoi(word + 1);
        cl_mem_flags access = *word == 'r' ? CL_MEM_READ_ONLY : *word == 'w' ? CL_MEM_WRITE_ONLY : CL_MEM_READ_WRITE;
        if (strchr("bprw", *word))
            buffers[index] = clCreateBuffer(context, access | CL_MEM_COPY_HOST_PTR, number, zeros, NULL);
        if (*word == 'u')
            buffers[index] = clCreateBuffer(context, access, number, NULL, NULL);
        if (*word == 'm')
            buffers[index] = make_image(number, zeros);
        if (*word == 'p')
            printed = buffers[index], printed_bytes = number;
        if (*word == 'i')
            MUST(clSetKernelArg(kernel, index, sizeof number, &number));
        else if (*word == 'l')
            MUST(clSetKernelArg(kernel, index, number, NULL));
        else if (*word == 'v')
            MUST(clSetKernelArgSVMPointer(kernel, index, (char *)clSVMAlloc(context, 0, 64, 0) + number));
        else
            MUST(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffers[*word == 's' ? (cl_uint)number : index]));
    }
    MUST(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL));
    MUST(clFinish(queue));
    if (printed) {
        MUST(clEnqueueReadBuffer(queue, printed, CL_TRUE, 0, printed_bytes, results, 0, NULL, NULL));
        printf("%s:", line);
        for (int index = 0; index < printed_bytes / 4; index++)
            printf(" %d", results[index]);
        puts("");
    }
}

int main(int count, char **words) {
    static char source[1 << 20];
    fread(source, 1, sizeof source - 1, fopen(words[1], "r"));
    open_device(count > 3 ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    if (strstr(source, "get_default_queue")) {
        cl_bitfield kind = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        clCreateCommandQueueWithProperties(context, device, (cl_bitfield[]){CL_QUEUE_PROPERTIES, kind, 0}, NULL);
    }
    cl_program program = build(source, words[2]);
    char line[256];
    for (char *at = source; (at = strstr(at, "// launch ")); at++)
        if (sscanf(at, "// launch %255[^\n]", line) == 1)
            launch(queue, program, line);
}
