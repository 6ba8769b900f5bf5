//! Turns the entry's parameters into push constants.
//!
//! The arguments and the grid lie in one [record](Dispatch). Only the 32-bit words of it that the optimized kernel
//! reads are pushed, so a launch mostly sends a few. What does not fit, or is read by a variable index, comes from a
//! copy of the record in memory.

use std::collections::BTreeSet;
use std::mem::offset_of;

use ferrocl_abi::program::{Access, ArgumentKind};
use ferrocl_abi::vulkan::{Dispatch, Profile, VulkanNeeds};
use ferrocl_llvm::{Builder, Opcode, Place, Type, Value};
use ferrocl_spmd::gep_terms;

use super::memory::ordering::mark_invariant;
use super::primitives::call_pure;
use crate::gpu::entry::Entry;
use crate::portable::GLOBAL;

/// Gives the push constant at a literal index.
const PUSHED: &str = "__spirv_pushed";
const WORD: u32 = 4;

/// The pointer and image arguments through which nothing is written.
pub fn read_only(entry: &Entry<'_>) -> Vec<u32> {
    let is_read_only = |&index: &u32| match entry.unit.kernel.arguments[index as usize].kind {
        ArgumentKind::Global | ArgumentKind::Constant => {
            ["readonly", "readnone"].iter().any(|name| entry.function.has_attribute(Place::Parameter(index), name))
        }
        ArgumentKind::Image { access, .. } => access == Access::ReadOnly,
        _ => false,
    };
    (0..entry.unit.kernel.arguments.len() as u32).filter(is_read_only).collect()
}

/// A parameter, or a load from one at a constant offset.
struct Read {
    value: Value,
    /// In the record.
    offset: u32,
    bytes: u32,
}

impl Read {
    fn new(value: Value, offset: u32) -> Self {
        let bytes = value.ty().bits().div_ceil(8);
        let is_narrowed = value.ty().is_int() && needs_only_low_word(value, 3);
        Self { value, offset, bytes: if is_narrowed { bytes.min(WORD) } else { bytes } }
    }

    fn words(&self) -> impl Iterator<Item = u32> {
        (self.offset / WORD * WORD..self.offset + self.bytes).step_by(WORD as usize)
    }
}

/// Follows a value through so many sums and products.
fn needs_only_low_word(value: Value, depth: u32) -> bool {
    use Opcode::*;
    value.users().into_iter().all(|user| match user.opcode() {
        Some(LLVMTrunc) => user.ty().bits() <= 32,
        Some(LLVMAnd) => user.operand(1).as_unsigned().is_some_and(|mask| mask <= u32::MAX.into()),
        // Its promise not to wrap round may not hold of the low words alone.
        Some(LLVMAdd | LLVMSub | LLVMMul) if !user.has_no_signed_wrap() && !user.has_no_unsigned_wrap() => {
            depth > 0 && needs_only_low_word(user, depth - 1)
        }
        _ => false,
    })
}

pub fn push(entry: &Entry<'_>, profile: &Profile, needs: &mut VulkanNeeds) {
    let function = entry.function;
    function.optimize("adce");
    let offsets = entry.unit.kernel.arguments.iter().map(|argument| Dispatch::ARGUMENTS + argument.offset);
    let (mut reads, mut structs) = (Vec::new(), Vec::new());
    for (index, offset) in (0..).zip(offsets.chain([0])) {
        let parameter = function.parameter(index);
        if !function.has_attribute(Place::Parameter(index), "byval") {
            reads.extend(parameter.is_used().then(|| Read::new(parameter, offset)));
        } else if !find_loads(parameter, offset.into(), &mut reads) {
            structs.push((parameter, offset));
        }
    }
    let words: BTreeSet<_> = reads.iter().flat_map(Read::words).collect();
    let capacity = (profile.push_constant_bytes / WORD) as usize;
    needs.reads_record = !structs.is_empty() || words.len() > capacity;
    let address = offset_of!(Dispatch, record) as u32;
    let first = [address, address + WORD].into_iter().filter(|_| needs.reads_record);
    needs.pushed = first.chain(words).take(capacity).collect();

    // A place to write at that is sure to stay.
    let start = Builder::before(function.entry().after_phis()).freeze(function.context().i32(0));
    let (builder, pointer) = (Builder::before(start), function.context().pointer(GLOBAL));
    let record = needs.reads_record.then(|| {
        let words = [0, 1].map(|slot| pushed(&builder, slot));
        assemble(&builder, &words, 0, pointer)
    });
    let in_record = |builder: &Builder, offset: u32| builder.offset_by(record.expect("it is read"), offset.into());
    for read in reads {
        let builder = Builder::before(if read.value.is_argument() { start } else { read.value });
        let word = |offset| match needs.pushed.iter().position(|&pushed| pushed == offset) {
            Some(slot) => pushed(&builder, slot),
            None => mark_invariant(builder.load(function.context().int(32), in_record(&builder, offset))),
        };
        let words: Vec<_> = read.words().map(word).collect();
        read.value.replace_uses(assemble(&builder, &words, read.offset % WORD, read.value.ty()));
        if read.value.is_instruction() {
            read.value.erase();
        }
    }
    for (parameter, offset) in structs {
        parameter.replace_uses(builder.reinterpret(in_record(&builder, offset), parameter.ty()));
    }
    function.optimize("adce");
}

fn pushed(builder: &Builder, slot: usize) -> Value {
    call_pure(builder, PUSHED, builder.context().int(32), &[builder.context().i32(slot as i64)])
}

/// Tells whether loads at constant offsets are all that use the address.
fn find_loads(address: Value, offset: i64, reads: &mut Vec<Read>) -> bool {
    let mut is_all = true;
    for user in address.users() {
        is_all &= match user.opcode() {
            Some(Opcode::LLVMAddrSpaceCast) => find_loads(user, offset, reads),
            Some(Opcode::LLVMGetElementPtr) => {
                let (terms, constant) = gep_terms(user);
                terms.is_empty() && find_loads(user, offset.wrapping_add(constant), reads)
            }
            Some(Opcode::LLVMLoad) if user.ty().scalar().is_scalar() && (0..i32::MAX.into()).contains(&offset) => {
                reads.push(Read::new(user, offset as u32));
                true
            }
            _ => false,
        };
    }
    is_all
}

/// The value that starts so many bytes into some words. Beyond them it is zero.
fn assemble(builder: &Builder, words: &[Value], skipped: u32, ty: Type) -> Value {
    let (context, count) = (builder.context(), words.len() as u32);
    let empty = context.int(32).vector(count).poison();
    let vector = (0..).zip(words).fold(empty, |all, (index, &word)| builder.with_lane(all, word, index));
    let mut bits = builder.bitcast(vector, context.int(32 * count));
    if skipped > 0 {
        bits = builder.lshr(bits, bits.ty().constant((8 * skipped).into()));
    }
    builder.reinterpret(builder.resize(bits, context.int(ty.bits()), false), ty)
}
