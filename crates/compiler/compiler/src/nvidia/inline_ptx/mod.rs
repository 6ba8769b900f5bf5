//! Tells LLVM and the other passes what each statement of inline PTX may do.
//!
//! Programs leave out `volatile` and the `memory` clobber wherever NVIDIA's compiler happens not to need them, as on a
//! warp shuffle or an atomic. So the [text](effect) decides, and a statement is free to move only if it is understood.

mod effect;

use ferrocl_abi::code::PTX_SOURCE_COMMENT;
use ferrocl_llvm::{Builder, Module, Place, Value};

pub use self::effect::Effect;
use crate::middle::ptx::{self, Constraint, Statement};
use crate::portable::PTX;

/// Values of LLVM's `memory` attribute.
const NO_MEMORY: u64 = 0;
const INACCESSIBLE_MEMORY: u64 = 0b1100;

fn effect_of(statement: &Statement) -> Effect {
    if statement.clobbers_memory() { Effect::Memory } else { effect::read(&statement.text).effect }
}

/// Whether `at` is inline PTX that has `effect`, or a wider one.
pub fn has(at: Value, effect: Effect) -> bool {
    Statement::of(at).is_some_and(|statement| effect_of(&statement) >= effect)
}

pub fn any_has(module: Module, effect: Effect) -> bool {
    module.instructions().any(|at| has(at, effect))
}

/// Writes each statement anew, with operands of the width of their registers and the attributes of its effect.
pub fn describe_effects(module: Module) {
    for statement in ptx::statements(module).collect::<Vec<_>>() {
        let (old, effect) = (statement.call, effect_of(&statement));
        let (builder, is_volatile) = (Builder::before(old), old.is_volatile_assembly());
        let inputs: Vec<_> =
            statement.inputs().map(|(input, constraint)| fitted(&builder, input, constraint)).collect();
        let is_ordered = is_volatile || effect > Effect::Arithmetic;
        let call = builder.assembly(&text_of(&statement), &statement.constraints, is_ordered, old.ty(), &inputs);
        call.set_property(PTX, &statement.source);
        let add = |attribute, value| call.add_attribute(Place::Function, attribute, value);
        add("nounwind", 0);
        match (effect, is_volatile) {
            (Effect::Arithmetic, false) => add("memory", NO_MEMORY),
            (Effect::Arithmetic, true) | (Effect::Thread, false) => add("memory", INACCESSIBLE_MEMORY),
            // A volatile read of the clock must stay between the accesses that it times.
            (Effect::Thread, true) | (Effect::Memory, _) => {}
        }
        if effect == Effect::Arithmetic {
            add("willreturn", 0);
        } else {
            add("convergent", 0);
            add("nomerge", 0);
        }
        if effect::read(&statement.text).leaves_names {
            add("noduplicate", 0);
        }
        if old.ty().is_void() { old.erase() } else { old.replace_and_erase(call) }
    }
}

fn fitted(builder: &Builder, input: Value, constraint: Constraint) -> Value {
    let (context, ty) = (builder.context(), input.ty());
    match constraint {
        Constraint::Register { bits } if ty.bits() != bits => {
            builder.resize(builder.reinterpret(input, context.int(ty.bits())), context.int(bits), false)
        }
        _ => input,
    }
}

fn text_of(statement: &Statement) -> String {
    // The assembler takes only ASCII, and LLVM would read a `$` as an operand.
    let is_plain = |character: char| character == ' ' || character.is_ascii_graphic() && character != '$';
    let source = statement.source.replace(|character| !is_plain(character), "?");
    // OpenCL's constant memory is global memory here.
    let text = statement.text.replace("ld.const.", "ld.global.").replace("cvta.const.", "cvta.global.");
    // The assembler names the line of the token after a missing semicolon, which must not be another statement's.
    let end = if effect::is_cut_short(&text) { "\n\t{}" } else { "" };
    format!("{PTX_SOURCE_COMMENT}{source}\n\t{text}{end}")
}

/// An immediate may become a constant only through inlining and unrolling, so this comes after them.
pub fn check_immediates(module: Module) -> Result<(), String> {
    for statement in ptx::statements(module) {
        let is_missing = |(input, constraint): (Value, _)| constraint == Constraint::Immediate && !input.is_constant();
        if let Some(index) = statement.inputs().position(is_missing) {
            return Err(statement.fault(statement.output_count() + index, "is not a constant"));
        }
    }
    Ok(())
}
