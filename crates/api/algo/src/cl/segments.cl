// Sorts short segments. `starts` has one more element than there are segments, rises from 0, and ends at `len`.

#define BUFFERS                                                                                           \
    SLICE(bits_t, keys), SLICE(bits_t, other_keys), SLICE(value_t, values), SLICE(value_t, other_values), \
        SLICE(const uint, starts), uint segments

// How many segments start before `place`.
uint segments_before(global const uint *starts, uint segments, uint place) {
    uint low = 0;
    for (uint rest = segments; rest > 1; rest -= rest / 2) low += starts[low + rest / 2 - 1] < place ? rest / 2 : 0;
    return low + (starts[low] < place);
}

#if GROUP > 1
// The other buffers hold copies. A work-item counts the keys of its segment that go before its own, and neighbours read
// the same ones at the same time.
kernel void sort_segments(BUFFERS, ulong len) {
    uint i = get_global_id(0);
    if (i >= len) return;
    SEEK(other_keys);
    SEEK(starts);
    uint next = segments_before(starts, segments, i + 1), start = starts[next - 1], end = starts[next], place = start;
    bits_t key = other_keys[i];
    UNROLL_FOUR for (uint j = start; j < end; j++) {
        place += (ordered(other_keys[j]) < ordered(key)) | ((other_keys[j] == key) & (j < i));
    }
    keys[keys_offset + place] = key;
    if (HAS_VALUES) values[values_offset + place] = other_values[other_values_offset + i];
}
#else
// Up to here, clearing and summing a radix sort's counters costs more than insertion does.
#define SHORT (16 + 8 * sizeof(bits_t))

void insertion_sort(global bits_t *keys, global value_t *values, uint count) {
    for (uint i = 1; i < count; i++) {
        bits_t key = keys[i];
        value_t value;
        if (HAS_VALUES) value = values[i];
        uint place = i;
        for (; place > 0 && ordered(key) < ordered(keys[place - 1]); place--) {
            keys[place] = keys[place - 1];
            if (HAS_VALUES) values[place] = values[place - 1];
        }
        keys[place] = key;
        if (HAS_VALUES) values[place] = value;
    }
}

// Moves the keys and values into the order of one byte of the keys.
void place_by_byte(global const bits_t *keys, global bits_t *placed_keys, global const value_t *values,
                   global value_t *placed_values, uint count, uint shift) {
    uint next[256] = {0};
    for (uint i = 0; i < count; i++) next[(uchar)(ordered(keys[i]) >> shift)]++;
    for (uint digit = 0, total = 0; digit < 256; digit++) {
        uint here = next[digit];
        next[digit] = total;
        total += here;
    }
    for (uint i = 0; i < count; i++) {
        bits_t key = keys[i];
        uint place = min(next[(uchar)(ordered(key) >> shift)]++, count - 1);
        placed_keys[place] = key;
        if (HAS_VALUES) placed_values[place] = values[i];
    }
}

// Sorts the segments that start in the chunk. They all use the start of its room in the other buffers, which so stays
// in the cache.
GROUP_KERNEL sort_segments(BUFFERS, CHUNKS) {
    SEEK(starts);
    uint segment = segments_before(starts, segments, CHUNK_START), last = segments_before(starts, segments, CHUNK_END);
    other_keys += other_keys_offset + starts[segment];
    other_values += HAS_VALUES ? other_values_offset + starts[segment] : 0;
    for (; segment < last; segment++) {
        uint start = starts[segment], count = starts[segment + 1] - start;
        global bits_t *own_keys = keys + keys_offset + start;
        global value_t *own_values = values + (HAS_VALUES ? values_offset + start : 0);
        if (count <= SHORT) {
            insertion_sort(own_keys, own_values, count);
            continue;
        }
        // A key of one byte takes two passes as well, to end where it began.
        for (uint shift = 0; shift < 8 * sizeof(bits_t); shift += 16) {
            place_by_byte(own_keys, other_keys, own_values, other_values, count, shift);
            place_by_byte(other_keys, own_keys, other_values, own_values, count, shift + 8);
        }
    }
}
#endif
