//! The names and decorations that change a translation. The others are hints, and are dropped.

use std::collections::HashMap;
use std::rc::Rc;

use spirv::{BuiltIn, Decoration, FPFastMathMode, FPRoundingMode, FunctionParameterAttribute, LinkageType, Op};

use crate::Result;
use crate::binary::{Id, Instruction};

#[derive(Clone, Default)]
pub struct Decorations {
    pub linkage: Option<(Rc<str>, LinkageType)>,
    pub built_in: Option<BuiltIn>,
    pub specialization: Option<u32>,
    pub alignment: Option<u32>,
    pub rounding: Option<FPRoundingMode>,
    pub fast_math: Option<FPFastMathMode>,
    pub saturated: bool,
    pub no_signed_wrap: bool,
    pub no_unsigned_wrap: bool,
    pub packed: bool,
    pub constant: bool,
    pub volatile: bool,
    pub restrict: bool,
    pub by_value: bool,
}

#[derive(Default)]
pub struct Annotations {
    decorations: HashMap<Id, Decorations>,
    pub names: HashMap<Id, String>,
    /// What compilers record in an `OpString` of the form `kernel_arg_type.KERNEL.TYPE,TYPE,`, by kernel.
    pub argument_types: HashMap<String, String>,
}

impl Annotations {
    pub fn of(&self, id: Id) -> Decorations {
        self.decorations.get(&id).cloned().unwrap_or_default()
    }

    pub fn add(&mut self, instruction: &mut Instruction) -> Result<()> {
        match instruction.op {
            Op::Name => _ = self.names.insert(instruction.word()?, instruction.string()?),
            Op::String => {
                let (_, text) = (instruction.word()?, instruction.string()?);
                let record = text.strip_prefix("kernel_arg_type.").and_then(|rest| rest.split_once('.'));
                self.argument_types.extend(record.map(|(kernel, types)| (kernel.to_owned(), types.to_owned())));
            }
            Op::Decorate => self.decorations.entry(instruction.word()?).or_default().add(instruction)?,
            Op::GroupDecorate => {
                let group = self.of(instruction.word()?);
                for &target in instruction.rest() {
                    self.decorations.entry(target).or_default().join(&group);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Decorations {
    fn add(&mut self, instruction: &mut Instruction) -> Result<()> {
        match instruction.choice(Decoration::from_u32)? {
            Decoration::LinkageAttributes => {
                self.linkage = Some((instruction.string()?.into(), instruction.choice(LinkageType::from_u32)?));
            }
            Decoration::BuiltIn => self.built_in = Some(instruction.choice(BuiltIn::from_u32)?),
            Decoration::SpecId => self.specialization = Some(instruction.word()?),
            Decoration::Alignment => self.alignment = Some(alignment(instruction.word()?)?),
            Decoration::FPRoundingMode => self.rounding = Some(instruction.choice(FPRoundingMode::from_u32)?),
            Decoration::FPFastMathMode => self.fast_math = Some(instruction.choice(FPFastMathMode::from_bits)?),
            Decoration::SaturatedConversion => self.saturated = true,
            Decoration::NoSignedWrap => self.no_signed_wrap = true,
            Decoration::NoUnsignedWrap => self.no_unsigned_wrap = true,
            Decoration::CPacked => self.packed = true,
            Decoration::Constant => self.constant = true,
            Decoration::Volatile => self.volatile = true,
            Decoration::Restrict => self.restrict = true,
            Decoration::FuncParamAttr => match instruction.choice(FunctionParameterAttribute::from_u32)? {
                FunctionParameterAttribute::ByVal => self.by_value = true,
                FunctionParameterAttribute::NoAlias => self.restrict = true,
                FunctionParameterAttribute::NoWrite => self.constant = true,
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn join(&mut self, group: &Self) {
        *self = Self {
            linkage: self.linkage.take().or_else(|| group.linkage.clone()),
            built_in: self.built_in.or(group.built_in),
            specialization: self.specialization.or(group.specialization),
            alignment: self.alignment.or(group.alignment),
            rounding: self.rounding.or(group.rounding),
            fast_math: self.fast_math.or(group.fast_math),
            saturated: self.saturated | group.saturated,
            no_signed_wrap: self.no_signed_wrap | group.no_signed_wrap,
            no_unsigned_wrap: self.no_unsigned_wrap | group.no_unsigned_wrap,
            packed: self.packed | group.packed,
            constant: self.constant | group.constant,
            volatile: self.volatile | group.volatile,
            restrict: self.restrict | group.restrict,
            by_value: self.by_value | group.by_value,
        };
    }
}

pub fn alignment(bytes: u32) -> Result<u32> {
    if bytes.is_power_of_two() { Ok(bytes) } else { Err(invalid!("the alignment {bytes} is not a power of two")) }
}
