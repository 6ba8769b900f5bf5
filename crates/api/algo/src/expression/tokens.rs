//! Splits a formula into tokens.

use super::vocabulary::precedence;

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| !c.is_ascii_digit()) && token.chars().all(is_word)
}

pub fn starts_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}

pub fn split(text: &str) -> Vec<&str> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let is_sign_of_exponent = |at: usize, c| matches!(c, '+' | '-') && rest[..at].ends_with(['e', 'E', 'p', 'P']);
        let length = if starts_number(rest) {
            rest.char_indices().find(|&(at, c)| !is_word(c) && c != '.' && !is_sign_of_exponent(at, c)).map(|it| it.0)
        } else if is_word(first) {
            rest.find(|c| !is_word(c))
        } else {
            Some(if rest.get(..2).and_then(precedence).is_some() { 2 } else { first.len_utf8() })
        };
        let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}
