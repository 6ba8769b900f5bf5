/* A kernel in the part of PTX that simple kernels need: integer and basic floating-point arithmetic, branches, global
 * and private memory, and atomic additions. Threads run one after the other, so there are no barriers. */
#pragma once
#include "internal.h"

#pragma GCC visibility push(hidden)

enum { MOST_NAMES = 4096, MOST_OPERANDS = 8, MOST_PARAMETERS = 64 };

/* Every name is a register, and the first ones are these. */
enum { ZERO, THREAD_X, BLOCK_SIDE_X = THREAD_X + 3, BLOCK_X = BLOCK_SIDE_X + 3, PRIVATE_MEMORY = BLOCK_X + 3 };

/* The value of a register plus a constant. */
typedef struct {
    unsigned name;
    uint64_t constant;
} Operand;

typedef struct {
    /* 'b', 'u', 's' or 'f'. A predicate is one unsigned bit. */
    char kind;
    unsigned bits;
} Type;

typedef struct {
    char opcode[16];
    /* Each with a full stop before and after it. */
    char modifiers[64];
    Type type, source_type;
    /* The predicate that decides whether it runs, unless that is ZERO. */
    unsigned guard;
    bool is_negated;
    /* The members of a vector count one by one. */
    Operand operands[MOST_OPERANDS];
    unsigned operand_count;
    bool writes_vector;
} Instruction;

typedef struct {
    unsigned name, offset, bytes;
} Parameter;

typedef struct {
    char *entry;
    char *names[MOST_NAMES];
    /* What the registers start with: a label's instruction, or a variable's address. */
    uint64_t values[MOST_NAMES];
    bool is_variable[MOST_NAMES];
    unsigned name_count;
    Parameter parameters[MOST_PARAMETERS];
    unsigned parameter_count, parameter_bytes;
    size_t private_bytes;
    Instruction *code;
    size_t length;
} Kernel;

/* Also allocates the kernel's variables. */
void parse_kernel(Kernel *kernel, const char *text);

/* To be called without the lock. Returns the fault, if there is one. */
CUresult run_kernel(const Kernel *kernel, int device, const Operation *operation);

#pragma GCC visibility pop
