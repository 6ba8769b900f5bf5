// Binary searches with no branch. Each halves a range of a known length, so it stays within the keys whatever they are.

// The searches that a work-item interleaves, so that their loads wait for memory together. A GPU has enough of them
// without that, and more would only evict each other's lines.
#define WAYS (GROUP > 1 ? 1 : 32)
// Unrolled, this loop runs at a third of the speed.
#define EACH_WAY(w) NO_UNROLL for (uint w = 0; w < WAYS; w++)
#define GOES_BEFORE(key, value) (IS_UPPER ? (key) <= (value) : (key) < (value))

// Adds to each of `places` how many of the `count` keys from there go before that one of `values`.
#define SEARCH(key_at, count, places, values)                                                             \
    {                                                                                                     \
        for (ulong rest = count; rest > 1; rest -= rest / 2) {                                            \
            EACH_WAY(w) {                                                                                 \
                places[w] += rest / 2 & -(ulong)GOES_BEFORE(key_at(places[w] + rest / 2 - 1), values[w]); \
            }                                                                                             \
        }                                                                                                 \
        EACH_WAY(w) places[w] += GOES_BEFORE(key_at(places[w]), values[w]);                               \
    }

#define SAMPLE(at) samples[at]
#define KEY(at) ordered(sorted[at])

// The keys are cut into `parts` of `step`, and a shorter rest. The last key of each part is a sample.
GROUP_KERNEL search_each(SLICE(const bits_t, sorted), ulong count, ulong step, uint parts, SLICE(const bits_t, values),
                         SLICE(index_t, output), CHUNKS) {
    SEEK(sorted);
    SEEK(values);
    SEEK(output);
    local bits_t samples[SAMPLES];
    uint id = get_local_id(0);
    for (uint part = id; part < parts; part += GROUP) samples[part] = KEY((part + 1) * step - 1);
    SYNCHRONIZE();
    for (ulong i = CHUNK_START + id, end = CHUNK_END; i < end; i += WAYS * GROUP) {
        bits_t own[WAYS];
        uint part[WAYS];
        ulong places[WAYS];
        EACH_WAY(w) {
            own[w] = ordered(values[i + w * GROUP < end ? i + w * GROUP : i]);
            part[w] = 0;
        }
        SEARCH(SAMPLE, parts, part, own)
        EACH_WAY(w) places[w] = min(part[w] * step, count - step);
        SEARCH(KEY, step, places, own)
        EACH_WAY(w) {
            if (i + w * GROUP < end) output[i + w * GROUP] = places[w];
        }
    }
}

// Gives twice the first place of `value`, plus one if it is there.
GROUP_KERNEL search_one(SLICE(const bits_t, sorted), ulong count, bits_t value, SLICE(ulong, found)) {
    SEEK(sorted);
    if (get_local_id(0)) return;
    ulong low = 0, high = count;
    while (low < high) {
        ulong middle = low + (high - low) / 2;
        if (KEY(middle) < ordered(value)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    found[found_offset] = 2 * low + (low < count && sorted[low] == value);
}
