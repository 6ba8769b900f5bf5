//! The math and common functions against the specification's limits, which are for `half`, `float` and `double`.

use std::env;
use std::f64::consts::PI;
use std::process::Command;

use crate::launch::QUEUE;
use crate::number::{DOUBLE, FLOAT, FLOATS, HALF, INT, Type, integer_of};
use crate::real::*;
use crate::table::Table;

type Limits = [f64; 3];

const CORRECTLY_ROUNDED: Limits = [0.0; 3];
pub const UNARY: [(&str, Unary, Limits); 31] = [
    ("acos", mpfr_acos, [2., 4., 4.]),
    ("acosh", mpfr_acosh, [2., 4., 4.]),
    ("acospi", mpfr_acospi, [2., 5., 5.]),
    ("asin", mpfr_asin, [2., 4., 4.]),
    ("asinh", mpfr_asinh, [2., 4., 4.]),
    ("asinpi", mpfr_asinpi, [2., 5., 5.]),
    ("atan", mpfr_atan, [2., 5., 5.]),
    ("atanh", mpfr_atanh, [2., 5., 5.]),
    ("atanpi", mpfr_atanpi, [2., 5., 5.]),
    ("cbrt", mpfr_cbrt, [2., 2., 2.]),
    ("cos", mpfr_cos, [2., 4., 4.]),
    ("cosh", mpfr_cosh, [2., 4., 4.]),
    ("cospi", mpfr_cospi, [2., 4., 4.]),
    ("erf", mpfr_erf, [4., 16., 16.]),
    ("erfc", mpfr_erfc, [4., 16., 16.]),
    ("exp", mpfr_exp, [2., 3., 3.]),
    ("exp10", mpfr_exp10, [2., 3., 3.]),
    ("exp2", mpfr_exp2, [2., 3., 3.]),
    ("expm1", mpfr_expm1, [2., 3., 3.]),
    ("log", mpfr_log, [2., 3., 3.]),
    ("log10", mpfr_log10, [2., 3., 3.]),
    ("log1p", mpfr_log1p, [2., 2., 2.]),
    ("log2", mpfr_log2, [2., 3., 3.]),
    ("sin", mpfr_sin, [2., 4., 4.]),
    ("sinh", mpfr_sinh, [2., 4., 4.]),
    ("sinpi", mpfr_sinpi, [2., 4., 4.]),
    ("sqrt", mpfr_sqrt, [1.5, 3., 0.]),
    ("tan", mpfr_tan, [2.5, 5., 5.]),
    ("tanh", mpfr_tanh, [2., 5., 5.]),
    ("tanpi", mpfr_tanpi, [2., 6., 6.]),
    ("tgamma", mpfr_gamma, [4., 16., 16.]),
];
const BINARY: [(&str, Binary, Limits); 8] = [
    ("atan2", mpfr_atan2, [2., 6., 6.]),
    ("atan2pi", mpfr_atan2pi, [2., 6., 6.]),
    ("fdim", mpfr_dim, CORRECTLY_ROUNDED),
    ("fmod", mpfr_fmod, CORRECTLY_ROUNDED),
    ("hypot", mpfr_hypot, [2., 4., 4.]),
    ("pow", mpfr_pow, [4., 16., 16.]),
    ("powr", mpfr_powr, [4., 16., 16.]),
    ("remainder", mpfr_remainder, CORRECTLY_ROUNDED),
];

/// Expressions on one floating-point type. Its references take `f64`s, which hold every argument.
struct Functions<'a> {
    ty: Type,
    arguments: Vec<Type>,
    table: Table<'a>,
}

impl<'a> Functions<'a> {
    fn check(arguments: &[Type], width: usize, add: impl FnOnce(&mut Self)) {
        let mut functions = Self { ty: arguments[0], arguments: arguments.into(), table: Table::new(arguments, width) };
        add(&mut functions);
        functions.table.check();
    }

    fn decoder(&self) -> impl Fn(&[u64]) -> Vec<f64> + use<> {
        let types = self.arguments.clone();
        move |row| types.iter().zip(row).map(|(ty, &bits)| ty.decode(bits)).collect()
    }

