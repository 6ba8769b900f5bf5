//! Matrices from and to the arrays of `ndarray`.

use ferrocl::{Buffer, Element, Queue, Result};
use ndarray::{Array2, Array3, ArrayRef2, ArrayRef3, Axis};

use crate::Matrix;

/// With the feature `ndarray`.
impl<T: Element> Matrix<T> {
    /// A copy of an array or a view.
    pub fn from_array(queue: &Queue, array: &ArrayRef2<T>) -> Result<Self> {
        Self::new(&Buffer::from_array(queue, array)?, array.nrows(), array.ncols())
    }

    /// A batch with a copy of each matrix along the first axis.
    pub fn batch_from_array(queue: &Queue, array: &ArrayRef3<T>) -> Result<Self> {
        let (count, rows, columns) = array.dim();
        Self::batch(&Buffer::from_array(queue, array)?, count, rows, columns)
    }

    /// Copies a single matrix into a new array, and waits for that.
    pub fn to_array(&self, queue: &Queue) -> Result<Array2<T>> {
        self.check_count("the matrix", 1)?;
        Ok(self.batch_to_array(queue)?.index_axis_move(Axis(0), 0))
    }

    /// Copies a batch into a new array, and waits for that.
    pub fn batch_to_array(&self, queue: &Queue) -> Result<Array3<T>> {
        if self.is_transposed() {
            return Ok(self.transposed().batch_to_array(queue)?.permuted_axes([0, 2, 1]));
        }
        self.buffer().to_array(queue, (self.count(), self.rows(), self.columns()))
    }
}
