//! What each kernel reaches, and the checks that need the whole program.

use std::collections::{HashMap, HashSet};

use ferrocl_llvm::{Module, Opcode, Value};

use crate::middle::builtins::is_provided;
use crate::native::demangle;
use crate::portable;

pub struct Graph {
    references: HashMap<Value, Vec<Value>>,
}

impl Graph {
    /// Fails if a kernel needs what nothing defines, or cannot be flattened into one function.
    pub fn checked(module: Module) -> Result<Self, String> {
        if !module.assembly().trim().is_empty() {
            return Err("the program has assembly outside its functions".into());
        }
        let globals = module.functions().into_iter().chain(module.variables());
        let graph = Self { references: globals.map(|global| (global, portable::references(global))).collect() };
        let reached = graph.reached(&portable::kernels(module));
        graph.check_definitions(&reached)?;
        let mut finished = HashMap::new();
        for &function in reached.iter().filter(|global| global.is_function()) {
            check_calls(function, &mut Vec::new(), &mut finished)?;
        }
        Ok(graph)
    }

    /// The roots, and all functions and variables that they need.
    pub fn reached(&self, roots: &[Value]) -> Vec<Value> {
        let mut found = roots.to_vec();
        let mut seen: HashSet<_> = roots.iter().copied().collect();
        let mut next = 0;
        while let Some(global) = found.get(next) {
            found.extend(self.references[global].iter().filter(|&&used| seen.insert(used)));
            next += 1;
        }
        found
    }

    fn check_definitions(&self, reached: &[Value]) -> Result<(), String> {
        let mut reported = HashSet::new();
        let mut errors = Vec::new();
        for &user in reached {
            for &used in self.references[&user].iter().filter(|used| used.is_declaration()) {
                if !(used.is_function() && is_provided(used)) && reported.insert(used) {
                    errors.push(format!("`{}` uses `{}`, which is not defined", source_name(user), source_name(used)));
                }
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors.join("\nerror: ")) }
    }
}

/// `finished` is false for the functions on `path`.
fn check_calls(function: Value, path: &mut Vec<Value>, finished: &mut HashMap<Value, bool>) -> Result<(), String> {
    match finished.get(&function) {
        Some(true) => return Ok(()),
        Some(false) => {
            let cycle = path.iter().skip_while(|&&caller| caller != function).chain([&function]);
            let names: Vec<_> = cycle.map(|&member| format!("`{}`", source_name(member))).collect();
            return Err(format!("OpenCL does not allow recursion: {}", names.join(" calls ")));
        }
        None => finished.insert(function, false),
    };
    path.push(function);
    check_instructions(function)?;
    for call in function.instructions().into_iter().filter(|instruction| instruction.is(Opcode::LLVMCall)) {
        let Some(callee) = call.callee() else {
            if call.property(portable::PTX).is_some() {
                continue;
            }
            return Err(format!("`{}` uses inline assembly or calls through a pointer", source_name(function)));
        };
        if call.called_type() != callee.content_type() {
            let (caller, callee) = (source_name(function), source_name(callee));
            return Err(format!("`{caller}` calls `{callee}` with other types than its definition has"));
        }
        check_calls(callee, path, finished)?;
    }
    path.pop();
    finished.insert(function, true);
    Ok(())
}

/// Refuses the extensions of C for which no device has code.
fn check_instructions(function: Value) -> Result<(), String> {
    for at in function.instructions() {
        let construct = match at.opcode() {
            Some(Opcode::LLVMCallBr) => "`asm goto`",
            Some(Opcode::LLVMIndirectBr) => "a computed `goto`",
            Some(Opcode::LLVMAlloca) if !at.operand(0).is_constant() => "private memory whose size is not a constant",
            _ => continue,
        };
        return Err(format!("`{}` uses {construct}", source_name(function)));
    }
    Ok(())
}

pub fn source_name(global: Value) -> String {
    demangle(&global.name()).replace(portable::KERNEL_BODY, "")
}