    fn near(&mut self, expression: &str, limits: Limits, reference: impl Fn(&[f64]) -> Real + 'a) {
        let (ty, decode) = (self.ty, self.decoder());
        let limit = limits[ty.bits as usize / 32];
        if limit == 0.0 {
            self.table.exactly(ty, expression, move |row| Some(reference(&decode(row)).rounded(ty, Rounding::Even)));
        } else {
            self.table.within(ty, expression, limit, move |row, result| reference(&decode(row)).error_of(ty, result));
        }
    }

    fn exactly(&mut self, ty: Type, expression: &str, reference: impl Fn(&[f64]) -> Option<f64> + 'a) {
        let decode = self.decoder();
        self.table.exactly(ty, expression, move |row| Some(ty.encode(reference(&decode(row))?)));
    }

    /// The error is a multiple of `unit(expected)`. Rows without a reference are left out.
    fn roughly(
        &mut self,
        expression: &str,
        unit: impl Fn(f64) -> f64 + 'a,
        reference: impl Fn(&[f64]) -> Option<f64> + 'a,
    ) {
        let (ty, decode) = (self.ty, self.decoder());
        self.table.within(ty, expression, 1.0, move |row, result| match reference(&decode(row)) {
            Some(value) if !ty.same(ty.encode(value), result) => (ty.decode(result) - value) / unit(value),
            _ => 0.0,
        });
    }
}

fn offered_floats() -> impl Iterator<Item = Type> {
    let has = |extension| QUEUE.device().supports(extension);
    FLOATS.into_iter().filter(move |&ty| (ty != HALF || has("cl_khr_fp16")) && (ty != DOUBLE || has("cl_khr_fp64")))
}

fn log_gamma(x: f64) -> (Real, f64) {
    let mut sign = 0;
    let value = Real::with(AMPLE, |to| mpfr_lgamma(to, &mut sign, &Real::new(x), Rounding::Even));
    (value, if x <= 0.0 && x == x.floor() { 0.0 } else { sign.into() })
}

#[test]
fn accuracy_with_one_argument() {
    for ty in offered_floats() {
        Functions::check(&[ty], 1, |all| {
            for (name, function, limits) in UNARY {
                all.near(&format!("{name}(x)"), limits, move |v| Real::new(v[0]).unary(function));
            }
            let ratio = |a: f64, b: &Real| Real::new(a).binary(mpfr_div, b);
            let pi = || Real::new(-1.0).unary(mpfr_acos);
            all.near("rsqrt(x)", [1., 2., 2.], move |v| ratio(1.0, &Real::new(v[0]).unary(mpfr_sqrt)));
            all.near("degrees(x)", [2.; 3], move |v| Real::new(v[0]).binary(mpfr_mul, &ratio(180.0, &pi())));
            all.near("radians(x)", [2.; 3], move |v| Real::new(v[0]).binary(mpfr_div, &ratio(180.0, &pi())));
            // The specification sets no limit. Around the negative zeros the error is absolute.
            let unit = move |value: f64| value.abs().max(1.0) * 2f64.powi(3 - ty.precision as i32);
            all.roughly("lgamma(x)", unit, |v| Some(log_gamma(v[0]).0.to_f64()));
        });
    }
}

#[test]
fn accuracy_with_two_arguments() {
    for ty in offered_floats() {
        Functions::check(&[ty, ty], 1, |all| {
            for (name, function, limits) in BINARY {
                all.near(&format!("{name}(x, y)"), limits, move |v| {
                    // Unlike MPFR, OpenCL has a NaN for powr(1, NaN).
                    let x = Real::new(if name == "powr" && v[1].is_nan() { v[1] } else { v[0] });
                    if limits == CORRECTLY_ROUNDED { x.exact() } else { x }.binary(function, &Real::new(v[1]))
                });
            }
        });
        Functions::check(&[ty, INT], 1, |all| {
            let with = |function: WithInteger| move |v: &[f64]| Real::new(v[0]).with_integer(function, v[1] as i64);
            all.near("ldexp(x, y)", CORRECTLY_ROUNDED, with(mpfr_mul_2si));
            all.near("pown(x, y)", [4., 16., 16.], with(mpfr_pow_si));
            all.near("rootn(x, y)", [4., 16., 16.], with(mpfr_rootn_si));
        });
    }
}

