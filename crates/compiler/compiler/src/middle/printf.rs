//! Turns each call of `printf` into a record for the driver, which does the formatting.

use ferrocl_abi::launch::{Service, printf_descriptor};
use ferrocl_llvm::{Builder, Module, Type, Value};

use crate::portable::PRIVATE;

const HEADER_BYTES: u64 = 16;

pub fn pack_calls(module: Module) {
    for call in module.calls("printf").into_iter().filter(|user| user.callee().is_some()) {
        pack(module, call);
    }
}

fn pack(module: Module, call: Value) {
    let context = module.context();
    let arguments = call.arguments();
    let values: Vec<_> = arguments.iter().skip(1).copied().filter(|value| value.ty().scalar().is_scalar()).collect();
    let slot_bytes = |value: &Value| 8 + module.stored_size_of(value.ty()).next_multiple_of(8);
    let size = HEADER_BYTES + values.iter().map(slot_bytes).sum::<u64>();
    let entry = call.block().function().entry().after_phis();
    let record = Builder::before(entry).alloca(context.int(8).array(size)).aligned(8);

    let builder = Builder::before(call);
    let put = |offset: u64, value| builder.store(value, builder.offset_by(record, offset as i64)).aligned(8);
    put(0, context.i64(size as i64 / 8));
    put(8, arguments[0]);
    let mut offset = HEADER_BYTES;
    for value in &values {
        put(offset, context.i64(descriptor(module, value.ty())));
        put(offset + 8, *value);
        offset += slot_bytes(value);
    }
    let ty = context.int(64).function(&[context.int(32), context.pointer(PRIVATE)]);
    let result = builder.call(module.declare("__ferrocl_service", ty), &[context.i32(Service::Printf as i64), record]);
    if call.is_used() {
        call.replace_uses(builder.resize(result, call.ty(), true));
    }
    call.erase();
}

fn descriptor(module: Module, ty: Type) -> i64 {
    let lanes = if ty.is_vector() { ty.length() } else { 1 };
    printf_descriptor(ty.scalar().is_float(), module.size_of(ty.scalar()) as u8, lanes as u8) as i64
}
