//! Pairs each pointer with the [`Origin`] that it was derived from. The driver follows those that go through memory.

use std::collections::{HashMap, HashSet};

use ferrocl_abi::check::{MOST_OBJECTS, Object, Operation, Origin, Space};
use ferrocl_abi::program::{ArgumentKind, Kernel};
use ferrocl_llvm::{Builder, Module, Opcode, Place, Value};

use super::access::Access;
use super::after;
use super::driver::{ADDRESS, Driver, ORIGIN, word};
use super::subscripts::Subscript;
use crate::portable::{LOCAL, VARIABLES};

pub struct Origins<'a> {
    module: Module,
    driver: &'a Driver,
    variables_size: u64,
    objects: Vec<Object>,
    /// By the value that is the start of the object.
    indices: HashMap<Value, usize>,
    origins: HashMap<Value, Value>,
    /// Pointers that join others, whose origins lack their operands.
    unfinished: Vec<Value>,
    writes_anywhere: bool,
}

/// The pointer that this one is only moved or cast from.
fn parent(pointer: Value) -> Option<Value> {
    use Opcode::*;
    let opcode = pointer.opcode().or(pointer.constant_opcode())?;
    matches!(opcode, LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMBitCast | LLVMFreeze).then(|| pointer.operand(0))
}

fn ancestors(pointer: Value) -> impl Iterator<Item = Value> {
    std::iter::successors(Some(pointer), |&pointer| parent(pointer))
}

pub fn root(pointer: Value) -> Value {
    ancestors(pointer).last().unwrap_or(pointer)
}

/// Inlining and `static` add to a name on either side of a dot.
pub fn source_name(name: &str, part: usize) -> String {
    name.split('.').nth(part).unwrap_or(name).into()
}

/// How far a `getelementptr` moves its pointer, if its indices are constant and not negative.
pub fn distance(step: Value) -> Option<u64> {
    let module = step.block().function().module();
    let mut indices = step.operands().skip(1).map(|index| u32::try_from(index.as_int()?).ok());
    let mut ty = step.indexed_type();
    let first = module.size_of(ty).checked_mul(indices.next()??.into())?;
    indices.try_fold(first, |distance, index| {
        let offset = module.offset_of(ty, index?);
        ty = ty.member(index?);
        distance.checked_add(offset)
    })
}

/// Whether an access reads a constant of the program at a fixed place within it, and so needs no check.
pub fn is_surely_valid(access: &Access) -> bool {
    let (start, module) = (root(access.pointer), access.instruction.block().function().module());
    if access.site.writes || !start.is_variable() || start.ty().address_space() == LOCAL {
        return false;
    }
    let mut steps = ancestors(access.pointer).filter(|step| step.is(Opcode::LLVMGetElementPtr));
    let end = access
        .length
        .as_unsigned()
        .and_then(|length| steps.try_fold(length, |end, step| end.checked_add(distance(step)?)));
    end.is_some_and(|end| end <= module.size_of(start.content_type()))
        && Subscript::leading_to(access.pointer).is_empty()
}

/// The bytes of an `alloca`.
pub fn size_of_variable(variable: Value) -> Option<u64> {
    let module = variable.block().function().module();
    module.size_of(variable.allocated_type()).checked_mul(variable.operand(0).as_unsigned()?)
}

impl<'a> Origins<'a> {
    pub fn new(function: Value, kernel: &Kernel, variables_size: u64, driver: &'a Driver) -> Self {
        let (mut objects, mut indices) = (Vec::new(), HashMap::new());
        for (index, (argument, parameter)) in kernel.arguments.iter().zip(function.parameters()).enumerate() {
            let is_copy = function.attribute_type(Place::Parameter(index as u32), "byval").is_some();
            let space = match argument.kind {
                ArgumentKind::Global => Some(Space::Global),
                ArgumentKind::Constant => Some(Space::Constant),
                ArgumentKind::Local => Some(Space::Local),
                _ => is_copy.then_some(Space::Private),
            };
            indices.extend(space.map(|_| (parameter, index)));
            let name = argument.info.as_ref().map(|info| info.name.clone()).unwrap_or_default();
            let size = is_copy.then_some(argument.size.into());
            objects.push(Object { name, space: space.unwrap_or(Space::Global), size, may_be_written: false });
        }
        let (module, origins, unfinished) = (function.module(), HashMap::new(), Vec::new());
        Self { module, driver, variables_size, objects, indices, origins, unfinished, writes_anywhere: false }
    }

    pub fn into_objects(mut self) -> Vec<Object> {
        self.objects.iter_mut().for_each(|object| object.may_be_written |= self.writes_anywhere);
        self.objects
    }

