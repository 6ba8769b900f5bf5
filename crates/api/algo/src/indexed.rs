//! Gather and scatter: copies through a buffer of indices.

use ferrocl::{Buffer, Element, Result};

use crate::launch::{Chunks, template};
use crate::{Algorithms, GROUP, Integer, check};

/// What a CPU's core takes at a time. The cost of an element varies with its index, so large shares would end unevenly.
const CHUNK: usize = 1 << 14;
/// What a GPU's work-item holds at a time.
const GPU_BYTES: usize = 32;

impl Algorithms {
    /// Sets `output[i]` to `input[indices[i]]`. Where the index is out of range, such as -1, the element is left as it
    /// is. The output can be the indices.
    pub fn gather<T: Element, I: Integer>(
        &self,
        input: &Buffer<T>,
        indices: &Buffer<I>,
        output: &Buffer<T>,
    ) -> Result<()> {
        check::elementwise(indices, output)?;
        self.copy_indexed(true, input, indices, output)
    }

    /// Sets `output[indices[i]]` to `input[i]`. An element whose index is out of range is dropped.
    ///
    /// If an index is repeated, any of its elements may win; of a struct, different parts may come from different ones.
    pub fn scatter<T: Element, I: Integer>(
        &self,
        input: &Buffer<T>,
        indices: &Buffer<I>,
        output: &Buffer<T>,
    ) -> Result<()> {
        check::length("the buffer of indices", input.len(), indices.len())?;
        check::apart(indices, output)?;
        self.copy_indexed(false, input, indices, output)
    }

    fn copy_indexed<T: Element, I: Integer>(
        &self,
        is_gather: bool,
        input: &Buffer<T>,
        indices: &Buffer<I>,
        output: &Buffer<T>,
    ) -> Result<()> {
        check::apart(input, output)?;
        let source = self.source().alias::<T>("item_t").alias::<I>("index_t").flag("IS_GATHER", is_gather);
        let ways = (GPU_BYTES / size_of::<T>()).clamp(1, 4);
        let source = source.define("WAYS", ways);
        let launch = source.kernel(template!("indexed"), "copy_indexed")?.slice(input).slice(indices).slice(output);
        let launch = launch.size(if is_gather { input.len() } else { output.len() });
        launch.over_chunks(Chunks::of(indices.len(), if self.0.is_gpu { ways * GROUP } else { CHUNK }))
    }
}
