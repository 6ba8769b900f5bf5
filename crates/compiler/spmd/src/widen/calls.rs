//! Widens calls of pure functions that were not inlined, such as the rare paths of the math functions.
//!
//! Each function is widened once for the kernel, and takes vectors and a mask. Otherwise the call would run lane by lane.

use ferrocl_llvm::sys::LLVMCallConv;
use ferrocl_llvm::{Linkage, Place, Value, pipeline};

use super::serial::leaf_types;
use super::{Emitter, Library};
use crate::analysis::effect::{Effect, effect};
use crate::analysis::shape::{Shape, Shapes};
use crate::analysis::stride::Stride;
use crate::analysis::{Body, Plan};
use crate::gang::Gang;

impl Emitter<'_> {
    pub(super) fn emit_call(&mut self, call: Value) {
        let Some(function) = call
            .callee()
            .filter(|_| pipeline::allows("widen-calls"))
            .and_then(|callee| self.library.vector_form(callee, self.gang.lanes))
        else {
            return self.emit_for_each_item(call);
        };
        let per_row = self.shape(call).per_row;
        let mut leaves = vec![Vec::new(); leaf_types(call.ty()).len()];
        for part in self.parts(per_row) {
            let vectors = |argument: Value| (0..leaf_types(argument.ty()).len()).map(move |leaf| (argument, leaf));
            let mut arguments: Vec<_> = call
                .arguments()
                .into_iter()
                .flat_map(vectors)
                .map(|(value, leaf)| self.leaf(value, leaf, part))
                .collect();
            arguments.push(self.demand(part, per_row));
            let result = self.builder.call(function, &arguments);
            for (leaf, vectors) in (0..).zip(&mut leaves) {
                vectors.push(self.builder.member(result, leaf));
            }
        }
        self.set_leaves(call, leaves);
    }
}

impl Library {
    pub fn vector_form(&self, scalar: Value, lanes: u32) -> Option<Value> {
        if let Some(&known) = self.widened.borrow().get(&(scalar, lanes)) {
            return known;
        }
        let only_reads = |instruction| !matches!(effect(instruction), Effect::Store | Effect::Other);
        let only_computes = !scalar.is_declaration() && scalar.instructions().into_iter().all(only_reads);
        let widened = if only_computes { Some(self.widen(scalar, lanes)) } else { None };
        self.widened.borrow_mut().insert((scalar, lanes), widened);
        widened
    }

    fn widen(&self, scalar: Value, lanes: u32) -> Value {
        let context = scalar.context();
        let vectors = |ty| leaf_types(ty).into_iter().map(|leaf| leaf.vector(lanes));
        let mut parameters: Vec<_> =
            scalar.parameters().into_iter().flat_map(|parameter| vectors(parameter.ty())).collect();
        parameters.push(context.int(1).vector(lanes));
        let result = context.structure(&vectors(scalar.content_type().result()).collect::<Vec<_>>(), false);
        let function = scalar.add_derived_function(&format!("{}.{lanes}", scalar.name()), result.function(&parameters));
        function.set_linkage(Linkage::LLVMInternalLinkage);
        function.set_calling_convention(LLVMCallConv::LLVMFastCallConv as u32);
        for attribute in ["memory", "nounwind", "willreturn", "noinline"] {
            function.add_attribute(Place::Function, attribute, 0);
        }

        let varying = Shape { stride: Stride::Varying, per_row: false };
        let body = Body::new(scalar, &[]);
        let given = Shapes(scalar.parameters().into_iter().map(|parameter| (parameter, varying)).collect());
        let plan = Plan::new(&body, Gang::vector(lanes), &given);
        let builder = context.builder();
        builder.move_to_end(context.append_block(function, ""));
        let mut arguments = function.parameters().into_iter();
        let mut emitter = Emitter::new(&builder, &body, &plan, self, None, &[])
            .with_mask(arguments.next_back().into_iter().collect());
        for parameter in scalar.parameters() {
            emitter.set_leaves(
                parameter,
                arguments.by_ref().take(leaf_types(parameter.ty()).len()).map(|vector| vec![vector]).collect(),
            );
        }
        let leaves = emitter.run();
        builder.ret(Some(
            (0..).zip(leaves).fold(result.poison(), |all, (index, leaf)| builder.with_member(all, leaf, index)),
        ));
        function
    }
}
