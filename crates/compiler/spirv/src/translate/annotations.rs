//! The names and decorations that change a translation. The hints are dropped.

use std::collections::HashMap;
use std::rc::Rc;

use spirv::{BuiltIn, Decoration, FPFastMathMode, FPRoundingMode, FunctionParameterAttribute, LinkageType, Op};

use crate::binary::{Id, Instruction};
use crate::{Error, Result};

/// The metadata of a variable that the host may name: that name, whether it may read, and whether it may write.
pub const HOST_ACCESS: &str = "ferrocl.host_access";

/// Decorations of `SPV_INTEL_global_variable_decorations`. The last two are for FPGAs.
const HOST_ACCESS_INTEL: u32 = 6147;
const INIT_MODE_INTEL: u32 = 6148;
const IMPLEMENT_IN_CSR_INTEL: u32 = 6149;

/// From here on, numbers belong to extensions.
pub const FIRST_OF_EXTENSIONS: u32 = 4096;

#[derive(Clone)]
pub struct HostAccess {
    pub name: Rc<str>,
    pub reads: bool,
    pub writes: bool,
}

#[derive(Clone, Default)]
pub struct Decorations {
    /// A decoration that might change a result, and that the translator does not know.
    unknown: Option<u32>,
    pub host_access: Option<HostAccess>,
    pub linkage: Option<(Rc<str>, LinkageType)>,
    pub built_in: Option<BuiltIn>,
    pub specialization: Option<u32>,
    pub alignment: Option<u32>,
    pub rounding: Option<FPRoundingMode>,
    pub fast_math: Option<FPFastMathMode>,
    /// The error that a result may have, in units of the last place.
    max_error: Option<f32>,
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

    pub fn check_known(&self, id: Id) -> Result<()> {
        self.decorations.get(&id).and_then(|all| all.unknown).map_or(Ok(()), |number| Err(unknown(id, number)))
    }

    /// Fails if the module wants a result to be closer than the `ulps` that OpenCL allows it.
    pub fn check_error(&self, id: Id, ulps: f32) -> Result<()> {
        match self.decorations.get(&id).and_then(|all| all.max_error) {
            Some(wanted) if wanted < ulps => Err(invalid!("an error of at most {wanted} ulp is not supported")),
            _ => Ok(()),
        }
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
        let number = instruction.word()?;
        match (Decoration::from_u32(number), number) {
            (Some(decoration), _) => return self.add_known(decoration, instruction),
            (None, HOST_ACCESS_INTEL) => {
                let (access, name) = (instruction.word()?, instruction.string()?.into());
                let (reads, writes) = (matches!(access, 0 | 2), matches!(access, 1 | 2));
                self.host_access = Some(HostAccess { name, reads, writes });
            }
            (None, INIT_MODE_INTEL | IMPLEMENT_IN_CSR_INTEL) => {}
            (None, _) => self.unknown = Some(number),
        }
        Ok(())
    }

    fn add_known(&mut self, decoration: Decoration, instruction: &mut Instruction) -> Result<()> {
        match decoration {
            Decoration::HostAccessINTEL => {
                let (access, name) = (instruction.word()?, instruction.string()?.into());
                self.host_access = Some(HostAccess { name, reads: access & 1 != 0, writes: access & 2 != 0 });
            }
            Decoration::LinkageAttributes => {
                self.linkage = Some((instruction.string()?.into(), instruction.choice(LinkageType::from_u32)?));
            }
            Decoration::BuiltIn => self.built_in = Some(instruction.choice(BuiltIn::from_u32)?),
            Decoration::SpecId => self.specialization = Some(instruction.word()?),
            Decoration::Alignment => self.alignment = alignment(instruction.word()?)?,
            Decoration::FPRoundingMode => self.rounding = Some(instruction.choice(FPRoundingMode::from_u32)?),
            Decoration::FPFastMathMode => self.fast_math = Some(instruction.choice(FPFastMathMode::from_bits)?),
            Decoration::FPMaxErrorDecorationINTEL => self.max_error = Some(f32::from_bits(instruction.word()?)),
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
            Decoration::AliasScopeINTEL
            | Decoration::NoAliasINTEL
            | Decoration::CacheControlLoadINTEL
            | Decoration::CacheControlStoreINTEL
            | Decoration::ReferencedIndirectlyINTEL
            | Decoration::UserSemantic => {}
            _ if decoration as u32 >= FIRST_OF_EXTENSIONS => self.unknown = Some(decoration as u32),
            _ => {}
        }
        Ok(())
    }

    fn join(&mut self, group: &Self) {
        *self = Self {
            unknown: self.unknown.or(group.unknown),
            host_access: self.host_access.take().or_else(|| group.host_access.clone()),
            linkage: self.linkage.take().or_else(|| group.linkage.clone()),
            built_in: self.built_in.or(group.built_in),
            specialization: self.specialization.or(group.specialization),
            alignment: self.alignment.or(group.alignment),
            rounding: self.rounding.or(group.rounding),
            fast_math: self.fast_math.or(group.fast_math),
            max_error: self.max_error.or(group.max_error),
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

fn unknown(id: Id, number: u32) -> Error {
    let name = Decoration::from_u32(number).map_or(number.to_string(), |decoration| format!("{decoration:?}"));
    invalid!("the decoration {name} of %{id} is not supported")
}

/// Some producers write zero where they know none.
pub fn alignment(bytes: u32) -> Result<Option<u32>> {
    match bytes {
        0 => Ok(None),
        _ if bytes.is_power_of_two() => Ok(Some(bytes)),
        _ => Err(invalid!("the alignment {bytes} is not a power of two")),
    }
}
