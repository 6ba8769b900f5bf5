//! One conversion specification: `%[flags][width][.precision][vector][length]specifier`.

use super::{Argument, float};

/// Greater widths and precisions count as this.
const FIELD_LIMIT: usize = 16384;

pub struct Conversion<'a> {
    flags: &'a [u8],
    left_aligned: bool,
    width: usize,
    precision: Option<usize>,
    /// The bytes of an integer, where the length modifier gives them.
    length: Option<usize>,
    specifier: u8,
}

/// Reads the next argument as an `int`. OpenCL has no `*`, but other drivers accept it.
type Star<'a> = &'a mut dyn FnMut() -> Option<i32>;

impl<'a> Conversion<'a> {
    /// Parses what follows a percent sign, and gives the rest of the format too.
    pub fn parse(mut format: &'a [u8], star: Star<'_>) -> Option<(Self, &'a [u8])> {
        let flags = take_any(&mut format, b"-+ #0");
        let width = number(&mut format, star)?;
        let precision = if skip(&mut format, b'.') { usize::try_from(number(&mut format, star)?).ok() } else { None };
        if skip(&mut format, b'v') {
            number(&mut format, &mut || None)?;
        }
        let length = match take_any(&mut format, b"hlzt") {
            b"" => None,
            b"hh" => Some(1),
            b"h" => Some(2),
            b"hl" => Some(4),
            b"l" | b"ll" | b"z" | b"t" => Some(8),
            _ => return None,
        };
        let specifier = *format.split_off_first().filter(|specifier| b"diouxXfFeEgGaAcsp".contains(specifier))?;
        let left_aligned = width < 0 || flags.contains(&b'-');
        Some((Self { flags, left_aligned, width: width.unsigned_abs(), precision, length, specifier }, format))
    }

    pub fn write(&self, argument: &Argument<'_>, text: &dyn Fn(u64) -> Vec<u8>, out: &mut Vec<u8>) {
        for lane in 0..argument.lanes {
            if lane > 0 {
                out.push(b',');
            }
            let bits = argument.lane(lane);
            match self.specifier {
                b'c' => self.pad("", &[bits as u8], false, out),
                b's' if bits == 0 || argument.is_float || argument.element_bytes != 8 => {
                    self.pad("", b"(null)", false, out);
                }
                b's' => {
                    let mut text = text(bits);
                    text.truncate(self.precision.unwrap_or(usize::MAX));
                    self.pad("", &text, false, out);
                }
                b'p' => self.pad("0x", format!("{bits:x}").as_bytes(), false, out),
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => self.write_integer(bits, argument.element_bytes, out),
                _ => self.write_float(float::widen(bits, argument.element_bytes), out),
            }
        }
    }

    fn write_integer(&self, bits: u64, passed_bytes: usize, out: &mut Vec<u8>) {
        let unused = 64 - 8 * self.length.unwrap_or(4).min(passed_bytes);
        let (unsigned, signed) = (bits << unused >> unused, (bits << unused) as i64 >> unused);
        let marked = self.has(b'#') && unsigned != 0;
        let (prefix, digits) = match self.specifier {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => (if marked { "0x" } else { "" }, format!("{unsigned:x}")),
            _ => (if marked { "0X" } else { "" }, format!("{unsigned:X}")),
        };
        let mut digits = format!("{:0>1$}", digits.trim_start_matches('0'), self.precision.unwrap_or(1));
        if self.specifier == b'o' && self.has(b'#') && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        self.pad(prefix, digits.as_bytes(), self.precision.is_none(), out);
    }

    fn write_float(&self, value: f64, out: &mut Vec<u8>) {
        let style = self.specifier.to_ascii_lowercase();
        let radix = if style == b'a' && value.is_finite() { "0x" } else { "" };
        let mut prefix = [self.sign(value.is_sign_negative()), radix].concat();
        let mut digits = float::digits(value.abs(), style, self.precision, self.has(b'#'));
        if self.specifier.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        self.pad(&prefix, digits.as_bytes(), value.is_finite(), out);
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.has(b'+'), self.has(b' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn pad(&self, prefix: &str, body: &[u8], takes_zeros: bool, out: &mut Vec<u8>) {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match (self.left_aligned, takes_zeros && self.has(b'0')) {
            (true, _) => (0, 0, missing),
            (false, true) => (0, missing, 0),
            (false, false) => (missing, 0, 0),
        };
        out.resize(out.len() + before, b' ');
        out.extend(prefix.as_bytes());
        out.resize(out.len() + zeros, b'0');
        out.extend(body);
        out.resize(out.len() + after, b' ');
    }
}

fn skip(format: &mut &[u8], byte: u8) -> bool {
    format.strip_prefix(&[byte]).map(|rest| *format = rest).is_some()
}

fn take_any<'a>(format: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let (taken, rest) = format.split_at(format.iter().take_while(|byte| set.contains(byte)).count());
    *format = rest;
    taken
}

/// No digits give zero.
fn number(format: &mut &[u8], star: Star<'_>) -> Option<isize> {
    const LIMIT: isize = FIELD_LIMIT as isize;
    if skip(format, b'*') {
        return Some((star()? as isize).clamp(-LIMIT, LIMIT));
    }
    let digits = take_any(format, b"0123456789");
    Some(digits.iter().fold(0, |number, digit| (number * 10 + isize::from(digit - b'0')).min(LIMIT)))
}
