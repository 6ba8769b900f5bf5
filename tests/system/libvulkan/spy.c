/* See spy.h. REAL_LOADER is the path of the system's libvulkan. */
#define _GNU_SOURCE
#define VK_NO_PROTOTYPES
#include "spy.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#define OF_INSTANCE(X)                                                                                      \
    X(vkGetDeviceProcAddr) X(vkEnumeratePhysicalDevices) X(vkGetPhysicalDeviceProperties)                   \
    X(vkGetPhysicalDeviceProperties2) X(vkGetPhysicalDeviceFeatures2)
#define OF_DEVICE(X)                                                                                        \
    X(vkQueueSubmit) X(vkWaitSemaphores) X(vkGetSemaphoreCounterValue) X(vkAllocateMemory) X(vkCmdDispatch) \
    X(vkCmdPipelineBarrier) X(vkCmdCopyBuffer) X(vkCmdExecuteCommands) X(vkCreateImageView)                 \
    X(vkCreatePipelineCache) X(vkCreateComputePipelines)
#define DECLARE(name) static PFN_##name real_##name;
#define INTERCEPT(name)                     \
    if (found && !strcmp(wanted, #name)) {  \
        real_##name = (PFN_##name)found;    \
        return (PFN_vkVoidFunction)name;    \
    }

OF_INSTANCE(DECLARE)
OF_DEVICE(DECLARE)

Spy spy;
static atomic_long groups;

static int is_disguised(const char *as)
{
    const char *disguises = getenv("SPY_GPU");
    return disguises && strstr(disguises, as);
}

static int is_due(atomic_int *count) { return *count > 0 && atomic_fetch_sub(count, 1) > 0; }

static void *in_chain(void *chain, VkStructureType type)
{
    VkBaseOutStructure *link = chain;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

static VkResult vkEnumeratePhysicalDevices(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices)
{
    VkResult result = real_vkEnumeratePhysicalDevices(instance, count, devices);
    if (is_disguised("twice") && *count == 1) {
        *count = 2;
        if (devices)
            devices[1] = devices[0];
    }
    return result;
}

static void vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties)
{
    real_vkGetPhysicalDeviceProperties(device, properties);
    if (is_disguised("discrete"))
        properties->deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
    if (is_disguised("old"))
        properties->apiVersion = VK_API_VERSION_1_1;
}

static void vkGetPhysicalDeviceProperties2(VkPhysicalDevice device, VkPhysicalDeviceProperties2 *properties)
{
    real_vkGetPhysicalDeviceProperties2(device, properties);
    VkPhysicalDeviceVulkan11Properties *ids = in_chain(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    int (*uuid_of)(void *, int) = (int (*)(void *, int))dlsym(RTLD_DEFAULT, "cuDeviceGetUuid_v2");
    if (ids && is_disguised("cudas"))
        uuid_of(ids->deviceUUID, 0);
}

static void vkGetPhysicalDeviceFeatures2(VkPhysicalDevice device, VkPhysicalDeviceFeatures2 *features)
{
    real_vkGetPhysicalDeviceFeatures2(device, features);
    VkPhysicalDeviceVulkan12Features *core = in_chain(features, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    if (core && is_disguised("no-addresses"))
        core->bufferDeviceAddress = VK_FALSE;
}

static VkResult vkQueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo *submissions, VkFence fence)
{
    if (is_due(&spy.failing_submissions))
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    long own = atomic_exchange(&groups, 0);
    if (own > spy.most_groups)
        spy.most_groups = own;
    spy.submissions++;
    return real_vkQueueSubmit(queue, count, submissions, fence);
}

static VkResult vkWaitSemaphores(VkDevice device, const VkSemaphoreWaitInfo *goal, uint64_t nanoseconds)
{
    VkResult result = real_vkWaitSemaphores(device, goal, nanoseconds);
    return result == VK_SUCCESS && spy.is_lost ? VK_ERROR_DEVICE_LOST : result;
}

static VkResult vkGetSemaphoreCounterValue(VkDevice device, VkSemaphore semaphore, uint64_t *value)
{
    VkResult result = real_vkGetSemaphoreCounterValue(device, semaphore, value);
    if (spy.is_lost)
        *value = 0;
    return result;
}

static VkResult vkAllocateMemory(VkDevice device, const VkMemoryAllocateInfo *request,
                                 const VkAllocationCallbacks *callbacks, VkDeviceMemory *memory)
{
    if (is_due(&spy.failing_allocations))
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    spy.allocations++;
    return real_vkAllocateMemory(device, request, callbacks, memory);
}

static void vkCmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    spy.dispatches++;
    groups += (long)x * y * z;
    real_vkCmdDispatch(commands, x, y, z);
}

/* The barrier that ends each batch, for the host, is not counted. */
static void vkCmdPipelineBarrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkPipelineStageFlags to,
                                 VkDependencyFlags flags, uint32_t memory_count, const VkMemoryBarrier *memory,
                                 uint32_t buffer_count, const VkBufferMemoryBarrier *buffers, uint32_t image_count,
                                 const VkImageMemoryBarrier *images)
{
    spy.barriers += !(to & VK_PIPELINE_STAGE_HOST_BIT);
    real_vkCmdPipelineBarrier(commands, from, to, flags, memory_count, memory, buffer_count, buffers, image_count, images);
}

static void vkCmdCopyBuffer(VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count, const VkBufferCopy *runs)
{
    spy.copies++;
    real_vkCmdCopyBuffer(commands, from, to, count, runs);
}

static void vkCmdExecuteCommands(VkCommandBuffer commands, uint32_t count, const VkCommandBuffer *others)
{
    spy.executions++;
    real_vkCmdExecuteCommands(commands, count, others);
}

static VkResult vkCreateImageView(VkDevice device, const VkImageViewCreateInfo *request,
                                  const VkAllocationCallbacks *callbacks, VkImageView *view)
{
    spy.textures++;
    return real_vkCreateImageView(device, request, callbacks, view);
}

static VkResult vkCreatePipelineCache(VkDevice device, const VkPipelineCacheCreateInfo *request,
                                      const VkAllocationCallbacks *callbacks, VkPipelineCache *cache)
{
    spy.warm_caches += request->initialDataSize > 0;
    return real_vkCreatePipelineCache(device, request, callbacks, cache);
}

static VkResult vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                         const VkComputePipelineCreateInfo *requests,
                                         const VkAllocationCallbacks *callbacks, VkPipeline *pipelines)
{
    void (*hook)(void) = spy.before_pipeline;
    if (hook)
        hook();
    spy.pipelines++;
    return real_vkCreateComputePipelines(device, cache, count, requests, callbacks, pipelines);
}

static PFN_vkVoidFunction vkGetDeviceProcAddr(VkDevice device, const char *wanted)
{
    PFN_vkVoidFunction found = real_vkGetDeviceProcAddr(device, wanted);
    OF_DEVICE(INTERCEPT)
    return found;
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *wanted)
{
    static PFN_vkGetInstanceProcAddr look_up;
    if (!look_up)
        look_up = (PFN_vkGetInstanceProcAddr)dlsym(dlopen(REAL_LOADER, RTLD_NOW), "vkGetInstanceProcAddr");
    PFN_vkVoidFunction found = look_up(instance, wanted);
    OF_INSTANCE(INTERCEPT)
    return found;
}
