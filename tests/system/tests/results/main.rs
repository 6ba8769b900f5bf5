//! Kernels whose results must not depend on the version that runs. `FERROCL_DEVICE=gpu` runs them on a GPU.

mod aliasing;
mod arithmetic;
mod language;
mod private;
mod support;
mod waits;
