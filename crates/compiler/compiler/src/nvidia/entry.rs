//! Makes the entry a PTX kernel, and tells the assembler the size of its blocks and the registers that it may use.

use ferrocl_abi::target::{GPU_REGISTERS, WARP};
use ferrocl_llvm::sys::LLVMCallConv;

use super::ISA;
use crate::gpu::entry::Entry;
use crate::gpu::primitives::SCRATCH;
use crate::middle::Unit;
use crate::portable::REGISTER_LIMIT;

const LARGEST_BLOCK: u32 = 1024;
/// The limits on a thread's registers that the assembler takes.
const REGISTER_LIMITS: (u32, u32) = (24, 255);

/// From `-cl-nv-maxrregcount`.
pub fn register_limit(unit: &Unit) -> Option<u32> {
    let limit: u32 = unit.function().property(REGISTER_LIMIT)?.parse().ok()?;
    Some(limit.clamp(REGISTER_LIMITS.0, REGISTER_LIMITS.1))
}

pub fn wrap(unit: Unit<'_>, is_free_of_groups: bool, register_limit: Option<u32>) -> Entry<'_> {
    // Eight bytes for each sub-group.
    let sub_groups = LARGEST_BLOCK / unit.kernel.required_sub_group_size.unwrap_or(WARP);
    let scratch_bytes = if unit.module.calls(SCRATCH).is_empty() { 0 } else { 8 * u64::from(sub_groups) };
    let entry = Entry::wrap(unit, &ISA, is_free_of_groups, scratch_bytes);
    entry.function.set_calling_convention(LLVMCallConv::LLVMPTXKernelCallConv as u32);
    state_bounds(&entry, register_limit);
    entry
}

fn state_bounds(entry: &Entry<'_>, register_limit: Option<u32>) {
    let text = |[x, y, z]: [u32; 3]| format!("{x},{y},{z}");
    match (entry.fixed_size, entry.unit.kernel.required_local_size) {
        (Some(size), _) => entry.function.set_property("nvvm.reqntid", &text(size)),
        (None, Some(size)) => entry.function.set_property("nvvm.maxntid", &text(size)),
        (None, None) => {}
    }
    // The assembler heeds a limit among its own options only for blocks of unknown size.
    let size = entry.fixed_size.or(entry.unit.kernel.required_local_size);
    if let (Some(limit), Some(size)) = (register_limit, size) {
        let threads = size.into_iter().fold(1, u32::saturating_mul).clamp(1, LARGEST_BLOCK).next_power_of_two();
        entry.function.set_property("nvvm.maxnreg", &limit.min(GPU_REGISTERS / threads).to_string());
    } else if let (Some(registers), Some([x, y, z])) = (entry.unit.version.registers, entry.fixed_size) {
        const MOST_RESIDENT_BLOCKS: u32 = 16;
        let blocks = GPU_REGISTERS / (registers * (x * y * z).next_multiple_of(WARP)).max(1);
        entry.function.set_property("nvvm.minctasm", &blocks.clamp(1, MOST_RESIDENT_BLOCKS).to_string());
    }
}
