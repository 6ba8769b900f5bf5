//! Prefix sums by reduce-then-scan: the total of each chunk, a scan of those, and then a scan of each chunk.

use ferrocl::{Buffer, Element, Result};

use crate::launch::{Chunks, template};
use crate::reduce::Operation;
use crate::{Algorithms, Expression, GROUP, Number, check};

/// The elements that a work-item takes from a tile. An odd number keeps work-items in different banks of local memory.
fn items<T>() -> usize {
    (64 / size_of::<T>()).clamp(2, 16).saturating_sub(2) | 1
}

fn scan_chunks<T: Element>(
    operation: &Operation<'_, T>,
    mode: &str,
    buffers: [&Buffer<T>; 3],
    chunks: Chunks,
) -> Result<()> {
    let source = operation.source.clone().local_bytes((items::<T>() + 1) * size_of::<T>());
    let source = source.define("ITEMS", items::<T>()).define("MODE", mode);
    let launch = buffers.into_iter().fold(source.kernel(template!("scan"), "scan_chunks")?, |it, next| it.slice(next));
    launch.value(operation.identity).over_chunks(chunks)
}

impl Algorithms {
    fn scan<T: Element>(
        &self,
        operation: &Operation<'_, T>,
        is_commutative: bool,
        mode: &str,
        [input, output]: [&Buffer<T>; 2],
    ) -> Result<()> {
        check::elementwise(input, output)?;
        let chunks = self.chunks(input.len(), GROUP * items::<T>());
        if chunks.count == 1 {
            return scan_chunks(operation, mode, [input, output, output], chunks);
        }
        // Nothing needs the total of the last chunk, so it is taken as empty.
        let leading = Chunks { len: chunks.size * (chunks.count - 1), ..chunks };
        let carries = if is_commutative {
            self.totals(operation, |launch| launch.slice(input), leading)?
        } else {
            let totals = self.scratch(chunks.count)?;
            scan_chunks(operation, "TOTAL", [input, output, &totals], leading).map(|()| totals)?
        };
        scan_chunks(operation, "EXCLUSIVE", [&carries; 3], Chunks::whole(chunks.count))?;
        scan_chunks(operation, mode, [input, output, &carries], chunks)
    }

    /// Sets each element of `output` to the sum of the input up to and with that place. The output can be the input.
    pub fn inclusive_sum<T: Number>(&self, input: &Buffer<T>, output: &Buffer<T>) -> Result<()> {
        self.scan(&self.addition()?, true, "INCLUSIVE", [input, output])
    }

    /// Sets each element of `output` to the sum of the input before that place. The output can be the input.
    pub fn exclusive_sum<T: Number>(&self, input: &Buffer<T>, output: &Buffer<T>) -> Result<()> {
        self.scan(&self.addition()?, true, "EXCLUSIVE", [input, output])
    }

    /// As [`inclusive_sum`](Self::inclusive_sum), by a formula of the earlier `a` and the later `b`, which must be
    /// associative and must ignore `identity`.
    pub fn inclusive_scan<T: Element>(
        &self,
        input: &Buffer<T>,
        output: &Buffer<T>,
        identity: T,
        formula: impl Into<Expression>,
    ) -> Result<()> {
        self.scan(&self.operation(T::NAME, identity, &formula.into())?, false, "INCLUSIVE", [input, output])
    }

    /// As [`inclusive_scan`](Self::inclusive_scan), but of the input before each place.
    pub fn exclusive_scan<T: Element>(
        &self,
        input: &Buffer<T>,
        output: &Buffer<T>,
        identity: T,
        formula: impl Into<Expression>,
    ) -> Result<()> {
        self.scan(&self.operation(T::NAME, identity, &formula.into())?, false, "EXCLUSIVE", [input, output])
    }
}
