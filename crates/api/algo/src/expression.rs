//! Users' formulas, and the check that keeps them safe.
//!
//! The check accepts this grammar and nothing else, with the words of [`vocabulary`](crate::vocabulary):
//!
//! ```text
//! formula = operand { (binary-operator | "?" formula ":") operand }
//! operand = { "+" | "-" | "!" | "~" | "(" type ")" } primary { "." field }
//! primary = variable | literal | constant | [ function ] "(" formula ")"
//! ```
//!
//! C reads `(name) * p` as a dereference if the name is a type, and users name their structs as they like. So no name
//! reaches the compiler in a form that could be a type. As a second line of defence, a field that can only be an array
//! is refused, since nothing else gives a pointer.

use std::fmt;
use std::sync::Arc;

use ferrocl::{Argument, Declarations, Element, Error, Result};

use crate::vocabulary::{is_binary_operator, is_constant, is_function, is_literal, is_swizzle, is_type};

const MAX_LENGTH: usize = 1 << 16;

/// A formula in OpenCL C, such as `"sqrt(x) + 1"`. A string converts into one.
///
/// It may use its algorithm's variables, the [values](Self::with) given to it, numbers, constants such as `M_PI_F`,
/// operators, casts, vector literals, `.field`, and the built-in functions that take no pointer. It cannot assign,
/// index or dereference, which is why running it is safe. The index `i` is a `long`.
///
/// ```
/// let saxpy = ferrocl_algo::Expression::new("a * x + y").with("a", 2.5f32);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Expression {
    text: String,
    pub(crate) values: Vec<Value>,
}

#[derive(Clone)]
pub(crate) struct Value {
    pub name: String,
    pub type_name: &'static str,
    pub declare: fn(&mut Declarations),
    pub argument: Arc<dyn Argument + Send + Sync>,
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| !c.is_ascii_digit()) && token.chars().all(is_word)
}

fn starts_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}

fn tokens(text: &str) -> Vec<&str> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let is_sign_of_exponent = |at: usize, c| matches!(c, '+' | '-') && rest[..at].ends_with(['e', 'E', 'p', 'P']);
        let length = if starts_number(rest) {
            rest.char_indices().find(|&(at, c)| !is_word(c) && c != '.' && !is_sign_of_exponent(at, c)).map(|it| it.0)
        } else if is_word(first) {
            rest.find(|c| !is_word(c))
        } else {
            Some(if rest.get(..2).is_some_and(is_binary_operator) { 2 } else { first.len_utf8() })
        };
        let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

impl Expression {
    /// The formula `text`. It is checked when it is used.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), values: Vec::new() }
    }

    /// Gives a name a value. A new value, unlike a new text, needs no new kernel.
    pub fn with<T: Element>(mut self, name: &str, value: T) -> Self {
        self.values.retain(|known| known.name != name);
        let (type_name, argument) = (T::NAME, Arc::new(value));
        self.values.push(Value { name: name.into(), type_name, declare: Declarations::add::<T>, argument });
        self
    }

    /// The checked text. `declarations` has the types of the variables and the values.
    pub(crate) fn translate(&self, variables: &[&str], declarations: &Declarations) -> Result<String> {
        if self.text.len() > MAX_LENGTH {
            return Err(Error::Invalid(format!("an expression has at most {MAX_LENGTH} bytes")));
        }
        let refuse = |problem: String| Error::Invalid(format!("in the expression `{}`: {problem}", self.text));
        let mut names = variables.to_vec();
        for Value { name, .. } in &self.values {
            if !is_name(name) || variables.contains(&name.as_str()) {
                return Err(refuse(format!("a value cannot be named `{name}`")));
            }
            names.push(name);
        }
        let tokens = tokens(&self.text);
        let output = parse(&tokens, &names).map_err(refuse)?;
        for pair in tokens.windows(2) {
            if let [".", field] = pair {
                check_field(field, declarations).map_err(refuse)?;
            }
        }
        Ok(output)
    }
}

