//! Compares each algorithm with plain Rust, in its CPU and its GPU form.

mod elementwise;
mod errors;
mod fourier;
mod matrices;
mod random;
mod sorting;
mod support;
mod totals;

/// Its compiler is slow, so these stand for the rest.
#[test]
fn they_run_on_lavapipe() {
    use ferrocl_testkit::vulkan::{MODEST, STAGED, repeat_tests};
    repeat_tests(STAGED, &["equal_keys", "products_wrap", "counts_by_bin", "transposes"]);
    repeat_tests(MODEST, &["any_length", "gives_the_published"]);
}
