//! Checks the operands of inline PTX, and gathers the statements in the [`PTX_PROBE`].
//!
//! Only NVIDIA's assembler can judge the instructions, and a fault in one must fail the build. The probe lets the
//! driver ask it without compiling every kernel, most of which a program such as hashcat never launches.

use std::collections::HashSet;

use ferrocl_abi::program::PTX_PROBE;
use ferrocl_llvm::{Builder, Module, Value};

use crate::middle::ptx::{self, Statement};
use crate::portable::{GLOBAL, HIDDEN, KERNEL_CONVENTION, PTX};

pub fn add(module: Module) -> Result<(), String> {
    let mut statements: Vec<_> = ptx::statements(module).collect();
    if statements.is_empty() {
        return Ok(());
    }
    statements.iter().try_for_each(Statement::check)?;
    let mut seen = HashSet::new();
    statements.retain(|it| {
        let operands: Vec<_> = it.call.arguments().into_iter().map(literal).collect();
        seen.insert((it.text.clone(), it.constraints.clone(), it.call.called_type(), operands))
    });

    let context = module.context();
    let probe = module.add_function(PTX_PROBE, context.void().function(&[]));
    probe.set_calling_convention(KERNEL_CONVENTION);
    probe.set_property(HIDDEN, "");
    let builder = context.builder();
    builder.move_to_end(context.append_block(probe, ""));
    for statement in &statements {
        // A statement that declares a name outside braces fails only where it is inlined twice.
        for _ in 0..2 {
            repeat(&builder, statement);
        }
    }
    builder.ret(None);
    Ok(())
}

fn literal(value: Value) -> Option<Value> {
    (value.as_int().is_some() || value.as_float().is_some()).then_some(value)
}

fn repeat(builder: &Builder, statement: &Statement) {
    let unknown = |like: Value| {
        let loaded = builder.load(like.ty(), builder.context().pointer(GLOBAL).zero());
        loaded.set_volatile(true);
        loaded
    };
    let operands: Vec<_> =
        statement.call.arguments().into_iter().map(|given| literal(given).unwrap_or_else(|| unknown(given))).collect();
    let copy = builder.assembly(&statement.text, &statement.constraints, true, statement.call.ty(), &operands);
    copy.set_property(PTX, &statement.source);
}
