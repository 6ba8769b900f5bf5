//! Sub-group and work-group functions, against what the specification says of the values in each group.

use std::fmt::Write;

use ferrocl::{Local, WorkSize};

use crate::launch::{LARGE, both_tiers, buffer, kernel, results, sub_group_sizes};

/// With a partial last sub-group, and rows that are not whole sub-groups.
const GROUP: [usize; 2] = [25, 3];
const ITEMS: usize = GROUP[0] * GROUP[1];

/// What one work-item sees.
struct View<'a> {
    /// Of its sub-group or work-group, with `None` for the work-items that take no part.
    values: &'a [Option<i64>],
    at: usize,
}

impl View<'_> {
    fn among(&self, is_counted: impl Fn(usize) -> bool) -> impl Iterator<Item = i64> {
        self.values.iter().enumerate().filter_map(move |(at, value)| value.filter(|_| is_counted(at)))
    }

    fn all(&self) -> impl Iterator<Item = i64> {
        self.among(|_| true)
    }

    fn before(&self) -> impl Iterator<Item = i64> {
        self.among(|at| at < self.at)
    }

    fn through(&self) -> impl Iterator<Item = i64> {
        self.among(|at| at <= self.at)
    }

    fn from(&self, at: usize) -> Option<i64> {
        *self.values.get(at)?
    }

    fn ballot(&self, vote: impl Fn(i64) -> bool) -> i64 {
        (0..self.values.len()).filter(|&at| self.from(at).is_some_and(&vote)).map(|at| 1 << at).sum()
    }
}

