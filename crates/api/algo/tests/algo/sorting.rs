use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use ferrocl::Queue;

use crate::support::*;

#[test]
fn sorts_integers() {
    arrays(
        |bits| bits as i64 >> (bits % 64),
        |algorithms, mut data| {
            data.truncate(40_000);
            let keys = upload(&data);
            algorithms.sort(&keys).unwrap();
            data.sort_unstable();
            assert_same(&download(&keys), data);
        },
    );
}

#[test]
fn sorts_floats_in_total_order() {
    let special = [0.0, -0.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let value = |bits: u64| special.get(bits as usize % 50).copied().unwrap_or(f32::from_bits((bits >> 20) as u32));
    arrays(value, |algorithms, mut data| {
        let keys = upload(&data);
        algorithms.sort(&keys).unwrap();
        data.sort_by(f32::total_cmp);
        let sorted: Vec<_> = download(&keys).into_iter().map(f32::to_bits).collect();
        assert_same(&sorted, data.into_iter().map(f32::to_bits));
    });
}

#[test]
fn equal_keys_keep_their_order() {
    arrays(record, |algorithms, mut data| {
        let (keys, values) = (upload(&data.iter().map(|it| it.tag).collect::<Vec<_>>()), upload(&data));
        algorithms.sort_by_key(&keys, &values).unwrap();
        data.sort_by_key(|it| it.tag);
        assert_same(&download(&keys), data.iter().map(|it| it.tag));
        assert_same(&download(&values), data);
    });
}

#[test]
fn sorts_each_segment() {
    // The number of keys, and a bound on the length of a segment.
    let fixed = [(0, 1), (5, 2), (3000, 4), (40_000, 200), (9000, 3000), (2000, 1 << 20)];
    check(&fixed, (0..5000usize, 2..700usize), |algorithms, (len, bound)| {
        let mut offsets = vec![len.min(3) as i64];
        for step in values(len, bound as u64, |bits| (bits >> 20) as i64 % bound as i64) {
            offsets.push((offsets[offsets.len() - 1] + step).min(len.saturating_sub(2).max(len.min(3)) as i64));
        }
        offsets.truncate(4 * len / bound + 2);
        let mut data = values(len, 5, |bits| (f32::from(bits as i8) / 4.0, record(bits)));
        let (keys, records): (Vec<_>, Vec<_>) = data.iter().copied().unzip();
        let mut bytes: Vec<_> = records.iter().map(|it| it.tag).collect();
        let (keys, records, tags, bounds) = (upload(&keys), upload(&records), upload(&bytes), upload(&offsets));
        algorithms.segmented_sort_by_key(&keys, &records, &bounds).unwrap();
        algorithms.segmented_sort(&tags, &bounds).unwrap();
        for segment in offsets.windows(2).map(|pair| pair[0] as usize..pair[1] as usize) {
            data[segment.clone()].sort_by(|a, b| a.0.total_cmp(&b.0));
            bytes[segment].sort_unstable();
        }
        assert_same(&download(&keys), data.iter().map(|it| it.0));
        assert_same(&download(&records), data.iter().map(|it| it.1));
        assert_same(&download(&tags), bytes);
    });
}

#[test]
fn bad_offsets_are_refused_before_anything_moves() {
    let keys = upload(&[3_u8, 2, 1]);
    for offsets in [&[0, 4][..], &[-1, 2], &[0, 2, 1, 3], &[1 << 32, (1 << 32) + 2], &[-2, -1], &[0, i64::MIN, 3]] {
        assert_refused(FORMS[0].segmented_sort(&keys, &upload(offsets)), "must not fall, and must lie from 0 to 3");
    }
    assert_eq!(download(&keys), [3, 2, 1]);
}

#[test]
fn stays_in_bounds_while_another_queue_changes_the_keys() {
    let (keys, is_done) = (upload(&values(40_000, 1, |bits| bits as u8)), AtomicBool::new(false));
    let other = Queue::new(QUEUE.context(), QUEUE.device()).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            for value in [0, 255].into_iter().cycle().take_while(|_| !is_done.load(Ordering::Relaxed)) {
                keys.fill(&other, value).unwrap().wait().unwrap();
            }
        });
        let offsets = upload(&Vec::from_iter((0..=40_000_i64).step_by(200)));
        let sorted = FORMS.iter().cycle().take(20).try_for_each(|it| {
            it.sort(&keys)?;
            it.segmented_sort(&keys, &offsets)?;
            it.unique(&keys)?.to_vec(&QUEUE).map(drop)
        });
        is_done.store(true, Ordering::Relaxed);
        sorted.unwrap();
    });
    assert_eq!(download(&keys).len(), 40_000);
}
