//! The loop that runs one region for all the gangs of a group.
//!
//! Most gangs run without masks. Before a gang starts, one test tells whether it is full and its
//! [assumptions](crate::analysis::versioning) hold:
//!
//! ```text
//! for z, for y, for x in steps of the gang:
//!     if (the gang is full && guard) fast version; else general version, with masks;
//! ```

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Value, pipeline};

use super::Group;
use super::compaction::Compaction;
use crate::analysis::access::Pattern;
use crate::analysis::shape::Shapes;
use crate::analysis::versioning::{self, Assumptions};
use crate::analysis::{Body, Plan};
use crate::edit::{either, expected, for_set_bits, repeat, when};
use crate::gang::Gang;
use crate::widen::{Emitter, Site};
use crate::{ARENA, LAUNCH_ITEMS, Options, applied};

/// A larger region is not worth compiling twice.
const LARGEST_VERSIONED: usize = 6000;
/// In instructions times the unroll factor, for a region whose loops may be compiled twice again.
const LARGEST_WITH_VERSIONED_LOOPS: usize = 3000;

pub struct GangLoop {
    pub body: Body,
    /// The plan that assumes nothing.
    general: Plan,
    /// Whether there is a version for full gangs besides the general one.
    has_fast_version: bool,
    assumptions: Assumptions,
    /// The plan under the assumptions, if there are any.
    assuming: Option<Plan>,
    /// Whether the gangs divide the group for certain.
    are_all_full: bool,
    versions_loops: bool,
    /// Is [tried first](crate::tile::write).
    pub tile: Option<Value>,
    /// Only for work-items that run one at a time.
    pub compaction: Option<Compaction>,
}

impl GangLoop {
    pub fn new(body: Body, gang: Gang, options: &Options) -> Self {
        let general = Plan::new(&body, gang, &Shapes::default());
        let divides = |(extent, size): (u32, Option<u32>)| extent == 1 || size.is_some_and(|size| size % extent == 0);
        let are_all_full = gang.extent().into_iter().zip(options.sizes).all(divides);
        let may_version = options.is_full_tier() && gang.items() > 1 && body.size() <= LARGEST_VERSIONED;
        let is_versioned = may_version && pipeline::allows("gang-versioning");
        let spans_group = options.sizes[gang.dimensions[0]].is_some_and(|size| size <= gang.span());
        let assumptions =
            if is_versioned { versioning::find(&body, &general, spans_group) } else { Assumptions::default() };
        let assuming = (!assumptions.slice.is_empty()).then(|| Plan::new(&body, gang, &assumptions.shapes));
        let has_fast_version = is_versioned && (assuming.is_some() || !are_all_full);
        let versions_loops = may_version
            && body.size() * gang.unroll_factor() <= LARGEST_WITH_VERSIONED_LOOPS
            && pipeline::allows("loop-versioning");
        Self {
            body,
            general,
            has_fast_version,
            assumptions,
            assuming,
            are_all_full,
            versions_loops,
            tile: None,
            compaction: None,
        }
    }

    /// The plan that most gangs follow.
    pub fn usual(&self) -> &Plan {
        self.assuming.as_ref().unwrap_or(&self.general)
    }

    pub fn record_optimizations(&self) {
        let (gang, access_groups) = (self.general.gang, || self.usual().accesses.groups.values());
        let is_shuffled = |pattern| matches!(pattern, Pattern::Strided(stride) if stride != 1);
        applied::record_each(
            self.body.function.module(),
            &[
                (Optimization::Lanes, gang.lanes > 1),
                (Optimization::LanesAcrossRows, gang.dimensions[0] != 0),
                (Optimization::Interleaving, gang.interleave_count > 1),
                (Optimization::UnrollAndJam, gang.rows > 1),
                (Optimization::WholeVectors, gang.keeps_vectors),
                (Optimization::NarrowOffsets, access_groups().any(|access_group| access_group.address.is_narrow)),
                (Optimization::ShuffledAccesses, access_groups().any(|access_group| is_shuffled(access_group.pattern))),
                (Optimization::GangVersioning, self.assuming.is_some()),
                (Optimization::Tile, self.tile.is_some()),
                (Optimization::Compaction, self.compaction.is_some()),
            ],
        );
    }

