//! Finds the scalar function behind a function on vectors, by their mangled names.

/// The name that is left when every vector is replaced by its element type. Only numbers may be parameters.
pub fn without_vectors(mangled_name: &str) -> Option<String> {
    let (length, rest) = number(mangled_name.strip_prefix("_Z")?)?;
    let (name, mut parameters) = rest.split_at_checked(length)?;
    let name = if name.starts_with("convert_") { name.replace(|c: char| c.is_ascii_digit(), "") } else { name.into() };
    let mut scalar = format!("_Z{}{name}", name.len());
    // The element types of the vectors so far. `S_` repeats the first, `S0_` the second.
    let mut seen = Vec::new();
    while !parameters.is_empty() {
        let element;
        if let Some(vector) = parameters.strip_prefix("Dv") {
            (element, parameters) = scalar_type(number(vector)?.1.strip_prefix('_')?)?;
            seen.push(element);
        } else if let Some(repeat) = parameters.strip_prefix('S') {
            let (index, rest) = number(repeat).map_or((0, repeat), |(index, rest)| (index.saturating_add(1), rest));
            (element, parameters) = (*seen.get(index)?, rest.strip_prefix('_')?);
        } else {
            (element, parameters) = scalar_type(parameters)?;
        }
        scalar += element;
    }
    (!seen.is_empty()).then_some(scalar)
}

fn number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    Some((digits.parse().ok()?, rest))
}

fn scalar_type(text: &str) -> Option<(&'static str, &str)> {
    let codes = ["c", "h", "s", "t", "i", "j", "l", "m", "Dh", "f", "d"];
    codes.into_iter().find_map(|code| Some((code, text.strip_prefix(code)?)))
}