/// The second `fma` cancels all but the bits that a product loses.
#[test]
fn accuracy_of_division_and_fma() {
    for ty in offered_floats() {
        Functions::check(&[ty, ty, ty], 1, |all| {
            let product = |v: &[f64]| Real::new(v[0]).exact().binary(mpfr_mul, &Real::new(v[1]));
            all.near("x / y", [0., 2.5, 0.], |v| Real::new(v[0]).binary(mpfr_div, &Real::new(v[1])));
            all.near("fma(x, y, z)", CORRECTLY_ROUNDED, move |v| product(v).binary(mpfr_add, &Real::new(v[2])));
            all.near("fma(x, y, -(x * y))", CORRECTLY_ROUNDED, move |v| {
                product(v).binary(mpfr_add, &Real::new(-ty.decode(product(v).rounded(ty, Rounding::Even))))
            });
        });
    }
}

/// Division, square roots and `fma` are then computed in integers, and the `float` functions cannot lean on `double`.
#[test]
fn poorer_gpus_on_lavapipe_are_as_accurate() {
    ferrocl_testkit::vulkan::repeat_tests("fma,exact-division", &["accuracy_of_division"]);
    ferrocl_testkit::vulkan::repeat_tests("fma,exact-division,half,double", &["accuracy_"]);
}

/// Without AVX-512, exponents take other paths. Without fused multiply-add, so do exact products and large angles.
#[test]
fn older_processors_are_as_accurate() {
    #[cfg(target_arch = "x86_64")]
    let older =
        [("x86-64-v2", "quick")].into_iter().chain(is_x86_feature_detected!("avx2").then_some(("x86-64-v3", "full")));
    #[cfg(target_arch = "aarch64")]
    let older = [("aarch64", "quick")];
    for (level, tier) in older {
        let mut tests = Command::new(env::current_exe().unwrap());
        let output = tests.arg("accuracy_").env("FERROCL_CPU", level).env("FERROCL_TIER", tier).output().unwrap();
        assert!(output.status.success(), "{level}: {}", String::from_utf8_lossy(&output.stdout));
    }
}

#[test]
fn large_arctangents_are_one_of_the_two_nearest_values() {
    Functions::check(&[FLOAT], 1, |all| {
        all.near("atan(fmax(x, 2))", [1.; 3], |v| Real::new(v[0].max(2.0)).unary(mpfr_atan));
    });
}

#[test]
fn results_that_programs_expect_to_be_exact_are() {
    for ty in FLOATS {
        Functions::check(&[ty, integer_of(8, false)], 1, |all| {
            let small = |expression: &str| format!("part = y % 10, x = y / 64 + 1, {expression}");
            let parts = |v: &[f64]| (v[1] % 10.0, (v[1] / 64.0).floor() + 1.0);
            all.exactly(ty, &small("pow(part, x)"), move |v| Some(parts(v).0.powi(parts(v).1 as i32)));
            all.exactly(ty, &small("log2(exp2(part))"), move |v| Some(parts(v).0));
            all.exactly(ty, &small("log10(pow(10 + 0 * x, x))"), move |v| Some(parts(v).1));
            all.exactly(ty, &small("cbrt(part * part * part)"), move |v| Some(parts(v).0));
            all.exactly(ty, &small("tgamma(part + 1)"), move |v| Some((1..=parts(v).0 as u32).product::<u32>().into()));
            all.exactly(ty, &small("pow(part * part, (part - part + 3) / 2)"), move |v| Some(parts(v).0.powi(3)));
            if ty.precision > 20 {
                let larger = small("pow(part + 1, (part - part + 7))");
                all.exactly(ty, &larger, move |v| Some((parts(v).0 + 1.0).powi(7)));
            }
            for one in ["cos", "cosh", "cospi", "exp", "exp2", "exp10", "erfc"] {
                all.exactly(ty, &format!("{one}(x - x)"), |_| Some(1.0));
            }
        });
    }
}

