//! Programs as sequences of launches, on a fake clock and with a compiler that answers at once.

use ferrocl_abi::message::Work;

use super::*;

const MS: u64 = 1_000_000;
/// Of a kernel with the headroom below.
const COMPILE_TIME: u64 = 100 * MS;

/// A device that times its launches.
const TIMED: Accounting = Accounting {
    large_launch: Some(1 << 16),
    is_crowded: false,
    orders_early: false,
    least_samples: 1,
    patience: None,
    independent_versions: 0,
    most_optional: MOST_OPTIONAL,
};

/// The same, with launches that fill its few cores.
const CROWDED: Accounting = Accounting { is_crowded: true, orders_early: true, ..TIMED };

/// A device that can only estimate them, and charges only those on quick code.
const ESTIMATED: Accounting =
    Accounting { large_launch: None, least_samples: 3, patience: Some(100 * MS), independent_versions: 4, ..TIMED };

/// A launch whose argument 0 is a trip count.
fn launch(items: u64, n: u32) -> Sample {
    let lasting = Facts { narrow: true, ..Facts::default() };
    let values = vec![(0, n.to_le_bytes().to_vec().into())];
    Sample { facts: Facts { disjoint: true, local_size: Some([64, 1, 1]), values, ..lasting.clone() }, lasting, items }
}

fn small(n: u32) -> Sample {
    launch(4096, n)
}

fn large(n: u32) -> Sample {
    launch(1 << 20, n)
}

struct Process {
    policy: Policy,
    now: u64,
    loaded: Vec<Version>,
    /// The disk cache: the versions that have code, the history, and how often that was written.
    cached: Vec<Version>,
    saved: History,
    writes: usize,
    /// What a compiler makes after the process has ended.
    orders: Vec<Version>,
    /// What the compiler says of any launch, and how often it was asked.
    work: Option<Work>,
    estimates: usize,
    is_overdue: bool,
    /// How many launches had to wait for the compiler.
    waits: usize,
}

impl Process {
    fn new(accounting: Accounting) -> Self {
        Self::with(Policy::new(accounting, Forced::default(), History::default(), 0))
    }

    fn with(policy: Policy) -> Self {
        let saved = policy.history.clone();
        let [loaded, cached, orders] = Default::default();
        Self {
            policy,
            now: 7 * MS,
            loaded,
            cached,
            saved,
            writes: 0,
            orders,
            work: None,
            estimates: 0,
            is_overdue: false,
            waits: 0,
        }
    }

    /// The program's next run.
    fn next(&self) -> Self {
        let policy = Policy::new(self.policy.accounting, self.policy.forced, self.saved.clone(), 0);
        Self { cached: [&self.cached[..], &self.orders].concat(), work: self.work, ..Self::with(policy) }
    }

    fn headroom(version: &Version) -> Headroom {
        Headroom { tier: version.tier, instructions: 250, is_final: false, worth_specializing: vec![0] }
    }

    fn load(&mut self, version: Version) -> Version {
        self.policy.loaded(&version, &Self::headroom(&version));
        self.loaded.push(version.clone());
        self.cached.push(version.clone());
        version
    }

    /// Gives the version that the launch ran on.
    fn run(&mut self, launch: &Sample, nanoseconds: u64) -> Version {
        if std::mem::take(&mut self.is_overdue) {
            let version = self.policy.tier_up_now(launch).unwrap();
            self.waits += 1;
            self.load(version);
        }
        let usable = self.loaded.iter().filter(|version| launch.facts.implies(&version.facts));
        let version = usable.max_by_key(|version| version.rank()).cloned().unwrap_or_else(|| {
            let estimate = || {
                self.estimates += 1;
                self.work.is_some_and(|work| prices::is_large(work, launch.items, 0))
            };
            let version = self.policy.first_version(launch, |version| self.cached.contains(version), estimate);
            self.waits += usize::from(!self.cached.contains(&version));
            self.load(version)
        });
        assert!(launch.facts.implies(&version.facts), "{version:?} does not suit {launch:?}");
        self.now += nanoseconds;
        let is_estimated = self.policy.accounting.patience.is_some();
        if is_estimated && version.tier == Tier::Full {
            return version;
        }
        let charge =
            Charge { launch, version: &version, headroom: &Self::headroom(&version), nanoseconds, now: self.now };
        let cached = self.policy.recall(launch, Some(&version), |version| self.cached.contains(version));
        let recalled = cached.or_else(|| self.policy.resume(launch, &version));
        match recalled.map(Decision::Make).or_else(|| self.policy.tier_up(charge)) {
            Some(Decision::Make(better)) => drop(self.load(better)),
            Some(Decision::Order(order)) => self.orders.push(order),
            None => {}
        }
        let withdrawn = self.policy.take_withdrawn_orders();
        self.orders.retain(|order| !withdrawn.contains(order));
        self.is_overdue = self.policy.is_overdue(COMPILE_TIME);
        if let Some(history) = self.policy.history_to_save() {
            (self.saved, self.writes) = (history.clone(), self.writes + 1);
        }
        version
    }
}

