//! The instructions that touch memory, and how one is kept from happening.

use ferrocl_abi::check::{Operation, Site, Uses};
use ferrocl_llvm::{Builder, Opcode, Ordering, Value};

use super::driver::{ADDRESS, AMOUNT, Driver, ORIGIN, SITE};

/// The operand of `memcpy`, `memmove` and `memset` that counts bytes.
const LENGTH: u32 = 2;

pub struct Access {
    pub instruction: Value,
    /// The operand that holds the address.
    operand: u32,
    pub length: Value,
    pub site: Site,
}

impl Access {
    pub fn all_of(instruction: Value) -> Vec<Self> {
        let single = |operand, value: Value, site: Site| {
            let bytes = instruction.block().function().module().stored_size_of(value.ty());
            let site = Site { is_atomic: instruction.is_atomic(), is_volatile: instruction.is_volatile(), ..site };
            let site = Site { releases: site.writes && site.is_atomic && releases(instruction), ..site };
            vec![Self { instruction, operand, length: instruction.context().i64(bytes as i64), site }]
        };
        let bulk = |operand, site| Self { instruction, operand, length: instruction.operand(LENGTH), site };
        let (read, write) = (Site { reads: true, ..Site::default() }, Site { writes: true, ..Site::default() });
        let name = instruction.callee().map(Value::name).unwrap_or_default();
        match instruction.opcode() {
            Some(Opcode::LLVMLoad) => single(0, instruction, Site { uses: uses(instruction), ..read }),
            Some(Opcode::LLVMStore) => single(1, instruction.operand(0), write),
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => {
                single(0, instruction.operand(1), Site { reads: true, ..write })
            }
            _ if name.starts_with("llvm.memset") => vec![bulk(0, write)],
            _ if name.starts_with("llvm.memcpy") || name.starts_with("llvm.memmove") => {
                vec![bulk(1, Site { uses: Uses::Part, ..read }), bulk(0, write)]
            }
            _ => Vec::new(),
        }
    }

    pub fn pointer(&self) -> Value {
        self.instruction.operand(self.operand)
    }

    /// None for a copy or a fill.
    pub fn value_size(&self) -> Option<u64> {
        self.length.as_unsigned().filter(|_| self.instruction.callee().is_none())
    }

    /// If the driver refuses, a copy or a fill becomes empty. Anything else goes to `spare`, where it reads zero.
    pub fn guard(&self, driver: &Driver, site: usize, origin: Value, spare: Value) {
        let (instruction, pointer, builder) = (self.instruction, self.pointer(), Builder::before(self.instruction));
        let site = builder.context().i64(site as i64);
        let fields = [(SITE, site), (ORIGIN, origin), (ADDRESS, pointer), (AMOUNT, self.length)];
        let is_allowed = builder.is_not_zero(driver.ask(&builder, Operation::Access, &fields));
        let Some(bytes) = self.value_size() else {
            let length = instruction.operand(LENGTH);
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

fn releases(atomic: Value) -> bool {
    use Ordering::*;
    !matches!(atomic.ordering(), LLVMAtomicOrderingUnordered | LLVMAtomicOrderingMonotonic | LLVMAtomicOrderingAcquire)
}

fn uses(load: Value) -> Uses {
    let changes = |user: &Value| user.is(Opcode::LLVMInsertElement) || user.is(Opcode::LLVMShuffleVector);
    let stores_back = |user: &Value| user.is(Opcode::LLVMStore) && user.operand(1) == load.operand(0);
    let users = load.users();
    if !load.ty().is_vector() {
        if load.ty().is_scalar() { Uses::All } else { Uses::Part }
    } else if users.iter().all(|user| changes(user) && user.users().iter().all(stores_back)) {
        Uses::Nothing
    } else if users.iter().all(|user| changes(user) || user.is(Opcode::LLVMExtractElement)) {
        Uses::Part
    } else {
        Uses::All
    }
}
