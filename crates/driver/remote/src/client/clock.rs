//! Puts the server's times on the client's clock.
//!
//! One exchange at the start gives the offset between the two. They drift apart, but each timed command bounds the
//! offset anew: it cannot have begun before it was submitted, or ended after its answer came.

#[derive(Default)]
pub struct Clock {
    /// The client's time less the server's.
    offset: i128,
    /// The latest end so far, on the server's clock and on the client's.
    latest: (u64, u64),
}

impl Clock {
    /// The server's clock showed `time` between the client's `asked` and `answered`.
    pub fn new(time: u64, asked: u64, answered: u64) -> Self {
        Self { offset: i128::from(asked.midpoint(answered)) - i128::from(time), latest: (0, 0) }
    }

    /// The start and end of a command. One that followed another on the server still does, whatever the offset does.
    pub fn convert(&mut self, times: [u64; 2], submitted: u64, answered: u64) -> [u64; 2] {
        let [start, end] = times.map(i128::from);
        self.offset = self.offset.max(i128::from(submitted) - start).min(i128::from(answered) - end);
        let converted = times.map(|time| {
            let earliest = if time >= self.latest.0 { submitted.max(self.latest.1) } else { submitted };
            (i128::from(time) + self.offset).max(earliest.into()).min(answered.into()) as u64
        });
        self.latest = self.latest.max((times[1], converted[1]));
        converted
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::tests::config())]

        /// The server's clock starts anywhere, and runs up to a hundredth too fast or too slow.
        #[test]
        fn times_keep_their_order_and_lie_between_submission_and_answer(
            origin in 0..1_u64 << 62,
            rate in 990..=1010_u64,
            commands in prop::collection::vec([0..1_000_000_u64, 0..1000, 0..1_000_000, 0..1000], 1..20),
        ) {
            let server = |time: u64| origin + time * rate / 1000;
            let mut clock = Clock::new(server(100), 0, 1000);
            let (mut now, mut last_end) = (1000, 0);
            for [pause, way_there, duration, way_back] in commands {
                let (submitted, start) = (now + pause, now + pause + way_there);
                now = start + duration + way_back;
                let [from, to] = clock.convert([server(start), server(start + duration)], submitted, now);
                prop_assert!([last_end, submitted, from, to, now].is_sorted());
                prop_assert!((to - from).abs_diff(duration) <= duration / 100 + 1);
                last_end = to;
            }
        }
    }
}
