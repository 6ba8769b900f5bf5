/* Reads PTX as LLVM lays it out: one declaration, label or instruction on a line. */
#include "ptx.h"
#include <ctype.h>
#include <stdio.h>

static unsigned name_of(Kernel *kernel, const char *text, size_t length)
{
    if (!strncmp(text, "__local_depot", strlen("__local_depot")))
        return PRIVATE_MEMORY;
    for (unsigned name = 0; name < kernel->name_count; name++)
        if (!strncmp(kernel->names[name], text, length) && !kernel->names[name][length])
            return name;
    if (kernel->name_count == MOST_NAMES)
        misuse("the kernel has too many registers");
    kernel->names[kernel->name_count] = strndup(text, length);
    return kernel->name_count++;
}

static bool parse_type(const char *word, Type *type)
{
    if (!strcmp(word, "pred"))
        return *type = (Type){'u', 1}, true;
    if (strchr("busf", word[0]) && isdigit(word[1]))
        return *type = (Type){word[0], atoi(word + 1)}, true;
    return false;
}

static uint64_t parse_number(const char *text)
{
    bool is_float = text[0] == '0' && (text[1] == 'f' || text[1] == 'd');
    return is_float ? strtoull(text + 2, NULL, 16) : strtoull(text, NULL, 0);
}

static Operand parse_operand(Kernel *kernel, const char *text)
{
    if (isdigit(*text) || *text == '-')
        return (Operand){ZERO, parse_number(text)};
    size_t length = strcspn(text, "+");
    return (Operand){name_of(kernel, text, length), text[length] ? parse_number(text + length + 1) : 0};
}

static void parse_instruction(Kernel *kernel, char *line)
{
    const char *const separators = " \t,;[]{}";
    Instruction made = {0};
    char *rest, *word = strtok_r(line, " \t;", &rest);
    if (*word == '@') {
        made.is_negated = word[1] == '!';
        made.guard = parse_operand(kernel, word + 1 + made.is_negated).name;
        word = strtok_r(NULL, " \t;", &rest);
    }
    made.writes_vector = rest[strspn(rest, " \t")] == '{';
    snprintf(made.modifiers, sizeof made.modifiers, "%s.", strchrnul(word, '.'));
    snprintf(made.opcode, sizeof made.opcode, "%s", strsep(&word, "."));
    while (word)
        parse_type(strsep(&word, "."), made.type.bits ? &made.source_type : &made.type);
    while (made.operand_count < MOST_OPERANDS && (word = strtok_r(NULL, separators, &rest)))
        made.operands[made.operand_count++] = parse_operand(kernel, word);
    kernel->code = realloc(kernel->code, (kernel->length + 1) * sizeof made);
    kernel->code[kernel->length++] = made;
}

/* Such as `.global .align 1 .b8 text[3] = {104, 105};`. */
static void parse_declaration(Kernel *kernel, char *line)
{
    char *values = strchr(line, '='), *rest, *space = strtok_r(line, " \t", &rest), *word;
    Type type = {0};
    while ((word = strtok_r(NULL, " \t,;", &rest)) && (*word == '.' || isdigit(*word)))
        if (*word == '.')
            parse_type(word + 1, &type);
    unsigned name = name_of(kernel, word, strcspn(word, "[")), element = type.bits / 8;
    size_t bytes = element * (strchr(word, '[') ? strtoull(strchr(word, '[') + 1, NULL, 10) : 1);
    if (!strcmp(space, ".param")) {
        kernel->parameters[kernel->parameter_count++] = (Parameter){name, kernel->parameter_bytes, bytes};
        kernel->parameter_bytes += (bytes + 7) / 8 * 8;
    } else if (!strcmp(space, ".local")) {
        kernel->private_bytes = bytes;
    } else {
        char *content;
        kernel->values[name] = allocate_variable(bytes, (void **)&content);
        kernel->is_variable[name] = true;
        for (size_t at = 0; values && at < bytes && (word = strtok_r(NULL, " ={},;", &rest)); at += element)
            memcpy(content + at, &(uint64_t){parse_number(word)}, element);
    }
}

static bool starts(const char *text, const char *start) { return !strncmp(text, start, strlen(start)); }

static void parse_line(Kernel *kernel, char *line)
{
    *(strstr(line, "//") ?: line + strlen(line)) = 0;
    line += strspn(line, " \t{})");
    /* A block on one line declares a register, and has a few instructions that use it. */
    if (starts(line, ".reg")) {
        char *rest = strchr(line, ';') + 1;
        while (rest)
            parse_line(kernel, strsep(&rest, ";"));
        return;
    }
    char *entry = strstr(line, ".entry "), *colon = strchr(line, ':');
    if (entry)
        kernel->entry = strndup(entry + strlen(".entry "), strcspn(entry + strlen(".entry "), "("));
    else if (starts(line, ".param") || starts(line, ".local") || starts(line, ".global"))
        parse_declaration(kernel, line);
    else if (strstr(line, ".func"))
        misuse("calls are not modelled");
    else if (*line == '$' && colon)
        kernel->values[name_of(kernel, line, colon - line)] = kernel->length;
    else if (*line && *line != '.')
        parse_instruction(kernel, line);
}

void parse_kernel(Kernel *kernel, const char *text)
{
    static const char *const first_names[] = {"0",       "%tid.x",   "%tid.y",   "%tid.z",   "%ntid.x",      "%ntid.y",
                                              "%ntid.z", "%ctaid.x", "%ctaid.y", "%ctaid.z", "private memory"};
    for (unsigned name = 0; name <= PRIVATE_MEMORY; name++)
        name_of(kernel, first_names[name], strlen(first_names[name]));
    char *copy = strdup(text), *rest = copy;
    while (rest)
        parse_line(kernel, strsep(&rest, "\n"));
    free(copy);
}
