/* Graphs whose nodes form one chain. A kernel that cannot run is refused only when the graph is instantiated. */
#include "internal.h"

struct Graph {
    Object object;
    Operation *first, *last;
    /* The graph from which an executable one was made. */
    CUgraph origin;
};

CUgraph new_graph(void) { return new_object("graph", sizeof(struct Graph)); }

Operation *append_node(CUgraph graph, const Operation *operation)
{
    Operation *node = malloc(sizeof *node);
    *node = *operation;
    node->next = NULL;
    *(graph->first ? &graph->last->next : &graph->first) = node;
    return graph->last = node;
}

static CUresult add_node(Operation **node, CUgraph graph, Operation *const *before, size_t count,
                         const Operation *added)
{
    check_object(graph, "graph");
    if (count != (graph->last != NULL) || (count > 0 && *before != graph->last))
        misuse("the node does not follow the last one");
    *node = append_node(graph, added);
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags)
{
    ENTER(NEEDS_CONTEXT);
    *graph = new_graph();
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode_v2(Operation **node, CUgraph graph, Operation *const *before, size_t count,
                                 const CUDA_KERNEL_NODE_PARAMS *launch)
{
    ENTER(NEEDS_CONTEXT);
    Operation added = {0};
    return describe_launch(&added, launch) ?: add_node(node, graph, before, count, &added);
}

CUresult cuGraphAddMemcpyNode(Operation **node, CUgraph graph, Operation *const *before, size_t count,
                              const CUDA_MEMCPY3D *copy, CUcontext context)
{
    ENTER(NEEDS_CONTEXT);
    if (context != current())
        return CUDA_ERROR_INVALID_CONTEXT;
    return check_copy(copy) ?: add_node(node, graph, before, count, &(Operation){.kind = COPY, .copy = *copy});
}

CUresult cuGraphAddMemsetNode(Operation **node, CUgraph graph, Operation *const *before, size_t count,
                              const CUDA_MEMSET_NODE_PARAMS *set, CUcontext context)
{
    ENTER(NEEDS_CONTEXT);
    if (context != current())
        return CUDA_ERROR_INVALID_CONTEXT;
    return check_set(set) ?: add_node(node, graph, before, count, &(Operation){.kind = SET, .set = *set});
}

CUresult cuGraphInstantiateWithFlags(CUgraph *executable, CUgraph graph, uint64_t flags)
{
    ENTER(UNSAFE_IN_CAPTURE);
    check_object(graph, "graph");
    *executable = new_object("executable graph", sizeof **executable);
    (*executable)->origin = graph;
    for (const Operation *node = graph->first; node; node = node->next) {
        if (node->kind == LAUNCH && check_launch(node))
            return check_launch(node);
        append_node(*executable, node);
    }
    return flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

/* The executable graph's copy of a node. */
static Operation *copy_of(CUgraph executable, const Operation *node)
{
    check_object(executable, "executable graph");
    check_object(executable->origin, "graph");
    Operation *copy = executable->first;
    for (const Operation *at = executable->origin->first; copy && at != node; at = at->next)
        copy = copy->next;
    if (!copy)
        misuse("the node is not of this graph");
    return copy;
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraph executable, const Operation *node,
                                           const CUDA_KERNEL_NODE_PARAMS *launch)
{
    ENTER(NEEDS_CONTEXT);
    Operation *copy = copy_of(executable, node), changed = *copy;
    check_object(copy->launch.function, "module");
    CUresult result = describe_launch(&changed, launch) ?: check_launch(&changed);
    if (!result)
        *copy = changed;
    return result;
}

CUresult cuGraphLaunch(CUgraph executable, CUstream stream)
{
    ENTER(NEEDS_CONTEXT);
    check_object(executable, "executable graph");
    CUresult result = CUDA_SUCCESS;
    for (const Operation *node = executable->first; node && !result; node = node->next)
        result = submit(stream, node);
    return result;
}

static CUresult destroy(CUgraph graph, const char *kind)
{
    check_object(graph, kind);
    graph->object.is_destroyed = true;
    for (Operation *node; (node = graph->first); free(node))
        graph->first = node->next;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER(NEEDS_CONTEXT);
    return destroy(graph, "graph");
}

CUresult cuGraphExecDestroy(CUgraph executable)
{
    ENTER(NEEDS_CONTEXT);
    return destroy(executable, "executable graph");
}
