//! The instructions that touch memory, what the driver is asked about each, and how one is kept from happening.

use ferrocl_abi::check::{ALLOWED, Form, Label, Operation, Purpose, Site};
use ferrocl_llvm::{AtomicOp, Builder, Opcode, Ordering, Place, Type, Value};

use super::driver::{ADDRESS, AMOUNT, EXTRA, Field, LABEL, ORIGIN, SITE, word};
use super::flatten::VERBATIM;
use super::subscripts::Subscript;
use super::taint::{self, Taint, can_be_tainted, mask_type};
use super::{Instrumenter, Report};

/// The operand of `memcpy`, `memmove` and `memset` that counts bytes.
const LENGTH: u32 = 2;

pub struct Access {
    pub instruction: Value,
    /// The operand that holds the address.
    operand: u32,
    pub pointer: Value,
    pub length: Value,
    pub site: Site,
}

/// What the driver has said of an access.
#[derive(Clone, Copy)]
struct Answer {
    is_allowed: Value,
    label: Value,
}

impl Access {
    /// A copy has two, and its read comes first.
    pub fn all_of(instruction: Value) -> Vec<Self> {
        let new = |operand, length, alignment: u64, site| {
            let site = Site { alignment: alignment.max(1).ilog2() as u8, ..site };
            Self { instruction, operand, pointer: instruction.operand(operand), length, site }
        };
        let single = |operand, value: Value, site: Site| {
            let bytes = instruction.block().function().module().stored_size_of(value.ty());
            let site = Site { is_atomic: instruction.is_atomic(), is_volatile: instruction.is_volatile(), ..site };
            let site = Site { releases: site.writes && site.is_atomic && releases(instruction), ..site };
            vec![new(operand, instruction.context().i64(bytes as i64), instruction.alignment().into(), site)]
        };
        let bulk = |operand, form, site| {
            let alignment = instruction.attribute_value(Place::Parameter(operand), "align").unwrap_or(1);
            // Code without lines may have been through an optimizer, which copies the padding of a struct by itself.
            let site = Site { form, is_verbatim: instruction.positions().is_empty(), ..site };
            new(operand, instruction.operand(LENGTH), alignment, site)
        };
        let (read, write) = (Site { reads: true, ..Site::default() }, Site { writes: true, ..Site::default() });
        let name = instruction.callee().map(Value::name).unwrap_or_default();
        match instruction.opcode() {
            Some(Opcode::LLVMLoad) if is_written_back(instruction) => {
                single(0, instruction, Site { form: Form::WriteBack, ..read })
            }
            Some(Opcode::LLVMLoad) => single(0, instruction, read),
            Some(Opcode::LLVMStore) => single(
                1,
                instruction.operand(0),
                Site { is_verbatim: instruction.metadata(VERBATIM).is_some(), ..write },
            ),
            Some(Opcode::LLVMAtomicRMW) if instruction.atomic_op() == AtomicOp::LLVMAtomicRMWBinOpXchg => {
                single(0, instruction.operand(1), Site { reads: true, ..write })
            }
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => {
                single(0, instruction.operand(1), Site { form: Form::Update, reads: true, ..write })
            }
            _ if name.starts_with("llvm.memset") => vec![bulk(0, Form::Fill, write)],
            _ if name.starts_with("llvm.memcpy") || name.starts_with("llvm.memmove") => {
                vec![bulk(1, Form::Copy, read), bulk(0, Form::Copy, write)]
            }
            _ => Vec::new(),
        }
    }

    /// None for a copy or a fill.
    pub fn value_size(&self) -> Option<u64> {
        self.length.as_unsigned().filter(|_| self.instruction.callee().is_none())
    }

    /// If the driver refuses, a copy or a fill becomes empty. Anything else goes to `spare`, where it reads zero.
    fn guard(&self, builder: &Builder, is_allowed: Value, spare: Value) {
        let (instruction, pointer) = (self.instruction, self.pointer);
        let Some(bytes) = self.value_size() else {
            let length = instruction.operand(LENGTH);
            instruction.remove_attribute(Place::Parameter(self.operand), "align");
            return instruction.set_operand(LENGTH, builder.select(is_allowed, length, length.ty().zero()));
        };
        if self.site.reads {
            let value = if instruction.is(Opcode::LLVMLoad) { instruction } else { instruction.operand(1) };
            builder.store(value.ty().zero(), spare).aligned(1);
        }
        let spare = if spare.ty() == pointer.ty() { spare } else { builder.reinterpret(spare, pointer.ty()) };
        instruction.set_operand(self.operand, builder.select(is_allowed, pointer, spare));
        instruction.aligned(if self.site.is_atomic { bytes as u32 } else { 1 });
    }
}

