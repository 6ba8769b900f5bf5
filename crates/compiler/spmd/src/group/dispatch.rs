//! Runs the regions in the order in which the work-items reach them.
//!
//! Usually all work-items reach the same barrier, and each region leaves the number of the next for a switch. If they
//! yield, or some may miss a barrier, each records where it waits, and a flag for each region tells whether any wait
//! for it. Those that have returned stay masked off.

use ferrocl_llvm::Value;

use super::Group;
use super::gang_loop::GangLoop;
use crate::edit::when;
use crate::regions::Regions;
use crate::regions::stops::Kind;

struct Dispatcher<'a> {
    group: &'a Group<'a>,
    regions: &'a Regions,
    gang_loops: &'a [GangLoop],
    state: Value,
}

pub(super) fn write(group: &Group, regions: &Regions, gang_loops: &[GangLoop], state: Value) {
    let dispatcher = Dispatcher { group, regions, gang_loops, state };
    if regions.is_tracked { dispatcher.follow_flags() } else { dispatcher.follow_numbers() }
}

impl Dispatcher<'_> {
    fn field(&self, field: usize) -> Value {
        let (builder, context) = (&self.group.builder, self.state.context());
        builder.gep(self.state.allocated_type(), self.state, &[context.i32(0), context.i32(field as i64)])
    }

    fn read(&self, field: usize) -> Value {
        self.group.builder.load(self.regions.state.fields[field], self.field(field))
    }

    fn clear(&self, field: usize) {
        self.group.builder.store(self.regions.state.fields[field].zero(), self.field(field));
    }

    fn run(&self, number: usize) {
        let inputs = self.regions.all[number].inputs.iter().map(|&field| self.read(field));
        let arguments: Vec<_> = self.group.arguments.iter().copied().chain([self.state]).chain(inputs).collect();
        self.gang_loops[number].write(self.group, &arguments);
    }

    /// All work-items go the same way, and leave the number of their next region.
    fn follow_numbers(&self) {
        let builder = &self.group.builder;
        let starts: Vec<_> = self.gang_loops.iter().map(|_| builder.new_block("region")).collect();
        let end = builder.new_block("end");
        builder.jump(starts[0]);
        for (number, region) in self.regions.all.iter().enumerate() {
            builder.move_to_end(starts[number]);
            self.clear(0);
            self.run(number);
            let switch = builder.switch(self.read(0), end);
            for &next in &region.successors {
                switch.add_case(builder.context().i32(next as i64), starts[next]);
            }
        }
        builder.move_to_end(end);
    }

    /// Those that have yielded take turns until all are at a barrier, or have returned.
    fn follow_flags(&self) {
        let builder = &self.group.builder;
        for number in 0..self.gang_loops.len() {
            self.clear(number);
        }
        self.run(0);
        let again = builder.new_block("again");
        builder.jump(again);
        builder.move_to_end(again);
        let is_barrier = |number: &usize| matches!(self.regions.all[*number].stop, Some((Kind::Barrier, _)));
        let (barriers, yields): (Vec<_>, Vec<_>) = (1..self.gang_loops.len()).partition(is_barrier);
        let run_if_wanted = |number: usize| {
            let is_wanted = self.read(number);
            self.clear(number);
            when(builder, is_wanted, || self.run(number));
            is_wanted
        };
        let again_if = |condition| {
            let next = builder.new_block("");
            builder.branch(condition, again, next);
            builder.move_to_end(next);
        };
        let mut any_ran = None;
        for number in yields {
            let ran = run_if_wanted(number);
            any_ran = Some(any_ran.map_or(ran, |earlier| builder.or(earlier, ran)));
        }
        if let Some(any_ran) = any_ran {
            again_if(any_ran);
        }
        for number in barriers {
            again_if(run_if_wanted(number));
        }
    }
}
