//! Numbers of high precision, from MPFR.

use std::ffi::{c_int, c_long, c_void};
use std::mem::MaybeUninit;

use crate::number::Type;

/// Holds any sum of two `double`s exactly.
pub const EXACT: c_long = 2200;
/// Enough that rounding a square root twice does no harm.
pub const AMPLE: c_long = 120;

#[repr(C)]
pub struct Real {
    precision: c_long,
    sign: c_int,
    exponent: c_long,
    limbs: *mut c_void,
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    Even,
    Zero,
    Up,
    Down,
}

pub type Unary = extern "C" fn(&mut Real, &Real, Rounding) -> c_int;
pub type Binary = extern "C" fn(&mut Real, &Real, &Real, Rounding) -> c_int;
pub type WithInteger = extern "C" fn(&mut Real, &Real, c_long, Rounding) -> c_int;

macro_rules! mpfr {
    ($($parameters:tt: $($name:ident)*;)*) => {
        $($(unsafe extern "C" { pub safe fn $name $parameters -> c_int; })*)*
    };
}

mpfr! {
    (to: &mut Real, x: &Real, mode: Rounding):
        mpfr_acos mpfr_acosh mpfr_acospi mpfr_asin mpfr_asinh mpfr_asinpi mpfr_atan mpfr_atanh mpfr_atanpi mpfr_cbrt
        mpfr_cos mpfr_cosh mpfr_cospi mpfr_erf mpfr_erfc mpfr_exp mpfr_exp10 mpfr_exp2 mpfr_expm1 mpfr_gamma mpfr_log
        mpfr_log10 mpfr_log1p mpfr_log2 mpfr_rint mpfr_sin mpfr_sinh mpfr_sinpi mpfr_sqrt mpfr_tan mpfr_tanh mpfr_tanpi;
    (to: &mut Real, x: &Real, y: &Real, mode: Rounding):
        mpfr_add mpfr_atan2 mpfr_atan2pi mpfr_dim mpfr_div mpfr_fmod mpfr_hypot mpfr_mul mpfr_pow mpfr_powr
        mpfr_remainder mpfr_sub;
    (to: &mut Real, x: &Real, n: c_long, mode: Rounding): mpfr_mul_2si mpfr_pow_si mpfr_rootn_si;
    (to: &mut Real, sign: &mut c_int, x: &Real, mode: Rounding): mpfr_lgamma;
    (to: &mut Real, quotient: &mut c_long, x: &Real, y: &Real, mode: Rounding): mpfr_remquo;
    (to: &mut Real, x: f64, mode: Rounding): mpfr_set_d;
    (x: &Real): mpfr_regular_p;
}

// GCC uses this library, so it is there without its development package.
#[link(name = "libmpfr.so.6", kind = "dylib", modifiers = "+verbatim")]
unsafe extern "C" {
    fn mpfr_init2(x: *mut Real, precision: c_long);
    fn mpfr_clear(x: *mut Real);
    safe fn mpfr_get_d(x: &Real, mode: Rounding) -> f64;
}

impl Drop for Real {
    fn drop(&mut self) {
        // SAFETY: the number was initialised, and is not used again.
        unsafe { mpfr_clear(self) }
    }
}

impl Real {
    pub fn with(precision: c_long, compute: impl FnOnce(&mut Self) -> c_int) -> Self {
        let mut space = MaybeUninit::uninit();
        // SAFETY: the call sets every field.
        let mut real = unsafe {
            mpfr_init2(space.as_mut_ptr(), precision);
            space.assume_init()
        };
        compute(&mut real);
        real
    }

    pub fn new(value: f64) -> Self {
        Self::with(AMPLE, |to| mpfr_set_d(to, value, Rounding::Even))
    }

    pub fn of(ty: Type, bits: u64) -> Self {
        if ty.is_float() {
            return Self::new(ty.decode(bits));
        }
        let value = ty.integer(bits);
        Self::new((value >> 32 << 32) as f64).binary(mpfr_add, &Self::new((value as u32).into()))
    }

    pub fn exact(self) -> Self {
        Self::with(EXACT, |to| mpfr_mul_2si(to, &self, 0, Rounding::Even))
    }

    pub fn unary(&self, function: Unary) -> Self {
        Self::with(self.precision, |to| function(to, self, Rounding::Even))
    }

    pub fn binary(&self, function: Binary, other: &Self) -> Self {
        Self::with(self.precision, |to| function(to, self, other, Rounding::Even))
    }

    pub fn with_integer(&self, function: WithInteger, n: i64) -> Self {
        Self::with(self.precision, |to| function(to, self, n, Rounding::Even))
    }

    pub fn to_f64(&self) -> f64 {
        mpfr_get_d(self, Rounding::Even)
    }

    pub fn whole(&self, mode: Rounding) -> Self {
        Self::with(self.precision, |to| mpfr_rint(to, self, mode))
    }

    /// The exponent that `frexp` gives. Zero, infinity and NaN have none.
    pub fn exponent(&self) -> Option<i64> {
        (mpfr_regular_p(self) != 0).then_some(self.exponent)
    }

    fn last_place(&self, ty: Type) -> Option<i64> {
        Some(self.exponent()?.clamp(3 - ty.exponent_limit(), ty.exponent_limit()) - ty.precision)
    }

    pub fn rounded(&self, ty: Type, mode: Rounding) -> u64 {
        let Some(place) = self.last_place(ty) else { return ty.encode(self.to_f64()) };
        let value = self.with_integer(mpfr_mul_2si, -place).whole(mode).with_integer(mpfr_mul_2si, place).to_f64();
        let inwards = mode == Rounding::Zero || mode == if value < 0.0 { Rounding::Up } else { Rounding::Down };
        let bits = ty.encode(value);
        bits - u64::from(inwards && ty.decode(bits).is_infinite())
    }

    /// How far a result is from this one, in units of the last place. Zero, infinity and NaN must match exactly.
    pub fn error_of(&self, ty: Type, bits: u64) -> f64 {
        let (value, is_nearest) = (ty.decode(bits), ty.same(bits, self.rounded(ty, Rounding::Even)));
        let has_no_distance = value.is_nan() || (is_nearest && value.is_infinite());
        let Some(place) = self.last_place(ty).filter(|_| !has_no_distance) else {
            return if is_nearest { 0.0 } else { f64::INFINITY };
        };
        let beyond = || Self::new(value.signum()).with_integer(mpfr_mul_2si, ty.exponent_limit());
        let result = if value.is_infinite() { beyond() } else { Self::new(value) };
        self.binary(mpfr_sub, &result).with_integer(mpfr_mul_2si, -place).to_f64().abs()
    }
}
