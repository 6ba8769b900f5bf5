//! Stream compaction: counts the kept elements of each chunk, sums the counts on the host, and copies each chunk's
//! elements to their place.

use ferrocl::{Buffer, Element, Result};

use crate::launch::{Chunks, INDEX, template};
use crate::{Algorithms, Expression, GROUP};

const ONE_IF_TRUE: &str = "VALUE != 0";

impl Algorithms {
    fn counts<T: Element>(&self, input: &Buffer<T>, condition: &Expression) -> Result<(Chunks, Vec<u64>)> {
        let chunks = self.chunks(input.len(), GROUP);
        Ok((chunks, self.measure((0, "a + b"), input, (ONE_IF_TRUE, condition), chunks)?))
    }

    /// The number of elements for which a condition on the element `x` and its index `i` holds.
    pub fn count<T: Element>(&self, input: &Buffer<T>, condition: impl Into<Expression>) -> Result<usize> {
        Ok(self.counts(input, &condition.into())?.1.into_iter().sum::<u64>() as usize)
    }

    /// The elements for which a condition on the element `x` and its index `i` holds, in their order.
    pub fn filter<T: Element>(&self, input: &Buffer<T>, condition: impl Into<Expression>) -> Result<Buffer<T>> {
        let condition = condition.into();
        let (chunks, counts) = self.counts(input, &condition)?;
        let mut bounds = vec![0];
        for (chunk, count) in counts.into_iter().enumerate() {
            bounds.push(bounds[chunk] + count);
        }
        let output = Buffer::zeroed(self.queue(), bounds[chunks.count] as usize)?;
        let source = self.operation("uint", 0u32, &"a + b".into())?.source.alias::<T>("item_t");
        let source = source.function_with(("int", "keep"), &[("item_t", "x"), INDEX], ONE_IF_TRUE, &condition)?;
        let launch = source.kernel(template!("filter"), "gather_kept")?.slice(input).slice(&output);
        launch.slice(&Buffer::from_slice(self.queue(), &bounds)?).over_chunks(chunks)?;
        Ok(output)
    }
}
