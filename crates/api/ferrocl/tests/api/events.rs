use std::time::Duration;

use ferrocl::{Buffer, Error, Profiler, Queue, QueuePool, Report, Status, Svm, Times, UserEvent};

use crate::support::*;

#[test]
fn transfers_and_events_are_futures() {
    let queue = queue();
    let buffer = Buffer::zeroed(&queue, 3).unwrap();
    let read = block_on(async {
        let data = buffer.write_async(&slow_queue(&queue), vec![1, 2, 3])?.await?;
        buffer.slice(2..)?.fill(&slow_queue(&queue), 9)?.await?;
        buffer.read_async(&queue, data)?.await
    });
    assert_eq!(read.unwrap(), [1, 2, 9]);
}

#[test]
fn events_order_the_commands_of_an_unordered_queue() {
    let ordered = queue();
    let queue = Queue::builder().out_of_order().build(ordered.context(), ordered.device()).unwrap();
    let (buffer, gate) = (Buffer::zeroed(&queue, 1).unwrap(), UserEvent::new(queue.context()).unwrap());
    let filled = buffer.fill(&queue.after([&*gate]).unwrap(), 5).unwrap();
    let read = buffer.read_async(&queue.after([&filled]).unwrap(), vec![0]).unwrap();
    assert_ne!(read.event().status().unwrap(), Status::Complete);
    gate.complete().unwrap();
    assert_eq!(read.wait().unwrap(), [5]);
}

#[test]
fn a_dropped_user_event_fails_what_waits_for_it() {
    let queue = queue();
    let (buffer, gate) = (Buffer::<i32>::zeroed(&queue, 1).unwrap(), UserEvent::new(queue.context()).unwrap());
    let read = buffer.read_async(&queue.after([&*gate]).unwrap(), vec![0]).unwrap();
    drop(gate);
    assert!(block_on(read).is_err());
}

#[test]
fn no_destructor_swallows_a_failure() {
    let queue = queue();
    let buffer = Buffer::from_slice(&queue, &[1]).unwrap();
    let fail_a_fill = || drop(buffer.fill(&queue.after([&*UserEvent::new(queue.context()).unwrap()]).unwrap(), 2));
    let reports_once = || {
        assert!(buffer.to_vec(&queue).is_err());
        assert_eq!(buffer.to_vec(&queue).unwrap(), [1]);
    };

    let shared = Svm::from_slice(&queue, &[0]).unwrap();
    // SAFETY: one work-item changes the one element.
    unsafe { kernel(&queue, ADD).launch(&queue, 1, &[&shared, &2]) }.unwrap();
    fail_a_fill();
    drop(shared);
    reports_once();

    fail_a_fill();
    drop(buffer.read_async(&queue, vec![0]).unwrap());
    assert!(queue.finish().is_err() && queue.finish().is_ok());

    let other = Buffer::from_slice(&queue, &[0]).unwrap();
    let map = other.map(&queue).unwrap();
    fail_a_fill();
    drop(map);
    reports_once();

    fail_a_fill();
    assert!(buffer.read_async(&queue, vec![0]).unwrap().wait().is_err());
    assert_eq!(buffer.to_vec(&queue).unwrap(), [1]);
}

#[test]
fn a_map_tells_of_a_failure_in_a_dropped_queue() {
    let queue = queue();
    let (buffer, gate) = (Buffer::from_slice(&queue, &[1]).unwrap(), UserEvent::new(queue.context()).unwrap());
    buffer.fill(&Queue::new(queue.context(), queue.device()).unwrap().after([&*gate]).unwrap(), 2).unwrap();
    drop(gate);
    assert!(buffer.map(&queue).is_err());
    assert_eq!(*buffer.map(&queue).unwrap(), [1]);
}

#[test]
fn a_pool_keeps_the_order_and_stops_at_an_error() {
    let pool = QueuePool::new(queue().context(), 3).unwrap();
    let echo = |queue: &Queue, item: i32| Buffer::from_slice(queue, &[item])?.get(queue, 0);
    assert_eq!(pool.map(0..20, echo).unwrap(), Vec::from_iter(0..20));
    assert_refused(
        pool.map(0..20, |_, item| if item == 7 { Err(Error::Invalid("seven".into())) } else { Ok(()) }),
        "seven",
    );
    assert_ne!(*pool.acquire(), *pool.acquire());
}

#[test]
fn a_profiler_sees_every_command() {
    let (plain, profiler) = (queue(), Profiler::new());
    let queue = Queue::builder().profiler(&profiler).build(plain.context(), plain.device()).unwrap();
    let (add, buffer) = (kernel(&queue, ADD), Buffer::from_slice(&queue, &[0]).unwrap());
    // SAFETY: one work-item changes the one element.
    (0..3).for_each(|_| drop(unsafe { add.launch(&queue, 1, &[&buffer, &2]) }.unwrap()));
    assert_eq!(buffer.get(&queue, 0).unwrap(), 6);
    let mut counts = Vec::from_iter(profiler.take_report().unwrap().totals.into_iter().map(|it| (it.name, it.count)));
    counts.sort();
    assert_eq!(counts, [("add".into(), 3), ("read".into(), 1)]);
    assert_eq!(profiler.take_report().unwrap(), Report::default());
}

#[test]
fn a_report_measures_overlaps() {
    let commands = [("b", 5, 20), ("a", 0, 10), ("a", 18, 30), ("c", 40, 41)];
    let report = Report::new(commands.map(|(name, start, end)| (name, Times { queued: 0, submitted: 0, start, end })));
    let [overlap] = &report.overlaps[..] else { panic!("{report}") };
    assert_eq!(overlap.names, ["a", "b"]);
    let times = [report.totals[0].time, overlap.time, report.busy, report.elapsed];
    assert_eq!(times, [22, 7, 31, 41].map(Duration::from_nanos));
}
