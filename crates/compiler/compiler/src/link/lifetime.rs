//! The hidden kernels that run C++ constructors and destructors.

use ferrocl_llvm::{Builder, Linkage, Module, Value};

use crate::portable::{GLOBAL, HIDDEN, KERNEL_CONVENTION};

const INITIALIZER: &str = "__ferrocl_initialize";
const FINALIZER: &str = "__ferrocl_finalize";

pub struct Kernels {
    /// It may still be empty.
    pub initializer: Value,
    pub finalizer: Option<Value>,
}

impl Kernels {
    pub fn gather(module: Module) -> Self {
        let builder = start_kernel(module, INITIALIZER);
        for constructor in listed(module, "llvm.global_ctors") {
            builder.call(constructor, &[]);
        }
        builder.ret(None);
        Self { initializer: builder.block().function(), finalizer: finalizer(module) }
    }
}

fn start_kernel(module: Module, name: &str) -> Builder {
    let context = module.context();
    let kernel = module.add_function(name, context.void().function(&[]));
    kernel.set_calling_convention(KERNEL_CONVENTION);
    kernel.set_property(HIDDEN, "");
    let builder = context.builder();
    builder.move_to_end(context.append_block(kernel, ""));
    builder
}

/// The functions of a list of `{ priority, function, data }`, by priority.
fn listed(module: Module, name: &str) -> Vec<Value> {
    let list = module.variables().into_iter().find(|variable| variable.name() == name).and_then(Value::initializer);
    let mut entries: Vec<_> = list.into_iter().flat_map(Value::operands).collect();
    entries.sort_by_key(|entry| entry.member(0).and_then(Value::as_unsigned));
    entries.into_iter().filter_map(|entry| as_procedure(entry.member(1)?)).collect()
}

fn as_procedure(pointer: Value) -> Option<Value> {
    if pointer.constant_opcode().is_some() {
        return as_procedure(pointer.operand(0));
    }
    (pointer.is_function() && pointer.parameters().is_empty()).then_some(pointer)
}

/// Clang registers a destructor with `atexit` once the object is made, which for a `static` one may be never. Each
/// registration becomes a flag, and the finalizer calls the destructors whose flags are set.
fn finalizer(module: Module) -> Option<Value> {
    let atexit = module.function("atexit").filter(|function| function.is_declaration());
    let registrations: Vec<_> = match atexit {
        Some(_) => module.instructions().collect(),
        None => Vec::new(),
    };
    let registered = registrations.into_iter().filter(|call| call.callee() == atexit && call.arguments().len() == 1);
    let registered: Vec<_> = registered.filter_map(|call| Some((call, as_procedure(call.operand(0))?))).collect();
    let listed = listed(module, "llvm.global_dtors");
    if registered.is_empty() && listed.is_empty() {
        return None;
    }
    let builder = start_kernel(module, FINALIZER);
    let byte = module.context().int(8);
    for (call, destructor) in registered.into_iter().rev() {
        let flag = module.add_variable("constructed", byte, GLOBAL);
        flag.set_initializer(byte.zero());
        flag.set_linkage(Linkage::LLVMInternalLinkage);
        Builder::before(call).store(byte.constant(1), flag);
        if call.is_used() {
            call.replace_uses(call.ty().zero());
        }
        call.erase();

        let (destroy, next) = (builder.new_block(""), builder.new_block(""));
        builder.branch(builder.is_not_zero(builder.load(byte, flag)), destroy, next);
        builder.move_to_end(destroy);
        builder.call(destructor, &[]);
        builder.jump(next);
        builder.move_to_end(next);
    }
    for destructor in listed.into_iter().rev() {
        builder.call(destructor, &[]);
    }
    builder.ret(None);
    Some(builder.block().function())
}
