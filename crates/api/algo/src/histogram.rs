//! Histograms. With few enough bins the counters are privatized: each work-group counts in local memory, and adds its
//! counts to the result at the end.

use ferrocl::{Buffer, Element, Result};

use crate::launch::{INDEX, template};
use crate::{Algorithms, Expression, GROUP, check};

const LOCAL_BINS: usize = 4096;

impl Algorithms {
    /// Sets `counts` to the number of elements in each bin. `bin` is a formula of the element `x` and its index `i`, such
    /// as `"(x - low) / width"`, and is rounded down. An element whose bin is NaN or out of range is not counted.
    pub fn histogram<T: Element>(
        &self,
        input: &Buffer<T>,
        counts: &Buffer<u32>,
        bin: impl Into<Expression>,
    ) -> Result<()> {
        check::apart(input, counts)?;
        check::small("the length of a histogram's input", input.len())?;
        let source = self.source().alias::<T>("item_t");
        let source = source.define("LOCAL_BINS", if counts.len() <= LOCAL_BINS { LOCAL_BINS } else { 0 });
        let body = "VALUE >= 0 ? convert_ulong_sat(VALUE) : ULONG_MAX";
        let source = source.function_with(("ulong", "bin_of"), &[("item_t", "x"), INDEX], body, &bin.into())?;
        let launch = source.kernel(template!("histogram"), "count_bins")?;
        counts.fill(self.queue(), 0)?;
        launch.slice(input).slice(counts).size(counts.len()).over_chunks(self.chunks(input.len(), GROUP))
    }
}
