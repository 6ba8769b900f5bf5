//! Compares each algorithm with plain Rust, in its CPU and its GPU form.

mod by_key;
mod elementwise;
mod errors;
mod formulas;
mod fourier;
mod indices;
mod matrices;
mod random;
mod sorting;
mod support;
mod totals;

/// Its compiler is slow, so these stand for the rest.
#[test]
fn they_run_on_lavapipe() {
    use ferrocl_testkit::vulkan::{MODEST, STAGED, repeat_tests};
    repeat_tests(STAGED, &["equal_keys", "products_wrap", "counts_by_bin", "transposes", "unique_is", "gathers"]);
    repeat_tests(MODEST, &["transforms_real_volumes", "gives_the_published", "suit_floats"]);
}
