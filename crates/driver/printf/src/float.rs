//! The digits of floating-point numbers, rounded to nearest even.

const DEFAULT_PRECISION: usize = 6;
const FRACTION_DIGITS: usize = 13;

/// The value of a `half`, a `float` or a `double`.
pub fn widen(bits: u64, bytes: usize) -> f64 {
    match bytes {
        8 => f64::from_bits(bits),
        4 => f32::from_bits(bits as u32).into(),
        _ => {
            let (exponent, fraction) = (bits >> 10 & 31, bits & 1023);
            let size = match exponent {
                31 if fraction == 0 => f64::INFINITY,
                31 => f64::NAN,
                0 => fraction as f64 / f64::from(1 << 24),
                _ => ((1024 + fraction) << exponent) as f64 / f64::from(1 << 25),
            };
            if bits & 0x8000 == 0 { size } else { -size }
        }
    }
}

/// `size` is not negative, and `style` is one of `f`, `e`, `g` and `a`.
pub fn digits(size: f64, style: u8, precision: Option<usize>, alternative: bool) -> String {
    if !size.is_finite() {
        return if size.is_nan() { "nan" } else { "inf" }.into();
    }
    let places = precision.unwrap_or(DEFAULT_PRECISION);
    let (mut number, exponent) = match style {
        b'f' => (format!("{size:.places$}"), String::new()),
        b'e' => with_suffix(scientific(size, places)),
        b'g' => general(size, places.max(1)),
        _ => hexadecimal(size, precision),
    };
    let trimmed = if style == b'g' { !alternative } else { style == b'a' && precision.is_none() };
    if !number.contains('.') {
        number.push('.');
    }
    let number = if trimmed { number.trim_end_matches('0') } else { &number };
    [if alternative { number } else { number.trim_end_matches('.') }, &exponent].concat()
}

fn scientific(size: f64, places: usize) -> (String, isize) {
    let text = format!("{size:.places$e}");
    let (number, exponent) = text.split_once('e').expect("the format has an exponent");
    (number.into(), exponent.parse().expect("an exponent is an integer"))
}

fn with_suffix((number, exponent): (String, isize)) -> (String, String) {
    (number, format!("e{exponent:+03}"))
}

fn general(size: f64, significant: usize) -> (String, String) {
    let (number, exponent) = scientific(size, significant - 1);
    match (significant - 1).checked_add_signed(-exponent) {
        Some(places) if exponent >= -4 => (format!("{size:.places$}"), String::new()),
        _ => with_suffix((number, exponent)),
    }
}

fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    let (biased, fraction) = ((size.to_bits() >> 52) as i64, size.to_bits() & ((1 << 52) - 1));
    let exponent = if size.to_bits() == 0 { 0 } else { biased.max(1) - 1023 };
    let exact = u64::from(biased != 0) << 52 | fraction;
    let places = precision.unwrap_or(FRACTION_DIGITS);
    let unit = 1_u64 << (4 * FRACTION_DIGITS.saturating_sub(places));
    let (kept, dropped) = (exact / unit, exact % unit);
    let rounds_up = 2 * dropped > unit || (2 * dropped == unit && kept % 2 == 1);
    let all = format!("{:014x}", (kept + u64::from(rounds_up)) * unit);
    (format!("{}.{:0<places$.places$}", &all[..1], &all[1..]), format!("p{exponent:+}"))
}
