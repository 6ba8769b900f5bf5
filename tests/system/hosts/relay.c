/* A FERROCL_REMOTE_COMMAND that runs the command in SERVER behind a bad network. The host's name says how bad:
 *
 *   delay=N         all bytes arrive N milliseconds late, with a megabyte or so on their way
 *   requests=N      the link breaks after N bytes from the client
 *   replies=N       or from the server
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    int from, to, on_the_way[2];
    size_t allowance;
} Direction;

typedef struct {
    struct timespec due;
    ssize_t length;
} Packet;

static long delay;

static void move(ssize_t (*call)(int, void *, size_t), int descriptor, void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = call(descriptor, (char *)bytes + done, length - done);
        if (count <= 0)
            _exit(0);
        done += count;
    }
}

static ssize_t put(int descriptor, void *bytes, size_t length) { return write(descriptor, bytes, length); }

static void *stamp(void *argument)
{
    Direction *direction = argument;
    char bytes[1 << 16];
    Packet packet;
    do {
        packet.length = read(direction->from, bytes, sizeof bytes);
        clock_gettime(CLOCK_MONOTONIC, &packet.due);
        long nanoseconds = packet.due.tv_nsec + delay * 1000000;
        packet.due = (struct timespec){packet.due.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        move(put, direction->on_the_way[1], &packet, sizeof packet);
        move(put, direction->on_the_way[1], bytes, packet.length > 0 ? packet.length : 0);
    } while (packet.length > 0);
    return NULL;
}

static void *deliver(void *argument)
{
    Direction *direction = argument;
    char bytes[1 << 16];
    for (Packet packet; direction->allowance > 0;) {
        move(read, direction->on_the_way[0], &packet, sizeof packet);
        if (packet.length <= 0)
            break;
        size_t length = (size_t)packet.length < direction->allowance ? (size_t)packet.length : direction->allowance;
        move(read, direction->on_the_way[0], bytes, length);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &packet.due, NULL);
        move(put, direction->to, bytes, length);
        direction->allowance -= length;
    }
    _exit(0);
}

int main(int count, char **arguments)
{
    int input[2], output[2];
    if (count != 4 || !getenv("SERVER") || pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC))
        return 2;
    if (fork() == 0) {
        dup2(input[0], 0), dup2(output[1], 1);
        execv(getenv("SERVER"), arguments + 2);
        _exit(2);
    }
    close(input[0]), close(output[1]);
    Direction directions[2] = {{0, input[1], {0}, -1}, {output[0], 1, {0}, -1}};
    sscanf(arguments[1], "delay=%ld", &delay);
    sscanf(arguments[1], "requests=%zu", &directions[0].allowance);
    sscanf(arguments[1], "replies=%zu", &directions[1].allowance);
    for (Direction *direction = directions; direction < directions + 2; direction++) {
        pthread_t thread;
        if (pipe(direction->on_the_way))
            return 2;
        fcntl(direction->on_the_way[0], F_SETPIPE_SZ, 1 << 20);
        pthread_create(&thread, NULL, stamp, direction);
        pthread_create(&thread, NULL, deliver, direction);
    }
    pause();
}
