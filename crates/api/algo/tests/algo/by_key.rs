use ferrocl_algo::Algorithms;

use crate::support::*;

/// Runs `test` on keys whose runs are single, short, and longer than a chunk.
fn keys(test: impl Fn(&Algorithms, Vec<i16>)) {
    // The number of keys, and the mean length of a run.
    let fixed = [(0, 1), (1, 1), (9, 1), (2048, 2), (2049, 1 << 30), (70_001, 3), (140_001, 30_000)];
    check(&fixed, (0..20_000usize, 1..3000u64), |algorithms, (len, mean)| {
        let steps = values(len, mean, |bits| if (bits >> 8).is_multiple_of(mean) { 1 + (bits % 2) as i16 } else { 0 });
        let next = |key: &mut i16, step| {
            *key = (*key + step) % 3;
            Some(*key)
        };
        test(algorithms, steps.into_iter().scan(0, next).collect());
    });
}

/// The values of each run.
fn runs<'a, T>(keys: &'a [i16], mut values: &'a [T]) -> impl Iterator<Item = &'a [T]> {
    keys.chunk_by(i16::eq).map(move |run| values.split_off(..run.len()).unwrap())
}

/// The exclusive and the inclusive scan of each run.
fn scans<T: Copy>(keys: &[i16], values: &[T], identity: T, combine: fn(T, T) -> T) -> (Vec<T>, Vec<T>) {
    let step = move |total: &mut T, next: &T| Some((std::mem::replace(total, combine(*total, *next)), *total));
    runs(keys, values).flat_map(|run| run.iter().scan(identity, step)).unzip()
}

#[test]
fn reduces_runs_in_order() {
    keys(|algorithms, mut keys| {
        let (functions, numbers) =
            (values(keys.len(), 1, function), values(keys.len(), 2, |bits| f32::from(bits as i8)));
        let (found, totals) = algorithms.reduce_by_key(&upload(&keys), &upload(&functions), SAME, COMPOSE).unwrap();
        let expected = runs(&keys, &functions).map(|run| run.iter().copied().fold(SAME, compose));
        assert_same(&totals.to_vec(&QUEUE).unwrap(), expected);
        let sums = algorithms.sum_by_key(&upload(&keys), &upload(&numbers)).unwrap().1;
        assert_same(&sums.to_vec(&QUEUE).unwrap(), runs(&keys, &numbers).map(|run| run.iter().sum()));
        keys.dedup();
        assert_same(&found.to_vec(&QUEUE).unwrap(), keys);
    });
}

#[test]
fn scans_start_again_at_each_run() {
    keys(|algorithms, keys| {
        let (functions, numbers) = (values(keys.len(), 1, function), values(keys.len(), 2, |bits| bits as i32));
        let (uploaded, input, output) = (upload(&keys), upload(&functions), blank(keys.len()));
        let (exclusive, inclusive) = scans(&keys, &functions, SAME, compose);
        algorithms.inclusive_scan_by_key(&uploaded, &input, &output, SAME, COMPOSE).unwrap();
        algorithms.exclusive_scan_by_key(&uploaded, &input, &input, SAME, COMPOSE).unwrap();
        assert_same(&download(&output), inclusive);
        assert_same(&download(&input), exclusive);

        let (input, output) = (upload(&numbers), blank(keys.len()));
        let (exclusive, inclusive) = scans(&keys, &numbers, 0, i32::wrapping_add);
        algorithms.exclusive_sum_by_key(&uploaded, &input, &output).unwrap();
        algorithms.inclusive_sum_by_key(&uploaded, &input, &input).unwrap();
        assert_same(&download(&output), exclusive);
        assert_same(&download(&input), inclusive);
    });
}

#[test]
fn unique_is_dedup() {
    keys(|algorithms, keys| {
        let mut floats: Vec<_> = keys.into_iter().map(|key| [0.5, -1.0, f32::NAN][key as usize]).collect();
        let found = algorithms.unique(&upload(&floats)).unwrap().to_vec(&QUEUE).unwrap();
        floats.dedup();
        assert_same(&Vec::from_iter(found.into_iter().map(f32::to_bits)), floats.into_iter().map(f32::to_bits));
    });
}
