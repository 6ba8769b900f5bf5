/* Runs the threads of a launch, one after the other. */
#include "ptx.h"
#include <math.h>
#include <sched.h>

typedef struct {
    const Kernel *kernel;
    int device;
    const char *arguments;
    char *private_memory;
    uint64_t registers[MOST_NAMES];
} Thread;

#define IS(name) (!strcmp(at->opcode, name))
#define HAS(name) (strstr(at->modifiers, "." name ".") != NULL)

static _Noreturn void not_modelled(const Instruction *at) { misuse("%s%s is not modelled", at->opcode, at->modifiers); }

/* Cuts a value to the type, and extends it again as the type's sign says. */
static uint64_t fit(uint64_t value, Type type)
{
    unsigned spare = 64 - type.bits;
    return type.kind == 's' ? (uint64_t)((int64_t)(value << spare) >> spare) : value << spare >> spare;
}

static double real_of(uint64_t bits, Type type)
{
    union { uint64_t bits; double wide; float narrow; } value = {bits};
    return type.bits == 64 ? value.wide : value.narrow;
}

static uint64_t bits_of(double real, Type type)
{
    union { uint64_t bits; double wide; float narrow; } value = {0};
    if (type.bits == 64)
        value.wide = real;
    else
        value.narrow = real;
    return value.bits;
}

static uint64_t operand(const Thread *thread, const Instruction *at, unsigned index)
{
    return thread->registers[at->operands[index].name] + at->operands[index].constant;
}

static bool compare(const Instruction *at, uint64_t a, uint64_t b)
{
    bool less = at->type.kind == 's' ? (int64_t)a < (int64_t)b : a < b, equal = a == b, greater = !less && !equal;
    if (at->type.kind == 'f') {
        double x = real_of(a, at->type), y = real_of(b, at->type);
        less = x < y, equal = x == y, greater = x > y;
    }
    if (HAS("eq") || HAS("neu")) return equal == HAS("eq");
    if (HAS("lt") || HAS("geu")) return less == HAS("lt");
    if (HAS("gt") || HAS("leu")) return greater == HAS("gt");
    if (HAS("ne") || HAS("equ")) return (less || greater) == HAS("ne");
    if (HAS("le") || HAS("gtu")) return (less || equal) == HAS("le");
    if (HAS("ge") || HAS("ltu")) return (greater || equal) == HAS("ge");
    not_modelled(at);
}

static uint64_t convert(const Instruction *at, uint64_t value)
{
    Type from = at->source_type, to = at->type;
    value = fit(value, from);
    if (from.kind != 'f' && to.kind != 'f')
        return fit(value, to);
    double real = from.kind == 'f' ? real_of(value, from) : from.kind == 's' ? (double)(int64_t)value : (double)value;
    if (to.kind == 'f' && to.bits >= 32 && (from.kind != 'f' || from.bits + to.bits == 96))
        return bits_of(real, to);
    if (to.kind != 'f' && HAS("rzi"))
        return fit((int64_t)real, to);
    not_modelled(at);
}

static double real_arithmetic(const Instruction *at, double a, double b, double c)
{
    if (IS("add")) return a + b;
    if (IS("sub")) return a - b;
    if (IS("mul")) return a * b;
    if (IS("div")) return a / b;
    if (IS("neg")) return -a;
    if (IS("fma")) return at->type.bits == 64 ? fma(a, b, c) : fmaf(a, b, c);
    not_modelled(at);
}

static uint64_t reversed(uint64_t value, unsigned bits)
{
    return bits ? (value & 1) << (bits - 1) | reversed(value >> 1, bits - 1) : 0;
}

static uint64_t integer_arithmetic(const Instruction *at, uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    bool is_signed = at->type.kind == 's';
    __int128 x = is_signed ? (int64_t)a : (__int128)a, y = is_signed ? (int64_t)b : (__int128)b;
    uint64_t product = (unsigned __int128)x * y >> (HAS("hi") ? at->type.bits : 0);
    if (IS("add")) return a + b;
    if (IS("sub")) return a - b;
    if (IS("mul")) return product;
    if (IS("mad")) return product + c;
    if (IS("div")) return y ? x / y : -1;
    if (IS("rem")) return y ? x % y : -1;
    if (IS("min")) return x < y ? a : b;
    if (IS("max")) return x > y ? a : b;
    if (IS("neg")) return -a;
    if (IS("abs")) return x < 0 ? -a : a;
    if (IS("not")) return ~a;
    if (IS("brev")) return reversed(a, at->type.bits);
    if (IS("and")) return a & b;
    if (IS("or")) return a | b;
    if (IS("xor")) return a ^ b;
    if (IS("shl")) return (uint32_t)b < 64 ? a << b : 0;
    if (IS("shr")) return x >> ((uint32_t)b < 64 ? b : 64);
    if (IS("bfe") && c > 0) return fit(a >> b, (Type){at->type.kind, c});
    if (IS("bfi") && d < 64) return (b & ~(((1ull << d) - 1) << c)) | (a & ((1ull << d) - 1)) << c;
    not_modelled(at);
}

