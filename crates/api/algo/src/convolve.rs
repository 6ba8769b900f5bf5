//! Convolution in two dimensions.

use ferrocl::pixel::Format;
use ferrocl::{Error, Image2d, Result, sys};

use crate::launch::{Launch, Source, template};
use crate::{Algorithms, Matrix, Real, check};

fn convolve<T: Real>(
    source: Source<'_>,
    pictures: impl FnOnce(Launch<'_>) -> Launch<'_>,
    weights: &Matrix<T>,
    [width, height]: [usize; 2],
) -> Result<()> {
    weights.check_plain("the weights")?;
    let reach = width.saturating_add(weights.columns()).max(height.saturating_add(weights.rows()));
    check::small("a side of the picture with that of the weights", reach)?;
    let source = source.alias::<T>("weight_t").define("ROWS", weights.rows()).define("COLUMNS", weights.columns());
    let launch = pictures(source.kernel(template!("convolve"), "convolve")?).slice(weights.buffer());
    launch.value(width as i32).value(height as i32).over_plane([width, height])
}

impl Algorithms {
    /// Sets `output` to `input` convolved with `weights`, whose centre is at half their rows and columns, rounded down.
    /// Past its edges the input repeats its nearest element.
    pub fn convolve<T: Real>(&self, input: &Matrix<T>, weights: &Matrix<T>, output: &Matrix<T>) -> Result<()> {
        output.check_shape("the output", input.rows(), input.columns())?;
        [input, output].iter().try_for_each(|picture| picture.check_plain("a picture"))?;
        [input, weights].iter().try_for_each(|source| check::apart(source.buffer(), output.buffer()))?;
        let size = [input.columns(), input.rows()];
        convolve(self.source(), |launch| launch.slice(input.buffer()).slice(output.buffer()), weights, size)
    }

    /// [Convolves](Self::convolve) each channel of an image, in `f32`. Integer channels are rounded, and saturate.
    pub fn convolve_image<F: Format>(
        &self,
        input: &Image2d<F>,
        weights: &Matrix<f32>,
        output: &Image2d<F>,
    ) -> Result<()> {
        if input.size() != output.size() || input == output {
            return Err(Error::Invalid(format!("the output must be another image of {:?} pixels", input.size())));
        }
        let (suffix, convert) = match F::TYPE {
            sys::CL_SIGNED_INT8..=sys::CL_SIGNED_INT32 => ("i", "convert_int4_sat_rte"),
            sys::CL_UNSIGNED_INT8..=sys::CL_UNSIGNED_INT32 => ("ui", "convert_uint4_sat_rte"),
            _ => ("f", ""),
        };
        let source = self.source().define("CONVERT", convert).define("READ", format_args!("read_image{suffix}"));
        let source = source.define("WRITE", format_args!("write_image{suffix}"));
        convolve(source, |launch| launch.value(input.clone()).value(output.clone()), weights, input.size())
    }
}