#[test]
fn a_small_launch_starts_on_quick_code_and_a_large_one_on_specialized_code() {
    let quick = Process::new(TIMED).run(&small(1), 1000);
    assert_eq!((quick.tier, quick.facts), (Tier::Quick, small(1).lasting));
    let full = Process::new(TIMED).run(&large(5), 1000);
    assert_eq!((full.tier, full.facts), (Tier::Full, large(5).facts));
    assert_eq!(Process::new(ESTIMATED).run(&large(1), 1000).tier, Tier::Quick);
}

#[test]
fn running_time_earns_a_full_version_for_what_the_launches_share() {
    let mut process = Process::new(TIMED);
    for n in 0..5 {
        assert_eq!(process.run(&small(n), MS).tier, Tier::Quick);
    }
    let full = process.run(&small(9), MS);
    assert_eq!((full.tier, full.facts), (Tier::Full, Facts { values: Vec::new(), ..small(0).facts }));
    assert_eq!(process.waits, 1);
}

#[test]
fn a_value_that_takes_much_time_earns_its_own_version() {
    let mut process = Process::new(TIMED);
    process.run(&small(1), MS);
    process.run(&small(2), FULL_AFTER);
    for other in 0..40 {
        assert_eq!(process.run(&small(7), MS).facts.values, []);
        process.run(&small(100 + other), MS);
    }
    assert_eq!(process.run(&small(7), MS).facts, small(7).facts);
    assert_eq!(process.loaded.len(), 3);
}

#[test]
fn a_value_that_shapes_no_code_earns_nothing() {
    let with_offset = |offset: u8| {
        let mut launch = large(5);
        launch.facts.values.push((1, vec![offset].into()));
        launch
    };
    let mut process = Process::new(TIMED);
    process.run(&with_offset(9), MS);
    for _ in 0..10 {
        assert_eq!(process.run(&with_offset(2), SPECIALIZE_AFTER).facts, large(5).facts);
    }
}

#[test]
fn launches_that_keep_changing_stop_waiting_and_stop_compiling() {
    for accounting in [TIMED, ESTIMATED] {
        let mut process = Process::new(accounting);
        for n in 0..1000 {
            let mut launch = large(n);
            launch.lasting.image_formats = vec![(1, n)];
            launch.lasting.narrow = n < 500;
            (launch.facts.image_formats, launch.facts.narrow) = (vec![(1, n)], n < 500);
            process.run(&launch, SPECIALIZE_AFTER);
        }
        assert!(process.waits <= MOST_NEEDED && process.loaded.len() <= MOST_NEEDED + MOST_OPTIONAL);
    }
}

#[test]
fn an_estimate_needs_several_samples_and_the_clock_earns_too() {
    let mut busy = Process::new(ESTIMATED);
    let tiers = [0; 4].map(|n| busy.run(&large(n), 10 * FULL_AFTER).tier);
    assert_eq!(tiers, [Tier::Quick, Tier::Quick, Tier::Quick, Tier::Full]);

    for (accounting, tier) in [(ESTIMATED, Tier::Full), (TIMED, Tier::Quick)] {
        let mut idle = Process::new(accounting);
        for _ in 0..5 {
            assert_eq!(idle.run(&small(1), 1).tier, Tier::Quick);
            idle.now += 25 * MS;
        }
        assert_eq!(idle.run(&small(1), 1).tier, tier);
    }
}

#[test]
fn the_first_full_versions_are_independent_and_later_ones_general() {
    let mut process = Process::new(ESTIMATED);
    let values = [1, 2, 3, 4, 5].map(|n| {
        let phase = [0; 4].map(|_| process.run(&small(n), FULL_AFTER));
        phase[3].facts.values.len()
    });
    assert_eq!(values, [1, 1, 1, 1, 0]);
}

