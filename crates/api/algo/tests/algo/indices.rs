//! Gather, scatter and binary search.

use crate::support::*;

/// Mostly within `len`, and else just past it, negative or huge.
fn index(bits: u64, len: usize) -> i64 {
    let wild = [-1, len as i64, i64::MIN, i64::MAX, 1 << 32];
    wild.get((bits % 32) as usize).copied().unwrap_or((bits >> 8) as i64 % len.max(1) as i64)
}

#[test]
fn gathers_and_skips_indices_out_of_range() {
    arrays(record, |algorithms, data| {
        let indices = values(data.len() * 2 / 3 + 2, 1, |bits| index(bits, data.len()));
        let output = upload(&vec![record(7); indices.len()]);
        algorithms.gather(&upload(&data), &upload(&indices), &output).unwrap();
        assert_same(&download(&output), indices.iter().map(|&at| data.get(at as usize).copied().unwrap_or(record(7))));

        let table: Vec<_> = data.iter().map(|it| it.score).collect();
        let narrow: Vec<_> = indices.iter().map(|&at| at as i32).collect();
        let in_place = upload(&narrow);
        algorithms.gather(&upload(&table), &in_place, &in_place).unwrap();
        assert_same(&download(&in_place), narrow.iter().map(|&at| table.get(at as usize).copied().unwrap_or(at)));
    });
}

#[test]
fn scatters_and_drops_indices_out_of_range() {
    arrays(
        |bits| bits as u32 | 1,
        |algorithms, data| {
            let len = data.len() * 3 / 2;
            let (indices, output) = (values(data.len(), 1, |bits| index(bits, len)), blank(len));
            algorithms.scatter(&upload(&data), &upload(&indices), &output).unwrap();
            let mut sent = vec![Vec::new(); len];
            for (&at, value) in indices.iter().zip(data).filter(|&(&at, _)| (at as usize) < len) {
                sent[at as usize].push(value);
            }
            let fits = |(found, sent): (&u32, Vec<u32>)| sent.contains(found) || (*found == 0 && sent.is_empty());
            assert!(download(&output).iter().zip(sent).all(fits));
        },
    );
}

#[test]
fn finds_bounds_in_the_order_of_sort() {
    let special = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let value = |bits: u64| special.get(bits as usize % 99).copied().unwrap_or(f32::from((bits >> 9) as i16 / 8));
    arrays(value, |algorithms, mut data| {
        data.sort_by(f32::total_cmp);
        let sorted = upload(&data);
        for count in [3, 2500] {
            let wanted = values(count, 3, value);
            let (needles, lower) = (upload(&wanted), blank::<u64>(count));
            algorithms.lower_bound(&sorted, &needles, &lower).unwrap();
            algorithms.upper_bound(&sorted, &needles, &needles.cast::<i32>().unwrap()).unwrap();
            let less = |x: &f32| data.partition_point(|key| key.total_cmp(x).is_lt());
            let at_most = |x: &f32| data.partition_point(|key| key.total_cmp(x).is_le());
            assert_same(&download(&lower), wanted.iter().map(|x| less(x) as u64));
            assert_same(&download(&needles.cast::<i32>().unwrap()), wanted.iter().map(|x| at_most(x) as i32));
            for x in wanted.iter().take(2).chain(data.last()) {
                let expected = if less(x) < at_most(x) { Ok(less(x)) } else { Err(less(x)) };
                assert_eq!(algorithms.binary_search(&sorted, *x).unwrap(), expected);
            }
        }
    });
}

#[test]
fn a_search_of_unsorted_keys_stays_within_them() {
    let (keys, found) = (upload(&values(5000, 1, |bits| f32::from_bits(bits as u32))), blank::<u64>(5000));
    for algorithms in FORMS.iter() {
        algorithms.lower_bound(&keys, &keys, &found).unwrap();
        assert!(download(&found).iter().all(|&place| place <= 5000));
    }
}
