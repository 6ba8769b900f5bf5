//! Expands macros.

use std::cell::Cell;
use std::collections::HashMap;

use crate::Error;
use crate::token::{self, Line, Token};

const MAX_TOKENS: usize = 1 << 23;
const MAX_DEPTH: usize = 200;

struct Macro {
    parameters: Option<Vec<Token>>,
    is_variadic: bool,
    body: Vec<Token>,
}

#[derive(Default)]
pub struct Macros {
    defined: HashMap<Token, Macro>,
    produced: Cell<usize>,
}

/// The tokens still to be read, last first, and the macros that they came from.
struct Input {
    stack: Vec<Token>,
    /// A macro does not expand within itself, which is while the stack is higher than it was before it.
    active: Vec<(Token, usize)>,
}

impl Input {
    fn next(&mut self) -> Option<Token> {
        while self.active.last().is_some_and(|&(_, height)| height >= self.stack.len()) {
            self.active.pop();
        }
        self.stack.pop()
    }

    /// Reads the arguments of a call, from its opening parenthesis.
    fn arguments(&mut self, called: &Macro, count: usize) -> Vec<Vec<Token>> {
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        self.next();
        while let Some(token) = self.next().filter(|token| depth > 0 || &**token != ")") {
            depth += i32::from(&*token == "(") - i32::from(&*token == ")");
            if &*token == "," && depth == 0 && !(called.is_variadic && arguments.len() + 1 == count) {
                arguments.push(std::mem::take(&mut current));
            } else {
                current.push(token);
            }
        }
        arguments.push(current);
        arguments.resize(count, Vec::new());
        arguments
    }
}

impl Macros {
    pub fn define(&mut self, line: &Line) {
        let [_, _, name, rest @ ..] = &line.tokens[..] else { return };
        let (list, body) = if line.has_parameters { token::bracketed(rest) } else { (&[][..], rest) };
        let name_of = |part: &[Token]| if &*part[0] == "..." { "__VA_ARGS__".into() } else { part[0].clone() };
        let parameters = line.has_parameters.then(|| token::split(list, ",").into_iter().map(name_of).collect());
        let is_variadic = list.last().is_some_and(|last| &**last == "...");
        self.defined.insert(name.clone(), Macro { parameters, is_variadic, body: body.to_vec() });
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    pub fn expand(&self, tokens: &[Token]) -> Result<Vec<Token>, Error> {
        self.expand_within(tokens, &[], 0)
    }

    fn spend(&self, tokens: usize, depth: usize) -> Result<(), Error> {
        self.produced.set(self.produced.get() + tokens);
        if self.produced.get() > MAX_TOKENS || depth > MAX_DEPTH {
            return Err(Error::Limit("macros give at most 8 million tokens, and nest at most 200 deep"));
        }
        Ok(())
    }

    fn expand_within(&self, tokens: &[Token], outer: &[(Token, usize)], depth: usize) -> Result<Vec<Token>, Error> {
        self.spend(tokens.len(), depth)?;
        let active = outer.iter().map(|(name, _)| (name.clone(), 0)).collect();
        let mut input = Input { stack: tokens.iter().rev().cloned().collect(), active };
        let mut output = Vec::new();
        while let Some(token) = input.next() {
            let is_called = input.stack.last().is_some_and(|next| &**next == "(");
            let applies = |found: &&Macro| {
                (is_called || found.parameters.is_none()) && input.active.iter().all(|(name, _)| *name != token)
            };
            let Some(found) = self.defined.get(&token).filter(applies) else {
                output.push(token);
                continue;
            };
            let arguments = found.parameters.as_ref().map_or(Vec::new(), |all| input.arguments(found, all.len()));
            let body = self.substitute(found, &arguments, &input.active, depth)?;
            input.active.push((token, input.stack.len()));
            self.spend(body.len() + 1, input.active.len())?;
            input.stack.extend(body.into_iter().rev());
        }
        Ok(output)
    }

    fn substitute(
        &self,
        called: &Macro,
        arguments: &[Vec<Token>],
        active: &[(Token, usize)],
        depth: usize,
    ) -> Result<Vec<Token>, Error> {
        let mut output: Vec<Token> = Vec::new();
        // Whether the left side of a `##` gave a token to paste to.
        let mut has_left = false;
        for (at, token) in called.body.iter().enumerate().filter(|(_, token)| &***token != "##") {
            let is = |place: usize, text: &str| called.body.get(place).is_some_and(|token| &**token == text);
            let pastes = is(at.wrapping_sub(1), "##");
            let mut piece = match called.parameters.iter().flatten().position(|name| name == token) {
                None => vec![token.clone()],
                // No signature depends on what a string holds.
                Some(_) if is(at.wrapping_sub(1), "#") => output.pop().map(|_| "\"\"".into()).into_iter().collect(),
                Some(index) if pastes || is(at + 1, "##") => arguments[index].clone(),
                Some(index) => self.expand_within(&arguments[index], active, depth + 1)?,
            };
            let joins = pastes && has_left;
            has_left = joins || !piece.is_empty();
            match (output.last_mut(), piece.first()) {
                // As in GCC, `, ## __VA_ARGS__` loses its comma if there are no such arguments.
                (Some(left), None) if joins && &**left == "," => {
                    output.pop();
                }
                (Some(left), Some(right)) if joins && &**left != "," => {
                    self.spend(left.len() + right.len(), depth)?;
                    *left = format!("{left}{}", piece.remove(0)).into();
                }
                _ => {}
            }
            self.spend(piece.len(), depth)?;
            output.append(&mut piece);
        }
        Ok(output)
    }
}
