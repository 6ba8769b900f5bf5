//! Atomic instructions, fences and barriers. A scope or an order that is not a constant counts as the strongest.

use spirv::{MemorySemantics, Op, Scope};

use super::Translator;
use super::calls::Argument;
use super::dispatch::Operation;
use super::types::{INT, Type};
use super::value::Value;
use crate::Result;
use crate::binary::Instruction;

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

impl Order {
    fn of(semantics: &Value) -> Self {
        let flags = MemorySemantics::from_bits_truncate(semantics.known().unwrap_or(u64::MAX) as u32);
        let both = MemorySemantics::ACQUIRE_RELEASE;
        match (flags.intersects(MemorySemantics::ACQUIRE | both), flags.intersects(MemorySemantics::RELEASE | both)) {
            _ if flags.contains(MemorySemantics::SEQUENTIALLY_CONSISTENT) => Self::Sequential,
            (false, false) => Self::Relaxed,
            (true, false) => Self::Acquire,
            (false, true) => Self::Release,
            (true, true) => Self::AcquireRelease,
        }
    }

    /// For an access that can only acquire or only release: any other order becomes a stronger one.
    fn one_way(self, possible: Self) -> Self {
        if self == Self::Relaxed || self == possible { self } else { Self::Sequential }
    }

    fn name(self) -> &'static str {
        ["monotonic", "acquire", "release", "acq_rel", "seq_cst"][self as usize]
    }
}

fn scope_of(scope: &Value) -> Scope {
    scope.known().ok().and_then(|scope| Scope::from_u32(scope as u32)).unwrap_or(Scope::CrossDevice)
}

fn scope_name(scope: &Value) -> &'static str {
    match scope_of(scope) {
        Scope::Invocation | Scope::Subgroup | Scope::Workgroup => "syncscope(\"workgroup\")",
        Scope::Device => "syncscope(\"device\")",
        _ => "",
    }
}

pub fn modification_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::AtomicExchange | Op::AtomicFlagTestAndSet => "xchg",
        Op::AtomicIAdd | Op::AtomicIIncrement => "add",
        Op::AtomicISub | Op::AtomicIDecrement => "sub",
        Op::AtomicSMin => "min",
        Op::AtomicUMin => "umin",
        Op::AtomicSMax => "max",
        Op::AtomicUMax => "umax",
        Op::AtomicAnd => "and",
        Op::AtomicOr => "or",
        Op::AtomicXor => "xor",
        Op::AtomicFAddEXT => "fadd",
        Op::AtomicFMinEXT => "fmin",
        Op::AtomicFMaxEXT => "fmax",
        _ => return None,
    })
}

impl Translator<'_> {
    /// The pointer, the scope and the order.
    fn atomic_operands(&mut self, instruction: &mut Instruction) -> Result<(Value, &'static str, Order)> {
        let [pointer, scope, semantics] = self.operands(instruction)?;
        Ok((pointer, scope_name(&scope), Order::of(&semantics)))
    }

    pub fn atomic_load(&mut self, operation: &mut Operation) -> Result<Value> {
        let (ty, (pointer, scope, order)) = (operation.ty.number()?, self.atomic_operands(operation)?);
        let order = order.one_way(Order::Acquire).name();
        self.emit(ty, format_args!("load atomic {ty}, {pointer} {scope} {order}, align {}", ty.bytes()))
    }

    pub fn atomic_store(&mut self, instruction: &mut Instruction) -> Result<()> {
        let (pointer, scope, order) = self.atomic_operands(instruction)?;
        let value = if instruction.op == Op::AtomicFlagClear { Value::int(0) } else { self.operand(instruction)? };
        let (order, alignment) = (order.one_way(Order::Release).name(), value.number()?.bytes());
        self.write(format_args!("store atomic {value}, {pointer} {scope} {order}, align {alignment}"))
    }

    pub fn atomic_modify(&mut self, name: &str, operation: &mut Operation) -> Result<Value> {
        let (pointer, scope, order) = self.atomic_operands(operation)?;
        let value = match operation.op {
            Op::AtomicFlagTestAndSet => Value::int(1),
            Op::AtomicIIncrement | Op::AtomicIDecrement => Value::bits(operation.ty.number()?, 1),
            _ => self.operand(operation)?,
        };
        let old = self.emit(value.ty, format_args!("atomicrmw {name} {pointer}, {value} {scope} {}", order.name()))?;
        if operation.op == Op::AtomicFlagTestAndSet { self.compare_with("icmp ne", &old, 0) } else { Ok(old) }
    }

    pub fn compare_exchange(&mut self, operation: &mut Operation) -> Result<Value> {
        let (pointer, scope, success) = self.atomic_operands(operation)?;
        let [failure, value, expected] = self.operands(operation)?;
        let orders = format!("{} {}", success.name(), Order::of(&failure).one_way(Order::Acquire).name());
        let ty = value.number()?;
        let integers = ty.as_integers();
        let (value, expected) = (self.cast("bitcast", &value, integers)?, self.cast("bitcast", &expected, integers)?);
        let pair = self.emit(INT, format_args!("cmpxchg {pointer}, {expected}, {value} {scope} {orders}"))?;
        let old = self.emit(integers, format_args!("extractvalue {{ {integers}, i1 }} {}, 0", pair.bare()))?;
        self.cast("bitcast", &old, ty)
    }

    pub fn memory_barrier(&mut self, instruction: &mut Instruction) -> Result<()> {
        let [scope, semantics] = self.operands(instruction)?;
        match Order::of(&semantics) {
            Order::Relaxed => Ok(()),
            order => self.write(format_args!("fence {} {}", scope_name(&scope), order.name())),
        }
    }

    pub fn control_barrier(&mut self, instruction: &mut Instruction) -> Result<()> {
        const ALL_FENCES: u32 = 7;
        // Some producers name a wider execution scope than a barrier can have.
        let name = match Scope::from_u32(self.operand(instruction)?.known()? as u32) {
            Some(Scope::CrossDevice | Scope::Device | Scope::Workgroup) => "work_group_barrier",
            Some(Scope::Subgroup) => "sub_group_barrier",
            _ => return Err(invalid!("the execution scope must be Workgroup or Subgroup")),
        };
        // The enumerators of `memory_scope`.
        let scope = match scope_of(&self.operand(instruction)?) {
            Scope::Invocation | Scope::Subgroup => 4,
            Scope::Workgroup => 1,
            Scope::Device => 2,
            _ => 3,
        };
        let arguments = [Argument::unsigned(&Value::int(ALL_FENCES))?, Argument::enumerator("memory_scope", scope)];
        self.built_in(Type::Void, name, &arguments).map(drop)
    }
}
