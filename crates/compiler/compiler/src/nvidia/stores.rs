//! Gives each store in PTX a register of the width that it stores.
//!
//! PTX lets `st.b32` take the low half of a 64-bit register, and LLVM declares all registers untyped. But the assembler
//! of CUDA 12 infers a type: if a floating-point instruction wrote the register, it converts the number to an integer.
//! Only `ld`, `cvt` and `st` take registers wider than their type, and the first two are assembled as they should be.
//!
//! So `st.b32 [a], %rd2` becomes `cvt.u32.u64 %low0, %rd2` and `st.b32 [a], %low0`.

use super::ptx_text::edit_lines;

pub fn narrow_registers(ptx: &str) -> String {
    edit_lines(ptx, narrowed)
}

/// By LLVM's names for its classes of registers.
fn register_bits(operand: &str) -> Option<u32> {
    match operand.trim_end_matches(|character: char| character.is_ascii_digit()) {
        "%rs" => Some(16),
        "%r" => Some(32),
        "%rd" => Some(64),
        _ => None,
    }
}

/// The new form of a line, if it is a store from a wider register.
fn narrowed(line: &str) -> Option<String> {
    let (head, rest) = line.split_once("], ")?;
    let operation = head.split_whitespace().find(|word| !word.starts_with('@'))?;
    let stored_bits: u32 = operation.strip_prefix("st.")?.rsplit('.').next()?.get(1..)?.parse().ok()?;
    let sources = rest.split_once(';')?.0;
    let (mut conversions, mut operands) = (String::new(), Vec::new());
    for (index, source) in sources.trim_matches(['{', '}']).split(',').map(str::trim).enumerate() {
        let Some(bits) = register_bits(source).filter(|&bits| bits > stored_bits) else {
            operands.push(source.to_owned());
            continue;
        };
        conversions += &format!("cvt.u{stored_bits}.u{bits} %low{index}, {source}; ");
        operands.push(format!("%low{index}"));
    }
    if conversions.is_empty() {
        return None;
    }
    let (count, list) = (operands.len(), operands.join(", "));
    let sources = if count > 1 { format!("{{{list}}}") } else { list };
    Some(format!("\t{{ .reg .b{stored_bits} %low<{count}>; {conversions}{}], {sources}; }}", head.trim_start()))
}
