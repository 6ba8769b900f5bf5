//! What type each operator and call gives, and the casts that let a literal fit.
//!
//! A formula's safety does not rest on these rules, and what they do not understand is left to the compiler.

use super::types::Operand;
use super::types::Scalar::{self, Double, Float, Int, Long, UInt, ULong};
use super::types::Type::{self, Number};
use super::vocabulary::{self, Signature};
use super::{Problem, Scope};

pub struct Rules<'a> {
    text: &'a str,
    /// The type of a floating literal.
    real: Scalar,
    /// Whether such a literal stays what it is beside a narrower scalar.
    keeps_double: bool,
}

impl<'a> Rules<'a> {
    pub fn new(text: &'a str, scope: &Scope) -> Self {
        let keeps_double = matches!(scope.result.and_then(Type::number), Some(Number(Double, _)));
        Self { text, real: if scope.has_double { Double } else { Float }, keeps_double }
    }

    /// A problem that starts by telling what `operand` is.
    pub fn misfit(&self, operand: &Operand, why: impl AsRef<str>) -> Problem {
        let (text, of, why) = (&self.text[operand.span.clone()], &operand.of, why.as_ref());
        Problem { message: format!("`{text}` is of type `{of}`, {why}"), span: operand.span.clone() }
    }

    /// If `token` is a literal or a constant: its code, its type, and whether that is only a default.
    pub fn literal(&self, token: &str) -> Option<(String, Type, bool)> {
        let is_number = vocabulary::is_literal(token);
        let (scalar, is_bare) = if is_number { literal_type(token) } else { vocabulary::constant(token)? };
        let (scalar, suffix) = match (scalar, is_bare, self.real) {
            (Double, true, Float) => (Float, if is_number { "f" } else { "_F" }),
            _ => (scalar, ""),
        };
        // A constant follows a sign, since a device may lack it and leave its name free for a struct.
        let code = if is_number { format!("{token}{suffix}") } else { format!("(+ {token}{suffix})") };
        let is_past_float = |value: f64| value != 0.0 && !(value as f32).is_normal();
        Some((code, Number(scalar, 1), is_bare && !(is_number && token.parse().is_ok_and(is_past_float))))
    }

    pub fn check_number(&self, operand: &Operand, user: &str) -> Result<(), Problem> {
        match operand.of {
            Type::Struct(_) => Err(self.misfit(operand, format!("and `{user}` needs a number; take a field"))),
            _ => Ok(()),
        }
    }

    fn check_integer(&self, operand: &Operand, user: &str) -> Result<(), Problem> {
        if !operand.of.is_floating() {
            return Ok(());
        }
        let advice = match user {
            "%" => "; use `fmod`",
            "abs" => "; use `fabs`",
            "^" => "; for a power, use `pow`",
            _ => "",
        };
        Err(self.misfit(operand, format!("and `{user}` needs an integer{advice}")))
    }

    /// The type in which `operands` are combined. The scalars that C would not bring to it are cast.
    fn meet(&self, operands: &mut [&mut Operand]) -> Result<Type, Problem> {
        if operands.iter().any(|operand| !matches!(operand.of, Number(..))) {
            return Ok(Type::Unknown);
        }
        let is_vector = |operand: &Operand| matches!(operand.of, Number(_, 2..));
        if let Some(common) = operands.iter().find(|operand| is_vector(operand)).map(|vector| vector.of.clone()) {
            for operand in operands {
                match common {
                    _ if is_vector(operand) && operand.of != common => {
                        return Err(self.misfit(operand, format!("which does not mix with `{common}`")));
                    }
                    Number(scalar, _) if scalar.is_floating() && !is_vector(operand) => operand.cast(Number(scalar, 1)),
                    _ => {}
                }
            }
            return Ok(common);
        }
        let scalar = |operand: &Operand| if let Number(scalar, _) = operand.of { scalar } else { Int };
        let firm = operands.iter().filter(|operand| !operand.is_literal).map(|operand| scalar(operand)).max();
        if !self.keeps_double && firm.is_some_and(|firm| firm.is_floating() && firm < Double) {
            let doubles = operands.iter_mut().filter(|operand| operand.is_literal && scalar(operand) == Double);
            doubles.for_each(|literal| literal.cast(Number(Float, 1)));
        }
        Ok(Number(operands.iter().map(|operand| scalar(operand)).fold(Int, Scalar::max), 1))
    }

    pub fn unary(&self, operator: &str, operand: &mut Operand) -> Result<Type, Problem> {
        self.check_number(operand, operator)?;
        if operator == "~" {
            self.check_integer(operand, operator)?;
        }
        let promoted = self.meet(&mut [operand])?;
        Ok(if operator == "!" { promoted.truth() } else { promoted })
    }

    pub fn binary(&self, operator: &str, left: &mut Operand, right: &mut Operand) -> Result<Type, Problem> {
        for operand in [&*left, &*right] {
            self.check_number(operand, operator)?;
            if matches!(operator, "%" | "<<" | ">>" | "&" | "|" | "^") {
                self.check_integer(operand, operator)?;
            }
        }
        Ok(match operator {
            "<<" | ">>" => self.meet(&mut [left])?,
            "<" | ">" | "<=" | ">=" | "==" | "!=" | "&&" | "||" => self.meet(&mut [left, right])?.truth(),
            _ => self.meet(&mut [left, right])?,
        })
    }

