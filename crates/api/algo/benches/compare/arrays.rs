//! Maps, reductions, scans, sorts, and copies through indices.

use std::cell::{Cell, RefCell};

use ferrocl::Result;
use rayon::prelude::*;

use crate::{BOOST, Bench, Contestant, LEN};

pub fn basics(bench: &Bench) -> Result<()> {
    let Bench { queue, algorithms, peers, .. } = bench;
    let (input, ours, theirs) = (bench.random::<u32>(LEN, "x")?, bench.zeroed(LEN)?, bench.zeroed(LEN)?);
    let (data, host, sums) = (input.to_vec(queue)?, RefCell::new(vec![0; LEN]), [const { Cell::new(0) }; 3]);
    let with_rayon = 2 + usize::from(bench.is_cpu);

    let map = || {
        host.borrow_mut().par_iter_mut().zip(&data).for_each(|(y, x)| *y = (x >> 3) * 5 + 1);
        Ok(())
    };
    bench.pair("map 2^24 u32", &|| algorithms.map(&input, &ours, "(x >> 3) * 5 + 1"), ("rayon", &map))?;
    assert!(ours.to_vec(queue)? == *host.borrow());

    let sum = || {
        let totals = data.par_chunks(1 << 16).map(|chunk| chunk.iter().fold(0u32, |sum, &x| sum.wrapping_add(x)));
        sums[2].set(totals.reduce(|| 0, u32::wrapping_add));
        Ok(())
    };
    let contestants: [Contestant; 3] = [
        ("", &|| algorithms.sum(&input).map(|sum| sums[0].set(sum))),
        (BOOST, &|| peers.value("reduce", &[input.as_raw()]).map(|sum| sums[1].set(sum as u32))),
        ("rayon", &sum),
    ];
    bench.row("reduce 2^24 u32", &|| Ok(()), &contestants[..with_rayon])?;
    assert!(sums[..with_rayon].iter().all(|sum| *sum == sums[0]));

    let scan = || peers.run("scan", &[input.as_raw(), theirs.as_raw()], &[]);
    bench.pair("scan 2^24 u32", &|| algorithms.inclusive_sum(&input, &ours), (BOOST, &scan))?;
    bench.assert_same(&ours, &theirs)?;

    let shuffle = || {
        host.borrow_mut().copy_from_slice(&data);
        [&ours, &theirs].iter().try_for_each(|keys| keys.copy_from(queue, &input).map(drop))
    };
    let sort = || {
        host.borrow_mut().par_sort_unstable();
        Ok(())
    };
    let contestants: [Contestant; 3] =
        [("", &|| algorithms.sort(&ours)), (BOOST, &|| peers.run("sort", &[theirs.as_raw()], &[])), ("rayon", &sort)];
    bench.row("sort 2^24 u32", &shuffle, &contestants[..with_rayon])?;
    contestants.iter().try_for_each(|(_, sort)| sort())?;
    assert!(ours.to_vec(queue)? == *host.borrow() && theirs.to_vec(queue)? == *host.borrow());
    Ok(())
}

pub fn reductions(bench: &Bench) -> Result<()> {
    let Bench { algorithms, peers, .. } = bench;
    // Every sum of these products is exact, in any order.
    let (x, y) = (bench.random::<f32>(LEN, "x % 2")?, bench.random::<f32>(LEN, "x / 2 % 2")?);
    let (integers, both) = (bench.random::<u32>(LEN, "x >> 20")?, [x.as_raw(), y.as_raw()]);
    let results = [const { Cell::new(0.0) }; 3];
    let ours = |result: Result<f64>| result.map(|value| results[0].set(value));
    let theirs = |place: usize, name, buffers: &[_]| peers.value(name, buffers).map(|value| results[place].set(value));

    let contestants: [Contestant; 3] = [
        ("", &|| ours(algorithms.dot(&x, &y).map(f64::from))),
        (BOOST, &|| theirs(1, "dot", &both)),
        ("CLBlast", &|| theirs(2, "blas_dot", &both)),
    ];
    bench.row("dot 2^24 f32", &|| Ok(()), &contestants)?;
    assert!(results.iter().all(|result| *result == results[0]), "{results:?}");

    bench.pair(
        "dot 2^24 f32 as f64",
        &|| ours(algorithms.dot_as(&x, &y)),
        (BOOST, &|| theirs(1, "wide_dot", &both)),
    )?;
    assert_eq!(results[0], results[1]);

    let squares = || ours(algorithms.map_reduce(&integers, "(ulong)x * x", 0u64, "a + b").map(|sum| sum as f64));
    bench.pair("map_reduce 2^24 u32 as u64", &squares, (BOOST, &|| theirs(1, "squares", &[integers.as_raw()])))?;
    assert_eq!(results[0], results[1]);
    Ok(())
}

pub fn indices(bench: &Bench) -> Result<()> {
    let Bench { algorithms, peers, .. } = bench;
    let (input, ours, theirs) = (bench.random::<u32>(LEN, "x")?, bench.zeroed(LEN)?, bench.zeroed(LEN)?);
    // Both are permutations: of all places, and within blocks of 1,024.
    for (name, keys) in [("random", "x"), ("nearby", "(uint)i / 1024 * 1024 + x % 1024")] {
        let indices = bench.random::<u32>(LEN, "i")?;
        algorithms.sort_by_key(&bench.random::<u32>(LEN, keys)?, &indices)?;
        let boost = |name| peers.run(name, &[input.as_raw(), indices.as_raw(), theirs.as_raw()], &[]);
        let gather = || algorithms.gather(&input, &indices, &ours);
        bench.pair(&format!("gather 2^24 u32, {name}"), &gather, (BOOST, &|| boost("gather")))?;
        bench.assert_same(&ours, &theirs)?;
        let scatter = || algorithms.scatter(&input, &indices, &ours);
        bench.pair(&format!("scatter 2^24 u32, {name}"), &scatter, (BOOST, &|| boost("scatter")))?;
        bench.assert_same(&ours, &theirs)?;
    }
    Ok(())
}
