//! The operands that tell GPUs apart, and their right results. These are worked out in integers, since the host
//! program may have changed the processor's own rounding and its handling of denormals.

use ferrocl_abi::vulkan::Arithmetic;

/// An approximation that is refined once is wrong in far more than one of so many cases.
const RANDOM_CASES: usize = 2048;

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    Add,
    Multiply,
    Fma,
    Divide,
    Sqrt,
}

#[derive(Debug)]
pub struct Case {
    /// What the GPU lacks if it gets this wrong.
    shows: Arithmetic,
    /// It counts only on a GPU that keeps denormals.
    has_denormals: bool,
    pub operation: Operation,
    pub operands: [u64; 3],
    result: u64,
}

/// A binary format of IEEE 754.
#[derive(Clone, Copy)]
pub struct Float {
    pub bits: u32,
    fraction_bits: u32,
}

impl Float {
    pub const HALF: Self = Self { bits: 16, fraction_bits: 10 };
    pub const SINGLE: Self = Self { bits: 32, fraction_bits: 23 };
    pub const DOUBLE: Self = Self { bits: 64, fraction_bits: 52 };

    fn bias(self) -> i32 {
        (1 << (self.bits - self.fraction_bits - 2)) - 1
    }

    /// `(1 + fraction / 2^fraction_bits) × 2^exponent`. A fraction that was rounded up to one carries over.
    fn number(self, fraction: u64, exponent: i32) -> u64 {
        (((exponent + self.bias()) as u64) << self.fraction_bits) + fraction
    }

    pub fn cases(self) -> Vec<Case> {
        use Operation::*;
        let (unit, sign, bias) = (1_u64 << self.fraction_bits, 1_u64 << (self.bits - 1), self.bias());
        let power = |exponent| self.number(0, exponent);
        let (least_normal, largest) = (power(1 - bias), self.number(unit - 1, bias));
        let case = |shows, has_denormals, operation, operands, result| Case {
            shows,
            has_denormals,
            operation,
            operands,
            result,
        };
        let [denormals, fused, division, root] =
            [Arithmetic::KEEPS_DENORMALS, Arithmetic::FUSED_FMA, Arithmetic::EXACT_DIVISION, Arithmetic::EXACT_SQRT];
        let (near_16, lost_bit) = (self.number(1, 4), power(8 - 2 * self.fraction_bits as i32));
        let tie = [self.number(1, 6), self.number(unit / 2, 6), sign | least_normal];
        let mut cases = vec![
            case(denormals, false, Add, [3, 4, 0], 7),
            case(denormals, false, Multiply, [least_normal, power(-1), 0], unit / 2),
            case(denormals, false, Multiply, [unit / 2, power(2), 0], power(2 - bias)),
            case(denormals, false, Fma, [3, power(1), 1], 7),
            // The product's last bit survives only if the product is not rounded.
            case(fused, false, Fma, [near_16, near_16, sign | self.number(2, 8)], lost_bit),
            // A tiny addend decides a tie, unless the sum is first rounded to a wider type.
            case(fused, false, Fma, tie, self.number(unit / 2 + 1, 12)),
            case(division, false, Divide, [largest, largest, 0], power(0)),
            case(division, false, Divide, [least_normal, least_normal, 0], power(0)),
            case(division, true, Divide, [6, 3, 0], power(1)),
            case(division, true, Divide, [power(0), power(bias), 0], unit / 2),
            case(root, true, Sqrt, [unit / 4, 0, 0], power((-1 - bias) / 2)),
        ];
        // Knuth's generator for MMIX.
        let mut state = 1_u64;
        let mut random_fraction = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            state >> (u64::BITS - self.fraction_bits)
        };
        for index in 0..RANDOM_CASES {
            // A divisor of all ones is the hardest for Newton's method.
            let (above, below) = (random_fraction(), if index % 8 == 0 { unit - 1 } else { random_fraction() });
            let operands = [self.number(above, 0), self.number(below, 0), 0];
            cases.push(case(division, false, Divide, operands, self.quotient(unit + above, unit + below)));
            let exponent = index as i32 % 2;
            let square = [self.number(above, exponent), 0, 0];
            cases.push(case(root, false, Sqrt, square, self.root((unit + above) << exponent)));
        }
        cases
    }

    /// Of two significands. Neither a quotient nor a root is ever a tie, so one further bit decides the rounding.
    fn quotient(self, above: u64, below: u64) -> u64 {
        let shift = u32::from(above < below);
        let doubled = (u128::from(above) << (self.fraction_bits + shift + 1)) / u128::from(below);
        self.number(doubled.div_ceil(2) as u64 - (1 << self.fraction_bits), -(shift as i32))
    }

    fn root(self, significand: u64) -> u64 {
        let doubled = (u128::from(significand) << (self.fraction_bits + 2)).isqrt();
        self.number(doubled.div_ceil(2) as u64 - (1 << self.fraction_bits), 0)
    }
}

