//! Keeps the denormals of `half` under `-cl-denorms-are-zero`, which OpenCL lets flush only `float` and `double`.
//!
//! LLVM gives `half` instructions the mode of `float`, but folds their constants without flushing. So this takes `.ftz`
//! from them in the finished PTX. Conversions keep it, since there it applies to the `float` alone.

use super::ptx_text::edit_lines;

pub fn keep_denormals(ptx: &str) -> String {
    edit_lines(ptx, |line| computes_with_halves(line).then(|| line.replacen(".ftz", "", 1)))
}

fn computes_with_halves(line: &str) -> bool {
    let operation = line.split_whitespace().next().unwrap_or_default();
    !operation.starts_with("cvt.") && (operation.ends_with(".f16") || operation.ends_with(".f16x2"))
}
