/* The assembler, modules and launches. The machine code is the PTX itself, and a module is its one function. */
#include "ptx.h"
#include <stdio.h>
#include <unistd.h>

enum { MOST_THREADS = 1024, MOST_PRIVATE_BYTES = 512 << 10, DEFAULT_SHARED_BYTES = 48 << 10 };
enum { CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 0, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 };
enum { CU_JIT_MAX_REGISTERS = 0, CU_JIT_INFO_LOG_BUFFER = 3, CU_JIT_ERROR_LOG_BUFFER = 5, CU_JIT_LOG_VERBOSE = 12 };
enum { JIT_OPTIONS = 13 };
enum { TEARDOWN_MICROSECONDS = 100000 };

struct Module {
    Object object;
    Kernel kernel;
    unsigned allowed_shared_bytes;
};

typedef struct {
    Object object;
    char *text;
    /* By `CUjit_option`. */
    void *options[JIT_OPTIONS];
} *CUlinkState;

typedef struct {
    unsigned blocks[3], threads[3], shared_bytes;
    CUstream stream;
} CUlaunchConfig;

static size_t linkers;
static _Atomic unsigned register_limit;
static bool has_assembler, is_torn_down;

/* NVIDIA's assembler is a library that is loaded on first use, and frees its state in an exit handler. */
static void tear_down_assembler(void)
{
    lock();
    if (linkers > 0)
        misuse("the process exits while the assembler is at work");
    is_torn_down = true;
    unlock();
    usleep(TEARDOWN_MICROSECONDS);
}

CUresult cuLinkCreate_v2(unsigned count, const unsigned *options, void **values, CUlinkState *linker)
{
    ENTER(NEEDS_CONTEXT);
    if (is_torn_down)
        misuse("the assembler has been torn down");
    if (!has_assembler)
        atexit(tear_down_assembler);
    has_assembler = true;
    linkers++;
    *linker = new_object("linker", sizeof **linker);
    for (unsigned index = 0; index < count; index++) {
        if (options[index] >= JIT_OPTIONS)
            misuse("option %u is not modelled", options[index]);
        (*linker)->options[options[index]] = values[index];
    }
    register_limit = (size_t)(*linker)->options[CU_JIT_MAX_REGISTERS];
    return CUDA_SUCCESS;
}

unsigned stand_in_register_limit(void) { return register_limit; }

/* The size of a log is the option after its buffer. */
#define WRITE_LOG(linker, buffer, ...) \
    snprintf(linker->options[buffer], (size_t)linker->options[buffer + 1], __VA_ARGS__)

/* Refuses, in NVIDIA's words, inline PTX that starts with anything but a few instructions. */
static CUresult check_inline_ptx(CUlinkState linker)
{
    char *copy = strdup(linker->text), *rest = copy, opcode[16], word[20];
    bool is_inline = false;
    CUresult result = CUDA_SUCCESS;
    for (unsigned number = 1; rest && !result; number++) {
        const char *line = strsep(&rest, "\n");
        if (strstr(line, " inline asm"))
            is_inline = strstr(line, "begin");
        if (!is_inline || sscanf(line, " %15[a-z]", opcode) != 1)
            continue;
        sprintf(word, " %s ", opcode);
        if (!strstr(" add atom bfe brev ld mad mov st xor ", word)) {
            WRITE_LOG(linker, CU_JIT_ERROR_LOG_BUFFER,
                      "ptxas application ptx input, line %u; error   : Not a name of any known instruction: '%s'\n"
                      "ptxas fatal   : Ptx assembly aborted due to errors", number, opcode);
            result = CUDA_ERROR_INVALID_PTX;
        }
    }
    free(copy);
    return result;
}

