//! Users' formulas, and the check that keeps them safe.

use std::fmt;
use std::sync::Arc;

use ferrocl::{Argument, Declarations, Element, Error, Result};

const SCALARS: &str = "char uchar short ushort int uint long ulong half float double";
const BINARY: &str = "<< >> <= >= == != && || + - * / % < > & | ^ ? : ,";
/// The built-in functions that take no pointer and have no effect.
const FUNCTIONS: &str = "acos acosh acospi asin asinh asinpi atan atan2 atanh atanpi atan2pi cbrt ceil copysign cos cosh \
    cospi erfc erf exp exp2 exp10 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb ldexp lgamma log log2 log10 log1p \
    logb mad maxmag minmag nan nextafter pow pown powr remainder rint rootn round rsqrt sin sinh sinpi sqrt tan tanh tanpi \
    tgamma trunc divide recip abs abs_diff add_sat hadd rhadd clamp clz mad_hi mad_sat max min mul_hi rotate sub_sat \
    upsample popcount mad24 mul24 degrees mix radians step smoothstep sign cross dot distance length normalize isequal \
    isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan isnormal isordered \
    isunordered signbit any all bitselect select shuffle shuffle2";
const CONSTANTS: &str = "true false INFINITY NAN MAXFLOAT";
const CONSTANT_FAMILIES: &str = "M FLT DBL HALF CHAR SCHAR UCHAR SHRT USHRT INT UINT LONG ULONG";
const MAX_LENGTH: usize = 1 << 16;

/// A formula in OpenCL C, such as `"sqrt(x) + 1"`. A string converts into one.
///
/// It may use its algorithm's variables, the [values](Self::with) given to it, numbers, constants such as `M_PI_F`,
/// operators, casts, vector literals, `.field`, and the built-in functions that take no pointer. It cannot assign,
/// index or dereference, which is why running it is safe.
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

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|item| item == word)
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| !c.is_ascii_digit()) && token.chars().all(is_word)
}

fn is_number(text: &str) -> bool {
    text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit())
}

fn is_type(word: &str) -> bool {
    is_in(SCALARS, word.trim_end_matches(|c: char| c.is_ascii_digit()))
}

fn is_function(word: &str) -> bool {
    match word.split_once('_') {
        Some(("convert" | "as", rest)) => rest.split('_').next().is_some_and(is_type),
        Some(("native" | "half" | "fast", rest)) => is_in(FUNCTIONS, rest),
        _ => is_in(FUNCTIONS, word),
    }
}

fn is_constant(word: &str) -> bool {
    is_in(CONSTANTS, word) || word.split_once('_').is_some_and(|(family, _)| is_in(CONSTANT_FAMILIES, family))
}

fn tokens(text: &str) -> Vec<&str> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let is_sign_of_exponent = |at: usize, c| matches!(c, '+' | '-') && rest[..at].ends_with(['e', 'E', 'p', 'P']);
        let length = if is_number(rest) {
            rest.char_indices().find(|&(at, c)| !is_word(c) && c != '.' && !is_sign_of_exponent(at, c)).map(|it| it.0)
        } else if is_word(first) {
            rest.find(|c| !is_word(c))
        } else {
            Some(if rest.get(..2).is_some_and(|pair| is_in(BINARY, pair)) { 2 } else { first.len_utf8() })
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

    /// The checked text. Its tokens stand apart, so that none join into a comment or an increment, and each variable has
    /// a prefix, so that none is a keyword or a macro.
    pub(crate) fn translate(&self, variables: &[&str]) -> Result<String> {
        if self.text.len() > MAX_LENGTH {
            return Err(Error::Invalid(format!("an expression has at most {MAX_LENGTH} bytes")));
        }
        let refuse = |problem: String| Err(Error::Invalid(format!("in the expression `{}`: {problem}", self.text)));
        let mut names = variables.to_vec();
        for Value { name, .. } in &self.values {
            if !is_name(name) || variables.contains(&name.as_str()) {
                return refuse(format!("a value cannot be named `{name}`"));
            }
            names.push(name);
        }
        let tokens = tokens(&self.text);
        let (mut rest, mut output, mut wants_operand, mut depth) = (&tokens[..], String::new(), true, 0);
        while !rest.is_empty() {
            let taken;
            (taken, wants_operand) = match (wants_operand, rest) {
                (true, ["(", name, ")", ..]) if is_type(name) && !names.contains(name) => (3, true),
                (true, [name, "(", ..]) if is_function(name) => (1, true),
                (true, [name, ..]) if names.contains(name) => {
                    output += "user_";
                    (1, false)
                }
                (true, [token, ..]) if is_number(token) || is_constant(token) => (1, false),
                (true, [name, ..]) if is_name(name) => {
                    return refuse(format!("`{name}` is no pure built-in, and none of {}", names.join(", ")));
                }
                (true, [token @ ("(" | "+" | "-" | "!" | "~"), ..]) => {
                    depth += usize::from(*token == "(");
                    (1, true)
                }
                (false, [")", ..]) if depth > 0 => {
                    depth -= 1;
                    (1, false)
                }
                (false, [".", field, ..]) if is_name(field) => (2, false),
                (false, [operator, ..]) if is_in(BINARY, operator) => (1, true),
                _ => {
                    return refuse(format!(
                        "`{}` cannot stand there; nothing may assign, index or dereference",
                        rest[0]
                    ));
                }
            };
            output.extend(rest[..taken].iter().flat_map(|token| [token, " "]));
            rest = &rest[taken..];
        }
        if wants_operand || depth > 0 { refuse("it ends too early".into()) } else { Ok(output) }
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
