use ferrocl::{Buffer, Element, Queue};
use ferrocl_algo::{Algorithms, Expression, Matrix};

use crate::support::*;

#[test]
fn an_expression_cannot_reach_memory() {
    let (input, output) = (upload(&[Record::default()]), blank::<i32>(1));
    let cases = [
        ("x.more[5]", "`x.more` is of type `[short; 5]`, so its index must be a number below 5"),
        ("x.more[i]", "a number below 5"),
        ("x.more[-1]", "a fixed index must follow"),
        ("x.more[1 + 9]", "a fixed index must follow"),
        ("x.more[1][0]", "`[` cannot"),
        ("9[x.more]", "`[` cannot"),
        ("(x.more)[9]", "a fixed index must follow"),
        ("*x.more", "`*` cannot"),
        ("(int)*x.more", "`*` cannot"),
        ("1 + *(x.more + 9)", "`*` cannot"),
        ("(long)&x", "`&` cannot"),
        ("(global int *)0", "`global` is no pure"),
        ("x.tag = 1", "`=` cannot"),
        ("x.tag->y", "`>` cannot"),
        ("x.tag <: 9 :>", "`:` cannot"),
        ("x.tag ??( 9 ??)", "`?` cannot"),
        ("1 /* */", "`*` cannot"),
        ("1); } //", "`)` cannot"),
        ("vload2(9, x.more).x", "`vload2` is no pure"),
        ("x.tag(1)", "`(` cannot"),
        ("y", "none of x, i"),
        ("1 + é", "`é` cannot"),
        ("(1", "ends too early"),
        ("", "ends too early"),
        ("x.absent", "absent"),
        ("x.NULL", "`Record` has no field `NULL`"),
        ("(long)x.more", "a fixed index must follow"),
        ("1 ? : 2", "`:` cannot"),
        ("(1 ? 2) : 3", "`)` cannot"),
        ("0xe+x", "`0xe+x` is no number"),
        ("1.x", "`1.x` is no number"),
        ("(int5)1", "`int5` is no pure"),
        ("native_modf(1.f, x.more)", "`native_modf` is no pure"),
        ("convert_int_box(1)", "`convert_int_box` is no pure"),
        ("sizeof(x)", "`sizeof` is no pure"),
        ("_Pragma(1)", "`_Pragma` is no pure"),
        ("1 \\\n+ 1", "`\\` cannot"),
    ];
    for (text, words) in cases {
        assert_refused(FORMS[0].map(&input, &output, text), words);
    }
    assert_refused(FORMS[0].map(&input, &output, Expression::new("1").with("a) {}", 1)), "cannot be named");
    assert_refused(FORMS[0].map(&input, &output, "1+".repeat(40_000)), "at most");
}

#[test]
fn the_name_of_a_struct_makes_no_cast() {
    #[allow(non_camel_case_types)]
    #[repr(C)]
    #[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
    struct INT_BOX {
        inner: i32,
    }

    #[repr(C)]
    #[derive(Clone, Copy, Debug, Default, Element)]
    struct Boxes {
        all: [INT_BOX; 1],
    }

    let (input, output) = (upload(&[Boxes::default()]), blank::<i32>(1));
    assert_refused(FORMS[0].map(&input, &output, "((INT_BOX) * (x.all + 999)).inner"), "`INT_BOX` is no pure");
}

#[test]
fn an_expression_has_the_rest_of_c() {
    let output = blank::<f32>(1);
    let text = "convert_float(1 << 2) * 1e+1f + -.5f + (int) * 0x1p-1f + (M_PI_F > 3 ? native_sqrt(0.f) : --1)";
    FORMS[0].generate(&output, Expression::new(text).with("int", 6)).unwrap();
    assert_eq!(download(&output), [42.5]);
    let text =
        "(INT_MAX) * 0 + ((int4)(1, 2u, 3L, 0x1F)).hi.s1 + convert_uchar_sat_rte(FLT_MAX) + (true ? CHAR_BIT : 0)";
    FORMS[0].generate(&output, text).unwrap();
    assert_eq!(download(&output), [294.0]);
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
    let (three, flat) = (Matrix::batch(&six, 3, 1, 2).unwrap(), Matrix::new(&blank(2), 2, 1).unwrap());
    let two = Matrix::batch(&blank(2), 2, 1, 1).unwrap();
    assert_refused(algorithms.matrix_product(&three, &flat, &two), "left matrix is a batch of 3, and must be one of 2");
    assert_refused(algorithms.convolve(&wide, &flat.transposed(), &matrix(&[0.0; 6], 2, 3)), "a transposed view");
    assert_refused(algorithms.dot(&six, &front), "the second input has 4");
    assert_refused(algorithms.gather(&six, &blank::<u32>(4), &back), "overlaps");
    assert_refused(algorithms.scatter(&blank(4), &front.cast::<u32>().unwrap(), &back), "overlaps");
    assert_refused(algorithms.inclusive_sum_by_key(&six, &six, &six), "overlaps");
    assert_refused(algorithms.map(&front.cast::<u8>().unwrap().slice(..4).unwrap(), &front, "x"), "overlaps");
    assert_refused(algorithms.lower_bound(&blank(256), &six, &blank::<u8>(6)), "`uchar` cannot count 256 keys");
    let real = algorithms.real_fft::<f32>(6).unwrap();
    assert_refused(real.forward(&six, &blank(3)), "spectra has 3 elements, and must have 4");
    assert_refused(real.forward(&six, &six.whole().slice(..8).unwrap().cast().unwrap()), "overlaps");
    assert_refused(algorithms.fft::<f32>(4).unwrap().forward(&blank(6)), "has 6 elements, and must have 8");
    assert_refused(algorithms.fft_2d::<f32>(usize::MAX, 2), "past 2^29");
    assert_refused(algorithms.sum(&Buffer::from_slice(&ferrocl_testkit::queue(), &[1]).unwrap()), "another context");
    let unordered = Queue::builder().out_of_order().build(QUEUE.context(), QUEUE.device()).unwrap();
    assert_refused(Algorithms::new(&unordered), "in order");
}
