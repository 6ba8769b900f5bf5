//! The optional features that join other crates' types to ours. That for `bytemuck` is with the vectors.

#[cfg(feature = "num-complex")]
mod complex;
#[cfg(feature = "ndarray")]
mod ndarray;
