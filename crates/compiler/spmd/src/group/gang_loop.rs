//! The loop that runs one region for all the gangs of a group.
//!
//! Most gangs run without masks. Before a gang starts, one test tells whether it is full and its
//! [assumptions](crate::analysis::versioning) hold:
//!
//! ```text
//! for z, for y, for x in steps of the gang:
//!     if (the gang is full && guard) fast version;
//!     else for each vector of the gang: general version, with masks;
//! ```

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Value, pipeline};

use super::Group;
use super::clipping::Clipping;
use super::compaction::Compaction;
use crate::analysis::access::Pattern;
use crate::analysis::shape::Shapes;
use crate::analysis::versioning::{self, Assumptions};
use crate::analysis::{Body, Plan};
use crate::edit::{either, expected, for_set_bits, repeat, repeat_between, when};
use crate::gang::Gang;
use crate::widen::Emitter;
use crate::{Options, applied, choice, debugging};

/// A larger region is not worth compiling twice.
const LARGEST_VERSIONED: usize = 6000;
/// In instructions times the unroll factor, for a region whose loops may be compiled twice again.
const LARGEST_WITH_VERSIONED_LOOPS: usize = 3000;

pub struct GangLoop {
    pub body: Body,
    /// The plan that assumes nothing.
    general: Plan,
    /// If there is a fast version, the plan for the gangs that cannot run it. It assumes nothing, and its gang divides
    /// theirs.
    remainder: Option<Plan>,
    assumptions: Assumptions,
    /// The plan under the assumptions, if there are any.
    assuming: Option<Plan>,
    /// Whether the gangs divide the group for certain.
    are_all_full: bool,
    versions_loops: bool,
    is_debuggable: bool,
    /// Is [tried first](crate::tile::write).
    pub tile: Option<Value>,
    /// Only for work-items that run one at a time.
    pub compaction: Option<Compaction>,
    pub clipping: Clipping,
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
        let remainder = has_fast_version.then(|| Plan::new(&body, choice::remainder(&body, gang), &Shapes::default()));
        let versions_loops = may_version
            && body.size() * gang.unroll_factor() <= LARGEST_WITH_VERSIONED_LOOPS
            && pipeline::allows("loop-versioning");
        Self {
            body,
            general,
            remainder,
            assumptions,
            assuming,
            are_all_full,
            versions_loops,
            is_debuggable: options.is_debuggable,
            tile: None,
            compaction: None,
            clipping: Clipping::default(),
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
                (Optimization::Clipping, !self.clipping.is_empty()),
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
        let across = group.sizes[gang.dimensions[0]];
        let [columns, rows, layers] = gang.dimensions.map(|dimension| {
            self.clipping.range(builder, arguments, dimension, group.sizes[dimension], gang.extent()[dimension])
        });
        repeat_between(builder, layers, 1, |z| {
            repeat_between(builder, rows, gang.rows.into(), |y| {
                let mark = || {
                    if self.is_debuggable {
                        debugging::mark_boundary(builder);
                    }
                };
                let write_at = |x| {
                    mark();
                    self.write_gang(group, arguments, [x, y, z]);
                    mark();
                };
                let Some(compaction) = &self.compaction else {
                    repeat_between(builder, columns, gang.span().into(), write_at);
                    return;
                };
                repeat(builder, across, compaction.plan.gang.span().into(), |x| {
                    let site = group.site(gang, arguments, [x, y, z]);
                    let passed = compaction.write(group, arguments, site, builder.sub(across, x));
                    for_set_bits(builder, passed, |lane| write_at(group.sum(x, builder.resize(lane, x.ty(), false))));
                });
            });
        });
    }

    /// `first` is the position of the gang's first work-item, in the order of the gang's dimensions.
    fn write_gang(&self, group: &Group, arguments: &[Value], first: [Value; 3]) {
        let Some(remainder) = &self.remainder else {
            return self.write_general(group, arguments, &self.general, first);
        };
        let (builder, gang) = (&group.builder, self.general.gang);
        let context = builder.context();
        let site = group.site(gang, arguments, first);
        let emitter = |plan| Emitter::new(builder, &self.body, plan, group.library, Some(site), arguments);
        let check = || {
            if self.assuming.is_some() { emitter(&self.general).check(&self.assumptions) } else { context.bool(true) }
        };
        let [columns, rows] = group.left_from(gang, first);
        let is_usual = if self.are_all_full {
            check()
        } else {
            let has = |left, count: u32| builder.below(context.i32(i64::from(count) - 1), left);
            let is_full = builder.and(has(columns, gang.span()), has(rows, gang.rows));
            either(builder, is_full, |is_full| vec![if is_full { check() } else { context.bool(false) }])[0]
        };
        either(builder, expected(builder, is_usual), |is_usual| {
            if is_usual {
                emitter(self.usual()).versioning_loops(self.versions_loops).run();
            } else {
                self.write_remainder(group, arguments, remainder, first);
            }
            Vec::new()
        });
    }

    /// Runs the work-items of one gang in the smaller gangs of `plan`.
    fn write_remainder(&self, group: &Group, arguments: &[Value], plan: &Plan, first @ [x, y, z]: [Value; 3]) {
        let (builder, gang) = (&group.builder, self.general.gang);
        if plan.gang == gang {
            return self.write_general(group, arguments, plan, first);
        }
        let at_most = |left, count: u32| builder.math("llvm.umin", &[left, builder.context().i32(count.into())]);
        let [columns, rows] = group.left_from(gang, first);
        repeat(builder, at_most(rows, gang.rows), plan.gang.rows.into(), |row| {
            repeat(builder, at_most(columns, gang.span()), plan.gang.span().into(), |column| {
                self.write_general(group, arguments, plan, [group.sum(x, column), group.sum(y, row), z]);
            });
        });
    }

    /// Writes a version that assumes nothing, with masks unless all gangs are full.
    fn write_general(&self, group: &Group, arguments: &[Value], plan: &Plan, first: [Value; 3]) {
        let (builder, gang) = (&group.builder, plan.gang);
        let context = builder.context();
        let site = group.site(gang, arguments, first);
        let emitter = Emitter::new(builder, &self.body, plan, group.library, Some(site), arguments);
        if self.are_all_full {
            emitter.versioning_loops(self.versions_loops && self.remainder.is_none()).run();
            return;
        }
        let [columns, rows] = group.left_from(gang, first);
        let mask = |part: usize| {
            let count = match gang.row_of(part) {
                0 => columns,
                row => builder.select(builder.below(context.i32(row as i64), rows), columns, context.i32(0)),
            };
            group.lanes_below(gang, part, count)
        };
        emitter.with_mask((0..gang.unroll_factor()).map(mask).collect()).run();
    }
}
