//! Splits OpenCL C into preprocessing tokens.

use std::rc::Rc;

pub type Token = Rc<str>;

/// A line after splicing, without its comments.
pub struct Line {
    pub tokens: Vec<Token>,
    /// Whether a parenthesis touches the third token, as it does in the definition of a macro with parameters.
    pub has_parameters: bool,
    /// Where the line ends in the text, past its line break.
    pub end: usize,
}

impl Line {
    /// The name of the directive that this line is, and the tokens after it.
    pub fn directive(&self) -> Option<(&str, &[Token])> {
        match &self.tokens[..] {
            [hash] if &**hash == "#" => Some(("", &[])),
            [hash, name, rest @ ..] if &**hash == "#" => Some((name, rest)),
            _ => None,
        }
    }
}

pub fn is_identifier(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

/// The length of the comment at the start of `text`, if there is one.
fn comment(text: &str) -> Option<usize> {
    if let Some(body) = text.strip_prefix("/*") {
        return Some(body.find("*/").map_or(text.len(), |end| end + 4));
    }
    let mut breaks = text.strip_prefix("//").map(|_| text.match_indices('\n'))?;
    Some(breaks.find(|&(at, _)| !text[..at].ends_with('\\')).map_or(text.len(), |(at, _)| at))
}

fn token_length(text: &str, first: char) -> usize {
    const OPERATORS: [&str; 10] = ["...", "##", "&&", "||", "<<", ">>", "<=", ">=", "==", "!="];
    let is_number = text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit());
    if is_number || is_identifier(text) {
        let is_sign = |at: usize, c| matches!(c, '+' | '-') && text[..at].ends_with(['e', 'E', 'p', 'P']);
        let continues =
            |at, c: char| c.is_ascii_alphanumeric() || c == '_' || (is_number && (c == '.' || is_sign(at, c)));
        return text.char_indices().find(|&(at, c)| !continues(at, c)).map_or(text.len(), |(at, _)| at);
    }
    if first == '"' || first == '\'' {
        let mut escaped = false;
        for (at, c) in text.char_indices().skip(1) {
            match c {
                '\n' if !escaped => return at,
                _ if c == first && !escaped => return at + 1,
                _ => escaped = c == '\\' && !escaped,
            }
        }
        return text.len();
    }
    OPERATORS.iter().find(|operator| text.starts_with(**operator)).map_or(first.len_utf8(), |operator| operator.len())
}

pub fn lines(text: &str) -> impl Iterator<Item = Line> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let mut line = (!rest.is_empty()).then_some(Line { tokens: Vec::new(), has_parameters: false, end: 0 })?;
        while let Some(first) = rest.chars().next() {
            let blank = || first.is_whitespace().then(|| first.len_utf8());
            match comment(rest).or_else(|| rest.starts_with("\\\n").then_some(2)).or_else(blank) {
                Some(length) => rest = &rest[length..],
                None => {
                    let (token, after) = rest.split_at(token_length(rest, first));
                    line.tokens.push(token.into());
                    line.has_parameters |= line.tokens.len() == 3 && after.starts_with('(');
                    rest = after;
                }
            }
            if first == '\n' {
                break;
            }
        }
        line.end = text.len() - rest.len();
        Some(line)
    })
}

fn nesting(token: &str) -> isize {
    match token {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// What lies within the bracket that opens `tokens`, and what follows it.
pub fn bracketed(tokens: &[Token]) -> (&[Token], &[Token]) {
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        depth += nesting(token);
        depth <= 0
    });
    close.map_or((&[], &[]), |close| (&tokens[close.min(1)..close], &tokens[close + 1..]))
}

/// The parts between each `separator` that stands outside all brackets.
pub fn split<'a>(tokens: &'a [Token], separator: &str) -> Vec<&'a [Token]> {
    let mut depth = 0;
    let parts = tokens.split(|token| {
        depth += nesting(token);
        depth == 0 && &**token == separator
    });
    parts.filter(|part| !part.is_empty()).collect()
}
