//! Edits of finished PTX, for what LLVM cannot be told to write.

/// Replaces each line for which `edit` gives a new one. Inline PTX stays as it was written.
pub fn edit_lines(ptx: &str, edit: impl Fn(&str) -> Option<String>) -> String {
    let mut result = String::with_capacity(ptx.len());
    let mut is_inline = false;
    for line in ptx.lines() {
        match line.trim() {
            "// begin inline asm" => is_inline = true,
            "// end inline asm" => is_inline = false,
            _ => {}
        }
        result += edit(line).filter(|_| !is_inline).as_deref().unwrap_or(line);
        result.push('\n');
    }
    result
}
