use std::fmt::Debug;

use ferrocl::{Buffer, Queue, Result};
use ferrocl_algo::{Algorithms, Expression, Matrix};

use crate::support::*;

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn an_expression_cannot_reach_memory() {
    let (input, output) = (upload(&[Record::default()]), blank::<i32>(1));
    let cases = [
        ("x.more[9]", "`[` cannot"),
        ("*x.more", "`*` cannot"),
        ("(int)*x.more", "`*` cannot"),
        ("1 + *(x.more + 9)", "`*` cannot"),
        ("(long)&x", "`&` cannot"),
        ("(global int *)0", "`global` is no pure"),
        ("x.tag = 1", "`=` cannot"),
        ("x.more->y", "`>` cannot"),
        ("x.more <: 9 :>", "`:` cannot"),
        ("x.more ??( 9 ??)", "`?` cannot"),
        ("1 /* */", "`*` cannot"),
        ("1); } //", "`)` cannot"),
        ("vload2(9, x.more).x", "`vload2` is no pure"),
        ("x.tag(1)", "`(` cannot"),
        ("y", "none of x, i"),
        ("1 + é", "`é` cannot"),
        ("(1", "ends too early"),
        ("", "ends too early"),
        ("x.absent", "absent"),
    ];
    for (text, words) in cases {
        assert_refused(FORMS[0].map(&input, &output, text), words);
    }
    assert_refused(FORMS[0].map(&input, &output, Expression::new("1").with("a) {}", 1)), "cannot be named");
    assert_refused(FORMS[0].map(&input, &output, "1+".repeat(40_000)), "at most");
}

#[test]
fn an_expression_has_the_rest_of_c() {
    let output = blank::<f32>(1);
    let text = "convert_float(1 << 2) * 1e+1f + -.5f + (int) * 0x1p-1f + (M_PI_F > 3 ? native_sqrt(0.f) : --1)";
    FORMS[0].generate(&output, Expression::new(text).with("int", 6)).unwrap();
    assert_eq!(download(&output), [42.5]);
}

#[test]
fn mismatched_arguments_are_named() {
    let (algorithms, six) = (&FORMS[0], blank::<f32>(6));
    let (front, back) = (six.slice(..4).unwrap(), six.slice(2..).unwrap());
    assert_refused(algorithms.map(&six, &front, "x"), "the output has 4 elements, and must have 6");
    assert_refused(algorithms.zip(&six, &front, &six, "x"), "the second input has 4");
    assert_refused(algorithms.inclusive_sum(&front, &back), "overlaps");
    assert_refused(algorithms.sort_by_key(&six, &six), "overlaps");
    assert_refused(Matrix::new(&six, 2, 2), "has 6 elements, and must have 4");
    let wide = Matrix::new(&six, 2, 3).unwrap();
    assert_refused(algorithms.matrix_product(&wide, &wide, &wide), "is 2 by 3, and must be 3 by 3");
    assert_refused(algorithms.fft::<f32>(4).unwrap().forward(&blank(6)), "has 6 elements, and must have 8");
    assert_refused(algorithms.fft_2d::<f32>(usize::MAX, 2), "past 2^29");
    assert_refused(algorithms.sum(&Buffer::from_slice(&ferrocl_testkit::queue(), &[1]).unwrap()), "another context");
    let unordered = Queue::builder().out_of_order().build(QUEUE.context(), QUEUE.device()).unwrap();
    assert_refused(Algorithms::new(&unordered), "in order");
}
