//! The regions that a launch touches, and its footprint on each.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use ferrocl_device::Bounds;

use super::findings::{Access, Names};
use crate::host::{Footprint, Region, Touch, Touched};

pub fn region_of(bounds: &Bounds) -> Option<Arc<Region>> {
    bounds.region.clone()?.downcast().ok()
}

struct Reached {
    region: Arc<Region>,
    touched: Touched,
    /// For each site that has touched it: one access, and the lowest and highest address of all.
    visits: Vec<(Access, Range<u64>)>,
}

/// Regions go by their index.
#[derive(Default)]
pub struct Reach {
    all: Vec<Reached>,
    indices: HashMap<*const Region, usize>,
    /// The regions and the gaps that pointers without an object have led to, by their start and with their end.
    found: BTreeMap<u64, (u64, Option<usize>)>,
    /// By site and region.
    visits: HashMap<(usize, usize), usize>,
    /// By site: its latest region and visit.
    latest: Vec<Option<(usize, usize)>>,
}

impl Reach {
    pub fn new(sites: usize) -> Self {
        Self { latest: vec![None; sites], ..Self::default() }
    }

    pub fn add(&mut self, region: Arc<Region>) -> usize {
        *self.indices.entry(Arc::as_ptr(&region)).or_insert_with(|| {
            self.all.push(Reached { region, touched: Touched::default(), visits: Vec::new() });
            self.all.len() - 1
        })
    }

    /// The region that holds all of these bytes.
    pub fn find(&mut self, bytes: &Range<u64>) -> Option<usize> {
        let known = self.found.range(..=bytes.start).next_back().map(|(_, &found)| found);
        let (end, index) = known.filter(|&(end, _)| bytes.start < end).unwrap_or_else(|| {
            let (around, region) = Region::around(bytes.start);
            let found = (around.end, region.map(|region| self.add(region)));
            self.found.insert(around.start, found);
            found
        });
        index.filter(|_| bytes.end <= end)
    }

    #[inline]
    pub fn region(&self, index: usize) -> &Region {
        &self.all[index].region
    }

    #[inline]
    pub fn note(&mut self, index: usize, access: &Access, touch: Touch) {
        let (site, bytes, reached) = (access.stamp.site(), access.bytes(), &mut self.all[index]);
        let visit = match self.latest[site] {
            Some((region, visit)) if region == index => visit,
            _ => {
                let visit = *self.visits.entry((site, index)).or_insert_with(|| {
                    reached.visits.push((*access, bytes.clone()));
                    reached.visits.len() - 1
                });
                self.latest[site] = Some((index, visit));
                visit
            }
        };
        let span = &mut reached.visits[visit].1;
        *span = span.start.min(bytes.start)..span.end.max(bytes.end);
        reached.touched.insert(touch, bytes);
    }

    /// Ends the launch.
    pub fn leave_footprints(&mut self, names: &Arc<Names>) {
        for Reached { region, touched, visits } in self.all.drain(..).filter(|reached| !reached.visits.is_empty()) {
            let names = names.clone();
            let blame = move |touch, bytes: Range<u64>| {
                let fits = |(access, span): &&(Access, Range<u64>)| {
                    Touch::of(names.site(access.stamp)) == touch && span.contains(&bytes.start)
                };
                // The narrowest span is the least likely to hold the bytes by chance.
                let likeliest = visits.iter().filter(fits).min_by_key(|(_, span)| span.end - span.start);
                let (access, _) = likeliest.unwrap_or(&visits[0]);
                names.party(&Access { address: bytes.start, length: bytes.end - bytes.start, ..*access })
            };
            let footprint = Footprint { touched, blame: Box::new(blame) };
            footprint.check_maps(&region);
            footprint.leave_on(region);
        }
    }
}
