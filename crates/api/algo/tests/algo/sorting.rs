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
fn stays_in_bounds_while_another_queue_changes_the_keys() {
    let (keys, is_done) = (upload(&values(40_000, 1, |bits| bits as u8)), AtomicBool::new(false));
    let other = Queue::new(QUEUE.context(), QUEUE.device()).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            for value in [0, 255].into_iter().cycle().take_while(|_| !is_done.load(Ordering::Relaxed)) {
                keys.fill(&other, value).unwrap().wait().unwrap();
            }
        });
        let sorted = FORMS.iter().cycle().take(20).try_for_each(|it| it.sort(&keys).and_then(|()| QUEUE.finish()));
        is_done.store(true, Ordering::Relaxed);
        sorted.unwrap();
    });
    assert_eq!(download(&keys).len(), 40_000);
}
