// Pipes: a ring of slots that any number of readers and writers share without a lock or a wait.
//
// Each end has a cursor that only grows. A slot's sequence number counts its commits, so in lap `n` of the ring it is
// `2n` while the slot may be written and `2n + 1` while it may be read.
#include "builtin.h"
#include "opaque.h"

enum End { WRITE, READ };

// `launch::Pipe`. The packets follow the sequence numbers.
typedef global struct {
    uint packet_size, capacity;
    // A cursor for each end, on cache lines of their own.
    struct { ulong at, padding[6]; } cursor[2];
    ulong padding;
    ulong sequence[];
} Pipe;

// A reservation is its first slot, and above that its length.
typedef global void *Reservation;
#define NO_RESERVATION ((Reservation)ULONG_MAX)

HELPER uint length_of(Reservation reservation) { return (ulong)reservation >> 32; }

HELPER ulong slot_of(Pipe *ring, Reservation reservation, uint index) {
    ulong slot = (ulong)(uint)(ulong)reservation + index;
    return slot < ring->capacity ? slot : slot - ring->capacity;
}

HELPER bool are_ready(Pipe *ring, enum End end, ulong first, ulong lap, uint count) {
    bool ready = true;
    _Pragma("nounroll") for (ulong slot = first; slot < first + count; slot++) {
        bool wrapped = slot >= ring->capacity;
        ulong sequence = __atomic_load_n(&ring->sequence[wrapped ? slot - ring->capacity : slot], __ATOMIC_ACQUIRE);
        ready &= sequence == 2 * (lap + wrapped) + end;
    }
    return ready;
}

HELPER Reservation reserve(Pipe *ring, enum End end, uint count) {
    if (count > ring->capacity)
        return NO_RESERVATION;
    ulong at = __atomic_load_n(&ring->cursor[end].at, __ATOMIC_ACQUIRE), first;
    bool ready;
    // Where the slots are not ready, an exchange that changes nothing shows that no one else has taken them.
    do {
        ulong lap = at / ring->capacity;
        first = at - lap * ring->capacity;
        ready = are_ready(ring, end, first, lap, count);
    } while (!__atomic_compare_exchange_n(&ring->cursor[end].at, &at, at + (ready ? count : 0), false,
                                          __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
    return ready ? (Reservation)((ulong)count << 32 | first) : NO_RESERVATION;
}

HELPER void commit(Pipe *ring, Reservation reservation) {
    uint count = reservation == NO_RESERVATION ? 0 : length_of(reservation);
    _Pragma("nounroll") for (uint index = 0; index < count; index++) {
        global ulong *sequence = &ring->sequence[slot_of(ring, reservation, index)];
        __atomic_store_n(sequence, __atomic_load_n(sequence, __ATOMIC_RELAXED) + 1, __ATOMIC_RELEASE);
    }
}

HELPER int transfer(Pipe *ring, enum End end, Reservation reservation, uint index, generic void *value, uint size) {
    if (reservation == NO_RESERVATION || index >= length_of(reservation) || size > ring->packet_size)
        return -1;
    global uchar *packets = (global uchar *)&ring->sequence[ring->capacity];
    global uchar *packet = packets + slot_of(ring, reservation, index) * ring->packet_size;
    if (end == READ)
        __builtin_memcpy(value, packet, size);
    else
        __builtin_memcpy(packet, value, size);
    return 0;
}

BUILTIN bool is_valid_reserve_id(ocl_reserveid reservation) { return reservation.pointer != NO_RESERVATION; }

#define FOR_GROUP(GROUP, NAME, END, IS_FIRST, BARRIER)                                                      \
    Reservation __##GROUP##_reserve_##NAME##_pipe(Pipe *ring, uint count, uint size, uint alignment) {      \
        return (Reservation)GROUP##_broadcast((ulong)(IS_FIRST ? reserve(ring, END, count) : 0), 0);        \
    }                                                                                                       \
    void __##GROUP##_commit_##NAME##_pipe(Pipe *ring, Reservation reservation, uint size, uint alignment) { \
        BARRIER();                                                                                          \
        if (IS_FIRST)                                                                                       \
            commit(ring, reservation);                                                                      \
    }

#define PIPE_END(NAME, END, ACCESS)                                                                          \
    int __##NAME##_pipe_2(Pipe *ring, generic void *value, uint size, uint alignment) {                      \
        Reservation reservation = reserve(ring, END, 1);                                                     \
        int status = transfer(ring, END, reservation, 0, value, size);                                       \
        commit(ring, reservation);                                                                           \
        return status;                                                                                       \
    }                                                                                                        \
    int __##NAME##_pipe_4(Pipe *ring, Reservation reservation, uint index, generic void *value, uint size,   \
                          uint alignment) {                                                                  \
        return transfer(ring, END, reservation, index, value, size);                                         \
    }                                                                                                        \
    Reservation __reserve_##NAME##_pipe(Pipe *ring, uint count, uint size, uint alignment) {                 \
        return reserve(ring, END, count);                                                                    \
    }                                                                                                        \
    void __commit_##NAME##_pipe(Pipe *ring, Reservation reservation, uint size, uint alignment) {            \
        commit(ring, reservation);                                                                           \
    }                                                                                                        \
    uint __get_pipe_num_packets_##ACCESS(Pipe *ring, uint size, uint alignment) { return packets_in(ring); } \
    uint __get_pipe_max_packets_##ACCESS(Pipe *ring, uint size, uint alignment) { return ring->capacity; }   \
    FOR_GROUP(work_group, NAME, END, get_local_linear_id() == 0, __ferrocl_barrier)                          \
    FOR_GROUP(sub_group, NAME, END, __ferrocl_lane() == 0, __ferrocl_sub_group_barrier)

HELPER uint packets_in(Pipe *ring) {
    ulong read = __atomic_load_n(&ring->cursor[READ].at, __ATOMIC_ACQUIRE);
    ulong written = __atomic_load_n(&ring->cursor[WRITE].at, __ATOMIC_ACQUIRE);
    return __builtin_elementwise_min(written - read, (ulong)ring->capacity);
}

PIPE_END(read, READ, ro)
PIPE_END(write, WRITE, wo)
