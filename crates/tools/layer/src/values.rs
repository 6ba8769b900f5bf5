//! A kernel's argument in words.

use std::fmt::Debug;

/// In bytes, of a value whose type is not known.
const LONGEST_SHOWN: usize = 32;

fn numbers<const N: usize, T: Debug>(bytes: &[u8], count: usize, read: impl Fn([u8; N]) -> T) -> Option<String> {
    let all: Vec<_> = bytes.as_chunks().0.get(..count)?.iter().map(|&bytes| format!("{:?}", read(bytes))).collect();
    Some(if count == 1 { all.concat() } else { format!("({})", all.join(", ")) })
}

fn of_type(type_name: &str, bytes: &[u8]) -> Option<String> {
    let scalar = type_name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let count = type_name[scalar.len()..].parse().unwrap_or(1);
    match &*scalar.replace("unsigned ", "u") {
        "char" => numbers(bytes, count, i8::from_ne_bytes),
        "uchar" => numbers(bytes, count, u8::from_ne_bytes),
        "short" => numbers(bytes, count, i16::from_ne_bytes),
        "ushort" => numbers(bytes, count, u16::from_ne_bytes),
        "int" => numbers(bytes, count, i32::from_ne_bytes),
        "uint" => numbers(bytes, count, u32::from_ne_bytes),
        "long" => numbers(bytes, count, i64::from_ne_bytes),
        "ulong" => numbers(bytes, count, u64::from_ne_bytes),
        "float" => numbers(bytes, count, f32::from_ne_bytes),
        "double" => numbers(bytes, count, f64::from_ne_bytes),
        _ => None,
    }
}

/// `type_name` is as `clGetKernelArgInfo` gives it, and may be empty or a `typedef`.
pub fn describe(type_name: &str, bytes: &[u8]) -> String {
    let is_usual = |number: f64| (1e-20..1e20).contains(&number.abs());
    let either = |integer, float, looks_like_float| {
        let whole = of_type(integer, bytes)?;
        Some(if looks_like_float { format!("{whole} ({} as a {float})", of_type(float, bytes)?) } else { whole })
    };
    let guess = || match bytes.len() {
        4 => either("int", "float", is_usual(f32::from_ne_bytes(bytes.try_into().ok()?).into())),
        8 => either("long", "double", is_usual(f64::from_ne_bytes(bytes.try_into().ok()?))),
        _ => None,
    };
    of_type(type_name, bytes).or_else(guess).unwrap_or_else(|| in_hex(bytes))
}

pub fn in_hex(bytes: &[u8]) -> String {
    let shown: Vec<_> = bytes.iter().take(LONGEST_SHOWN).map(|byte| format!("{byte:02x}")).collect();
    format!("<{}{}>", shown.join(" "), if bytes.len() > LONGEST_SHOWN { " ..." } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_shown_by_its_type_or_else_by_its_size() {
        let floats: Vec<_> = [0.5_f32, 2.0, -1.0, 9.0].into_iter().flat_map(f32::to_ne_bytes).collect();
        assert_eq!(describe("float3", &floats), "(0.5, 2.0, -1.0)");
        assert_eq!(describe("unsigned int", &[0xff; 4]), "4294967295");
        assert_eq!(describe("", &7_i32.to_ne_bytes()), "7");
        assert_eq!(describe("real", &floats[..4]), "1056964608 (0.5 as a float)");
        assert_eq!(describe("int4", &[1, 0xab]), "<01 ab>");
    }
}
