//! Settles how accesses to local memory are aligned.
//!
//! Kernels cast local arrays to vectors at any element, and most GPUs forgive that. An index into an array of vectors
//! would be rounded down instead, so a vector counts as aligned only as far as its arithmetic shows.

use ferrocl_llvm::Value;
use ferrocl_spmd::Placement;

use super::access::Access;
use crate::portable::LOCAL;

const WIDEST_ACCESS: u32 = 16;

pub fn settle_local(function: Value) {
    let module = function.module();
    let is_local = |value: &Value| value.ty().address_space() == LOCAL;
    // This lets neighbouring elements be read together, and costs no padding.
    for variable in module.variables().into_iter().filter(is_local) {
        if module.size_of(variable.content_type()).is_multiple_of(WIDEST_ACCESS.into()) {
            variable.aligned(variable.alignment().max(WIDEST_ACCESS));
        }
    }
    for at in function.instructions() {
        let Some(access) = Access::of(at).filter(|access| access.ty().is_vector()) else { continue };
        let Placement { objects, alignment } = Placement::of(access.pointer);
        if objects.iter().any(is_local) {
            let of_element = module.alignment_of(access.ty().element());
            at.aligned(at.alignment().min(alignment.clamp(of_element.into(), 128) as u32));
        }
    }
}