fn fraction_and_exponent(x: f64) -> (f64, Option<f64>) {
    let exponent = Real::new(x).exponent();
    (Real::new(x).with_integer(mpfr_mul_2si, -exponent.unwrap_or(0)).to_f64(), exponent.map(|n| n as f64))
}

#[test]
fn rounding_and_taking_apart() {
    for (ty, width) in FLOATS.into_iter().flat_map(|ty| [(ty, 1), (ty, 3)]) {
        Functions::check(&[ty], width, |all| {
            let mut same =
                |expression, function: fn(f64) -> f64| all.exactly(ty, expression, move |v| Some(function(v[0])));
            same("ceil(x)", f64::ceil);
            same("floor(x)", f64::floor);
            same("rint(x)", f64::round_ties_even);
            same("round(x)", f64::round);
            same("trunc(x)", f64::trunc);
            same("fabs(x)", f64::abs);
            same("sign(x)", |x| if x.is_nan() { 0.0 } else { f64::from(x != 0.0).copysign(x) });
            same("modf(x, &part)", |x| if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x));
            same("modf(x, &part), part", f64::trunc);
            same("fract(x, &part), part", f64::floor);
            same("frexp(x, &count)", |x| fraction_and_exponent(x).0);
            same("logb(x)", |x| fraction_and_exponent(x).1.map_or(x.abs().ln(), |n| n - 1.0));
            all.near("fract(x, &part)", CORRECTLY_ROUNDED, move |v| Real::new(fract(ty, v[0])));
            all.exactly(INT, "frexp(x, &count), count", |v| fraction_and_exponent(v[0]).1.or(Some(0.0)));
            all.exactly(INT, "ilogb(x)", |v| {
                let edge = if v[0] == 0.0 { i32::MIN } else { i32::MAX };
                Some(fraction_and_exponent(v[0]).1.map_or(edge.into(), |n| n - 1.0))
            });
            all.exactly(INT, "lgamma_r(x, &count), count", |v| v[0].is_finite().then(|| log_gamma(v[0]).1));
            all.near("sincos(x, &part)", [2., 4., 4.], |v| Real::new(v[0]).unary(mpfr_sin));
            all.near("sincos(x, &part), part", [2., 4., 4.], |v| Real::new(v[0]).unary(mpfr_cos));
        });
    }
}

fn fract(ty: Type, x: f64) -> f64 {
    let (part, below_one) = (x - x.floor(), ty.decode(ty.encode(1.0) - 1));
    match x {
        _ if x == 0.0 || x.is_infinite() => 0f64.copysign(x),
        _ if part > below_one => below_one,
        _ => part,
    }
}

fn next_after(ty: Type, x: f64, y: f64) -> f64 {
    match x.partial_cmp(&y) {
        None => f64::NAN,
        Some(order) if order.is_eq() => y,
        _ if x == 0.0 => ty.decode(1).copysign(y),
        Some(order) => ty.decode(if order.is_lt() == (x > 0.0) { ty.encode(x) + 1 } else { ty.encode(x) - 1 }),
    }
}

fn low_bits_of_quotient(x: f64, y: f64) -> f64 {
    let mut quotient = 0;
    let rest = Real::with(AMPLE, |to| mpfr_remquo(to, &mut quotient, &Real::new(x), &Real::new(y), Rounding::Even));
    if rest.to_f64().is_nan() { 0.0 } else { (quotient % 128) as f64 }
}

