/* Heat spreads over a plate. Each MPI rank owns a band of rows in an OpenCL context of its own, and trades its edge
 * rows with its neighbours before every step. The result is the same for any number of ranks.
 *
 *     mpicc -O2 -o stencil stencil.c -lOpenCL
 *     mpirun -n 2 ferrocl run -- ./stencil */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 500, HEIGHT = 301, STEPS = 50, ROW_BYTES = WIDTH * sizeof(float) };

static const char *source =
    "kernel void spread(global const float *old, global float *next) {\n"
    "    int x = get_global_id(0), width = get_global_size(0), at = get_global_id(1) * width + x;\n"
    "    float left = x > 0 ? old[at - 1] : 0, right = x < width - 1 ? old[at + 1] : 0;\n"
    "    next[at] = (left + right + old[at - width] + old[at + width]) * 0.25f;\n"
    "}\n";

/* A rank's rows lie between two halo rows, which stay zero at the plate's edge. */
typedef struct {
    int rank, ranks, first_row, rows;
    cl_uint units;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem grids[2];
} Band;

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "cannot %s: OpenCL error %d\n", what, status);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void open_band(Band *band)
{
    cl_int status;
    cl_platform_id platform;
    cl_device_id device;
    check(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL), "find a CPU device");
    check(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof band->units, &band->units, NULL), "count units");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "create a context");
    band->queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "create a queue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "create the program");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "build the program");
    band->kernel = clCreateKernel(program, "spread", &status);
    check(status, "create the kernel");

    float *heat = calloc(band->rows + 2, ROW_BYTES);
    for (int cell = 0; cell < band->rows * WIDTH; cell++)
        heat[WIDTH + cell] = (band->first_row * WIDTH + cell) * 37 % 101;
    for (int i = 0; i < 2; i++) {
        band->grids[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, (band->rows + 2) * ROW_BYTES, heat, &status);
        check(status, "create a grid");
    }
    free(heat);
    clReleaseProgram(program);
    clReleaseContext(context);
}

/* On the CPU a map copies nothing, so MPI works on the grid itself. */
static float *map(const Band *band, cl_mem grid)
{
    cl_int status;
    float *cells = clEnqueueMapBuffer(band->queue, grid, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                      (band->rows + 2) * ROW_BYTES, 0, NULL, NULL, &status);
    check(status, "map a grid");
    return cells;
}

static void trade_halos(const Band *band, cl_mem grid)
{
    int above = band->rank > 0 ? band->rank - 1 : MPI_PROC_NULL;
    int below = band->rank + 1 < band->ranks ? band->rank + 1 : MPI_PROC_NULL;
    float *cells = map(band, grid), *last_row = cells + band->rows * WIDTH;
    MPI_Sendrecv(cells + WIDTH, WIDTH, MPI_FLOAT, above, 0, last_row + WIDTH, WIDTH, MPI_FLOAT, below, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(last_row, WIDTH, MPI_FLOAT, below, 1, cells, WIDTH, MPI_FLOAT, above, 1, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    check(clEnqueueUnmapMemObject(band->queue, grid, cells, 0, NULL, NULL), "unmap a grid");
}

static void spread(const Band *band, cl_mem old, cl_mem next)
{
    size_t offset[] = {0, 1}, size[] = {WIDTH, band->rows};
    check(clSetKernelArg(band->kernel, 0, sizeof old, &old), "set the old grid");
    check(clSetKernelArg(band->kernel, 1, sizeof next, &next), "set the next grid");
    check(clEnqueueNDRangeKernel(band->queue, band->kernel, 2, offset, size, NULL, 0, NULL, NULL), "launch");
}

/* A sum of integers does not depend on how the rows are shared out. */
static unsigned long checksum(const Band *band, cl_mem grid)
{
    unsigned long own = 0, all = 0;
    float *cells = map(band, grid);
    for (int cell = 0; cell < band->rows * WIDTH; cell++)
        own += (unsigned long)(cells[WIDTH + cell] * 0x1p24f) * (band->first_row * WIDTH + cell + 1);
    check(clEnqueueUnmapMemObject(band->queue, grid, cells, 0, NULL, NULL), "unmap a grid");
    MPI_Reduce(&own, &all, 1, MPI_UNSIGNED_LONG, MPI_SUM, 0, MPI_COMM_WORLD);
    return all;
}

int main(int count, char **arguments)
{
    Band band;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &band.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &band.ranks);
    band.first_row = HEIGHT * band.rank / band.ranks;
    band.rows = HEIGHT * (band.rank + 1) / band.ranks - band.first_row;
    open_band(&band);
    for (int step = 0; step < STEPS; step++) {
        trade_halos(&band, band.grids[step % 2]);
        spread(&band, band.grids[step % 2], band.grids[1 - step % 2]);
    }
    unsigned long sum = checksum(&band, band.grids[STEPS % 2]);
    if (band.rank == 0)
        printf("ranks: %d\ncompute units of rank 0: %u\nchecksum: %lx\n", band.ranks, band.units, sum);
    clReleaseKernel(band.kernel);
    clReleaseMemObject(band.grids[0]);
    clReleaseMemObject(band.grids[1]);
    clReleaseCommandQueue(band.queue);
    MPI_Finalize();
}
