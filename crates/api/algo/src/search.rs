//! Binary search, of many values at once.

use ferrocl::{Buffer, Error, Result};

use crate::launch::{Chunks, template};
use crate::{Algorithms, GROUP, Integer, Number, check};

/// The most keys that a work-group keeps in local memory, to take the first steps of all its searches there.
const SAMPLES: usize = 1024;

impl Algorithms {
    /// Sets each element of `output` to the number of keys in `sorted` that are less than that element of `values`.
    /// That is the first place where it could be inserted. The output can be the values.
    ///
    /// The keys must be in the order of [`sort`](Self::sort). If they are not, the results mean nothing, but are still
    /// at most their number.
    #[doc(alias = "searchsorted")]
    pub fn lower_bound<K: Number, I: Integer>(
        &self,
        sorted: &Buffer<K>,
        values: &Buffer<K>,
        output: &Buffer<I>,
    ) -> Result<()> {
        self.bounds(false, sorted, values, output)
    }

    /// As [`lower_bound`](Self::lower_bound), but also counts the keys that are equal.
    pub fn upper_bound<K: Number, I: Integer>(
        &self,
        sorted: &Buffer<K>,
        values: &Buffer<K>,
        output: &Buffer<I>,
    ) -> Result<()> {
        self.bounds(true, sorted, values, output)
    }

    /// As [`slice::binary_search`]: `Ok` with the first place of `value`, or `Err` with the place where it would be.
    pub fn binary_search<K: Number>(&self, sorted: &Buffer<K>, value: K) -> Result<Result<usize, usize>> {
        let (source, found) = (self.source().keys::<K>().alias::<u64>("index_t"), self.scratch::<u64>(1)?);
        let source = source.define("SAMPLES", SAMPLES).flag("IS_UPPER", false);
        let launch = source.kernel(template!("keys", "search"), "search_one")?.slice(sorted).size(sorted.len());
        launch.value(value).slice(&found).over_groups(1)?;
        let found = found.get(self.queue(), 0)? as usize;
        Ok(if found % 2 == 1 { Ok(found / 2) } else { Err(found / 2) })
    }

    fn bounds<K: Number, I: Integer>(
        &self,
        is_upper: bool,
        sorted: &Buffer<K>,
        values: &Buffer<K>,
        output: &Buffer<I>,
    ) -> Result<()> {
        check::elementwise(values, output).and_then(|()| check::apart(sorted, output))?;
        if sorted.len() as u64 > I::MOST {
            return Err(Error::Invalid(format!("an output of `{}` cannot count {} keys", I::NAME, sorted.len())));
        }
        if sorted.is_empty() {
            return output.fill(self.queue(), I::ZERO).map(drop);
        }
        let mut chunks = self.chunks(values.len(), 4 * GROUP);
        if self.0.is_gpu {
            // With half the groups, the lines of a search's last steps stay in the cache.
            chunks = Chunks::of(chunks.len, 2 * chunks.size);
        }
        // Few values would not repay many samples.
        let step = sorted.len().div_ceil(values.len().clamp(1, SAMPLES));
        let source =
            self.source().keys::<K>().alias::<I>("index_t").define("SAMPLES", SAMPLES).flag("IS_UPPER", is_upper);
        let launch = source.kernel(template!("keys", "search"), "search_each")?.slice(sorted).size(sorted.len());
        launch.size(step).small([sorted.len() / step]).slice(values).slice(output).over_chunks(chunks)
    }
}
