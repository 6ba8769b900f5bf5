//! Follows the directives of a source whose headers are inlined, as a device with the common extensions would.

use std::collections::HashSet;

use crate::expand::Macros;
use crate::token::{self, Token};
use crate::{Error, constant};

const PREDEFINED: &str = "
#define __OPENCL_VERSION__ 300
#define __OPENCL_C_VERSION__ 120
#define CL_VERSION_1_0 100
#define CL_VERSION_1_1 110
#define CL_VERSION_1_2 120
#define CL_VERSION_2_0 200
#define CL_VERSION_3_0 300
#define __ENDIAN_LITTLE__ 1
#define __IMAGE_SUPPORT__ 1
#define __opencl_c_images 1
#define __opencl_c_fp64 1
#define cl_khr_fp16 1
#define cl_khr_fp64 1
#define _Pragma(text)
#define __kernel_exec(size, type) kernel
#define kernel_exec(size, type) kernel
";

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    /// None has been taken yet.
    Awaited,
    /// One was taken before, or the whole conditional is skipped.
    Over,
}

fn holds(directive: &str, mut tokens: &[Token], macros: &Macros) -> Result<Branch, Error> {
    let value = if directive.ends_with("def") {
        tokens.first().is_some_and(|name| macros.is_defined(name)) != directive.ends_with("ndef")
    } else {
        let mut resolved = Vec::new();
        while let Some(token) = tokens.split_off_first() {
            let operand;
            (operand, tokens) = match tokens {
                [open, name, _, rest @ ..] if &**token == "defined" && &**open == "(" => (Some(name), rest),
                [name, rest @ ..] if &**token == "defined" => (Some(name), rest),
                _ => (None, tokens),
            };
            resolved.push(operand.map_or(token.clone(), |name| if macros.is_defined(name) { "1" } else { "0" }.into()));
        }
        let value = constant::evaluate(&macros.expand(&resolved)?, &constant::Condition);
        value.and_then(constant::Value::integer).is_some_and(|value| value != 0)
    };
    Ok(if value { Branch::Taken } else { Branch::Awaited })
}

pub struct Preprocessed {
    pub tokens: Vec<Token>,
    /// The source's own macros without parameters that are still defined at its end, and what they expand to there.
    pub macros: Vec<(Token, Vec<Token>)>,
}

pub fn run(text: &str) -> Result<Preprocessed, Error> {
    let (mut macros, mut names) = (Macros::default(), Vec::new());
    token::lines(PREDEFINED).for_each(|line| macros.define(&line));
    let (mut output, mut pending, mut branches) = (Vec::new(), Vec::new(), Vec::new());
    for line in token::lines(text) {
        let is_live = branches.last().is_none_or(|branch| *branch == Branch::Taken);
        match line.directive() {
            Some((name @ ("if" | "ifdef" | "ifndef"), rest)) => {
                branches.push(if is_live { holds(name, rest, &macros)? } else { Branch::Over });
            }
            Some((name @ ("elif" | "elifdef" | "elifndef" | "else"), rest)) => {
                let next = match branches.pop() {
                    Some(Branch::Awaited) if name == "else" => Branch::Taken,
                    Some(Branch::Awaited) => holds(name, rest, &macros)?,
                    _ => Branch::Over,
                };
                branches.push(next);
            }
            Some(("endif", _)) => {
                branches.pop();
            }
            _ if !is_live => {}
            Some(("include", name)) => return Err(Error::NoHeader(name.concat())),
            Some((directive @ ("define" | "undef"), [name, ..])) => {
                output.extend(macros.expand(&std::mem::take(&mut pending))?);
                names.push(name.clone());
                if directive == "define" { macros.define(&line) } else { macros.undefine(name) }
            }
            Some(_) => {}
            None => pending.extend(line.tokens),
        }
    }
    output.extend(macros.expand(&pending)?);
    let mut seen = HashSet::new();
    names.retain(|name| macros.is_defined(name) && seen.insert(name.clone()));
    // A macro that the source never uses may be past the limits.
    let expanded = |name: Token| macros.expand(std::slice::from_ref(&name)).ok().map(|tokens| (name, tokens));
    Ok(Preprocessed { tokens: output, macros: names.into_iter().filter_map(expanded).collect() })
}
