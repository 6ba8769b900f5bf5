//! Finds the values of a source's macros and `constant` variables, and spells them in Rust.
//!
//! What it cannot work out exactly, it leaves out.

use crate::constant::{self, Kind, Scope, Value};
use crate::declarations::{Base, Type, Unit};
use crate::token::{Token, bracketed, split};

/// A name of the source, with its type and its value in Rust.
pub struct Constant {
    pub name: Token,
    pub of: String,
    pub value: String,
}

/// What an enumerator or the length of an array may name.
pub struct Enumerators<'a>(pub &'a Unit);

impl Scope for Enumerators<'_> {
    fn value(&self, name: &str) -> Option<Value> {
        self.0.enumerators.get(name).copied()
    }
}

impl Scope for Unit {
    fn value(&self, name: &str) -> Option<Value> {
        self.variables.get(name).or(self.enumerators.get(name)).copied().or_else(|| constant::built_in(name))
    }

    fn kind(&self, words: &[Token]) -> Option<Kind> {
        self.number_named(words).and_then(|rust| Kind::named(&rust))
    }
}

/// The scalar and the lanes of a vector, as Rust spells that.
fn lanes(rust: &str) -> Option<(Kind, usize)> {
    let name = rust.strip_prefix("::ferrocl::vector::")?.to_ascii_lowercase();
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let Some(Base::Number(scalar)) = Base::built_in(stem) else { return None };
    Some((Kind::named(&scalar)?, name[stem.len()..].parse().ok()?))
}

/// What lies between `open` and its partner, if those are the ends of `tokens`.
fn within<'a>(tokens: &'a [Token], open: &str) -> Option<&'a [Token]> {
    let (inside, rest) = bracketed(tokens);
    (tokens.first().is_some_and(|first| &**first == open) && rest.is_empty()).then_some(inside)
}

impl Unit {
    /// The type and the value of a vector literal.
    fn vector(&self, tokens: &[Token]) -> Option<(String, String)> {
        let (cast, rest) = bracketed(within(tokens, "(").unwrap_or(tokens));
        let of = self.number_named(cast)?;
        let ((kind, count), parts) = (lanes(&of)?, split(within(rest, "(")?, ","));
        let lane = |part: &[Token]| Some(constant::evaluate(part, self)?.to(kind).rust());
        let values: Vec<_> = parts.into_iter().map(lane).collect::<Option<_>>()?;
        let list = match &values[..] {
            [only] => format!("{only}; {count}"),
            _ if values.len() == count => values.join(", "),
            _ => return None,
        };
        Some((of.clone(), format!("{of}([{list}])")))
    }

    /// The type and the value of an initializer of `element`, in arrays of `lengths`. A length of zero is any.
    fn initializer(&self, tokens: &[Token], element: &str, lengths: &[usize]) -> Option<(String, String)> {
        match (lengths, Kind::named(element)) {
            ([], Some(kind)) => Some((element.into(), constant::evaluate(tokens, self)?.to(kind).rust())),
            ([], None) => self.vector(tokens).filter(|(of, _)| of == element),
            ([length, inner @ ..], _) if inner.len() < 8 => {
                let items = split(within(tokens, "{")?, ",").into_iter();
                let (types, values): (Vec<_>, Vec<_>) =
                    items.map(|item| self.initializer(item, element, inner)).collect::<Option<_>>()?;
                let of = format!("[{}; {}]", types.first()?, values.len());
                [0, values.len()].contains(length).then(|| (of, format!("[{}]", values.join(", "))))
            }
            _ => None,
        }
    }

    pub fn export_variable(&mut self, name: Token, of: &Type, tokens: &[Token]) {
        let Some(element) = self.number(&of.base).filter(|_| of.pointers == 0) else { return };
        if let (Some(kind), Some(value)) = (Kind::named(&element), constant::evaluate(tokens, self)) {
            self.variables.insert(name.clone(), value.to(kind));
        }
        let found = self.initializer(tokens, &element, &of.lengths);
        self.constants.extend(found.map(|(of, value)| Constant { name, of, value }));
    }

    /// `tokens` are what the macro expands to at the end of the source.
    pub fn export_macro(&mut self, name: Token, tokens: &[Token]) {
        // It only tells `#ifdef` that the enumerator is there.
        if self.enumerators.contains_key(&name) {
            return;
        }
        let scalar = constant::evaluate(tokens, self).map(|value| (value.kind().rust(), value.rust()));
        let found = scalar.or_else(|| self.vector(tokens));
        self.constants.extend(found.map(|(of, value)| Constant { name, of, value }));
    }
}
