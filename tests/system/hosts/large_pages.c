// Preloaded, it makes the system seem to have pages of `PAGE_BYTES`, as some Arm systems do. As there, a mapping starts
// at a page and covers whole pages. An address within a page, which such a system refuses, ends the program.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t page(void) { return atol(getenv("PAGE_BYTES")); }

static size_t whole_pages(size_t length) { return (length + page() - 1) / page() * page(); }

static void *at_page(void *address, const char *call)
{
    if ((uintptr_t)address % page()) {
        fprintf(stderr, "%s got %p\n", call, address);
        abort();
    }
    return address;
}

long sysconf(int name)
{
    long (*real)(int) = dlsym(RTLD_NEXT, "sysconf");
    if (name == _SC_PHYS_PAGES)
        return real(name) * real(_SC_PAGESIZE) / page();
    return name == _SC_PAGESIZE ? (long)page() : real(name);
}

void *mmap(void *wanted, size_t length, int access, int flags, int file, off_t offset)
{
    if (wanted || !(flags & MAP_ANONYMOUS) || length > SIZE_MAX / 2)
        return (void *)syscall(SYS_mmap, wanted, length, access, flags, file, offset);
    length = whole_pages(length);
    long mapped = syscall(SYS_mmap, NULL, length + page(), access, flags, file, offset);
    if (mapped == -1)
        return MAP_FAILED;
    size_t start = whole_pages(mapped), head = start - mapped;
    if (head)
        syscall(SYS_munmap, mapped, head);
    syscall(SYS_munmap, start + length, page() - head);
    return (void *)start;
}

int munmap(void *start, size_t length) { return syscall(SYS_munmap, at_page(start, "munmap"), whole_pages(length)); }

int mprotect(void *start, size_t length, int access)
{
    return syscall(SYS_mprotect, at_page(start, "mprotect"), whole_pages(length), access);
}

int madvise(void *start, size_t length, int advice)
{
    return syscall(SYS_madvise, at_page(start, "madvise"), whole_pages(length), advice);
}