static uint64_t evaluate(const Thread *thread, const Instruction *at)
{
    Type type = at->type, result = {type.kind, HAS("wide") ? 2 * type.bits : type.bits};
    if (type.bits == 0)
        not_modelled(at);
    uint64_t a = fit(operand(thread, at, 1), type), b = fit(operand(thread, at, 2), type), c = operand(thread, at, 3);
    if (IS("mov") && at->operand_count == 3) return fit(a, (Type){'u', type.bits / 2}) | b << type.bits / 2;
    if ((IS("mov") && at->operand_count == 2) || IS("cvta")) return a;
    if (IS("selp")) return c & 1 ? a : b;
    if (IS("setp")) return compare(at, a, b);
    if (IS("cvt")) return convert(at, operand(thread, at, 1));
    if (type.kind == 'f')
        return bits_of(real_arithmetic(at, real_of(a, type), real_of(b, type), real_of(c, type)), type);
    return fit(integer_arithmetic(at, a, b, c, operand(thread, at, 4)), result);
}

static char *resolve(const Thread *thread, uint64_t address, size_t bytes)
{
    const Kernel *kernel = thread->kernel;
    if (address - (uint64_t)thread->arguments < kernel->parameter_bytes ||
        address - (uint64_t)thread->private_memory < kernel->private_bytes)
        return (char *)address;
    return reach(thread->device, address, bytes);
}

/* The lock makes each access atomic. Returns whether the address was valid. */
static bool access_memory(Thread *thread, const Instruction *at)
{
    unsigned lanes = HAS("v4") ? 4 : HAS("v2") ? 2 : 1, bytes = at->type.bits / 8;
    unsigned address = IS("ld") ? lanes : IS("atom");
    lock();
    char *place = resolve(thread, operand(thread, at, address), lanes * bytes);
    for (unsigned lane = 0; place && lane < lanes; lane++) {
        uint64_t old = 0, given = operand(thread, at, address + 1 + lane);
        memcpy(&old, place + lane * bytes, bytes);
        if (IS("atom") || IS("red")) {
            if (at->type.kind == 'f' || !(HAS("add") || HAS("exch")))
                not_modelled(at);
            given += HAS("add") ? old : 0;
        }
        if (!IS("ld"))
            memcpy(place + lane * bytes, &given, bytes);
        if (IS("ld") || IS("atom"))
            thread->registers[at->operands[lane].name] = fit(old, at->type);
    }
    unlock();
    /* The kernel may be spinning until another thread has run. */
    if (IS("ld") && HAS("volatile"))
        sched_yield();
    return place;
}

static CUresult run_thread(Thread *thread)
{
    for (size_t next = 0; next < thread->kernel->length;) {
        const Instruction *at = &thread->kernel->code[next++];
        if (at->guard != ZERO && (thread->registers[at->guard] & 1) == at->is_negated)
            continue;
        if (IS("ret") || IS("exit"))
            break;
        if (IS("trap"))
            return CUDA_ERROR_LAUNCH_FAILED;
        if (IS("bra")) {
            next = operand(thread, at, 0);
        } else if (IS("ld") || IS("st") || IS("atom") || IS("red")) {
            if (!access_memory(thread, at))
                return CUDA_ERROR_ILLEGAL_ADDRESS;
        } else if (IS("mov") && at->writes_vector && at->operand_count == 3) {
            uint64_t whole = operand(thread, at, 2);
            thread->registers[at->operands[0].name] = whole;
            thread->registers[at->operands[1].name] = whole >> at->type.bits / 2;
        } else if (!IS("griddepcontrol") && !IS("fence") && !IS("membar")) {
            thread->registers[at->operands[0].name] = evaluate(thread, at);
        }
    }
    return CUDA_SUCCESS;
}

CUresult run_kernel(const Kernel *kernel, int device, const Operation *operation)
{
    const unsigned *blocks = operation->launch.blocks, *sides = operation->launch.threads;
    Thread *thread = malloc(sizeof *thread);
    thread->kernel = kernel, thread->device = device, thread->arguments = operation->arguments;
    thread->private_memory = malloc(kernel->private_bytes + 1);
    uint64_t *registers = memcpy(thread->registers, kernel->values, kernel->name_count * sizeof *kernel->values);
    registers[PRIVATE_MEMORY] = (uint64_t)thread->private_memory;
    for (unsigned index = 0; index < kernel->parameter_count; index++)
        registers[kernel->parameters[index].name] = (uint64_t)operation->arguments + kernel->parameters[index].offset;

    CUresult fault = CUDA_SUCCESS;
    uint64_t count = (uint64_t)blocks[0] * blocks[1] * blocks[2] * sides[0] * sides[1] * sides[2];
    for (uint64_t index = 0; index < count && !fault; index++) {
        uint64_t rest = index;
        for (int axis = 0; axis < 3; axis++) {
            registers[BLOCK_SIDE_X + axis] = sides[axis];
            registers[THREAD_X + axis] = rest % sides[axis], rest /= sides[axis];
            registers[BLOCK_X + axis] = rest % blocks[axis], rest /= blocks[axis];
        }
        fault = run_thread(thread);
    }
    free(thread->private_memory);
    free(thread);
    return fault;
}
