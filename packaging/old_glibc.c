// What a build of LLVM for a newer C library uses, and glibc 2.17 lacks. Only the packages' compiler takes these.

#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#pragma GCC visibility push(hidden)

// Zero is always safe: `std::shared_ptr` then counts atomically.
char __libc_single_threaded = 0;

// LLVM names temporary files with it, and tries again if a name is taken.
uint32_t arc4random(void)
{
    uint32_t number;
    int source = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    if (source < 0 || read(source, &number, sizeof number) != sizeof number) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        number = now.tv_nsec ^ getpid();
    }
    if (source >= 0)
        close(source);
    return number;
}

struct mallinfo2 {
    size_t arena, ordblks, smblks, hblks, hblkhd, usmblks, fsmblks, uordblks, fordblks, keepcost;
};

// LLVM's timers read the bytes in use.
struct mallinfo2 mallinfo2(void) { return (struct mallinfo2){.uordblks = (unsigned)mallinfo().uordblks}; }
