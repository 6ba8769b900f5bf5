// Boost.Compute, clFFT and CLBlast, on the benchmark's own queue and buffers. Where Boost.Compute lacks an algorithm,
// it is put together from those that it has, and its temporary buffers are kept between calls.

#define CL_TARGET_OPENCL_VERSION 120
#include <boost/compute/algorithm.hpp>
#include <boost/compute/closure.hpp>
#include <boost/compute/container/vector.hpp>
#include <clFFT.h>
#include <clblast_c.h>

#include <array>
#include <map>

namespace compute = boost::compute;

namespace {
template <class T = cl_uint> struct Range {
    compute::buffer buffer;
    compute::buffer_iterator<T> begin, end;

    Range(cl_mem memory) : buffer(memory), begin(buffer, 0), end(buffer, buffer.size() / sizeof(T)) {}
    size_t size() const { return end - begin; }
};

// `shape` has the planes, the rows and the columns. The plan is kept.
int transform(compute::command_queue &queue, cl_mem input, cl_mem output, const size_t *shape) {
    static std::map<std::array<size_t, 4>, clfftPlanHandle> plans;
    bool is_real = output != nullptr;
    auto [entry, is_new] = plans.try_emplace({shape[0], shape[1], shape[2], is_real});
    clfftPlanHandle &plan = entry->second;
    if (is_new) {
        clfftSetupData setup;
        clfftInitSetupData(&setup);
        if (plans.size() == 1) clfftSetup(&setup);
        size_t sides[] = {shape[2], shape[1], shape[0]}, len = sides[0] * sides[1] * sides[2];
        clfftDim dimensions = shape[0] > 1 ? CLFFT_3D : shape[1] > 1 ? CLFFT_2D : CLFFT_1D;
        clfftCreateDefaultPlan(&plan, queue.get_context(), dimensions, sides);
        clfftSetPlanBatchSize(plan, Range<float>(input).size() / len / (is_real ? 1 : 2));
        if (is_real) {
            size_t row = sides[0] / 2 + 1, strides[] = {1, row, row * sides[1]};
            clfftSetLayout(plan, CLFFT_REAL, CLFFT_HERMITIAN_INTERLEAVED);
            clfftSetResultLocation(plan, CLFFT_OUTOFPLACE);
            clfftSetPlanOutStride(plan, dimensions, strides);
            clfftSetPlanDistance(plan, len, strides[2] * sides[2]);
        }
    }
    return clfftEnqueueTransform(plan, CLFFT_FORWARD, 1, &queue.get(), 0, nullptr, nullptr, &input,
                                 is_real ? &output : nullptr, nullptr);
}
} // namespace

#define PEER(name)                                                                                      \
    static double name##_on(compute::command_queue &queue, const cl_mem *buffers, const size_t *sizes); \
    extern "C" double name(cl_command_queue raw, const cl_mem *buffers, const size_t *sizes) {          \
        compute::command_queue queue(raw);                                                              \
        return name##_on(queue, buffers, sizes);                                                        \
    }                                                                                                   \
    static double name##_on(compute::command_queue &queue, const cl_mem *buffers, const size_t *sizes)

PEER(reduce) {
    Range input(buffers[0]);
    cl_uint sum;
    compute::reduce(input.begin, input.end, &sum, queue);
    return sum;
}

PEER(scan) {
    Range input(buffers[0]), output(buffers[1]);
    compute::inclusive_scan(input.begin, input.end, output.begin, queue);
    return 0;
}

PEER(sort) {
    Range keys(buffers[0]);
    compute::sort(keys.begin, keys.end, queue);
    return 0;
}

// `inner_product` would add floats on one work-item.
PEER(dot) {
    Range<float> x(buffers[0]), y(buffers[1]);
    static compute::vector<float> sum(1, queue.get_context());
    compute::transform_reduce(x.begin, x.end, y.begin, sum.begin(), compute::multiplies<float>(), compute::plus<float>(),
                              queue);
    return sum.begin().read(queue);
}

PEER(wide_dot) {
    BOOST_COMPUTE_FUNCTION(double, wide_product, (float x, float y), { return (double)x * y; });
    Range<float> x(buffers[0]), y(buffers[1]);
    static compute::vector<double> sum(1, queue.get_context());
    compute::transform_reduce(x.begin, x.end, y.begin, sum.begin(), wide_product, compute::plus<double>(), queue);
    return sum.begin().read(queue);
}

PEER(squares) {
    BOOST_COMPUTE_FUNCTION(cl_ulong, square, (cl_uint x), { return (ulong)x * x; });
    Range input(buffers[0]);
    cl_ulong sum;
    compute::transform_reduce(input.begin, input.end, &sum, square, compute::plus<cl_ulong>(), queue);
    return sum;
}

PEER(gather) {
    Range input(buffers[0]), indices(buffers[1]), output(buffers[2]);
    compute::gather(indices.begin, indices.end, input.begin, output.begin, queue);
    return 0;
}

