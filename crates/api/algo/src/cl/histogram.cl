// Adds each chunk to `counts`. With LOCAL_BINS, a group counts on its own first.

GROUP_KERNEL count_bins(SLICE(const item_t, input), SLICE(uint, counts), ulong bins, CHUNKS PARAMETERS) {
    SEEK(input);
    SEEK(counts);
    uint id = get_local_id(0);
#if LOCAL_BINS
    local uint own[LOCAL_BINS];
    for (uint bin = id; bin < bins; bin += GROUP) own[bin] = 0;
    SYNCHRONIZE();
#endif
    for (ulong i = CHUNK_START + id, end = CHUNK_END; i < end; i += GROUP) {
        ulong bin = bin_of(input[i], i);
        if (bin >= bins) continue;
#if !LOCAL_BINS
        atomic_inc(&counts[bin]);
#elif GROUP > 1
        atomic_inc(&own[bin]);
#else
        own[bin]++;
#endif
    }
#if LOCAL_BINS
    SYNCHRONIZE();
    for (uint bin = id; bin < bins; bin += GROUP) {
        if (own[bin]) atomic_add(&counts[bin], own[bin]);
    }
#endif
}
