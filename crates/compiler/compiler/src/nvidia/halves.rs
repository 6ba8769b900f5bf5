//! Keeps the denormals of `half` under `-cl-denorms-are-zero`, which OpenCL lets flush only `float` and `double`.
//!
//! LLVM gives `half` instructions the mode of `float`, but folds their constants without flushing. So this takes `.ftz`
//! from them in the finished PTX. Conversions keep it, since there it applies to the `float` alone.

pub fn keep_denormals(ptx: &str) -> String {
    let mut result = String::with_capacity(ptx.len());
    let mut is_users_own = false;
    for line in ptx.lines() {
        match line.trim() {
            "// begin inline asm" => is_users_own = true,
            "// end inline asm" => is_users_own = false,
            _ => {}
        }
        if !is_users_own && computes_with_halves(line) {
            result += &line.replacen(".ftz", "", 1);
        } else {
            result += line;
        }
        result.push('\n');
    }
    result
}

fn computes_with_halves(line: &str) -> bool {
    let operation = line.split_whitespace().next().unwrap_or_default();
    !operation.starts_with("cvt.") && (operation.ends_with(".f16") || operation.ends_with(".f16x2"))
}
