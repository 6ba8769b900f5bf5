/* Preloaded into a test program, this makes the disk under FERROCL_CACHE_DIR misbehave as DISK_FAULT says: "full",
 * "read-only", or "killed" in the middle of a write. Real mounts would need privileges. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int has_fault(const char *fault, const char *path)
{
    const char *cache = getenv("FERROCL_CACHE_DIR");
    return !strcmp(getenv("DISK_FAULT"), fault) && !strncmp(path, cache, strlen(cache));
}

int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    if ((flags & O_ACCMODE) != O_RDONLY && has_fault("read-only", path))
        return errno = EROFS, -1;
    return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

ssize_t write(int file, const void *bytes, size_t count)
{
    enum { ROOM = 100 };
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0 && (has_fault("full", path) || has_fault("killed", path))) {
        if (lseek(file, 0, SEEK_CUR) < ROOM)
            return syscall(SYS_write, file, bytes, count < ROOM ? count : ROOM);
        if (has_fault("killed", path))
            raise(SIGKILL);
        return errno = ENOSPC, -1;
    }
    return syscall(SYS_write, file, bytes, count);
}