#[test]
fn choosing_and_combining() {
    for (ty, width) in FLOATS.into_iter().flat_map(|ty| [(ty, 1), (ty, 4)]) {
        Functions::check(&[ty, ty], width, |all| {
            // Either of two zeros may be the greater.
            let mut choice = |expression, function: fn(f64, f64) -> f64| {
                all.exactly(ty, expression, move |v| (v[0] != 0.0 || v[1] != 0.0).then(|| function(v[0], v[1])));
            };
            choice("fmax(x, y)", f64::max);
            choice("fmin(x, y)", f64::min);
            choice("max(x, y)", |x, y| if x < y { y } else { x });
            choice("min(x, y)", |x, y| if y < x { y } else { x });
            choice("maxmag(x, y)", |x, y| {
                if x == -y { x.abs() } else { [y, x][usize::from(x.abs() > y.abs() || y.is_nan())] }
            });
            choice("minmag(x, y)", |x, y| {
                if x == -y { -x.abs() } else { [y, x][usize::from(x.abs() < y.abs() || y.is_nan())] }
            });
            all.exactly(ty, "copysign(x, y)", |v| Some(v[0].copysign(v[1])));
            all.exactly(ty, "step(x, y)", |v| Some(if v[1] < v[0] { 0.0 } else { 1.0 }));
            all.exactly(ty, "nextafter(x, y)", move |v| Some(next_after(ty, v[0], v[1])));
            all.exactly(INT, "remquo(x, y, &count), count", |v| Some(low_bits_of_quotient(v[0], v[1])));
        });
        Functions::check(&[ty, ty, ty], width, |all| {
            all.near("fma(x, y, z)", CORRECTLY_ROUNDED, |v| {
                Real::new(v[0]).exact().binary(mpfr_mul, &Real::new(v[1])).binary(mpfr_add, &Real::new(v[2]))
            });
            all.roughly("clamp(x, y, z)", |_| 0.5f64.powi(1000), |v| (v[1] < v[2]).then(|| v[0].max(v[1]).min(v[2])));
            let small = |v: &[f64]| v.iter().all(|value| value.abs() <= 1.0);
            let unit = move |_| 2f64.powi(3 - ty.precision as i32);
            all.roughly("mad(x, y, z)", unit, move |v| small(v).then(|| v[0] * v[1] + v[2]));
            all.roughly("mix(x, y, z)", unit, move |v| small(v).then(|| v[0] + (v[1] - v[0]) * v[2]));
            all.roughly("smoothstep(x, y, z)", unit, move |v| {
                let t = ((v[2] - v[0]) / (v[1] - v[0])).clamp(0.0, 1.0);
                (small(v) && v[0] < v[1]).then_some(t * t * (3.0 - 2.0 * t))
            });
        });
    }
}

#[test]
fn accuracy_of_native_and_half_functions() {
    Functions::check(&[FLOAT, FLOAT], 1, |all| {
        let mut both = |name: &str, arguments: &str, reference: fn(f64, f64) -> f64| {
            let ordinary = |x: f64| (1e-3..4.0 * PI).contains(&x.abs());
            let unit = |value: f64| (1.0 + value.abs()) * if value.abs() < 10.0 { 4e-6 } else { 1e-3 };
            let native = move |v: &[f64]| {
                Some(reference(v[0], v[1])).filter(|y| ordinary(v[0]) && ordinary(v[1]) && y.abs() < 1e3)
            };
            all.roughly(&format!("native_{name}({arguments})"), unit, native);
            if name != "powr" {
                all.near(&format!("half_{name}({arguments})"), [8192.; 3], move |v| Real::new(reference(v[0], v[1])));
            }
        };
        both("cos", "x", |x, _| x.cos());
        both("sin", "x", |x, _| x.sin());
        both("tan", "x", |x, _| x.tan());
        both("exp", "x", |x, _| x.exp());
        both("exp2", "x", |x, _| x.exp2());
        both("exp10", "x", |x, _| 10f64.powf(x));
        both("log", "x", |x, _| x.ln());
        both("log2", "x", |x, _| x.log2());
        both("log10", "x", |x, _| x.log10());
        both("sqrt", "x", |x, _| x.sqrt());
        both("rsqrt", "x", |x, _| x.sqrt().recip());
        both("recip", "x", |x, _| x.recip());
        both("divide", "x, y", |x, y| x / y);
        both("powr", "fabs(x), y", |x, y| x.abs().powf(y));
    });
}
