//! Brings what Clang wrote into the form of portable IR.

use ferrocl_abi::message::Dialect;
use ferrocl_llvm::{Builder, Linkage, Module, Value};

use super::assembly;
use crate::front::options::Language;
use crate::middle::prepare::conversions;
use crate::portable::{self, HIDDEN, PTX, UNIFORM_GROUPS};

pub fn tidy(module: Module, language: Language, dialect: &Dialect) {
    for function in module.functions() {
        // Each file has its own copy of an `inline` function, and they are all alike.
        if matches!(function.linkage(), Linkage::LLVMAvailableExternallyLinkage | Linkage::LLVMWeakAnyLinkage) {
            function.set_linkage(Linkage::LLVMWeakODRLinkage);
        }
        // The initializer kernel of the whole program calls the constructors of each of its files.
        if function.name().starts_with("_GLOBAL__") {
            function.set_calling_convention(portable::C_CONVENTION);
        }
        if let Some(name) = function.name().strip_prefix("__dtor_") {
            pass_object_to_destructor(function, name);
        }
    }
    let instructions = || module.instructions();
    instructions().for_each(settle_cast);
    instructions().for_each(assembly::remove_if_empty);
    if !dialect.has_inline_ptx() {
        instructions().filter(|at| at.inline_assembly().is_some()).for_each(|call| call.remove_property(PTX));
    }
    for kernel in portable::kernels(module) {
        if language < Language::C20 {
            kernel.set_property(UNIFORM_GROUPS, "");
        }
        // The kernel of an enqueued block has no source of its own.
        if kernel.description("kernel_arg_addr_space").is_none() {
            kernel.set_property(HIDDEN, "");
            kernel.set_linkage(Linkage::LLVMInternalLinkage);
        }
    }
}

/// Clang's casts saturate to their own type, which is not the rule for a narrow one.
fn settle_cast(at: Value) {
    if let Some(is_signed) = conversions::saturating_sign(at) {
        at.replace_and_erase(conversions::to_integer(&Builder::before(at), at.operand(0), at.ty(), is_signed));
    }
}

/// Clang passes a null pointer of the wrong type to the destructor of a global object. It does name the calling stub
/// after the object.
fn pass_object_to_destructor(stub: Value, name: &str) {
    let Some(object) = stub.module().variables().into_iter().find(|variable| variable.name() == name) else { return };
    for call in stub.instructions() {
        if let Some([this]) = call.callee().map(Value::parameters).as_deref()
            && this.ty().is_pointer()
            && call.operand(0).is_zero()
        {
            let same_space = this.ty() == object.ty();
            call.set_operand(0, if same_space { object } else { Builder::before(call).reinterpret(object, this.ty()) });
        }
    }
}
