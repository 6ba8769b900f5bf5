//! Sorts each segment of a buffer by itself.
//!
//! Short segments are sorted where they lie, in one launch. If any is long, the whole buffer is sorted by key, and then
//! by segment, which keeps the order within each.

use ferrocl::vector::UInt3;
use ferrocl::{Buffer, Element, Error, Result};

use crate::launch::{Launch, template};
use crate::sort::sorting;
use crate::{Algorithms, Expression, GROUP, Integer, Number, check};

/// A GPU compares each key with all of its segment, which beats two radix sorts up to about this length.
const GPU_SHORT: usize = 512;

impl Algorithms {
    /// [Sorts](Self::sort) the keys from each offset up to the next, as the rows of a CSR matrix lie.
    ///
    /// The offsets must not fall, nor pass the number of keys, which must be below 2³¹. It waits until it has checked
    /// that. Keys before the first offset and from the last on stay as they are.
    pub fn segmented_sort<K: Number, I: Integer>(&self, keys: &Buffer<K>, offsets: &Buffer<I>) -> Result<()> {
        self.sort_segments(keys, &keys.slice(..0)?, offsets)
    }

    /// As [`segmented_sort`](Self::segmented_sort), and moves each value with its key. Equal keys keep their order.
    pub fn segmented_sort_by_key<K: Number, V: Element, I: Integer>(
        &self,
        keys: &Buffer<K>,
        values: &Buffer<V>,
        offsets: &Buffer<I>,
    ) -> Result<()> {
        check::length("the buffer of values", keys.len(), values.len())?;
        check::apart(keys, values)?;
        self.sort_segments(keys, values, offsets)
    }

    /// There are as many values as keys, or none.
    fn sort_segments<K: Number, V: Element, I: Integer>(
        &self,
        keys: &Buffer<K>,
        values: &Buffer<V>,
        offsets: &Buffer<I>,
    ) -> Result<()> {
        let len = check::small("the number of keys", keys.len())?;
        let segments = check::small("the number of offsets", offsets.len())?.saturating_sub(1) as usize;
        if segments == 0 {
            return Ok(());
        }
        // Nobody else can change a copy, so the kernels may trust it once it is checked.
        let starts = self.scratch::<u32>(offsets.len())?;
        self.map(offsets, &starts, "min((ulong)x, UINT_MAX)")?;
        let facts = "(uint3)(y < x ? UINT_MAX : y - x, i == 0 ? x : 0, y)";
        let (lower, upper) = (starts.slice(..segments)?, starts.slice(1..)?);
        let UInt3([longest, first, last]) = self.zip_reduce(&lower, &upper, facts, UInt3::default(), "max(a, b)")?;
        if longest > len || last > len {
            return Err(Error::Invalid(format!("the offsets must not fall, and must lie from 0 to {len}")));
        }
        if longest < 2 {
            return Ok(());
        }
        if first > 0 {
            self.map(&starts, &starts, Expression::new("x - first").with("first", first))?;
        }
        let range = first as usize..last as usize;
        let values = values.slice(if values.is_empty() { 0..0 } else { range.clone() })?;
        let keys = keys.slice(range)?;
        // One core sorts a segment, so none may be a large share of the work.
        let short = if self.0.is_gpu { GPU_SHORT } else { (4 * keys.len() / self.0.compute_units).max(1 << 16) };
        if longest as usize <= short {
            self.sort_short_segments(&keys, &values, &starts)
        } else {
            self.sort_long_segments(&keys, &values, &starts)
        }
    }

    fn sort_short_segments<K: Number, V: Element>(
        &self,
        keys: &Buffer<K>,
        values: &Buffer<V>,
        starts: &Buffer<u32>,
    ) -> Result<()> {
        let (other_keys, other_values) = match self.0.is_gpu {
            true => (self.copy_of(keys)?, self.copy_of(values)?),
            false => (self.scratch(keys.len())?, self.scratch(values.len())?),
        };
        let source = sorting::<K, V>(self.source(), values);
        let launch = source.kernel(template!("keys", "segments"), "sort_segments")?;
        let launch = [values, &other_values].into_iter().fold(launch.slice(keys).slice(&other_keys), Launch::slice);
        let launch = launch.slice(starts).small([starts.len() - 1]);
        if self.0.is_gpu { launch.over_items(keys.len()) } else { launch.over_chunks(self.chunks(keys.len(), GROUP)) }
    }

    fn sort_long_segments<K: Number, V: Element>(
        &self,
        keys: &Buffer<K>,
        values: &Buffer<V>,
        starts: &Buffer<u32>,
    ) -> Result<()> {
        if starts.len() == 2 {
            return self.radix_sort(keys, values, 8 * size_of::<K>());
        }
        let (other_keys, origins) = (self.copy_of(keys)?, self.scratch::<u32>(keys.len())?);
        self.generate(&origins, "i")?;
        self.radix_sort(&other_keys, &origins, 8 * size_of::<K>())?;
        let segment_numbers = self.scratch::<u32>(keys.len())?;
        self.upper_bound(&starts.slice(1..)?, &origins, &segment_numbers)?;
        self.radix_sort(&segment_numbers, &origins, (starts.len() - 2).ilog2() as usize + 1)?;
        other_keys.copy_from(self.queue(), keys)?;
        self.gather(&other_keys, &origins, keys)?;
        if values.is_empty() { Ok(()) } else { self.gather(&*self.copy_of(values)?, &origins, values) }
    }
}