/// An expression of `x`, and its value unless that is undefined.
type Case = (&'static str, fn(&View) -> Option<i64>);

fn value(item: usize) -> i64 {
    [-2, 1, 3, -1, 0, 2, 1][(item * item + item / 5) % 7]
}

/// The cases run where `x` is not `absent`.
fn check(types: &[&str], absent: Option<i64>, is_sub_group: bool, cases: &[Case]) {
    check_with("", types, absent, is_sub_group, cases);
}

/// `head` stands before the kernel.
fn check_with(head: &str, types: &[&str], absent: Option<i64>, is_sub_group: bool, cases: &[Case]) {
    for (index, ty) in types.iter().enumerate() {
        let mut source = format!(
            "{head} kernel void test(global long *out, global long *in) {{
                size_t item = (get_group_id(1) * get_num_groups(0) + get_group_id(0)) * {ITEMS} + get_local_linear_id();
                {ty} x = in[item];
                out += item * {};
                *out++ = get_max_sub_group_size();\n",
            cases.len() + 1
        );
        source.extend(absent.map(|absent| format!("if (x == {absent}) return;\n")));
        cases.iter().for_each(|(expression, _)| writeln!(source, "*out++ = {expression};").unwrap());
        // The types take turns in the two tiers.
        let groups = if index % 2 == 0 { LARGE.div_ceil(2 * ITEMS) } else { 2 };
        let size = WorkSize::new([2 * GROUP[0], groups * GROUP[1]]).with_local(GROUP);
        let input: Vec<_> = (0..2 * groups * ITEMS).map(value).collect();
        let output: Vec<i64> =
            results(&kernel(&(source + "}")), size, input.len() * (cases.len() + 1), &[&buffer(&input)]);
        let width = if is_sub_group { output[0] as usize } else { ITEMS };
        let present: Vec<_> = input.iter().map(|&value| Some(value).filter(|_| Some(value) != absent)).collect();
        let views = present.chunks(ITEMS).flat_map(|group| group.chunks(width));
        let views = views.flat_map(|values| (0..values.len()).map(move |at| View { values, at }));
        for (item, (view, row)) in views.zip(output.chunks(cases.len() + 1)).enumerate().take(20 * ITEMS) {
            for ((expression, expected), &result) in cases.iter().zip(&row[1..]) {
                let expected = if view.from(view.at).is_some() { expected(&view) } else { Some(0) };
                assert_eq!(result, expected.unwrap_or(result), "{ty} {expression} in work-item {item}");
            }
        }
    }
}

#[test]
fn work_group_functions() {
    let cases: [Case; 8] = [
        ("work_group_reduce_add(x)", |view| Some(view.all().sum())),
        ("work_group_reduce_min(x)", |view| view.all().min()),
        ("work_group_scan_inclusive_add(x)", |view| Some(view.through().sum())),
        ("work_group_scan_exclusive_add(x)", |view| Some(view.before().sum())),
        ("work_group_scan_exclusive_max(x)", |view| view.before().max()),
        ("work_group_broadcast(x, 7, 2)", |view| view.from(2 * GROUP[0] + 7)),
        ("!!work_group_any(x > 2 && get_local_id(0) == 3)", |view| {
            Some(view.among(|at| at % GROUP[0] == 3).any(|x| x > 2).into())
        }),
        ("!!work_group_all(x > -2 || get_local_id(0) > 0)", |view| {
            Some(view.among(|at| at % GROUP[0] == 0).all(|x| x > -2).into())
        }),
    ];
    check(&["int", "long", "float", "half"], None, false, &cases);
}

#[test]
fn sub_group_functions() {
    let cases: [Case; 13] = [
        ("sub_group_ballot_bit_count(-1) == get_max_sub_group_size()", |_| Some(1)),
        ("get_sub_group_local_id()", |view| Some(view.at as i64)),
        ("get_sub_group_size()", |view| Some(view.values.len() as i64)),
        ("sub_group_reduce_add(x)", |view| Some(view.all().sum())),
        ("sub_group_scan_inclusive_min(x)", |view| view.through().min()),
        ("sub_group_scan_exclusive_add(x)", |view| Some(view.before().sum())),
        ("sub_group_broadcast(x, 2)", |view| view.from(2)),
        ("sub_group_shuffle(x, get_sub_group_local_id() * 3 % 8)", |view| view.from(view.at * 3 % 8)),
        ("sub_group_shuffle_xor(x, 5)", |view| view.from(view.at ^ 5)),
        ("sub_group_shuffle_up(x, 2)", |view| view.from(view.at.checked_sub(2)?)),
        ("sub_group_shuffle_down(x, 3)", |view| view.from(view.at + 3)),
        ("sub_group_rotate(x, -1)", |view| view.from(view.at.checked_sub(1)?)),
        ("sub_group_clustered_rotate(x, 1, 4)", |view| view.from(view.at & !3 | (view.at + 1) & 3)),
    ];
    check(&["int", "char", "double", "half"], None, true, &cases);
}

#[test]
fn sub_group_functions_leave_out_inactive_work_items() {
    let cases: [Case; 11] = [
        ("sub_group_non_uniform_reduce_add(x)", |view| Some(view.all().sum())),
        ("sub_group_non_uniform_scan_exclusive_max(x)", |view| view.before().max()),
        ("sub_group_non_uniform_scan_inclusive_mul(x)", |view| {
            Some(view.through().product()).filter(|p: &i64| p.abs() < 999)
        }),
        ("sub_group_clustered_reduce_add(x, 4)", |view| Some(view.among(|at| at / 4 == view.at / 4).sum())),
        ("!!sub_group_non_uniform_reduce_logical_xor(x > 1)", |view| {
            Some(view.all().filter(|&x| x > 1).count() as i64 % 2)
        }),
        ("sub_group_broadcast_first(x)", |view| view.all().next()),
        ("!!sub_group_elect()", |view| Some(view.before().next().is_none().into())),
        ("!!sub_group_non_uniform_all_equal((int)(x > -2))", |view| {
            Some((view.all().all(|x| x > -2) || view.all().all(|x| x <= -2)).into())
        }),
        ("sub_group_ballot(x < 0).x", |view| Some(view.ballot(|x| x < 0))),
        ("sub_group_ballot_exclusive_scan(sub_group_ballot(1))", |view| Some(view.before().count() as i64)),
        ("sub_group_ballot_find_msb(sub_group_ballot(1))", |view| Some(view.ballot(|_| true).ilog2().into())),
    ];
    check(&["long", "short", "float", "int"], Some(0), true, &cases);
}

#[test]
fn work_groups_multiply_and_combine_bits() {
    let cases: [Case; 6] = [
        ("work_group_reduce_or(x + 2)", |view| view.all().map(|x| x + 2).reduce(|a, b| a | b)),
        ("work_group_scan_inclusive_xor(x)", |view| view.through().reduce(|a, b| a ^ b)),
        ("work_group_scan_exclusive_and(x | 1)", |view| Some(view.before().fold(-1, |a, b| a & (b | 1)))),
        ("work_group_scan_inclusive_mul(x < 0 ? x | 1 : 1)", |view| {
            Some(view.through().map(|x| if x < 0 { -1 } else { 1 }).product())
        }),
        ("work_group_scan_exclusive_logical_and(x + 1)", |view| Some(view.before().all(|x| x != -1).into())),
        ("work_group_reduce_logical_xor(x)", |view| Some(view.all().filter(|&x| x != 0).count() as i64 % 2)),
    ];
    // Only SPIR-V has these, so the kernel declares them.
    let declare = |(expression, _): Case| {
        let name = expression.split('(').next().unwrap();
        format!("int __attribute__((overloadable)) {name}(int); long __attribute__((overloadable)) {name}(long);")
    };
    check_with(&cases[..4].iter().copied().map(declare).collect::<String>(), &["long"], None, false, &cases[..4]);
    check_with(&cases.map(declare).concat(), &["int"], None, false, &cases);
}

#[test]
fn each_size_of_sub_group_votes_and_shuffles() {
    let cases: [Case; 9] = [
        ("as_long(sub_group_ballot(x < 0).xy)", |view| Some(view.ballot(|x| x < 0))),
        ("sub_group_ballot_inclusive_scan(sub_group_ballot(1))", |view| Some(view.through().count() as i64)),
        ("sub_group_ballot_find_msb(sub_group_ballot(1))", |view| Some((view.ballot(|_| true) as u64).ilog2().into())),
        ("sub_group_inverse_ballot(sub_group_ballot(x > 1))", |view| Some((view.from(view.at)? > 1).into())),
        ("sub_group_ballot_find_lsb(get_sub_group_ge_mask())", |view| Some(view.at as i64)),
        ("sub_group_non_uniform_scan_exclusive_add(x)", |view| Some(view.before().sum())),
        ("sub_group_non_uniform_reduce_add(x)", |view| Some(view.all().sum())),
        ("intel_sub_group_shuffle_xor(x, 3)", |view| view.from(view.at ^ 3)),
        ("sub_group_broadcast_first(x)", |view| view.all().next()),
    ];
    for size in sub_group_sizes() {
        let attribute = format!("__attribute__((intel_reqd_sub_group_size({size})))");
        check_with(&attribute, &["int", "short"][..if size == 64 { 2 } else { 1 }], Some(0), true, &cases);
    }
}

#[test]
fn asynchronous_copies_gather_and_scatter() {
    let source = "kernel void test(global int *out, global int *in, local int *tile) {
        size_t start = get_group_id(0) * 200;
        event_t copied = async_work_group_strided_copy(tile, in + start, 100, 2, 0);
        wait_group_events(1, &copied);
        copied = async_work_group_copy(out + start / 2, tile, 100, 0);
        wait_group_events(1, &copied);
    }";
    for (items, size) in both_tiers(ITEMS) {
        let input: Vec<_> = (0..(items / ITEMS * 200) as i32).collect();
        let output: Vec<i32> =
            results(&kernel(source), size, input.len() / 2, &[&buffer(&input), &Local::<i32>::new(100)]);
        assert!(output.into_iter().eq(input.into_iter().step_by(2)));
    }
}

#[test]
fn clocks_do_not_run_backwards() {
    let source = "kernel void test(global ulong *out) {
        ulong first = clock_read_sub_group(), second = as_ulong(clock_read_hilo_work_group()), third = clock_read_device();
        vstore3((ulong3)(first, second, third), get_global_id(0), out);
    }";
    for (items, size) in both_tiers(ITEMS) {
        let times: Vec<u64> = results(&kernel(source), size, 3 * items, &[]);
        assert!(times.chunks(3).all(|times| times[0] > 0 && times.is_sorted()));
    }
}
