//! Evaluates integer constant expressions.

use crate::token::{Token, is_identifier};

const MAX_DEPTH: usize = 200;
const LEVELS: [&str; 11] = ["?", "||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"];

struct Reader<'a> {
    tokens: &'a [Token],
    lookup: &'a dyn Fn(&str) -> Option<i64>,
}

/// The value of `tokens`, with `lookup` for that of each name.
pub fn evaluate(tokens: &[Token], lookup: &dyn Fn(&str) -> Option<i64>) -> Option<i64> {
    let mut reader = Reader { tokens, lookup };
    reader.expression(0, 0).filter(|_| reader.tokens.is_empty())
}

fn literal(text: &str) -> Option<i64> {
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let value = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => u64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    value.ok().map(u64::cast_signed)
}

fn apply(operator: &str, a: i64, b: i64) -> i64 {
    match operator {
        "||" => i64::from(a != 0 || b != 0),
        "&&" => i64::from(a != 0 && b != 0),
        "|" => a | b,
        "^" => a ^ b,
        "&" => a & b,
        "==" => i64::from(a == b),
        "!=" => i64::from(a != b),
        "<" => i64::from(a < b),
        ">" => i64::from(a > b),
        "<=" => i64::from(a <= b),
        ">=" => i64::from(a >= b),
        "<<" => a.wrapping_shl(b as u32),
        ">>" => a.wrapping_shr(b as u32),
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        // A zero divisor is legal on the side of an operator that is not evaluated.
        "/" => a.checked_div(b).unwrap_or(0),
        _ => a.checked_rem(b).unwrap_or(0),
    }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.tokens.split_off_first().map(|token| &**token)
    }

    fn expect(&mut self, text: &str) -> Option<()> {
        (self.next()? == text).then_some(())
    }

    fn operand(&mut self, depth: usize) -> Option<i64> {
        match self.next().filter(|_| depth < MAX_DEPTH)? {
            "(" => self.expression(0, depth + 1).filter(|_| self.expect(")").is_some()),
            "+" => self.operand(depth + 1),
            "-" => self.operand(depth + 1).map(i64::wrapping_neg),
            "~" => self.operand(depth + 1).map(|value| !value),
            "!" => self.operand(depth + 1).map(|value| i64::from(value == 0)),
            name if is_identifier(name) => (self.lookup)(name),
            number => literal(number),
        }
    }

    fn expression(&mut self, lowest: usize, depth: usize) -> Option<i64> {
        let level_of = |token: &Token| LEVELS.iter().position(|all| all.split(' ').any(|it| it == &**token));
        let mut value = self.operand(depth)?;
        while let Some(level) = self.tokens.first().and_then(level_of).filter(|&level| level >= lowest) {
            value = match self.next()? {
                "?" => {
                    let chosen = self.expression(0, depth + 1)?;
                    self.expect(":")?;
                    let other = self.expression(0, depth + 1)?;
                    if value != 0 { chosen } else { other }
                }
                operator => apply(operator, value, self.expression(level + 1, depth + 1)?),
            };
        }
        Some(value)
    }
}
