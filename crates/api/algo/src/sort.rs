//! A stable LSD radix sort. Each pass makes a histogram of one digit for each chunk, scans the histograms, and scatters
//! the keys and values to the other of two buffers.

use ferrocl::{Buffer, Element, Result};

use crate::launch::{Source, Template, template};
use crate::{Algorithms, GROUP, Number, check};

const SORT: Template = template!("keys", "sort");

/// What a kernel needs to order keys of type `K`, and to move `values` with them if there are any.
pub(crate) fn sorting<'a, K: Number, V: Element>(source: Source<'a>, values: &Buffer<V>) -> Source<'a> {
    let source = source.keys::<K>().flag("HAS_VALUES", !values.is_empty());
    if values.is_empty() { source.alias_as::<u8>("value_t", K::BITS) } else { source.alias::<V>("value_t") }
}

impl Algorithms {
    /// Sorts into rising order. Floats are ordered as by [`f32::total_cmp`].
    pub fn sort<K: Number>(&self, keys: &Buffer<K>) -> Result<()> {
        self.radix_sort(keys, &keys.slice(..0)?, 8 * size_of::<K>())
    }

    /// [Sorts](Self::sort) the keys and moves each value with its key. Equal keys keep their order.
    pub fn sort_by_key<K: Number, V: Element>(&self, keys: &Buffer<K>, values: &Buffer<V>) -> Result<()> {
        check::length("the buffer of values", keys.len(), values.len())?;
        check::apart(keys, values)?;
        self.radix_sort(keys, values, 8 * size_of::<K>())
    }

    /// Sorts by the lowest `bits` of the keys. There are as many values as keys, or none.
    pub(crate) fn radix_sort<K: Number, V: Element>(
        &self,
        keys: &Buffer<K>,
        values: &Buffer<V>,
        bits: usize,
    ) -> Result<()> {
        let (digit_bits, items) = (if self.0.is_gpu { 4 } else { 8 }, if size_of::<K>() > 4 { 7 } else { 13 });
        let source = self.operation("uint", 0u32, &"a + b".into())?.source;
        let source = sorting::<K, V>(source, values).define("DIGIT_BITS", digit_bits).define("ITEMS", items);
        let chunks = self.chunks(keys.len(), GROUP * items);
        let counts = self.scratch::<u64>(chunks.count << digit_bits)?;
        let (other_keys, other_values) = (self.scratch(keys.len())?, self.scratch(values.len())?);
        let (mut from, mut to) = ((keys, values), (&*other_keys, &*other_values));
        for shift in (0..bits as u32).step_by(digit_bits) {
            source.kernel(SORT, "count_digits")?.slice(from.0).slice(&counts).value(shift).over_chunks(chunks)?;
            self.exclusive_sum(&counts, &counts)?;
            let launch = source.kernel(SORT, "place_by_digit")?.slice(from.0).slice(to.0).slice(from.1).slice(to.1);
            launch.slice(&counts).value(shift).over_chunks(chunks)?;
            (from, to) = (to, from);
        }
        if from.0 != keys {
            keys.copy_from(self.queue(), from.0)?;
            values.copy_from(self.queue(), from.1)?;
        }
        Ok(())
    }
}