    pub(super) fn write(&self, group: &Group, arguments: &[Value]) {
        let (builder, gangs) = (&group.builder, || self.write_gangs(group, arguments));
        match self.tile {
            Some(tile) => when(builder, builder.not(builder.call(tile, arguments)), gangs),
            None => gangs(),
        }
    }

    fn write_gangs(&self, group: &Group, arguments: &[Value]) {
        let (builder, gang) = (&group.builder, self.general.gang);
        let context = builder.context();
        let [across, down, deep] = gang.dimensions.map(|dimension| group.sizes[dimension]);
        let sum = |a, b| builder.add(a, b).without_wrap(true, true);
        let product = |a, b| builder.mul(a, b).without_wrap(true, true);
        repeat(builder, deep, 1, |z| {
            repeat(builder, down, gang.rows.into(), |y| {
                let site_at = |x| {
                    let mut position = [x; 3];
                    (position[gang.dimensions[1]], position[gang.dimensions[2]]) = (y, z);
                    let linear = sum(product(sum(product(z, down), y), across), x);
                    let (slot, slots_per_row, pitch) = match group.pitch {
                        Some(pitch) => (linear, across, pitch),
                        None => (context.i32(0), context.i32(gang.span().into()), context.i32(gang.items().into())),
                    };
                    let [spare, launch_items] = [ARENA, LAUNCH_ITEMS].map(|index| arguments[index as usize]);
                    Site { position, linear, slot, slots_per_row, pitch, spare, launch_items }
                };
                let write_at =
                    |x| self.write_gang(group, arguments, site_at(x), [builder.sub(across, x), builder.sub(down, y)]);
                let Some(compaction) = &self.compaction else {
                    repeat(builder, across, gang.span().into(), write_at);
                    return;
                };
                repeat(builder, across, compaction.plan.gang.span().into(), |x| {
                    let passed = compaction.write(group, arguments, site_at(x), builder.sub(across, x));
                    for_set_bits(builder, passed, |lane| write_at(sum(x, builder.resize(lane, x.ty(), false))));
                });
            });
        });
    }

    /// `left` counts the work-items from the gang's first to the end of the group, along its lanes and its rows.
    fn write_gang(&self, group: &Group, arguments: &[Value], site: Site, left: [Value; 2]) {
        let (builder, gang) = (&group.builder, self.general.gang);
        let context = builder.context();
        let emitter = |plan| Emitter::new(builder, &self.body, plan, group.library, Some(site), arguments);
        let has_row =
            |row: u32| if row == 0 { context.bool(true) } else { builder.below(context.i32(row.into()), left[1]) };
        let mask = |part: usize| {
            let count = builder.select(has_row(gang.row_of(part) as u32), left[0], context.i32(0));
            group.lanes_below(gang, part, count)
        };
        let general = || {
            if self.are_all_full {
                emitter(&self.general).versioning_loops(self.versions_loops && !self.has_fast_version).run()
            } else {
                emitter(&self.general).with_mask((0..gang.unroll_factor()).map(mask).collect()).run()
            }
        };
        if !self.has_fast_version {
            general();
            return;
        }
        let check = || {
            if self.assuming.is_some() { emitter(&self.general).check(&self.assumptions) } else { context.bool(true) }
        };
        let is_usual = if self.are_all_full {
            check()
        } else {
            let is_full =
                builder.and(builder.below(context.i32(i64::from(gang.span()) - 1), left[0]), has_row(gang.rows - 1));
            either(builder, is_full, |is_full| vec![if is_full { check() } else { context.bool(false) }])[0]
        };
        let usual = || emitter(self.usual()).versioning_loops(self.versions_loops).run();
        either(builder, expected(builder, is_usual), |is_usual| if is_usual { usual() } else { general() });
    }
}