    fn describe(&self, start: Value) -> Option<Object> {
        let (name, space, size) = if start.is(Opcode::LLVMAlloca) {
            (source_name(&start.name(), 0), Space::Private, size_of_variable(start)?)
        } else if start.is_variable() {
            let space = if start.ty().address_space() == LOCAL { Space::Local } else { Space::Constant };
            (source_name(&start.name(), 1), space, self.module.size_of(start.content_type()))
        } else if start.callee()?.name() == VARIABLES {
            ("program-scope variables".into(), Space::Global, self.variables_size)
        } else {
            return None;
        };
        Some(Object { name, space, size: Some(size), may_be_written: false })
    }

    fn index_of(&mut self, start: Value) -> Option<usize> {
        // Each function asks for the block of variables by itself.
        let key = start.callee().unwrap_or(start);
        if !self.indices.contains_key(&key) && self.objects.len() < MOST_OBJECTS {
            self.objects.push(self.describe(start)?);
            self.indices.insert(key, self.objects.len() - 1);
        }
        self.indices.get(&key).copied()
    }

    /// Memory that nothing writes cannot race, which spares the driver most of its work.
    pub fn note_writes(&mut self, pointers: impl Iterator<Item = Value>) {
        let (mut pending, mut seen) = (Vec::from_iter(pointers), HashSet::new());
        while let Some(start) = pending.pop().map(root) {
            match start.opcode() {
                _ if !seen.insert(start) => {}
                Some(Opcode::LLVMPHI | Opcode::LLVMSelect) => {
                    pending.extend(start.operands().filter(|it| it.ty().is_pointer()))
                }
                _ => match self.index_of(start) {
                    Some(index) => self.objects[index].may_be_written = true,
                    None => self.writes_anywhere |= self.is_recalled(start),
                },
            }
        }
    }

    /// Whether a pointer comes from memory or an integer, and not from one of the driver's own records.
    fn is_recalled(&self, start: Value) -> bool {
        let is_record = |holder: Value| holder.is_argument() && !self.indices.contains_key(&holder);
        start.is_instruction()
            && start.callee().is_none()
            && !(start.is(Opcode::LLVMLoad) && is_record(root(start.operand(0))))
    }

    /// Tells the driver of a pointer that this instruction hides from [`Origins::of`].
    pub fn remember_escape(&mut self, instruction: Value) {
        let pointer = match instruction.opcode() {
            Some(Opcode::LLVMStore | Opcode::LLVMPtrToInt) => instruction.operand(0),
            Some(Opcode::LLVMInsertValue) => instruction.operand(1),
            _ => return,
        };
        let is_difference = || instruction.users().iter().all(|user| user.is(Opcode::LLVMSub));
        if pointer.ty().is_pointer() && !(instruction.is(Opcode::LLVMPtrToInt) && is_difference()) {
            let fields = [(ADDRESS, pointer), (ORIGIN, self.of(pointer))];
            self.driver.ask(&Builder::before(instruction), Operation::Remember, &fields);
        }
    }

    pub fn of(&mut self, pointer: Value) -> Value {
        let origin = self.start_on(pointer);
        while let Some(join) = self.unfinished.pop() {
            let joined = self.origins[&join];
            if join.is(Opcode::LLVMPHI) {
                join.incoming().into_iter().for_each(|(value, block)| joined.add_incoming(self.start_on(value), block));
            } else {
                joined.set_operand(0, join.operand(0));
                [1, 2].into_iter().for_each(|side| joined.set_operand(side, self.start_on(join.operand(side))));
            }
        }
        origin
    }

    fn start_on(&mut self, pointer: Value) -> Value {
        let (start, context) = (root(pointer), self.module.context());
        if let Some(&origin) = self.origins.get(&start) {
            return origin;
        }
        let unknown = context.i64(Origin::UNKNOWN.0 as i64);
        let origin = if let Some(index) = self.index_of(start) {
            let builder = if start.is_instruction() { after(start) } else { self.driver.at_start() };
            builder.add(word(&builder, start), context.i64(Origin::new(index, 0).0 as i64))
        } else if start.is(Opcode::LLVMPHI) {
            self.unfinished.push(start);
            Builder::before(start).phi(unknown.ty(), &[])
        } else if start.is(Opcode::LLVMSelect) {
            self.unfinished.push(start);
            // A condition that is no constant keeps the builder from folding the stand-ins.
            let builder = Builder::before(start);
            builder.select(builder.freeze(context.bool(false)), unknown, unknown)
        } else if self.is_recalled(start) {
            self.driver.ask(&after(start), Operation::Recall, &[(ADDRESS, start)])
        } else {
            unknown
        };
        self.origins.insert(start, origin);
        origin
    }
}