/// What a GPU has that gave these results.
pub fn judge(cases: &[Case], results: &[u64]) -> Arithmetic {
    let failed = || cases.iter().zip(results).filter(|&(case, &result)| case.result != result).map(|(case, _)| case);
    let keeps_denormals = failed().all(|case| case.shows != Arithmetic::KEEPS_DENORMALS);
    let lacking: Arithmetic =
        failed().filter(|case| keeps_denormals || !case.has_denormals).map(|case| case.shows).collect();
    let mut found = cases.iter().map(|case| case.shows).collect::<Arithmetic>() - lacking;
    let mut flushing = failed().filter(|case| case.shows == Arithmetic::KEEPS_DENORMALS);
    if !keeps_denormals && flushing.all(|case| matches!(case.operation, Operation::Fma)) {
        found |= Arithmetic::FLUSHES_IN_FMA_ALONE;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: Arithmetic = Arithmetic::KEEPS_DENORMALS
        .union(Arithmetic::FUSED_FMA)
        .union(Arithmetic::EXACT_DIVISION)
        .union(Arithmetic::EXACT_SQRT);

    fn verdict(float: Float, compute: impl Fn(Operation, [u64; 3]) -> u64) -> Arithmetic {
        let cases = float.cases();
        judge(&cases, &cases.iter().map(|case| compute(case.operation, case.operands)).collect::<Vec<_>>())
    }

    fn exact(operation: Operation, [a, b, c]: [f64; 3]) -> f64 {
        match operation {
            Operation::Add => a + b,
            Operation::Multiply => a * b,
            Operation::Fma => a.mul_add(b, c),
            Operation::Divide => a / b,
            Operation::Sqrt => a.sqrt(),
        }
    }

    fn in_double(compute: impl Fn(Operation, [f64; 3]) -> f64) -> Arithmetic {
        verdict(Float::DOUBLE, |operation, operands| compute(operation, operands.map(f64::from_bits)).to_bits())
    }

    #[test]
    fn each_shortcut_is_found() {
        assert_eq!(in_double(exact), ALL);
        let cheap = |operation, [a, b, c]: [f64; 3]| match operation {
            Operation::Fma => a * b + c,
            Operation::Divide => a * b.recip(),
            _ => exact(operation, [a, b, c]),
        };
        assert_eq!(in_double(cheap), Arithmetic::KEEPS_DENORMALS | Arithmetic::EXACT_SQRT);
        let flush = |value: f64| if value.is_subnormal() { 0.0 } else { value };
        let flushing = |operation, operands: [f64; 3]| flush(exact(operation, operands.map(flush)));
        assert_eq!(in_double(flushing), ALL - Arithmetic::KEEPS_DENORMALS);
        let mixed = |operation, operands| match operation {
            Operation::Fma => flushing(operation, operands),
            _ => exact(operation, operands),
        };
        assert_eq!(in_double(mixed), (ALL - Arithmetic::KEEPS_DENORMALS) | Arithmetic::FLUSHES_IN_FMA_ALONE);
    }

    #[test]
    fn an_fma_through_a_wider_type_rounds_twice() {
        let widened = |operation, operands: [u64; 3]| {
            (exact(operation, operands.map(|bits| f32::from_bits(bits as u32).into())) as f32).to_bits().into()
        };
        assert_eq!(verdict(Float::SINGLE, widened), ALL - Arithmetic::FUSED_FMA);
    }
}
