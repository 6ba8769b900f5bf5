//! Writes the kernel's requests to the driver.

use std::mem::offset_of;

use ferrocl_abi::check::{Operation, Request};
use ferrocl_abi::launch::Service;
use ferrocl_llvm::{Builder, Value};

use crate::portable::PRIVATE;

pub const SERVICE: &str = "__ferrocl_service";

pub const SITE: usize = offset_of!(Request, site);
pub const ORIGIN: usize = offset_of!(Request, origin);
pub const ADDRESS: usize = offset_of!(Request, address);
pub const AMOUNT: usize = offset_of!(Request, amount);
pub const LABEL: usize = offset_of!(Request, label);
pub const EXTRA: usize = offset_of!(Request, extra);

/// The coordinates of a texel fit.
const SMALLEST_VALUE: u64 = 8;

/// A pointer or an integer, with its offset in the request.
pub type Field = (usize, Value);

pub struct Driver {
    request: Value,
    /// Where an access that is refused goes instead.
    pub spare: Value,
    /// The first instruction that may ask anything.
    start: Value,
}

pub fn word(builder: &Builder, value: Value) -> Value {
    let ty = builder.context().int(64);
    if value.ty().is_pointer() { builder.reinterpret(value, ty) } else { builder.resize(value, ty, false) }
}

pub fn sub_group_size(builder: &Builder) -> Value {
    builder.call(builder.module().declare("__ferrocl_sub_group_width", builder.context().int(32).function(&[])), &[])
}

/// Numbers the ids that one primitive gives, within the sizes that another gives.
fn linear_id(builder: &Builder, ids: &str, sizes: &str) -> Value {
    let context = builder.context();
    let get = |name: &str, dimension| {
        let primitive =
            builder.module().declare(&format!("__ferrocl_{name}"), context.int(64).function(&[context.int(32)]));
        builder.call(primitive, &[context.i32(dimension)])
    };
    [1, 0]
        .into_iter()
        .fold(get(ids, 2), |outer, axis| builder.add(builder.mul(outer, get(sizes, axis)), get(ids, axis)))
}

impl Driver {
    /// `largest_value` is the most bytes that the kernel loads or stores at once.
    pub fn new(function: Value, largest_value: u64) -> Self {
        let builder = Builder::before(function.entry().after_phis());
        let (byte, largest_value) = (function.context().int(8), largest_value.max(SMALLEST_VALUE));
        let request = builder.alloca(byte.array(size_of::<Request>() as u64 + 2 * largest_value)).aligned(8);
        let spare = builder.alloca(byte.array(largest_value)).aligned(16);
        let item = builder.offset_by(request, offset_of!(Request, item) as i64);
        let start = builder.store(linear_id(&builder, "local_id", "local_size"), item).aligned(8);
        Self { request, spare, start }
    }

    /// Writes where all of the kernel's own code sees the result.
    pub fn at_start(&self) -> Builder {
        super::after(self.start)
    }

    pub fn payload(&self, builder: &Builder, offset: u64) -> Value {
        builder.offset_by(self.request, (size_of::<Request>() as u64 + offset) as i64)
    }

    /// This is written last, and so runs first.
    pub fn enter(&self, plan: Value) {
        let builder = self.at_start();
        self.ask(
            &builder,
            Operation::Enter,
            &[(ADDRESS, plan), (AMOUNT, linear_id(&builder, "group_id", "num_groups"))],
        );
    }

    pub fn ask(&self, builder: &Builder, operation: Operation, fields: &[Field]) -> Value {
        let context = builder.context();
        for &(offset, value) in [(offset_of!(Request, operation), context.i64(operation as i64))].iter().chain(fields) {
            builder.store(word(builder, value), builder.offset_by(self.request, offset as i64)).aligned(8);
        }
        let ty = context.int(64).function(&[context.int(32), context.pointer(PRIVATE)]);
        builder.call(builder.module().declare(SERVICE, ty), &[context.i32(Service::Check as i64), self.request])
    }
}
