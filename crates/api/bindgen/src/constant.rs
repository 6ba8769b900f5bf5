//! Evaluates constant expressions of scalars, with the types that C gives them.

use std::f64::consts;

use crate::token::{Token, bracketed, is_identifier};

const MAX_DEPTH: usize = 200;
const LEVELS: [&str; 11] = ["?", "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"];

/// A scalar type, in the order of C's usual arithmetic conversions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Integer { bits: u32, is_unsigned: bool },
    Float,
    Double,
}

pub const INT: Kind = Kind::Integer { bits: 32, is_unsigned: false };
pub const UINT: Kind = Kind::Integer { bits: 32, is_unsigned: true };
const LONG: Kind = Kind::Integer { bits: 64, is_unsigned: false };
const ULONG: Kind = Kind::Integer { bits: 64, is_unsigned: true };

impl Kind {
    /// The scalar that Rust spells so.
    pub fn named(rust: &str) -> Option<Self> {
        match rust.split_at_checked(1)? {
            ("f", "32") => Some(Self::Float),
            ("f", "64") => Some(Self::Double),
            (sign @ ("i" | "u"), bits) => Some(Self::Integer { bits: bits.parse().ok()?, is_unsigned: sign == "u" }),
            _ => None,
        }
    }

    pub fn rust(self) -> String {
        match self {
            Self::Integer { bits, is_unsigned } => format!("{}{bits}", if is_unsigned { 'u' } else { 'i' }),
            Self::Float => "f32".into(),
            Self::Double => "f64".into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Integer(i128, Kind),
    Real(f64, Kind),
}

impl Value {
    pub fn int(value: impl Into<i128>) -> Self {
        Self::Integer(value.into(), INT)
    }

    pub fn kind(self) -> Kind {
        let (Self::Integer(_, kind) | Self::Real(_, kind)) = self;
        kind
    }

    pub fn integer(self) -> Option<i128> {
        if let Self::Integer(value, _) = self { Some(value) } else { None }
    }

    fn is_true(self) -> bool {
        !matches!(self, Self::Integer(0, _) | Self::Real(0.0, _))
    }

    pub fn to(self, kind: Kind) -> Self {
        match (self, kind) {
            (Self::Integer(value, _), Kind::Integer { bits, is_unsigned }) => {
                let (high, spare) = (value << (128 - bits), 128 - bits);
                Self::Integer(
                    if is_unsigned { (high.cast_unsigned() >> spare).cast_signed() } else { high >> spare },
                    kind,
                )
            }
            (Self::Real(value, _), Kind::Integer { .. }) => Self::Integer(value as i128, kind).to(kind),
            (Self::Integer(value, _), Kind::Float) => Self::Real((value as f32).into(), kind),
            (Self::Integer(value, _), Kind::Double) => Self::Real(value as f64, kind),
            (Self::Real(value, _), Kind::Float) => Self::Real((value as f32).into(), kind),
            (Self::Real(value, _), Kind::Double) => Self::Real(value, kind),
        }
    }

    /// An expression in Rust.
    pub fn rust(self) -> String {
        match self {
            Self::Integer(value, _) => value.to_string(),
            Self::Real(value, kind) if value.is_nan() => format!("{}::NAN", kind.rust()),
            Self::Real(value, kind) if value.is_infinite() => {
                format!("{}::{}INFINITY", kind.rust(), if value < 0.0 { "NEG_" } else { "" })
            }
            Self::Real(value, Kind::Float) => format!("{:?}", value as f32),
            Self::Real(value, _) => format!("{value:?}"),
        }
    }
}

/// The meaning of the names in an expression.
pub trait Scope {
    /// The least type of an integer. In `#if`, all are 64 bits wide.
    const NARROWEST: Kind = INT;

    fn value(&self, name: &str) -> Option<Value>;

    /// The scalar that these words name, if they do.
    fn kind(&self, _words: &[Token]) -> Option<Kind> {
        None
    }
}

/// The scope of `#if`, in which a name that is no macro is zero.
pub struct Condition;

impl Scope for Condition {
    const NARROWEST: Kind = LONG;

    fn value(&self, name: &str) -> Option<Value> {
        Some(Value::int(name == "true"))
    }
}

pub fn evaluate(tokens: &[Token], scope: &impl Scope) -> Option<Value> {
    let mut reader = Reader { tokens, scope };
    reader.expression(0, 0).filter(|_| reader.tokens.is_empty())
}

/// The common constants of OpenCL C.
pub fn built_in(name: &str) -> Option<Value> {
    let (stem, kind) = name.strip_suffix("_F").map_or((name, Kind::Double), |stem| (stem, Kind::Float));
    let real = |value| Some(Value::Real(value, kind).to(kind));
    match (stem, name) {
        ("M_PI", _) => real(consts::PI),
        ("M_PI_2", _) => real(consts::FRAC_PI_2),
        ("M_PI_4", _) => real(consts::FRAC_PI_4),
        ("M_1_PI", _) => real(consts::FRAC_1_PI),
        ("M_E", _) => real(consts::E),
        ("M_LN2", _) => real(consts::LN_2),
        ("M_SQRT2", _) => real(consts::SQRT_2),
        ("M_SQRT1_2", _) => real(consts::FRAC_1_SQRT_2),
        (_, "DBL_MAX") => real(f64::MAX),
        (_, "DBL_EPSILON") => real(f64::EPSILON),
        (_, "FLT_MAX" | "MAXFLOAT") => Some(Value::Real(f32::MAX.into(), Kind::Float)),
        (_, "FLT_EPSILON") => Some(Value::Real(f32::EPSILON.into(), Kind::Float)),
        (_, "INFINITY") => Some(Value::Real(f64::INFINITY, Kind::Float)),
        (_, "INT_MAX") => Some(Value::int(i32::MAX)),
        (_, "INT_MIN") => Some(Value::int(i32::MIN)),
        (_, "UINT_MAX") => Some(Value::Integer(u32::MAX.into(), UINT)),
        (_, "LONG_MAX") => Some(Value::Integer(i64::MAX.into(), LONG)),
        (_, "ULONG_MAX") => Some(Value::Integer(u64::MAX.into(), ULONG)),
        (_, "true" | "false") => Some(Value::int(name == "true")),
        _ => None,
    }
}

fn literal(text: &str, narrowest: Kind) -> Option<Value> {
    if let [b'\'', letter, b'\''] = text.as_bytes() {
        return Some(Value::int(*letter));
    }
    let text = text.to_ascii_lowercase();
    let (text, radix) = match text.strip_prefix("0x") {
        Some(digits) => (digits, 16),
        None if text.contains(['.', 'e']) => {
            let single = |digits: &str| Some(Value::Real(digits.parse::<f32>().ok()?.into(), Kind::Float));
            return text.strip_suffix('f').map_or_else(|| Some(Value::Real(text.parse().ok()?, Kind::Double)), single);
        }
        None => (&*text, if text.starts_with('0') { 8 } else { 10 }),
    };
    let value = u64::from_str_radix(text.trim_end_matches(['u', 'l']), radix).ok()?.into();
    let suits = |kind: &Kind| match *kind {
        _ if *kind < narrowest || (*kind < LONG && text.contains('l')) => false,
        UINT => text.contains('u') || radix != 10,
        INT | LONG => !text.contains('u'),
        _ => true,
    };
    let mut candidates = [INT, UINT, LONG, ULONG].into_iter().filter(suits).map(|kind| Value::Integer(value, kind));
    candidates.find(|candidate| candidate.to(candidate.kind()) == *candidate)
}

fn compare<T: PartialOrd>(operator: &str, a: T, b: T) -> Option<Value> {
    Some(Value::int(match operator {
        "==" => a == b,
        "!=" => a != b,
        "<" => a < b,
        ">" => a > b,
        "<=" => a <= b,
        ">=" => a >= b,
        _ => return None,
    }))
}

fn apply(operator: &str, a: Value, b: Value, narrowest: Kind) -> Option<Value> {
    let kind = a.kind().max(if matches!(operator, "<<" | ">>") { narrowest } else { b.kind().max(narrowest) });
    let result = match (operator, a.to(kind), b.to(kind), kind) {
        ("||", ..) => return Some(Value::int(a.is_true() || b.is_true())),
        ("&&", ..) => return Some(Value::int(a.is_true() && b.is_true())),
        (_, Value::Integer(a, _), Value::Integer(b, _), Kind::Integer { bits, .. }) => {
            // OpenCL C takes a shift's count modulo the width.
            let count = b as u32 % bits;
            let value = match operator {
                "|" => a | b,
                "^" => a ^ b,
                "&" => a & b,
                "<<" => a << count,
                ">>" => a >> count,
                "+" => a + b,
                "-" => a - b,
                "*" => a.wrapping_mul(b),
                // A zero divisor is legal on the side of an operator that is not evaluated.
                "/" => a.checked_div(b).unwrap_or(0),
                "%" => a.checked_rem(b).unwrap_or(0),
                _ => return compare(operator, a, b),
            };
            Value::Integer(value, kind)
        }
        (_, Value::Real(a, _), Value::Real(b, _), _) => match operator {
            "+" => Value::Real(a + b, kind),
            "-" => Value::Real(a - b, kind),
            "*" => Value::Real(a * b, kind),
            "/" => Value::Real(a / b, kind),
            _ => return compare(operator, a, b),
        },
        _ => return None,
    };
    Some(result.to(kind))
}

struct Reader<'a, S> {
    tokens: &'a [Token],
    scope: &'a S,
}

impl<'a, S: Scope> Reader<'a, S> {
    fn next(&mut self) -> Option<&'a str> {
        self.tokens.split_off_first().map(|token| &**token)
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        (self.next()? == text).then_some(())
    }

