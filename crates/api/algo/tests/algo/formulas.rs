//! What formulas can say, and how their mistakes are told.

use ferrocl::Element;
use ferrocl::vector::{Float2, Float4};
use ferrocl_algo::Expression;

use crate::support::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
#[repr(C)]
struct Body {
    place: Float2,
    x: f32,
    records: [Record; 2],
}

#[test]
fn formulas_make_structs() {
    let (input, output) = (upload(&[3.0_f32]), blank::<Body>(1));
    let known = Record { tag: 1, score: 2, more: [3, 4, 5, 6, 7] };
    let made = |text: &str| {
        FORMS[0].map(&input, &output, Expression::new(text).with("known", known)).unwrap();
        download(&output)[0]
    };
    let records = [Record { tag: 7, score: 0, more: [8, 9, 0, 0, 0] }, known];
    let expected = Body { place: Float2([3.0, 0.5]), x: 3.0, records };
    assert_eq!(made("(Body){(float2)(x, 0.5), x, {{known.more[4], .more = {8, 9}}, known}}"), expected);
    assert_eq!(
        made("Body { x, records: {Record { more: {8, 9}, tag: 7 }, known}, place: (float2)(x, 0.5), }"),
        expected
    );
    assert_eq!(made("x < 0 ? (Body){} : (Body){.place = x}"), Body { place: Float2([3.0; 2]), ..Body::default() });
}

#[test]
fn plain_literals_suit_floats() {
    let data = [0.1_f32, -0.7, 2.3];
    let (input, output, quads) = (upload(&data), blank::<f32>(3), blank::<Float4>(3));
    let text = "clamp(x * 0.1, 0.0, 1) + max(x, 0.0) + (x == 0.1) + select(0.0, 4.0, x < 0) + step(2, x)";
    FORMS[0].map(&input, &output, text).unwrap();
    assert_eq!(download(&output), [0.1 * 0.1 + 0.1 + 1.0, 4.0, 2.3 * 0.1 + 2.3 + 1.0]);
    FORMS[0].map(&input, &quads, Expression::new("fmax((float4)(x, 1.0, 2, i) * 0.5, 0.0) * a").with("a", 2)).unwrap();
    assert_eq!(download(&quads)[1], Float4([0.0, 1.0, 2.0, 1.0]));
    assert_eq!(FORMS[0].count(&input, "fmax(x, 0.0)").unwrap(), 2);
    assert_eq!(FORMS[0].reduce(&input, 0.0, "max(max(a, b), 0.0)").unwrap(), 2.3);
}

#[test]
fn plain_literals_keep_integers_and_doubles_exact() {
    let (halves, wide) = (upload(&[u32::MAX - 1]), blank::<f64>(1));
    FORMS[0].map(&halves, &halves, "x * 0.5").unwrap();
    assert_eq!(download(&halves), [u32::MAX / 2]);
    FORMS[0].map(&upload(&[3.0_f32]), &wide, "max(x * 0.1, 0.0)").unwrap();
    assert_eq!(download(&wide), [3.0 * 0.1]);
}

#[test]
fn mistakes_are_told_in_the_formulas_terms() {
    let (input, output) = (upload(&[Body::default()]), blank::<f32>(1));
    let cases = [
        ("1 + x.plaec", "`Body` has no field `plaec`; it has place, x, records (column 6)"),
        ("x", "`x` is of type `Body`, and the result needs `float` (column 1)"),
        ("x.place * 2", "`x.place * 2` is of type `float2`, and the result needs `float`"),
        ("2 * x", "`x` is of type `Body`, and `*` needs a number; take a field (column 5)"),
        ("x.x % 2", "`x.x` is of type `float`, and `%` needs an integer; use `fmod`"),
        ("abs(x.x)", "use `fabs`"),
        ("x.x.y", "`x.x` is of type `float`, which has no field `y`"),
        ("(x.place + (int2)(1)).x", "`(int2)(1)` is of type `int2`, which does not mix with `float2`"),
        ("((int2)x.place).x", "use `convert_int2`"),
        ("i ? x : 0", "`0` is of type `int`, and the other choice is of type `Body`"),
        ("Body { x: x }.x", "and the field `x` needs `float`"),
        ("Body { 1, 2 }.x", "a field's name and a colon"),
        ("(Record){1, 2, {3}, 4}.tag", "`Record` has room for only 3 values"),
        ("Other { x: 1 }.x", "`Other` is no struct of the inputs"),
        // The compiler finds these.
        ("pow(x.x)", "; it is called as `pow(float)`"),
        ("x.place.z", "exceeds type `float2`"),
    ];
    for (text, words) in cases {
        let message = FORMS[0].map(&input, &output, text).unwrap_err().to_string();
        assert!(message.starts_with(&format!("in the expression `{text}`: ")) && message.contains(words), "{message}");
        assert!(["user_", "_t", "evaluate", "\n"].iter().all(|generated| !message.contains(generated)), "{message}");
    }
    assert_refused(FORMS[0].map_reduce(&output, "x", 0.0_f32, "hypot(a)"), "in the expression `hypot(a)`: ");
    assert_refused(FORMS[0].filter(&input, "x.place > 0"), "is of type `int2`, and the result needs a scalar");
}
