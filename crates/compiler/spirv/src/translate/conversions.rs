//! Conversions between numbers, and casts that keep the bits.

use spirv::{FPRoundingMode, Op};

use super::Translator;
use super::calls::Argument;
use super::dispatch::Operation;
use super::types::{LONG, Number, Type};
use super::value::Value;
use crate::Result;

impl Translator<'_> {
    pub fn convert(&mut self, operation: &mut Operation) -> Result<Value> {
        let (op, value, decorations) = (operation.op, self.operand(operation)?, self.annotations.of(operation.id));
        let (from, to) = (value.number()?, operation.ty.number()?);
        let from_signed = matches!(op, Op::ConvertSToF | Op::SConvert | Op::SatConvertSToU);
        let to_signed = matches!(op, Op::ConvertFToS | Op::SConvert | Op::SatConvertUToS);
        let saturated =
            !to.is_float && (decorations.saturated || matches!(op, Op::SatConvertSToU | Op::SatConvertUToS));
        if saturated || decorations.rounding.is_some() {
            let saturation = if saturated { "_sat" } else { "" };
            let name =
                format!("convert_{}{saturation}{}", type_name(to, to_signed), rounding_suffix(decorations.rounding));
            return self.built_in(to, &name, &[Argument::new(&value, from_signed)?]);
        }
        let name = match op {
            Op::ConvertFToU => "fptoui",
            Op::ConvertFToS => "fptosi",
            Op::ConvertUToF => "uitofp",
            Op::ConvertSToF => "sitofp",
            Op::FConvert if from.bits < to.bits => "fpext",
            Op::FConvert if from.bits > to.bits => "fptrunc",
            _ => return self.resize(&value, to.bits, from_signed),
        };
        self.cast(name, &value, to)
    }

    /// Between numbers of one size, pointers, or a pointer and integers.
    pub fn reinterpret(&mut self, value: &Value, ty: Type) -> Result<Value> {
        match (value.ty, ty) {
            (Type::Number(_), Type::Number(_)) => self.cast("bitcast", value, ty),
            (Type::Number(from), _) if from.lanes > 1 => {
                let address = self.cast("bitcast", value, LONG)?;
                self.cast("inttoptr", &address, ty)
            }
            (Type::Number(_), _) => self.cast("inttoptr", value, ty),
            (_, Type::Number(to)) if to.lanes > 1 => {
                let address = self.cast("ptrtoint", value, LONG)?;
                self.cast("bitcast", &address, to)
            }
            (_, Type::Number(_)) => self.cast("ptrtoint", value, ty),
            (Type::Pointer { .. }, Type::Pointer { space, .. }) => self.move_to(value, space),
            // Compilers make a null event or reservation from an integer, through a pointer.
            _ => {
                let address = self.cast("ptrtoint", value, LONG)?;
                self.cast("inttoptr", &address, ty)
            }
        }
    }
}

pub fn rounding_suffix(mode: Option<FPRoundingMode>) -> &'static str {
    mode.map_or("", |mode| ["_rte", "_rtz", "_rtp", "_rtn"][mode as usize])
}

fn type_name(ty: Number, is_signed: bool) -> String {
    let scalar = match (ty.is_float, ty.bits) {
        (true, _) => ty.scalar().to_string(),
        (false, 8) => "char".to_owned(),
        (false, 16) => "short".to_owned(),
        (false, 32) => "int".to_owned(),
        (false, _) => "long".to_owned(),
    };
    let sign = if ty.is_float || is_signed { "" } else { "u" };
    if ty.lanes == 1 { format!("{sign}{scalar}") } else { format!("{sign}{scalar}{}", ty.lanes) }
}
