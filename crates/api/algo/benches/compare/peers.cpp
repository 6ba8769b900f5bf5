// Boost.Compute and CLBlast, on the benchmark's own queue and buffers.

#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <clblast_c.h>

namespace compute = boost::compute;

namespace {
struct Range {
    compute::command_queue queue;
    compute::buffer buffer;
    compute::buffer_iterator<cl_uint> begin, end;

    Range(cl_command_queue raw, cl_mem memory, size_t len) : queue(raw), buffer(memory), begin(buffer, 0), end(buffer, len) {}
};
} // namespace

extern "C" int reduce(cl_command_queue queue, const cl_mem *buffers, size_t len) {
    Range input(queue, buffers[0], len);
    cl_uint sum;
    compute::reduce(input.begin, input.end, &sum, input.queue);
    return sum;
}

extern "C" int scan(cl_command_queue queue, const cl_mem *buffers, size_t len) {
    Range input(queue, buffers[0], len), output(queue, buffers[1], len);
    compute::inclusive_scan(input.begin, input.end, output.begin, input.queue);
    return 0;
}

extern "C" int sort(cl_command_queue queue, const cl_mem *buffers, size_t len) {
    Range keys(queue, buffers[0], len);
    compute::sort(keys.begin, keys.end, keys.queue);
    return 0;
}

extern "C" int product(cl_command_queue queue, const cl_mem *buffers, size_t side) {
    return CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, side, side, side, 1, buffers[0], 0,
                        side, buffers[1], 0, side, 0, buffers[2], 0, side, &queue, nullptr);
}
