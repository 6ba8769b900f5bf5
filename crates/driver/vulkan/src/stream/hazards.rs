//! Which commands need a barrier before them: those that touch bytes which an earlier one wrote, or write bytes which
//! an earlier one touched. All others may overlap on the GPU.

use ash::vk::{AccessFlags, PipelineStageFlags};
use ferrocl_device::Span;

/// A longer list takes more time to search than a barrier costs.
const MOST_ACCESSES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Compute,
    Transfer,
}

impl Stage {
    pub const ALL: [Self; 2] = [Self::Compute, Self::Transfer];

    pub(super) fn flag(self) -> PipelineStageFlags {
        match self {
            Self::Compute => PipelineStageFlags::COMPUTE_SHADER,
            Self::Transfer => PipelineStageFlags::TRANSFER,
        }
    }

    pub(super) fn reads(self) -> AccessFlags {
        match self {
            Self::Compute => AccessFlags::SHADER_READ,
            Self::Transfer => AccessFlags::TRANSFER_READ,
        }
    }

    pub(super) fn writes(self) -> AccessFlags {
        match self {
            Self::Compute => AccessFlags::SHADER_WRITE,
            Self::Transfer => AccessFlags::TRANSFER_WRITE,
        }
    }
}

/// Device addresses that a command uses.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub span: Span,
    pub writes: bool,
}

impl Access {
    pub const ANYTHING: Self = Self { span: Span { start: 0, end: u64::MAX }, writes: true };

    fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes) && self.span.overlaps(other.span)
    }
}

/// For each stage, the commands that no barrier has yet ordered before it.
#[derive(Default)]
pub struct Hazards([Unordered; 2]);

#[derive(Default)]
struct Unordered {
    accesses: Vec<Access>,
    stages: PipelineStageFlags,
}

impl Hazards {
    /// Notes a command. Returns the stages that a barrier must order before it, which are none if it needs no barrier.
    pub fn add(&mut self, stage: Stage, accesses: &[Access]) -> PipelineStageFlags {
        let earlier = &self.0[stage as usize].accesses;
        let conflicts = accesses.iter().any(|access| earlier.iter().any(|other| other.conflicts_with(access)));
        let awaited = if conflicts { self.take(stage) } else { PipelineStageFlags::empty() };
        for unordered in &mut self.0 {
            unordered.stages |= stage.flag();
            if unordered.accesses.len() + accesses.len() <= MOST_ACCESSES {
                unordered.accesses.extend_from_slice(accesses);
            } else {
                unordered.accesses.clear();
                unordered.accesses.push(Access::ANYTHING);
            }
        }
        awaited
    }

    /// Notes a barrier before `stage`, and returns the stages that it must wait for.
    pub fn take(&mut self, stage: Stage) -> PipelineStageFlags {
        let unordered = &mut self.0[stage as usize];
        unordered.accesses.clear();
        std::mem::take(&mut unordered.stages)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn access(start: u64, writes: bool) -> Access {
        Access { span: Span { start, end: start + 2 }, writes }
    }

    #[test]
    fn independent_commands_get_no_barrier() {
        let mut hazards = Hazards::default();
        assert!(hazards.add(Stage::Compute, &[access(0, false), access(10, true)]).is_empty());
        assert!(hazards.add(Stage::Compute, &[access(0, false), access(12, true)]).is_empty());
        assert!(hazards.add(Stage::Compute, &[access(13, false)]) == Stage::Compute.flag());
        assert!(hazards.add(Stage::Compute, &[access(10, true)]).is_empty());
    }

    proptest! {
        #[test]
        fn a_barrier_lies_between_any_two_commands_that_conflict(
            commands in prop::collection::vec((0..2_usize, 0..200_u64, any::<bool>()), 0..120),
        ) {
            let (mut hazards, mut done) = (Hazards::default(), Vec::<(Stage, Access, PipelineStageFlags)>::new());
            for (stage, start, writes) in commands {
                let (stage, own) = (Stage::ALL[stage], access(start, writes));
                done.push((stage, own, hazards.add(stage, &[own])));
                for (index, (earlier_stage, earlier, _)) in done[..done.len() - 1].iter().enumerate() {
                    let orders = |(target, _, awaited): &(Stage, Access, PipelineStageFlags)| {
                        *target == stage && awaited.contains(earlier_stage.flag())
                    };
                    prop_assert!(!earlier.conflicts_with(&own) || done[index + 1..].iter().any(orders));
                }
            }
        }
    }
}