CUresult cuLinkAddData_v2(CUlinkState linker, unsigned kind, const char *text, size_t bytes)
{
    enum { CU_JIT_INPUT_PTX = 1 };
    ENTER(NEEDS_CONTEXT);
    check_object(linker, "linker");
    linker->text = strndup(text, bytes);
    if (linker->options[CU_JIT_LOG_VERBOSE])
        WRITE_LOG(linker, CU_JIT_INFO_LOG_BUFFER, "ptxas info    : Used 8 registers");
    return kind == CU_JIT_INPUT_PTX && text[bytes - 1] == 0 ? check_inline_ptx(linker) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLinkComplete(CUlinkState linker, char **image, size_t *bytes)
{
    ENTER(NEEDS_CONTEXT);
    check_object(linker, "linker");
    *image = linker->text;
    *bytes = strlen(linker->text) + 1;
    return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState linker)
{
    ENTER(ANY_TIME);
    check_object(linker, "linker");
    linker->object.is_destroyed = true;
    free(linker->text);
    linkers--;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(struct Module **module, const char *image)
{
    ENTER(UNSAFE_IN_CAPTURE);
    *module = new_object("module", sizeof **module);
    (*module)->allowed_shared_bytes = DEFAULT_SHARED_BYTES;
    parse_kernel(&(*module)->kernel, image);
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(struct Module *module)
{
    ENTER(UNSAFE_IN_CAPTURE);
    check_object(module, "module");
    module->object.is_destroyed = true;
    for (unsigned name = 0; name < module->kernel.name_count; name++)
        if (module->kernel.is_variable[name])
            free_variable(module->kernel.values[name]);
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(struct Module **function, struct Module *module, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    check_object(module, "module");
    *function = module;
    return strcmp(name, module->kernel.entry) ? CUDA_ERROR_NOT_FOUND : CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, unsigned attribute, struct Module *function)
{
    ENTER(NEEDS_CONTEXT);
    check_object(function, "module");
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = MOST_THREADS;
    else if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        *value = function->allowed_shared_bytes;
    else
        misuse("attribute %u is not modelled", attribute);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(struct Module *function, unsigned attribute, int value)
{
    ENTER(NEEDS_CONTEXT);
    check_object(function, "module");
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        misuse("attribute %u is not modelled", attribute);
    function->allowed_shared_bytes = value;
    return CUDA_SUCCESS;
}

CUresult describe_launch(Operation *operation, const CUDA_KERNEL_NODE_PARAMS *launch)
{
    check_object(launch->function, "module");
    const Kernel *kernel = &launch->function->kernel;
    if (launch->function->object.context != current())
        return CUDA_ERROR_INVALID_HANDLE;
    if (kernel->parameter_bytes > sizeof operation->arguments)
        return CUDA_ERROR_INVALID_VALUE;
    operation->kind = LAUNCH;
    operation->launch = *launch;
    for (unsigned index = 0; index < kernel->parameter_count; index++) {
        const Parameter *parameter = &kernel->parameters[index];
        memcpy(operation->arguments + parameter->offset, launch->parameters[index], parameter->bytes);
    }
    return CUDA_SUCCESS;
}

CUresult check_launch(const Operation *operation)
{
    const CUDA_KERNEL_NODE_PARAMS *launch = &operation->launch;
    uint64_t threads = (uint64_t)launch->threads[0] * launch->threads[1] * launch->threads[2];
    bool has_shape = threads > 0 && threads <= MOST_THREADS;
    bool has_blocks = launch->blocks[0] && launch->blocks[1] && launch->blocks[2];
    bool fits = launch->function->kernel.private_bytes <= MOST_PRIVATE_BYTES &&
                launch->shared_bytes <= launch->function->allowed_shared_bytes;
    return has_shape && has_blocks && fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult run_launch(const Operation *operation)
{
    const struct Module *function = operation->launch.function;
    check_object(function, "module");
    unlock();
    CUresult fault = run_kernel(&function->kernel, function->object.context->device, operation);
    lock();
    return fault;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *configuration, struct Module *function, void **parameters, void **extra)
{
    ENTER(NEEDS_CONTEXT);
    CUDA_KERNEL_NODE_PARAMS launch = {function, {0}, {0}, configuration->shared_bytes, parameters};
    memcpy(launch.blocks, configuration->blocks, sizeof launch.blocks);
    memcpy(launch.threads, configuration->threads, sizeof launch.threads);
    Operation operation = {0};
    if (extra)
        misuse("a buffer of parameters is not modelled");
    CUresult error = describe_launch(&operation, &launch) ?: check_launch(&operation);
    return error ?: submit(configuration->stream, &operation);
}
