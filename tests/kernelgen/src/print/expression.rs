//! Expressions as OpenCL C. Each has exactly its own type, whatever C would promote it to.

use std::fmt::{self, Display, Formatter};

use crate::tree::{Class, Expression, Operation, Part, Place, Query, Type, UINT};

pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Casts a pointer or an address.
pub fn pointing_to(target: impl Display, pointer: &Expression) -> String {
    let cast = format!("({}{target} *)", pointer.space().qualifier());
    match &pointer.operation {
        Operation::AddressOf(place) => format!("{cast}&{place}"),
        _ => format!("{cast}{pointer}"),
    }
}

fn literal(ty: Type, bits: u64) -> String {
    let number = ty.integer(bits);
    let text = match (ty.class, ty.bits) {
        (Class::Float, _) if ty.real(bits).is_nan() => format!("({})NAN", ty.component()),
        (Class::Float, _) if ty.real(bits).is_infinite() => {
            format!("({}){}INFINITY", ty.component(), if ty.real(bits) < 0.0 { "-" } else { "" })
        }
        (Class::Float, 64) => format!("{:?}", ty.real(bits)),
        (Class::Float, _) => format!("{:?}f", ty.real(bits) as f32),
        (Class::Signed, 32) if number == ty.least() => "INT_MIN".into(),
        (Class::Signed, 64) if number == ty.least() => "LONG_MIN".into(),
        (Class::Signed, 64) => format!("{number}l"),
        (Class::Unsigned, 32) => format!("{number}u"),
        (Class::Unsigned, 64) => format!("{number}ul"),
        _ => number.to_string(),
    };
    let scalar = if ty.bits < 32 { format!("({}){text}", ty.component()) } else { text };
    if ty.is_vector() { format!("(({ty})({scalar}))") } else { scalar }
}

impl Display for Expression {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (ty, operands) = (self.ty, &self.operands);
        let narrow = if ty.bits < 32 && !ty.is_vector() { format!("({ty})") } else { String::new() };
        let mut infix = |operator: &dyn Display| write!(f, "{narrow}({} {operator} {})", operands[0], operands[1]);
        match &self.operation {
            Operation::Binary(operator) | Operation::Overflowing(operator) => infix(operator),
            Operation::Compare(comparison) => infix(comparison),
            Operation::Both => infix(&"&&"),
            Operation::Either => infix(&"||"),
            Operation::Wrapping(operator) if ty.class == Class::Unsigned && narrow.is_empty() => infix(operator),
            Operation::Wrapping(operator) => {
                let (unsigned, left, right) = (ty.with_class(Class::Unsigned), &operands[0], &operands[1]);
                if ty.is_vector() {
                    return write!(f, "as_{ty}(as_{unsigned}({left}) {operator} as_{unsigned}({right}))");
                }
                let wide = if ty.bits < 32 { UINT } else { unsigned };
                write!(f, "({ty})(({wide}){left} {operator} ({wide}){right})")
            }
            Operation::Constant(bits) => f.write_str(&literal(ty, *bits)),
            Operation::Load(place) => match place.part {
                Part::Run(length) => write!(f, "vload{length}(0, &{place})"),
                _ => place.fmt(f),
            },
            Operation::Query(query @ (Query::GlobalLinearId | Query::LocalLinearId), _) => write!(f, "{query}()"),
            Operation::Query(query @ (Query::SubGroups | Query::SubGroupId | Query::Lane), _) => {
                write!(f, "(ulong){query}()")
            }
            Operation::Query(query, axis) => write!(f, "{query}({axis})"),
            Operation::Select => write!(f, "{narrow}({} ? {} : {})", operands[0], operands[1], operands[2]),
            Operation::Convert if operands[0].ty.is_float() && !ty.is_float() => {
                write!(f, "convert_{ty}_sat({})", operands[0])
            }
            Operation::Convert if ty.is_vector() => write!(f, "convert_{ty}({})", operands[0]),
            Operation::Convert | Operation::Cast => write!(f, "({ty}){}", operands[0]),
            Operation::ConvertWith { saturates, rounding } => {
                let rounding = rounding.map_or(String::new(), |rounding| rounding.to_string());
                write!(f, "convert_{ty}{}{rounding}({})", if *saturates { "_sat" } else { "" }, operands[0])
            }
            Operation::Reinterpret => write!(f, "as_{ty}({})", operands[0]),
            Operation::AddressOf(place) => write!(f, "({ty})&{place}"),
            Operation::Step(element) if matches!(ty.class, Class::Address(_)) => {
                write!(f, "({} + (ulong){} * sizeof({element}))", operands[0], operands[1])
            }
            Operation::Step(element) => write!(f, "({ty})({} + {})", pointing_to(element, &operands[0]), operands[1]),
            Operation::Distance(element) => {
                write!(f, "(long)({} - {})", pointing_to(element, &operands[0]), pointing_to(element, &operands[1]))
            }
            Operation::Swizzle(lanes) => {
                write!(f, "({}).s{}", operands[0], lanes.iter().map(|lane| format!("{lane:x}")).collect::<String>())
            }
            Operation::Compose if operands.len() == 1 => write!(f, "(({ty})({}))", operands[0]),
            Operation::Compose => write!(f, "(({ty})({}))", listed(operands.iter().cycle().take(ty.lanes))),
            Operation::Builtin(function) => write!(f, "{function}({})", listed(operands)),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (&self.through, &self.instead) {
            (Some((pointer, element)), _) => write!(f, "({})", pointing_to(element, pointer))?,
            (_, Some((condition, other))) => write!(f, "({condition} ? v{other} : v{})", self.object)?,
            _ => write!(f, "v{}", self.object)?,
        }
        if let Some(index) = &self.index {
            write!(f, "[{index}]")?;
        }
        if let Some(field) = self.field {
            write!(f, ".m{field}")?;
        }
        if let Some(index) = &self.field_index {
            write!(f, "[{index}]")?;
        }
        if let Part::Component(lane) = self.part { write!(f, ".s{lane:x}") } else { Ok(()) }
    }
}