/// Follows the grammar with a stack of its own, so that no depth of nesting overflows the thread's.
///
/// In the output, tokens stand apart, so that none join into a comment, a digraph or an increment. A variable has a
/// prefix, so that it is no keyword or macro. A constant follows a sign, since a device may lack it and leave its name
/// free for a struct.
fn parse(mut rest: &[&str], variables: &[&str]) -> std::result::Result<String, String> {
    let (mut output, mut wants_operand) = (String::new(), true);
    // The `)` and `:` that are still to come, the next one last.
    let mut closers = Vec::new();
    while let [first, ..] = rest {
        let (taken, text);
        (taken, text, wants_operand) = match (wants_operand, rest) {
            (true, ["(", name, ")", ..]) if is_type(name) && !variables.contains(name) => {
                (3, format!("({name})"), true)
            }
            (true, [name, "(", ..]) if is_function(name) => (1, name.to_string(), true),
            (true, [name, ..]) if variables.contains(name) => (1, format!("user_{name}"), false),
            (true, [name, ..]) if is_constant(name) => (1, format!("(+ {name})"), false),
            (true, [token, ..]) if is_literal(token) => (1, token.to_string(), false),
            (true, [token, ..]) if starts_number(token) => return Err(format!("`{token}` is no number")),
            (true, [name, ..]) if is_name(name) => {
                return Err(format!("`{name}` is no pure built-in, and none of {}", variables.join(", ")));
            }
            (true, ["+" | "-" | "!" | "~", ..]) => (1, first.to_string(), true),
            (true, ["(", ..]) | (false, ["?", ..]) => {
                closers.push(if *first == "(" { ")" } else { ":" });
                (1, first.to_string(), true)
            }
            (false, _) if closers.last() == Some(first) => {
                closers.pop();
                (1, first.to_string(), *first == ":")
            }
            (false, [".", field, ..]) if is_name(field) => (2, format!(". {field}"), false),
            (false, [operator, ..]) if is_binary_operator(operator) => (1, operator.to_string(), true),
            _ => return Err(format!("`{first}` cannot stand there; nothing may assign, index or dereference")),
        };
        output.extend([&text, " "]);
        rest = &rest[taken..];
    }
    if wants_operand || !closers.is_empty() { Err("it ends too early".into()) } else { Ok(output) }
}

/// Any other name might be a macro.
fn check_field(field: &str, declarations: &Declarations) -> std::result::Result<(), String> {
    let namesakes: Vec<_> = declarations.fields().filter(|(name, _)| *name == field).collect();
    match namesakes[..] {
        _ if is_swizzle(field) => Ok(()),
        [] => Err(format!("nothing has a field `{field}`")),
        _ if namesakes.iter().all(|&(_, is_array)| is_array) => Err(format!("the field `{field}` is an array")),
        _ => Ok(()),
    }
}

impl<T: AsRef<str>> From<T> for Expression {
    fn from(text: T) -> Self {
        Self::new(text.as_ref())
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Expression").field(&self.text).finish()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Casts, calls and fields stand whole, since their first token alone is refused.
    const PHRASES: &str = "(|(|)|)|*|*|&|+|-|?|:|,|[|=|/|<|>|x|y|1|.5f|INT_MAX|HALF_MAX|INT_BOX|(int)|sin(|.lo";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// A formula grows by each phrase that leaves it acceptable so far, since few random strings are.
        #[test]
        fn whatever_is_accepted_has_only_binary_stars_and_ampersands(
            phrases in prop::collection::vec(prop::sample::select(PHRASES.split('|').collect::<Vec<_>>()), 1..100),
        ) {
            let mut formula = Vec::new();
            for phrase in phrases {
                let length = formula.len();
                formula.extend(tokens(phrase));
                match parse(&formula, &["x", "y"]) {
                    Ok(output) => {
                        for (at, _) in output.match_indices(['*', '&']) {
                            // Only a name that stands alone in parentheses can be a cast, and a variable hides any
                            // type.
                            let before = tokens(&output[..at]);
                            let is_operand = |token: &str| token.starts_with("user_") || is_literal(token);
                            let follows_operand = match before[..] {
                                [.., "(", alone, ")"] => is_operand(alone),
                                [.., ".", _field] => true,
                                [.., last] => last == ")" || is_operand(last),
                                [] => false,
                            };
                            prop_assert!(follows_operand, "{output}");
                        }
                    }
                    Err(problem) if problem.contains("too early") => {}
                    Err(_) => formula.truncate(length),
                }
            }
        }
    }
}
