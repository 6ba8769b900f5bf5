/* The controls of a libvulkan that passes each call on to the real one, counts some, and makes some fail.
 *
 * The variable SPY_GPU lists disguises: `discrete` for a card in place of a software driver, `twice` for a second driver
 * of the same GPU, `cudas` for the UUID of the stand-in libcuda's first GPU, `old` for Vulkan 1.1, and `no-addresses`. */
#include <stdatomic.h>

typedef struct {
    atomic_int submissions, barriers, dispatches, copies, executions, allocations, textures, pipelines;
    /* The pipeline caches that started with data. */
    atomic_int warm_caches;
    /* The most work-groups of a submission. Tests that read it record on one thread. */
    atomic_long most_groups;
    /* So many of the next calls run out of memory. */
    atomic_int failing_submissions, failing_allocations;
    /* The device is lost when the work that it has is over. */
    atomic_int is_lost;
    /* Called at the start of each vkCreateComputePipelines. */
    void (*_Atomic before_pipeline)(void);
} Spy;

extern Spy spy;