PEER(scatter) {
    Range input(buffers[0]), indices(buffers[1]), output(buffers[2]);
    compute::scatter(input.begin, input.end, indices.begin, output.begin, queue);
    return 0;
}

PEER(search) {
    Range sorted(buffers[0]);
    return compute::lower_bound(sorted.begin, sorted.end, 1u << 31, queue) - sorted.begin;
}

// Its `lower_bound` takes one value, so each work-item of a `transform` searches.
PEER(lower_bounds) {
    Range keys(buffers[0]), values(buffers[1]), output(buffers[2]);
    static compute::vector<cl_uint> sorted(keys.begin, keys.end, queue);
    cl_uint count = sorted.size();
    BOOST_COMPUTE_CLOSURE(cl_uint, place_of, (cl_uint value), (sorted, count), {
        uint low = 0;
        uint high = count;
        while (low < high) {
            uint middle = (low + high) / 2;
            if (sorted[middle] < value) low = middle + 1; else high = middle;
        }
        return low;
    });
    compute::transform(values.begin, values.end, output.begin, place_of, queue);
    return 0;
}

// The keys never fall, so a pair's key tells whether the sum goes on.
PEER(scan_by_key) {
    BOOST_COMPUTE_FUNCTION(cl_ulong, pair_up, (cl_uint key, cl_uint value), { return upsample(key, value); });
    BOOST_COMPUTE_FUNCTION(cl_ulong, add_in_run, (cl_ulong a, cl_ulong b), {
        return a >> 32 == b >> 32 ? upsample((uint)(a >> 32), (uint)a + (uint)b) : max(a, b);
    });
    Range keys(buffers[0]), values(buffers[1]), output(buffers[3]);
    static compute::vector<cl_ulong> pairs(keys.size(), queue.get_context()), sums(keys.size(), queue.get_context());
    compute::transform(keys.begin, keys.end, values.begin, pairs.begin(), pair_up, queue);
    compute::inclusive_scan(pairs.begin(), pairs.end(), sums.begin(), add_in_run, queue);
    compute::transform(sums.begin(), sums.end(), output.begin, compute::convert<cl_uint>(), queue);
    return 0;
}

PEER(reduce_by_key) {
    Range keys(buffers[0]), values(buffers[1]), output_keys(buffers[2]), output(buffers[3]);
    compute::reduce_by_key(keys.begin, keys.end, values.begin, output_keys.begin, output.begin, queue);
    return 0;
}

PEER(unique) {
    Range keys(buffers[0]), output(buffers[2]);
    compute::unique_copy(keys.begin, keys.end, output.begin, queue);
    return 0;
}

// Sorts each key below the number of its segment.
PEER(segmented_sort) {
    BOOST_COMPUTE_FUNCTION(cl_ulong, pair_up, (cl_uint segment, cl_uint key), { return upsample(segment, key); });
    Range segments(buffers[0]), keys(buffers[1]);
    static compute::vector<cl_ulong> pairs(keys.size(), queue.get_context());
    compute::transform(segments.begin, segments.end, keys.begin, pairs.begin(), pair_up, queue);
    compute::sort(pairs.begin(), pairs.end(), queue);
    compute::transform(pairs.begin(), pairs.end(), keys.begin, compute::convert<cl_uint>(), queue);
    return 0;
}

PEER(fft) {
    return transform(queue, buffers[0], nullptr, sizes);
}

PEER(real_fft) {
    return transform(queue, buffers[0], buffers[1], sizes);
}

PEER(blas_dot) {
    static compute::buffer result(queue.get_context(), sizeof(float));
    float sum;
    CLBlastSdot(Range<float>(buffers[0]).size(), result.get(), 0, buffers[0], 0, 1, buffers[1], 0, 1, &queue.get(),
                nullptr);
    queue.enqueue_read_buffer(result, 0, sizeof sum, &sum);
    return sum;
}

// `sizes` has the number of squares, their side, and whether each factor is transposed.
PEER(product) {
    size_t count = sizes[0], side = sizes[1], each = side * side;
    CLBlastTranspose a = sizes[2] ? CLBlastTransposeYes : CLBlastTransposeNo;
    CLBlastTranspose b = sizes[3] ? CLBlastTransposeYes : CLBlastTransposeNo;
    if (count == 1) {
        return CLBlastSgemm(CLBlastLayoutRowMajor, a, b, side, side, side, 1, buffers[0], 0, side, buffers[1], 0, side,
                            0, buffers[2], 0, side, &queue.get(), nullptr);
    }
    return CLBlastSgemmStridedBatched(CLBlastLayoutRowMajor, a, b, side, side, side, 1, buffers[0], 0, side, each,
                                      buffers[1], 0, side, each, 0, buffers[2], 0, side, each, count, &queue.get(),
                                      nullptr);
}