#[test]
fn the_next_process_starts_on_the_best_version_that_suits() {
    let mut first = Process::new(TIMED);
    first.run(&small(1), FULL_AFTER);
    assert_eq!(first.next().run(&small(1), 1).tier, Tier::Full);
    assert_eq!(first.next().run(&small(2), 1).tier, Tier::Quick);
}

#[test]
fn settings_fix_the_knobs() {
    let mut earlier = Process::new(TIMED);
    earlier.run(&large(1), 1);
    let forced = |forced| Process { policy: Policy::new(TIMED, forced, earlier.saved.clone(), 0), ..earlier.next() };
    let mut quick = forced(Forced { tier: Some(Tier::Quick), ..Forced::default() });
    assert_eq!([0; 3].map(|_| quick.run(&large(1), 1000 * MS).tier), [Tier::Quick; 3]);

    let mut full = forced(Forced { tier: Some(Tier::Full), width: Some(4), checked: false });
    let version = full.run(&small(1), 1);
    assert_eq!((version.tier, version.width), (Tier::Full, Some(4)));
    assert_eq!(full.policy.fallback(&small(1), &version), None);

    let checked = forced(Forced { tier: Some(Tier::Quick), width: Some(1), checked: true }).run(&large(1), 1);
    assert!(checked.checked && !checked.facts.narrow);
}

#[test]
fn a_failure_falls_back_once_and_ends_optional_compiles() {
    let mut process = Process::new(TIMED);
    let full = process.policy.needed(&large(1), Tier::Full);
    let quick = process.policy.fallback(&large(1), &full).unwrap();
    assert_eq!((quick.tier, process.policy.fallback(&large(1), &quick)), (Tier::Quick, None));
    process.load(quick);
    process.policy.give_up(&full);
    assert_eq!([0; 3].map(|_| process.run(&large(1), 1000 * MS).tier), [Tier::Quick; 3]);
}

#[test]
fn time_on_quick_code_adds_up_across_processes() {
    let mut process = Process::new(TIMED);
    for n in 0..5 {
        assert_eq!(process.run(&small(n), MS).tier, Tier::Quick);
        process = process.next();
    }
    let full = process.run(&small(9), MS);
    assert_eq!((full.tier, full.facts.values, process.waits), (Tier::Full, Vec::new(), 0));
}

#[test]
fn time_with_one_value_adds_up_across_processes() {
    let mut process = Process::new(TIMED);
    process.run(&small(1), MS);
    process.run(&small(2), FULL_AFTER);
    let mut runs = 0;
    loop {
        process = process.next();
        process.run(&small(8), 1);
        process.run(&small(7), 1);
        if process.run(&small(7), 10 * MS).facts == small(7).facts {
            break;
        }
        runs += 1;
        assert!(runs <= 4);
    }
    assert_eq!((runs, process.waits), (4, 0));
}

#[test]
fn few_writes_save_at_least_half_of_the_time() {
    let mut process = Process::new(TIMED);
    for quarters in 1..20 {
        process.run(&small(1), MS / 4);
        assert!(2 * process.saved.quick_nanoseconds >= quarters * MS / 4 || quarters == 1);
    }
    assert_eq!(process.writes, 4);

    let mut settled = Process::new(TIMED);
    for _ in 0..100 {
        settled.run(&large(5), 100 * MS);
    }
    assert_eq!(settled.writes, 1);
}

#[test]
fn a_launch_takes_cached_code_and_does_not_wait_for_better() {
    let mut first = Process::new(TIMED);
    first.run(&small(1), FULL_AFTER);
    let mut with_other_facts = first.next();
    assert_eq!((with_other_facts.run(&large(2), 1).tier, with_other_facts.waits), (Tier::Quick, 0));

    let earned = first.cached.pop().unwrap();
    let mut too_early = first.next();
    assert_eq!(too_early.run(&large(1), 1).tier, Tier::Quick);
    assert_eq!((too_early.run(&large(1), 1), too_early.waits), (earned, 0));
}

#[test]
fn a_version_that_failed_is_not_handed_on() {
    let mut process = Process::new(TIMED);
    let version = process.policy.tier_up_now(&small(1)).unwrap();
    assert_eq!(process.policy.history_to_save().unwrap().versions, std::slice::from_ref(&version));
    process.policy.give_up(&version);
    assert_eq!(process.policy.history_to_save().unwrap().versions, []);
    assert_eq!(process.policy.tier_up_now(&small(1)), None);
}

