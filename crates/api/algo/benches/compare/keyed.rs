//! Searches, and what works on runs and segments.

use std::cell::{Cell, RefCell};

use ferrocl::{Buffer, Result};

use crate::{BOOST, Bench, Contestant};

const LEN: usize = 1 << 22;

/// The number of each element's segment. The segments have random lengths, of this mean.
fn segment_numbers(bench: &Bench, mean: usize) -> Result<Buffer<u32>> {
    let numbers = bench.random(LEN, format!("x % {mean} == 0"))?;
    bench.algorithms.exclusive_sum(&numbers, &numbers).map(|()| numbers)
}

pub fn search(bench: &Bench) -> Result<()> {
    let Bench { algorithms, peers, .. } = bench;
    let (sorted, values) = (bench.random::<u32>(LEN, "x")?, bench.random::<u32>(LEN, "x * 77777")?);
    let (ours, theirs) = (bench.zeroed::<u32>(LEN)?, bench.zeroed(LEN)?);
    algorithms.sort(&sorted)?;
    let boost = || peers.run("lower_bounds", &[sorted.as_raw(), values.as_raw(), theirs.as_raw()], &[]);
    bench.pair("lower_bound 2^22 in 2^22 u32", &|| algorithms.lower_bound(&sorted, &values, &ours), (BOOST, &boost))?;
    bench.assert_same(&ours, &theirs)?;

    // Boost.Compute 1.74 narrows a long range wrongly after its first step, so the host checks the place.
    let found = Cell::new(0);
    let search = || algorithms.binary_search(&sorted, 1 << 31).map(|(Ok(place) | Err(place))| found.set(place));
    let boost = || peers.value("search", &[sorted.as_raw()]).map(drop);
    bench.pair("binary_search in 2^22 u32", &search, (BOOST, &boost))?;
    assert_eq!(found.get(), sorted.to_vec(&bench.queue)?.partition_point(|&key| key < 1 << 31));
    Ok(())
}

pub fn runs(bench: &Bench) -> Result<()> {
    let Bench { algorithms, peers, .. } = bench;
    let (keys, values) = (segment_numbers(bench, 16)?, bench.random::<u32>(LEN, "x")?);
    let (their_keys, theirs, ours) = (bench.zeroed::<u32>(LEN)?, bench.zeroed(LEN)?, RefCell::new(bench.zeroed(LEN)?));
    let buffers = [&keys, &values, &their_keys, &theirs].map(Buffer::as_raw);
    let compare = |theirs: &Buffer<u32>| bench.assert_same(&ours.borrow(), &theirs.slice(..ours.borrow().len())?);

    let scan = || algorithms.inclusive_sum_by_key(&keys, &values, &ours.borrow());
    bench.pair("segmented scan 2^22 u32", &scan, (BOOST, &|| peers.run("scan_by_key", &buffers, &[])))?;
    compare(&theirs)?;
    let reduce = || algorithms.sum_by_key(&keys, &values).map(|(_, sums)| drop(ours.replace(sums)));
    bench.pair("reduce by key 2^22 u32", &reduce, (BOOST, &|| peers.run("reduce_by_key", &buffers, &[])))?;
    compare(&theirs)?;
    let unique = || algorithms.unique(&keys).map(|kept| drop(ours.replace(kept)));
    bench.pair("unique 2^22 u32", &unique, (BOOST, &|| peers.run("unique", &buffers, &[])))?;
    compare(&their_keys)
}

pub fn segments(bench: &Bench) -> Result<()> {
    let Bench { queue, algorithms, peers, .. } = bench;
    let (input, ours, theirs) = (bench.random::<u32>(LEN, "x * 77777")?, bench.zeroed(LEN)?, bench.zeroed(LEN)?);
    for mean in [16, 4096] {
        let numbers = segment_numbers(bench, mean)?;
        let offsets = bench.random::<u32>(numbers.get(queue, LEN - 1)? as usize + 2, "i")?;
        algorithms.lower_bound(&numbers, &offsets, &offsets)?;
        let shuffle = || [&ours, &theirs].iter().try_for_each(|keys| keys.copy_from(queue, &input).map(drop));
        let contestants: [Contestant; 2] = [
            ("", &|| algorithms.segmented_sort(&ours, &offsets)),
            (BOOST, &|| peers.run("segmented_sort", &[numbers.as_raw(), theirs.as_raw()], &[])),
        ];
        bench.row(&format!("segmented sort 2^22 u32 by {mean}"), &shuffle, &contestants)?;
        contestants[0].1()?;
        bench.assert_same(&ours, &theirs)?;
    }
    Ok(())
}
