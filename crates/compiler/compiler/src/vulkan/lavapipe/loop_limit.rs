//! Fails a launch whose loops an old lavapipe has cut short.
//!
//! That driver gives a subgroup 65,535 rounds for all its loops together. After those, each loop ends with its first
//! round, and nothing says so. So the kernel ends in a loop of two rounds, and sets the launch's flag if only one ran.

use ferrocl_abi::vulkan::LOOPS_CUT_SHORT;
use ferrocl_spmd::{has_cycle, when};

use super::at_exit;
use crate::gpu::approximate::hidden;
use crate::gpu::entry::Entry;
use crate::gpu::traps;

/// Returns whether the kernel may set the flag.
pub fn check(entry: &Entry<'_>) -> bool {
    if !has_cycle(entry.function) {
        return false;
    }
    let context = entry.function.context();
    at_exit(entry.function, |builder| {
        let (two, before) = (hidden(entry, builder, context.i32(2)), builder.block());
        let [round, after] = ["round", ""].map(|name| builder.new_block(name));
        builder.jump(round);
        builder.move_to_end(round);
        let earlier = builder.phi(two.ty(), &[(context.i32(0), before)]);
        let rounds = builder.add(earlier, context.i32(1));
        earlier.add_incoming(rounds, round);
        builder.branch(builder.below(rounds, two), round, after);
        builder.move_to_end(after);
        when(builder, builder.not(builder.equal(rounds, two)), || traps::set_flag(entry, builder, LOOPS_CUT_SHORT));
    });
    true
}
