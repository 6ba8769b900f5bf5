//! Shows the vectorizer that an image's record never changes, and that its texels are one object.

use std::mem::offset_of;

use ferrocl_abi::launch::Image;
use ferrocl_llvm::{Builder, Opcode, Value};

use super::item::{Input, Item};

const _: () = assert!(offset_of!(Image, data) == 0);

/// Each image argument's record, with the parameter that points to its texels.
fn images(item: &Item) -> impl Iterator<Item = (Value, Value)> {
    item.inputs.iter().filter_map(|&input| match input {
        Input::Texels(index) => Some((item.get(Input::Argument(index)), item.get(input))),
        _ => None,
    })
}

fn loads_from(address: Value) -> impl Iterator<Item = Value> {
    address.users().into_iter().filter(|user| user.is(Opcode::LLVMLoad))
}

pub fn name_texels(item: &Item) {
    for (record, texels) in images(item) {
        loads_from(record).filter(|load| load.ty() == texels.ty()).for_each(|load| load.replace_and_erase(texels));
    }
}

/// With the sizes at hand from the start, one check for a gang can settle all its clamps and bounds tests.
pub fn hoist_records(item: &Item) {
    let is_field = |user: &Value| user.is(Opcode::LLVMGetElementPtr) && user.operands().skip(1).all(Value::is_constant);
    for field in images(item).flat_map(|(record, _)| record.users()).filter(is_field) {
        let moved: Vec<_> = [field].into_iter().chain(loads_from(field)).map(Value::detach).collect();
        let builder = Builder::before(item.function.entry().first().expect("a block has a terminator"));
        moved.into_iter().for_each(|instruction| builder.insert(instruction).keep_only_location());
    }
}