    /// For `condition ? chosen : other`.
    pub fn choice(&self, condition: &mut Operand, chosen: &mut Operand, other: &mut Operand) -> Result<Type, Problem> {
        self.check_number(condition, "?")?;
        if condition.of.is_floating() {
            (condition.code, condition.of) = (format!("(({}) != 0)", condition.code), condition.of.truth());
        }
        match (&chosen.of, &other.of) {
            (Type::Struct(_), _) | (_, Type::Struct(_)) if chosen.of != other.of => {
                Err(self.misfit(other, format!("and the other choice is of type `{}`", chosen.of)))
            }
            (Type::Struct(_), _) => Ok(chosen.of.clone()),
            _ => Ok(match (self.meet(&mut [chosen, other])?, &condition.of) {
                // A vector chooses in each lane.
                (Number(_, 1), Number(_, 2..) | Type::Unknown) => Type::Unknown,
                (common, _) => common,
            }),
        }
    }

    pub fn call(&self, name: &str, arguments: &mut [Operand]) -> Result<Type, Problem> {
        arguments.iter().try_for_each(|argument| self.check_number(argument, name))?;
        let signature = vocabulary::signature(name).unwrap_or(Signature::Other);
        let count = match signature {
            Signature::Gives(result) => return Ok(result),
            Signature::Other => return Ok(Type::Unknown),
            Signature::Integers => {
                return arguments.iter().try_for_each(|it| self.check_integer(it, name)).map(|()| Type::Unknown);
            }
            Signature::FloatAndInteger => 1,
            Signature::Select => 2,
            _ => arguments.len(),
        };
        // C would find a call with scalars of several types ambiguous.
        let mut alike: Vec<_> = arguments.iter_mut().take(count).collect();
        let are_same = alike.iter().all(|argument| argument.of == alike[0].of);
        let mut common = if are_same { alike[0].of.clone() } else { self.meet(&mut alike)? };
        if let Number(scalar, 1) = &mut common {
            match signature {
                Signature::Singles if *scalar != Scalar::Half => *scalar = Float,
                Signature::Numbers | Signature::Select => {}
                _ if !scalar.is_floating() => *scalar = self.real,
                _ => {}
            }
            alike.iter_mut().for_each(|argument| argument.cast(Number(*scalar, 1)));
            // The condition must be as wide as the choices.
            if let (Signature::Select, [_, _, condition @ Operand { of: Number(_, 1), .. }]) = (&signature, arguments) {
                condition.code = format!("({}) (({}) != 0)", Number(scalar.mask(), 1), condition.code);
            }
        }
        Ok(match (signature, common) {
            (Signature::Measure, Number(scalar, _)) => Number(scalar, 1),
            (Signature::Test, common) => common.truth(),
            (_, common) => common,
        })
    }

    /// Makes `operand` fit where `wanted` must stand, or else any scalar. `place` names that place.
    pub fn convert(&self, operand: &mut Operand, wanted: Option<&Type>, place: &str) -> Result<(), Problem> {
        match (&operand.of, wanted) {
            (given, Some(wanted)) if given == wanted => {}
            (Number(_, 1) | Type::Unknown, Some(vector @ Number(_, 2..))) => operand.cast(vector.clone()),
            (Number(_, 1) | Type::Unknown, None | Some(Number(..))) | (_, Some(Type::Unknown)) => {}
            (Number(_, lanes), Some(vector @ Number(_, as_many))) if lanes == as_many => {
                return Err(self.misfit(operand, format!("and {place} needs `{vector}`; use `convert_{vector}`")));
            }
            (_, Some(wanted)) => return Err(self.misfit(operand, format!("and {place} needs `{wanted}`"))),
            (_, None) => return Err(self.misfit(operand, format!("and {place} needs a scalar"))),
        }
        Ok(())
    }
}

/// The type of a valid literal, and whether it has no suffix.
fn literal_type(token: &str) -> (Scalar, bool) {
    let token = token.to_ascii_lowercase();
    let (digits, radix) = match token.strip_prefix("0x") {
        Some(digits) => (digits, 16),
        None => (&*token, if token.starts_with('0') { 8 } else { 10 }),
    };
    if digits.contains(if radix == 16 { &['p'][..] } else { &['.', 'e'] }) {
        return match digits.chars().last() {
            Some('f') => (Float, false),
            Some('h') => (Scalar::Half, false),
            _ => (Double, true),
        };
    }
    let bare = digits.trim_end_matches(['u', 'l']);
    let (value, is_unsigned) = (u64::from_str_radix(bare, radix).unwrap_or(u64::MAX), digits.contains('u'));
    let candidates = [
        (Int, i32::MAX as u64, !is_unsigned && !digits.contains('l')),
        (UInt, u32::MAX.into(), (is_unsigned || radix != 10) && !digits.contains('l')),
        (Long, i64::MAX as u64, !is_unsigned),
    ];
    let fitting = candidates.into_iter().find(|&(_, most, is_allowed)| is_allowed && value <= most);
    (fitting.map_or(ULong, |(scalar, ..)| scalar), bare == digits)
}