    fn operand(&mut self, depth: usize) -> Option<Value> {
        let whole = self.tokens;
        match self.next().filter(|_| depth < MAX_DEPTH)? {
            // The name of a type has at most three words.
            "(" => match bracketed(&whole[..whole.len().min(5)]).0 {
                words if !words.is_empty() && self.scope.kind(words).is_some() => {
                    self.tokens = &whole[words.len() + 2..];
                    Some(self.operand(depth + 1)?.to(self.scope.kind(words)?))
                }
                _ => self.expression(0, depth + 1).filter(|_| self.expect(")").is_some()),
            },
            "+" => apply("*", self.operand(depth + 1)?, Value::int(1), S::NARROWEST),
            "-" => apply("*", self.operand(depth + 1)?, Value::int(-1), S::NARROWEST),
            "~" => apply("^", self.operand(depth + 1)?, Value::int(-1), S::NARROWEST),
            "!" => self.operand(depth + 1).map(|value| Value::int(!value.is_true())),
            name if is_identifier(name) => self.scope.value(name),
            number => literal(number, S::NARROWEST),
        }
    }

    fn expression(&mut self, lowest: usize, depth: usize) -> Option<Value> {
        let level_of = |token: &Token| LEVELS.iter().position(|all| all.split(' ').any(|it| it == &**token));
        let mut value = self.operand(depth)?;
        while let Some(level) = self.tokens.first().and_then(level_of).filter(|&level| level >= lowest) {
            value = match self.next()? {
                "?" => {
                    let chosen = self.expression(0, depth + 1)?;
                    self.expect(":")?;
                    let other = self.expression(0, depth + 1)?;
                    if value.is_true() { chosen } else { other }.to(chosen.kind().max(other.kind()).max(S::NARROWEST))
                }
                operator => apply(operator, value, self.expression(level + 1, depth + 1)?, S::NARROWEST)?,
            };
        }
        Some(value)
    }
}
