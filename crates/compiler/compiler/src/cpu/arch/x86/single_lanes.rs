//! Turns each masked store of one known lane into a scalar store.
//!
//! LLVM 22 does the same in instruction selection. But with AVX-512 it has by then merged a truncation into the store,
//! and it writes the whole of the wider element.

use ferrocl_llvm::{Builder, Module, Value};

pub fn scalarize_stores(module: Module) {
    let is_masked_store = |function: &Value| function.name().starts_with("llvm.masked.store.");
    for store in module.functions().into_iter().filter(is_masked_store).flat_map(Value::users) {
        let [data, address, mask] = [0, 1, 2].map(|index| store.operand(index));
        let Some(lane) = only_lane(mask) else { continue };
        let builder = Builder::before(store);
        let address = builder.gep(data.ty().scalar(), address, &[builder.context().i32(lane.into())]);
        builder.store(builder.lane(data, lane), address).aligned(1);
        store.erase();
    }
}

fn only_lane(mask: Value) -> Option<u32> {
    if !mask.is_constant() {
        return None;
    }
    let is_set = |&lane: &u32| mask.member(lane).is_none_or(|bit| !bit.is_zero() && !bit.is_undefined());
    let lanes: Vec<_> = (0..mask.ty().length() as u32).filter(is_set).collect();
    if let [lane] = lanes[..] { Some(lane) } else { None }
}
