//! Calls of `read_image` and `write_image`. The driver gets their coordinates, and finds the texel by itself.

use ferrocl_abi::check::{Form, Operation, Purpose, Site};
use ferrocl_llvm::{Builder, Value};

use super::Instrumenter;
use super::driver::{ADDRESS, EXTRA, SITE};
use super::taint::{Taint, parts};

/// Of the four that a call may have.
const COORDINATES: usize = 3;

fn unmangled(name: &str) -> &str {
    name.trim_start_matches("_Z").trim_start_matches(|it: char| it.is_ascii_digit())
}

pub fn is_image_function(name: &str) -> bool {
    ["read_image", "write_image", "get_image_"].iter().any(|start| unmangled(name).starts_with(start))
}

/// No function of the program is still a call, so the name tells.
pub fn touches_texel(call: Value) -> bool {
    let name = call.callee().map(Value::name).unwrap_or_default();
    ["read_image", "write_image"].iter().any(|start| unmangled(&name).starts_with(start))
}

impl Instrumenter<'_> {
    pub fn check_texel(&mut self, call: Value) {
        let (builder, context, writes) = (Builder::before(call), call.context(), call.ty().is_void());
        let sampler = Some(call.operand(1)).filter(|operand| operand.ty().is_pointer());
        let position = call.operand(if sampler.is_some() { 2 } else { 1 });
        if let Some(taint) = self.taints.of(position) {
            let unset = parts(&builder, taint.lanes).into_iter().take(COORDINATES).reduce(|a, b| builder.or(a, b));
            self.report_use(call, Purpose::Address, unset.expect("a position has a coordinate"), taint.label);
        }
        // An image may have only one channel, and the others of a colour then do not matter.
        if writes && let Some(taint) = self.taints.of(call.operand(2)) {
            let unset = parts(&builder, taint.lanes).into_iter().reduce(|a, b| builder.and(a, b));
            self.report_use(call, Purpose::Argument, unset.expect("a colour has a channel"), taint.label);
        }

        let coordinates = parts(&builder, position).into_iter().chain([context.i32(0); 2]).take(COORDINATES);
        for (offset, coordinate) in (0..).step_by(size_of::<u32>()).zip(coordinates) {
            builder.store(coordinate, self.driver.payload(&builder, offset)).aligned(1);
        }
        let form = Form::Texel { has_float_coordinates: position.ty().scalar().is_float() };
        let site = self.sites.add(call, Site { form, reads: !writes, writes, ..Site::default() });
        let fields = [(SITE, site), (ADDRESS, call.operand(0)), (EXTRA, sampler.unwrap_or(context.i64(0)))];
        let label = builder.resize(self.driver.ask(&builder, Operation::Texel, &fields), context.int(32), false);
        if !writes {
            self.taints.set(call, Taint::of_lanes(&builder, call.ty(), builder.is_not_zero(label), label));
        }
    }
}
