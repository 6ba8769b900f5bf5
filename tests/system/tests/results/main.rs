//! Kernels whose results must not depend on the version that runs. `FERROCL_DEVICE=gpu` runs them on a GPU.

mod aliasing;
mod arithmetic;
mod barriers;
mod language;
mod private;
mod support;
mod waits;

#[test]
fn some_hold_on_lavapipe() {
    use ferrocl_testkit::vulkan::{MODEST, STAGED, repeat_tests};
    repeat_tests(STAGED, &["barriers::", "language::", "a_pointer_", "an_index_wraps", "a_narrow_store"]);
    repeat_tests(MODEST, &["a_tie_between", "long_division", "a_constant_converts", "a_chosen_zero", "a_short_loop"]);
}
