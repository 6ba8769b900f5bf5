//! A statement of inline PTX in portable IR, and the rules for its operands.

use ferrocl_llvm::{Module, Type, Value};

use crate::portable::{LOCAL, PTX};

pub struct Statement {
    pub call: Value,
    /// As LLVM has it: an operand is `$0` or `${0}`.
    pub text: String,
    pub constraints: String,
    /// Its file and line.
    pub source: String,
}

/// Where an operand goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constraint {
    Register {
        bits: u32,
    },
    Immediate,
    /// An input that shares the register of an output.
    Tied,
}

pub fn statements(module: Module) -> impl Iterator<Item = Statement> {
    module.instructions().filter_map(Statement::of)
}

impl Statement {
    pub fn of(call: Value) -> Option<Self> {
        let (text, constraints) = call.inline_assembly()?;
        Some(Self { call, text, constraints, source: call.property(PTX)? })
    }

    pub fn clobbers_memory(&self) -> bool {
        self.constraints.contains("~{memory}")
    }

    /// Those of the outputs come first.
    fn codes(&self) -> impl Iterator<Item = &str> {
        self.constraints.split(',').filter(|code| !code.is_empty() && !code.starts_with('~'))
    }

    /// The call's arguments, for a statement that has passed [`Self::check`].
    pub fn inputs(&self) -> impl Iterator<Item = (Value, Constraint)> {
        let constraints = self.codes().filter(|code| !code.starts_with('=')).filter_map(Constraint::parse);
        self.call.arguments().into_iter().zip(constraints)
    }

    /// LLVM's back end would crash on an operand that does not fit its register, or would print half of it.
    pub fn check(&self) -> Result<(), String> {
        let result = self.call.ty();
        let outputs = match result {
            _ if result.is_void() => Vec::new(),
            _ if result.is_struct() => (0..result.length() as u32).map(|index| result.member(index)).collect(),
            _ => vec![result],
        };
        let types = outputs.into_iter().chain(self.call.arguments().into_iter().map(Value::ty));
        for (number, (code, ty)) in self.codes().zip(types).enumerate() {
            let name = code.trim_start_matches(['=', '&', '%']);
            let fault = match Constraint::parse(name) {
                None => format!("has the constraint `{}`, which PTX lacks", name.trim_start_matches('*')),
                Some(Constraint::Register { bits }) if !fits(ty, bits, code.starts_with('=')) => {
                    format!("does not fit the {bits} bits of its constraint `{name}`")
                }
                Some(_) => continue,
            };
            return Err(self.fault(number, &fault));
        }
        Ok(())
    }

    pub fn fault(&self, operand: usize, cause: &str) -> String {
        format!("{}: operand {operand} of the inline PTX {cause}", self.source)
    }

    pub fn output_count(&self) -> usize {
        self.codes().filter(|code| code.starts_with('=')).count()
    }
}

impl Constraint {
    /// A code may offer an immediate beside a register.
    fn parse(code: &str) -> Option<Self> {
        let code = code.trim_start_matches('%');
        Some(match code.trim_matches(['n', 'i']) {
            "" => Self::Immediate,
            "h" | "c" => Self::Register { bits: 16 },
            "r" | "f" => Self::Register { bits: 32 },
            "l" | "d" => Self::Register { bits: 64 },
            _ if code.parse::<u32>().is_ok() => Self::Tied,
            _ => return None,
        })
    }
}

/// An integer input of another width is converted, and so is a pointer to local memory, which is a short offset.
fn fits(ty: Type, bits: u32, is_output: bool) -> bool {
    if ty.is_int() {
        return !is_output || ty.bits() <= bits;
    }
    let is_short_pointer = ty.is_pointer() && ty.address_space() == LOCAL && bits == 32 && !is_output;
    is_short_pointer || (ty.is_scalar() || ty.is_vector()) && ty.bits() == bits
}