impl Instrumenter<'_> {
    /// `accesses` are those of one instruction, with their origins.
    pub fn check_accesses(&mut self, accesses: &[(Access, Value)]) {
        let mut read = None;
        for (access, origin) in accesses {
            let (instruction, builder) = (access.instruction, Builder::before(access.instruction));
            self.require_set(instruction, Purpose::Address, [access.pointer, access.length]);
            let place = [(ORIGIN, *origin), (ADDRESS, access.pointer), (AMOUNT, access.length)];
            let mut fields = vec![(SITE, self.sites.add(instruction, access.site))];
            fields.extend(place);
            if access.site.writes {
                fields.extend(self.describe_write(&builder, access, read));
            }
            let answer = self.driver.ask(&builder, Operation::Access, &fields);
            let answer = builder.resize(answer, builder.context().int(32), false);
            let bit = answer.ty().constant(ALLOWED.into());
            let is_allowed = builder.is_not_zero(builder.and(answer, bit));
            let label = builder.and(answer, builder.not(bit));
            if access.site.reads && access.site.form != Form::Update && has_mask_in_memory(instruction.ty()) {
                let mask = builder.load(mask_type(instruction.ty()), self.driver.payload(&builder, 0)).aligned(1);
                let bits = builder.select(builder.is_not_zero(label), mask, mask.ty().zero());
                self.taints.set(instruction, Taint::of_bits(&builder, bits, label));
            }
            self.check_subscripts(&builder, access, is_allowed, place);
            access.guard(&builder, is_allowed, self.driver.spare);
            read = Some(Answer { is_allowed, label });
        }
    }

    /// Fills the payload, and gives the further fields of the request. `read` is the answer for the source of a copy.
    fn describe_write(&mut self, builder: &Builder, access: &Access, read: Option<Answer>) -> Vec<Field> {
        let (instruction, none) = (access.instruction, taint::constant(builder, Label::NONE));
        if access.site.form == Form::Copy {
            let source = word(builder, instruction.operand(1));
            let source = read.map_or(source, |read| builder.select(read.is_allowed, source, source.ty().zero()));
            return vec![(EXTRA, source), (LABEL, read.map_or(none, |read| read.label))];
        }
        if !instruction.is(Opcode::LLVMStore) {
            self.require_set(instruction, Purpose::Argument, instruction.operands().skip(1));
            let byte = (access.site.form == Form::Fill).then(|| (EXTRA, instruction.operand(1)));
            return [(LABEL, none)].into_iter().chain(byte).collect();
        }
        let value = instruction.operand(0);
        let taint = self.taints.of(value).filter(|_| has_mask_in_memory(value.ty()));
        if let Some(taint) = taint {
            builder.store(taint.bits, self.driver.payload(builder, 0)).aligned(1);
        }
        let (value, bytes) = (with_zero_padding(builder, value), access.value_size().unwrap_or(0));
        instruction.set_operand(0, value);
        builder.store(value, self.driver.payload(builder, bytes)).aligned(1);
        vec![(LABEL, taint.map_or(none, |taint| taint.label_or_none(builder)))]
    }

    fn check_subscripts(&mut self, builder: &Builder, access: &Access, is_allowed: Value, place: [Field; 3]) {
        let before = access.instruction;
        // An optimizer merges the steps of a pointer into subscripts, and its code comes without lines.
        if access.site.form == Form::WriteBack || before.positions().is_empty() {
            return;
        }
        for subscript in Subscript::leading_to(access.pointer) {
            let (index, is_bad) = subscript.test(builder);
            let site = self.sites.add(before, Site { form: Form::Index { length: subscript.length }, ..access.site });
            let fields = [(SITE, site), (EXTRA, index)].into_iter().chain(place).collect();
            let condition = builder.and(is_allowed, is_bad);
            self.reports.push(Report { before, condition, operation: Operation::BadIndex, fields });
        }
    }
}

fn has_mask_in_memory(ty: Type) -> bool {
    can_be_tainted(ty) && ty.scalar().bits().is_multiple_of(8)
}

/// Clang stores a vector of three as one of four. With any fourth component, two stores of one value could differ.
fn with_zero_padding(builder: &Builder, value: Value) -> Value {
    let is_widened = value.is(Opcode::LLVMShuffleVector)
        && value.operand(0).ty().length() == 3
        && value.operand(1).is_undefined()
        && matches!(value.shuffle_indices()[..], [0, 1, 2, 3 | -1]);
    if is_widened { builder.with_lane(value, value.ty().element().zero(), 3) } else { value }
}

fn releases(atomic: Value) -> bool {
    use Ordering::*;
    !matches!(atomic.ordering(), LLVMAtomicOrderingUnordered | LLVMAtomicOrderingMonotonic | LLVMAtomicOrderingAcquire)
}

/// Whether a load is only how Clang assigns to some components of a vector.
pub fn is_written_back(load: Value) -> bool {
    let changes = |user: &Value| user.is(Opcode::LLVMInsertElement) || user.is(Opcode::LLVMShuffleVector);
    let stores_back = |user: &Value| user.is(Opcode::LLVMStore) && user.operand(1) == load.operand(0);
    load.ty().is_vector() && load.users().iter().all(|user| changes(user) && user.users().iter().all(stores_back))
}