#[test]
fn a_launch_with_long_loops_starts_on_a_full_version() {
    for (executed, tier) in [(1e5, Tier::Quick), (1e9, Tier::Full)] {
        let mut process =
            Process { work: Some(Work { executed, written: 50.0, is_guess: false }), ..Process::new(TIMED) };
        assert_eq!((process.run(&small(1), 1).tier, process.estimates), (tier, 1));
        let mut next = process.next();
        assert_eq!((next.run(&small(1), 1).tier, next.estimates, next.waits), (tier, 0, 0));
    }
    let mut process = Process::new(TIMED);
    assert_eq!((process.run(&large(1), 1).tier, process.estimates), (Tier::Full, 0));
}

#[test]
fn a_little_time_earns_the_next_process_a_full_version() {
    for accounting in [CROWDED, Accounting { orders_early: true, ..TIMED }] {
        let mut first = Process::new(accounting);
        first.run(&small(1), MS / 10);
        assert_eq!(first.orders, []);
        for n in [1, 2, 3] {
            assert_eq!(first.run(&small(n), MS / 2).tier, Tier::Quick);
        }
        assert_eq!((first.orders.len(), first.loaded.len()), (1, 1));
        let mut second = first.next();
        assert_eq!((second.run(&small(9), MS).tier, second.waits), (Tier::Full, 0));
    }
}

#[test]
fn on_a_crowded_device_a_launch_waits_in_place_of_a_background_compile() {
    assert_eq!(prices::compile_time(&Process::headroom(&Version::default())), COMPILE_TIME);
    let mut process = Process::new(CROWDED);
    let tiers = [0; 3].map(|_| process.run(&small(1), COMPILE_TIME / 12).tier);
    assert_eq!((tiers, process.waits, process.orders), ([Tier::Quick, Tier::Quick, Tier::Full], 2, Vec::new()));

    let mut once = Process::new(CROWDED);
    once.run(&small(1), 2 * FULL_AFTER);
    assert_eq!((once.loaded.len(), once.orders.len()), (1, 1));

    let mut long = Process::new(CROWDED);
    long.run(&small(1), COMPILE_TIME);
    assert_eq!((long.loaded.len(), long.waits), (2, 1));
}

#[test]
fn time_in_earlier_processes_makes_no_launch_wait() {
    let mut process = Process::new(CROWDED);
    for _ in 0..20 {
        assert_eq!([0; 2].map(|_| process.run(&small(1), MS).tier), [Tier::Quick; 2]);
        assert_eq!(std::mem::take(&mut process.orders).len(), 1);
        process = process.next();
    }
}

#[test]
fn on_a_crowded_device_a_value_earns_an_order_long_before_a_compile() {
    let mut process = Process::new(CROWDED);
    process.run(&large(1), MS);
    process.run(&large(2), MS);
    for _ in 0..9 {
        assert_eq!(process.run(&large(7), SPECIALIZE_AFTER).facts.values, []);
    }
    assert_eq!((process.orders.len(), process.next().run(&large(7), 1).facts), (1, large(7).facts));
    process.run(&large(7), SPECIALIZE_AFTER);
    assert_eq!(process.run(&large(7), 1).facts, large(7).facts);
}

#[test]
fn a_counter_costs_no_second_compile_and_a_constant_one_is_ordered() {
    for start in [0, 1, u32::MAX] {
        let mut counting = Process::new(CROWDED);
        for step in 0..50 {
            assert_eq!(counting.run(&large(start.wrapping_add(step)), MS).tier, Tier::Full);
        }
        assert_eq!((counting.loaded.len(), counting.orders), (1, Vec::new()));

        let mut constant = Process::new(CROWDED);
        constant.run(&large(start), FULL_AFTER);
        assert_eq!(constant.next().run(&large(start), 1).facts, large(start).facts);
    }
}

#[test]
fn a_few_work_items_with_much_data_and_unknown_loops_count_as_large() {
    let is_large =
        |is_guess, items, bytes| prices::is_large(Work { executed: 1e3, written: 50.0, is_guess }, items, bytes);
    assert!(is_large(true, 4, 1 << 20));
    assert!(!is_large(false, 4, 1 << 20) && !is_large(true, 4, 100) && !is_large(true, 4096, 1 << 30));
}
