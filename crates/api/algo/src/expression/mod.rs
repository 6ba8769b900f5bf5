//! Users' formulas: the check that keeps them safe, and their translation to OpenCL C.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `tokens`, `vocabulary` | the words that a formula may use |
//! | `parser` | the grammar, which has no way to reach memory |
//! | `types`, `rules` | the type of each part, the casts that literals need, and errors that C would word badly |
//! | `log` | the compiler's errors, in the formula's terms |

mod log;
mod parser;
mod rules;
mod tokens;
mod types;
mod vocabulary;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use ferrocl::{Argument, Declarations, Element, Error, Result};
pub(crate) use log::{explain, marked};
use types::Type;

const MAX_LENGTH: usize = 1 << 16;

/// A formula in OpenCL C, such as `"sqrt(x) + 1"`. A string converts into one.
///
/// It may use its algorithm's variables, the [values](Self::with) given to it, numbers, constants such as `M_PI_F`,
/// operators, casts, vector literals, `.field`, an array field at a fixed index, and the built-in functions that take
/// no pointer. It cannot assign or dereference, which is why running it is safe. The index `i` is a `long`.
///
/// It makes a struct as Rust does, `Range { low: x, high: x }`, or as C does, `(Range){x, x}`. A field that is left out
/// is zero.
///
/// A literal such as `0.1` is a `float` where it meets one, unless the formula's result is a `double`. The scalar
/// arguments of a function get one type, so `clamp(x, 0, 0.5)` works.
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

/// Where a formula is used.
pub(crate) struct Scope<'a> {
    /// Each a type and a name.
    pub variables: Vec<(&'a str, &'a str)>,
    /// The type that it must give. Without one, any scalar will do.
    pub result: Option<&'a str>,
    /// Has the structs of the variables, the values and the result.
    pub declarations: &'a Declarations,
    pub has_double: bool,
}

/// A formula that has passed the check.
#[derive(Clone)]
pub(crate) struct Translation {
    text: String,
    /// OpenCL C, in which each variable's name follows `user_`.
    pub code: String,
    /// Each call's function, and the types of its arguments.
    calls: Vec<(String, String)>,
}

/// Why a formula is refused, and the bytes of it that are at fault.
struct Problem {
    message: String,
    span: Range<usize>,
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

    pub(crate) fn translate<'a>(&'a self, mut scope: Scope<'a>) -> Result<Translation> {
        if self.text.len() > MAX_LENGTH {
            return Err(Error::Invalid(format!("an expression has at most {MAX_LENGTH} bytes")));
        }
        for Value { name, type_name, .. } in &self.values {
            if !tokens::is_name(name) || scope.variable(name).is_some() {
                return Err(refusal(&self.text, format_args!("a value cannot be named `{name}`")));
            }
            scope.variables.push((type_name, name));
        }
        parser::translate(&self.text, &scope).map_err(|Problem { message, span }| {
            let column = self.text[..span.start].chars().count() + 1;
            refusal(&self.text, format_args!("{message} (column {column})"))
        })
    }
}

impl Scope<'_> {
    fn variable(&self, name: &str) -> Option<Type> {
        self.variables.iter().find(|(_, known)| *known == name).map(|(of, _)| Type::named(of, self.declarations))
    }
}

fn refusal(text: &str, problem: impl fmt::Display) -> Error {
    Error::Invalid(format!("in the expression `{text}`: {problem}"))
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

    use super::tokens::split;
    use super::vocabulary::is_literal;
    use super::*;

    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    struct Pair {
        one: i32,
        all: [i32; 2],
    }

    fn code(text: &str, result: Option<&str>, has_double: bool) -> Result<String> {
        let mut declarations = Declarations::new();
        declarations.add::<Pair>();
        let variables = vec![("float", "x"), ("int4", "y"), ("Pair", "p"), ("float2", "v"), ("int", "n")];
        let expression = Expression::new(text);
        let scope = Scope { variables, result, declarations: &declarations, has_double };
        Ok(expression.translate(scope)?.code)
    }

    #[test]
    fn a_literal_takes_the_type_that_it_meets() {
        let cases = [
            ("x * 0.1", "float", true, "x*((float)(0.1))"),
            ("x * (M_PI / 4)", "float", true, "x*((float)(((+M_PI)/4)))"),
            ("x * 0.1", "double", true, "x*0.1"),
            ("x * 1e300", "float", true, "x*1e300"),
            ("x + n * 0.1", "float", true, "x+n*0.1"),
            ("v * 0.1", "float2", true, "v*((float)(0.1))"),
            ("max(x, 0)", "float", true, "max(x,((float)(0)))"),
            ("max(x, 0.5)", "double", true, "max(((double)(x)),0.5)"),
            ("sqrt(n)", "float", true, "sqrt(((double)(n)))"),
            ("sqrt(n) * 0.1 * M_PI", "float", false, "sqrt(((float)(n)))*0.1f*(+M_PI_F)"),
        ];
        for (text, result, has_double, expected) in cases {
            assert_eq!(code(text, Some(result), has_double).unwrap().replace("user_", "").replace(' ', ""), expected);
        }
    }

    #[test]
    fn no_depth_overflows_the_stack() {
        for opening in ["(", "-", "(int)", "1?1:", "sin(", "(int2)(", "1||1&&1|1^1&1==1<1<<1+1*(", "Pair{one:"] {
            let message = code(&opening.repeat(2000), None, true).unwrap_err().to_string();
            assert!(message.contains("nests more than"), "{opening}");
        }
        assert!(code(&("1+".repeat(30_000) + "1"), None, true).is_ok());
    }

    /// Casts, calls and fields stand whole, since their first token alone is refused.
    const PHRASES: &str = "(|(|)|)|*|*|&|+|-|?|:|,|[|]|[1]|=|/|<|>|x|n|1|.5f|INT_MAX|HALF_MAX|INT_BOX|Pair|(int)|sin(|\
                           y.lo.x|p.all|p.all[1]|p.one|(Pair){|{|}|.one";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        /// A formula grows by each phrase that leaves it acceptable so far, since few random strings are.
        #[test]
        fn whatever_is_accepted_has_only_binary_stars_and_indexed_arrays(
            phrases in prop::collection::vec(prop::sample::select(PHRASES.split('|').collect::<Vec<_>>()), 1..100),
        ) {
            let mut formula = String::new();
            for phrase in phrases {
                let length = formula.len();
                formula.extend([phrase, " "]);
                match code(&formula, None, true) {
                    Ok(output) => {
                        let output = split(&output);
                        for (at, token) in output.iter().enumerate() {
                            // Only a name that stands alone in parentheses can be a cast, and a variable hides any
                            // type.
                            let is_operand = |token: &str| token.starts_with("user_") || is_literal(token);
                            let is_sound = match (*token, &output[..at], &output[at + 1..]) {
                                ("*" | "&", [.., "(", alone, ")"], _) => is_operand(alone),
                                ("*" | "&", [.., ".", _field], _) => true,
                                ("*" | "&", before, _) => {
                                    before.last().is_some_and(|last| matches!(*last, ")" | "]") || is_operand(last))
                                }
                                ("all", _, after) => matches!(after, ["[", "0" | "1", "]", ..] | ["=", ..]),
                                ("[", before, _) => before.last() == Some(&"all"),
                                _ => true,
                            };
                            prop_assert!(is_sound, "{output:?}");
                        }
                    }
                    Err(problem) if problem.to_string().contains("too early") => {}
                    Err(_) => formula.truncate(length),
                }
            }
        }
    }
}
