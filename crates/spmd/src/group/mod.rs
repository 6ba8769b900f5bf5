//! Writes the function that runs a whole work-group.

mod dispatch;
pub mod sweep;

use ferrocl_llvm::{Builder, Linkage, Place, Type, Value};

use self::sweep::Sweep;
use crate::arena::EXTRA_SLOTS;
use crate::edit::variable;
use crate::regions::Regions;
use crate::scalar::cut::LONG;
use crate::widen::Library;

/// The instructions that a region's loops add to it.
const REGION_OVERHEAD: usize = 30;

/// What all the regions of a group share.
pub struct Group<'a> {
    builder: Builder,
    library: &'a Library,
    arguments: Vec<Value>,
    /// Along each dimension, as 32-bit integers.
    sizes: [Value; 3],
    /// Present if each work-item has its own slot.
    pitch: Option<Value>,
    /// Whether each region is a function of its own.
    is_long: bool,
}

impl Group<'_> {
    fn run(&self, sweep: &Sweep, arguments: &[Value]) {
        if !self.is_long {
            return sweep.write(self, arguments);
        }
        let passed: Vec<_> = arguments.iter().copied().chain(self.sizes).chain(self.pitch).collect();
        let types: Vec<_> = passed.iter().map(|value| value.ty()).collect();
        let group = self.builder.block().function();
        let (function, builder) = start(group, "region", group.context().void().function(&types));
        function.add_attribute(Place::Function, "noinline", 0);
        let mut parameters = function.parameters();
        let own = parameters.split_off(arguments.len());
        let sizes = [0, 1, 2].map(|at| if self.sizes[at].is_constant() { self.sizes[at] } else { own[at] });
        let inner = Group { builder, arguments: Vec::new(), sizes, pitch: own.get(3).copied(), ..*self };
        sweep.write(&inner, &parameters);
        inner.builder.ret(None);
        self.builder.call(function, &passed);
    }
}

/// A new function whose name starts with that of `parent`.
fn start(parent: Value, suffix: &str, ty: Type) -> (Value, Builder) {
    let function = parent.module().add_function(&format!("{}.{suffix}", parent.name()), ty);
    function.set_linkage(Linkage::LLVMInternalLinkage);
    function.add_attribute(Place::Function, "nounwind", 0);
    let builder = parent.context().builder();
    builder.move_to_end(parent.context().append_block(function, ""));
    (function, builder)
}

/// `sizes` gives the work-items along each dimension, from the parameters of the new function.
pub fn write(
    item: Value,
    regions: &Regions,
    sweeps: &[Sweep],
    library: &Library,
    sizes: impl FnOnce(&Builder, &[Value]) -> [Value; 3],
) -> Value {
    let context = item.context();
    let (function, builder) = start(item, "group", item.content_type());
    function.take_subprogram(item);
    let arguments = function.parameters();
    let sizes = sizes(&builder, &arguments);
    let pitch = (sweeps.len() > 1).then(|| {
        let items = builder.mul(builder.mul(sizes[0], sizes[1]), sizes[2]);
        builder.add(builder.and(builder.add(items, context.i32(63)), context.i32(-64)), context.i32(EXTRA_SLOTS as i64))
    });
    let is_long = sweeps.iter().map(|sweep| sweep.body.size() + REGION_OVERHEAD).sum::<usize>() > LONG;
    let group = Group { builder, library, arguments, sizes, pitch, is_long };
    match sweeps {
        [only] => only.write(&group, &group.arguments),
        _ => dispatch::write(
            &group,
            regions,
            sweeps,
            variable(&group.builder, context.structure(&regions.state.fields, false)),
        ),
    }
    group.builder.ret(None);
    function
}
