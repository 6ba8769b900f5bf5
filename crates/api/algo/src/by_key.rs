//! Scans and reductions of each run of equal keys, by reduce-then-scan. The first launch finds what each chunk leaves
//! to the next, and the second does the work.

use ferrocl::{Buffer, Element, Result};

use crate::launch::{Chunks, Source, Template, template};
use crate::reduce::Operation;
use crate::scratch::Scratch;
use crate::{Algorithms, Expression, GROUP, Number, check};

const BY_KEY: Template = template!("by_key");
/// The neighbours that a work-item of a GPU takes.
const ITEMS: usize = 8;

/// A job whose first launch is done.
struct Runs<'a, K: Number, T: Element> {
    source: Source<'a>,
    identity: T,
    keys: &'a Buffer<K>,
    values: &'a Buffer<T>,
    chunks: Chunks,
    /// For each chunk: how many runs end in it, and the total of the elements after the last of those.
    ends: Scratch<'a, u64>,
    totals: Scratch<'a, T>,
}

impl<'a, K: Number, T: Element> Runs<'a, K, T> {
    /// There are as many values as keys, or none.
    fn new(
        algorithms: &'a Algorithms,
        Operation { source, identity }: Operation<'a, T>,
        mode: &str,
        keys: &'a Buffer<K>,
        values: &'a Buffer<T>,
    ) -> Result<Self> {
        let source = source.local_bytes(2 * size_of::<T>().max(8)).alias::<K>("key_t").define("MODE", mode);
        let source = source.define("ITEMS", ITEMS).flag("HAS_VALUES", !values.is_empty());
        let chunks = algorithms.chunks(keys.len(), GROUP * ITEMS);
        let (ends, totals) = (algorithms.scratch(chunks.count)?, algorithms.scratch(chunks.count)?);
        let launch = source.kernel(BY_KEY, "summarize")?.slice(keys).slice(values).slice(&ends).slice(&totals);
        launch.value(identity).over_chunks(chunks)?;
        Ok(Self { source, identity, keys, values, chunks, ends, totals })
    }

    fn finish(self, output_keys: &Buffer<K>, output: &Buffer<T>) -> Result<()> {
        let launch = self.source.kernel(BY_KEY, "finish")?.slice(self.keys).slice(self.values);
        let launch = launch.slice(&self.ends).slice(&self.totals).slice(output_keys).slice(output);
        launch.value(self.identity).over_chunks(self.chunks)
    }
}

impl Algorithms {
    fn reduce_runs<K: Number, T: Element>(
        &self,
        operation: Operation<'_, T>,
        keys: &Buffer<K>,
        values: &Buffer<T>,
    ) -> Result<(Buffer<K>, Buffer<T>)> {
        let runs = Runs::new(self, operation, "REDUCE", keys, values)?;
        let count = runs.ends.to_vec(self.queue())?.into_iter().sum::<u64>() as usize;
        let output_keys = Buffer::zeroed(self.queue(), count)?;
        let output = if values.is_empty() { values.clone() } else { Buffer::zeroed(self.queue(), count)? };
        runs.finish(&output_keys, &output)?;
        Ok((output_keys, output))
    }

    /// One of each run of equal elements, as [`Vec::dedup`] leaves them. After a [`sort`](Self::sort), that is
    /// each value once.
    #[doc(alias = "dedup")]
    pub fn unique<K: Number>(&self, input: &Buffer<K>) -> Result<Buffer<K>> {
        let operation = self.operation(K::NAME, K::ZERO, &"a".into())?;
        Ok(self.reduce_runs(operation, input, &input.slice(..0)?)?.0)
    }

    /// The key of each run of equal keys, and the sum of its values.
    pub fn sum_by_key<K: Number, T: Number>(
        &self,
        keys: &Buffer<K>,
        values: &Buffer<T>,
    ) -> Result<(Buffer<K>, Buffer<T>)> {
        check::length("the buffer of values", keys.len(), values.len())?;
        self.reduce_runs(self.addition()?, keys, values)
    }

    /// As [`sum_by_key`](Self::sum_by_key), by a formula of the earlier `a` and the later `b`, which must be
    /// associative and must ignore `identity`.
    pub fn reduce_by_key<K: Number, T: Element>(
        &self,
        keys: &Buffer<K>,
        values: &Buffer<T>,
        identity: T,
        formula: impl Into<Expression>,
    ) -> Result<(Buffer<K>, Buffer<T>)> {
        check::length("the buffer of values", keys.len(), values.len())?;
        self.reduce_runs(self.operation(T::NAME, identity, &formula.into())?, keys, values)
    }

    fn scan_runs<K: Number, T: Element>(
        &self,
        operation: Operation<'_, T>,
        mode: &str,
        keys: &Buffer<K>,
        [input, output]: [&Buffer<T>; 2],
    ) -> Result<()> {
        check::length("the input", keys.len(), input.len())?;
        check::elementwise(input, output).and_then(|()| check::apart(keys, output))?;
        Runs::new(self, operation, mode, keys, input)?.finish(&keys.slice(..0)?, output)
    }

    /// A segmented [`inclusive_sum`](Self::inclusive_sum), which starts again at each run of equal keys.
    #[doc(alias = "segmented_scan")]
    pub fn inclusive_sum_by_key<K: Number, T: Number>(
        &self,
        keys: &Buffer<K>,
        input: &Buffer<T>,
        output: &Buffer<T>,
    ) -> Result<()> {
        self.scan_runs(self.addition()?, "INCLUSIVE", keys, [input, output])
    }

    /// A segmented [`exclusive_sum`](Self::exclusive_sum), which starts again at each run of equal keys.
    pub fn exclusive_sum_by_key<K: Number, T: Number>(
        &self,
        keys: &Buffer<K>,
        input: &Buffer<T>,
        output: &Buffer<T>,
    ) -> Result<()> {
        self.scan_runs(self.addition()?, "EXCLUSIVE", keys, [input, output])
    }

    /// A segmented [`inclusive_scan`](Self::inclusive_scan), which starts again at each run of equal keys.
    pub fn inclusive_scan_by_key<K: Number, T: Element>(
        &self,
        keys: &Buffer<K>,
        input: &Buffer<T>,
        output: &Buffer<T>,
        identity: T,
        formula: impl Into<Expression>,
    ) -> Result<()> {
        self.scan_runs(self.operation(T::NAME, identity, &formula.into())?, "INCLUSIVE", keys, [input, output])
    }

    /// A segmented [`exclusive_scan`](Self::exclusive_scan), which starts again at each run of equal keys.
    pub fn exclusive_scan_by_key<K: Number, T: Element>(
        &self,
        keys: &Buffer<K>,
        input: &Buffer<T>,
        output: &Buffer<T>,
        identity: T,
        formula: impl Into<Expression>,
    ) -> Result<()> {
        self.scan_runs(self.operation(T::NAME, identity, &formula.into())?, "EXCLUSIVE", keys, [input, output])
    }
}
