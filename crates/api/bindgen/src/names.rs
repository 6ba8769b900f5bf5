//! Gives out Rust names.

use std::collections::HashSet;

const KEYWORDS: &str = "_ Self abstract as async await become box crate dyn false final fn gen impl in let loop macro \
                        match mod move mut override priv pub ref self super trait true try type typeof unsafe unsized \
                        use virtual where yield";

/// The names of one scope. One that is a keyword or is taken gains an underscore.
pub struct Names(HashSet<String>);

impl Names {
    pub fn without(taken: &str) -> Self {
        Self(KEYWORDS.split(' ').chain(taken.split(' ')).chain([""]).map(Into::into).collect())
    }

    pub fn claim(&mut self, name: &str) -> String {
        let mut name = name.to_owned();
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        name
    }

    /// The names of constants, in capitals: in lower case they would take over the patterns of a whole module. Those
    /// that are in capitals already have the first choice.
    pub fn claim_constants<'a>(&mut self, names: impl Iterator<Item = &'a str>) -> Vec<String> {
        let mut names: Vec<_> = names.map(|name| (name, in_capitals(name))).collect();
        for is_changed in [false, true] {
            let turn: Vec<_> =
                names.iter_mut().filter(|(name, _)| name.contains(char::is_lowercase) == is_changed).collect();
            turn.into_iter().for_each(|(_, wanted)| *wanted = self.claim(wanted));
        }
        names.into_iter().map(|(_, claimed)| claimed).collect()
    }
}

/// `maxSpeed` becomes `MAX_SPEED`.
fn in_capitals(name: &str) -> String {
    let mut result = String::new();
    for (at, letter) in name.char_indices() {
        if letter.is_ascii_uppercase() && name[..at].ends_with(|before: char| before.is_ascii_lowercase()) {
            result.push('_');
        }
        result.push(letter.to_ascii_uppercase());
    }
    result
}

/// The name of a type.
pub fn of_type(name: &str) -> String {
    Names::without("").claim(name)
}
