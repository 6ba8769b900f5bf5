// Scans or reduces each run of equal keys.

#define INCLUSIVE 0
#define EXCLUSIVE 1
// Writes the key and the total of each run.
#define REDUCE 2

// What some consecutive elements leave to those after them: how many runs end among them, and the total of the elements
// after the last end. A scan needs to know only whether any run ends.
typedef struct {
    ulong ends;
    total_t total;
} summary_t;

INLINE summary_t join(summary_t earlier, summary_t later PARAMETERS) {
    if (!later.ends) later.total = combine(earlier.total, later.total);
    later.ends += earlier.ends;
    return later;
}

#define FOLLOW(earlier, later) join(earlier, later ARGUMENTS)
DEFINE_GROUP_SCAN(scan_summaries, summary_t, FOLLOW)

#define IS_END(i) ((keys[i] != keys[min(i + 1, len - 1)]) | (i + 1 == len))
#define VALUE(i) (HAS_VALUES ? values[i] : identity)
#define INPUT global const key_t *keys, global const total_t *values, ulong len, total_t identity

// Of the ITEMS elements from `first`, or those before `end`.
INLINE summary_t summary_of(INPUT, ulong first, ulong end PARAMETERS) {
    summary_t own = {0, identity};
    UNROLL for (uint k = 0; k < ITEMS; k++) {
        ulong i = first + k;
        if (i >= end) continue;
        bool is_end = IS_END(i);
        total_t total = combine(own.total, VALUE(i));
        own.total = is_end ? identity : total;
        own.ends += is_end;
    }
    return own;
}

GROUP_KERNEL summarize(SLICE(const key_t, keys), SLICE(const total_t, values), SLICE(ulong, ends),
                       SLICE(total_t, totals), total_t identity, CHUNKS PARAMETERS) {
    SEEK(keys);
    SEEK(values);
    local summary_t shared[GROUP];
    uint id = get_local_id(0);
    ulong start = CHUNK_START, end = CHUNK_END;
    const summary_t none = {0, identity};
    summary_t all = none;
    // Only the values after the last end matter, so the tiles are taken from the back.
    while (end > start && !all.ends) {
        ulong tile = end - min(end - start, (ulong)(GROUP * ITEMS));
        summary_t own = summary_of(keys, values, len, identity, tile + id * ITEMS, end ARGUMENTS);
        scan_summaries(shared, own, none ARGUMENTS);
        all = FOLLOW(shared[GROUP - 1], all);
        end = tile;
    }
#if MODE == REDUCE
    summary_t rest = none;
    for (ulong i = start + id; i < end; i += GROUP) rest.ends += keys[i] != keys[i + 1];
    scan_summaries(shared, rest, none ARGUMENTS);
    all.ends += shared[GROUP - 1].ends;
#endif
    if (id) return;
    ends[ends_offset + get_group_id(0)] = all.ends;
    totals[totals_offset + get_group_id(0)] = all.total;
}

// Does element `i`, and adds it to `before`. The runs from `stop` on are another chunk's.
INLINE void emit(INPUT, ulong i, bool is_end, summary_t *before, ulong stop, global key_t *output_keys,
                 global total_t *output PARAMETERS) {
    total_t total = combine(before->total, VALUE(i));
#if MODE == REDUCE
    // A CPU writes a run at each of its elements, which spares a branch.
    if ((GROUP == 1 || is_end) && before->ends < stop) {
        output_keys[before->ends] = keys[i];
        if (HAS_VALUES) output[before->ends] = total;
    }
#else
    output[i] = MODE == EXCLUSIVE ? before->total : total;
#endif
    before->total = is_end ? identity : total;
    before->ends += is_end;
}

#define EMIT(i, is_end, before) \
    emit(keys, values, len, identity, i, is_end, &before, stop, output_keys, output ARGUMENTS)

GROUP_KERNEL finish(SLICE(const key_t, keys), SLICE(const total_t, values), SLICE(const ulong, ends),
                    SLICE(const total_t, totals), SLICE(key_t, output_keys), SLICE(total_t, output), total_t identity,
                    CHUNKS PARAMETERS) {
    SEEK(keys);
    SEEK(values);
    SEEK(ends);
    SEEK(totals);
    SEEK(output_keys);
    SEEK(output);
    local summary_t shared[GROUP];
    uint id = get_local_id(0), group = get_group_id(0), each = (group + GROUP - 1) / GROUP;
    const summary_t none = {0, identity};
    summary_t carry = none;
    for (uint earlier = id * each; earlier < min(group, (id + 1) * each); earlier++) {
        summary_t next = {ends[earlier], totals[earlier]};
        carry = FOLLOW(carry, next);
    }
    scan_summaries(shared, carry, none ARGUMENTS);
    carry = shared[GROUP - 1];
    ulong i = CHUNK_START, end = CHUNK_END, stop = carry.ends + ends[group];
#if GROUP > 1
    for (; i < end; i += GROUP * ITEMS) {
        ulong first = i + id * ITEMS;
        summary_t own = summary_of(keys, values, len, identity, first, end ARGUMENTS);
        summary_t before = FOLLOW(carry, scan_summaries(shared, own, none ARGUMENTS));
        carry = FOLLOW(carry, shared[GROUP - 1]);
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            if (first + k < end) EMIT(first + k, IS_END(first + k), before);
        }
    }
#else
    UNROLL_FOUR for (; i + 1 < end; i++) EMIT(i, keys[i] != keys[i + 1], carry);
    if (i < end) EMIT(i, IS_END(i), carry);
#endif
}
