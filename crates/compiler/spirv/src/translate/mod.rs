//! Translates a module to the text of portable IR, in one pass over its declarations and one over each function.
//!
//! The translator checks what it must understand. Other faults, such as operands of unequal types, come through as
//! faults of the IR, so the caller must verify that.
//!
//! A module may declare capabilities that the device lacks. Then a fault spoils only the type, variable or function that
//! has it, and what uses those: see [`refusals`].

mod annotations;
mod arithmetic;
mod atomics;
mod builder;
mod calls;
mod composites;
mod constants;
mod control;
mod conversions;
mod dispatch;
mod enqueue;
mod extended;
mod folding;
mod functions;
mod groups;
mod images;
mod intel;
mod kernels;
mod memory;
mod pipes;
mod preamble;
mod refusals;
mod types;
mod value;
mod variables;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use spirv::{BuiltIn, Op};

use self::annotations::Annotations;
pub use self::annotations::HOST_ACCESS;
use self::builder::Body;
use self::functions::Function;
use self::preamble::Preamble;
pub use self::refusals::REFUSAL;
use self::types::Types;
use self::value::Value;
use crate::binary::{self, Id, Instruction, LongOperands};
use crate::{Result, inspect};

const TARGET: &str = r#"
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64"
attributes #0 = { convergent nounwind }
"#;

/// `constants` holds the bytes of specialisation constants by id, and `features` the device's OpenCL C features and
/// extensions.
pub fn translate(words: &[u32], constants: &[(u32, &[u8])], features: &[String]) -> Result<String> {
    inspect::check(words)?;
    let mut instructions = binary::instructions(words).collect::<Result<Vec<_>>>()?;
    let long_operands = LongOperands::of(&instructions);
    long_operands.join(&mut instructions);
    let first_function = instructions.iter().position(|instruction| instruction.op == Op::Function);
    let (declarations, functions) = instructions.split_at(first_function.unwrap_or(instructions.len()));
    let mut translator = Translator {
        preamble: Preamble::new(binary::version(words)?, features)?,
        specializations: constants.iter().copied().collect(),
        text: TARGET.to_owned(),
        ..Translator::default()
    };
    for instruction in declarations {
        if let Err(cause) = instruction.read(|instruction| translator.declaration(instruction)) {
            translator.refuse_declaration(*instruction, cause)?;
        }
    }
    translator.functions(functions)?;
    translator.kernels()?;
    translator.block_kernels()?;
    Ok(translator.finish())
}

#[derive(Default)]
struct Translator<'a> {
    preamble: Preamble<'a>,
    annotations: Annotations,
    specializations: HashMap<u32, &'a [u8]>,
    types: Types,
    /// Constants and the addresses of variables.
    globals: HashMap<Id, Value>,
    /// The type of what each built-in variable holds.
    built_in_variables: HashMap<Id, (BuiltIn, Id)>,
    functions: HashMap<Id, Function>,
    /// The functions that are enqueued on the device.
    blocks: BTreeSet<Id>,
    /// The declarations of the built-in functions that are called, by symbol.
    called: BTreeMap<String, String>,
    /// The function being translated. Outside one, operations make constant expressions.
    body: Option<Body>,
    text: String,
    /// An upper estimate of the text that has been asked for.
    spent: u64,
}

impl<'a> Translator<'a> {
    fn declaration(&mut self, instruction: &mut Instruction<'a>) -> Result<()> {
        match instruction.op {
            _ if self.preamble.is_ignored(*instruction) => Ok(()),
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => Ok(()),
            Op::Variable => self.global_variable(instruction),
            Op::ConstantFunctionPointerINTEL => Err(invalid!("pointers to functions are not supported")),
            Op::TypeForwardPointer => self.types.announce_pointer(instruction),
            Op::Undef => self.constant(instruction),
            op if op.is_type() => self.declare_type(instruction),
            op if op.is_constant() => self.constant(instruction),
            op if op.is_annotation() || op.is_debug() => self.annotations.add(instruction),
            _ => self.preamble.add(instruction),
        }
    }

    fn finish(mut self) -> String {
        for function in self.functions.values() {
            self.called.remove(&*function.symbol);
        }
        self.text.extend(self.called.into_values());
        self.text
    }
}
