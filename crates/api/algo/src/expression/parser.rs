//! Reads a formula and writes it as OpenCL C.
//!
//! It accepts this grammar and nothing else, with the words of [`vocabulary`](super::vocabulary):
//!
//! ```text
//! formula = choice { "," choice }
//! choice  = binary [ "?" formula ":" choice ]
//! binary  = unary { operator unary }
//! unary   = ( "+" | "-" | "!" | "~" | "(" number-type ")" ) unary | primary { "." field | "[" digits "]" }
//! primary = variable | literal | constant | "(" formula ")" | ( function | "(" vector-type ")" ) "(" formula ")"
//!         | ( struct | "(" struct ")" ) members
//! members = "{" { [ "." field "=" | field ":" ] ( choice | members ) "," } "}"
//! ```
//!
//! There is no unary `*` or `&`, and only an array would give a pointer: so an array must be followed by an index,
//! which must be within it. C reads `(name) * p` as a dereference if the name is a type, and users name their structs
//! as they like, so a variable gets a prefix. Tokens stand apart, so that none join into a comment or a `++`.

use std::ops::Range;

use super::rules::Rules;
use super::tokens::{self, is_name, starts_number};
use super::types::{Operand, Type};
use super::vocabulary::{precedence, signature, swizzle_lanes};
use super::{Problem, Scope, Translation};

const MAX_DEPTH: usize = 200;

type Parsed<T = Operand> = Result<T, Problem>;

struct Parser<'a> {
    text: &'a str,
    rest: &'a [&'a str],
    /// Where the last token that was taken ends.
    end: usize,
    depth: usize,
    scope: &'a Scope<'a>,
    rules: Rules<'a>,
    calls: Vec<(String, String)>,
}

pub fn translate(text: &str, scope: &Scope) -> Parsed<Translation> {
    let (tokens, rules) = (tokens::split(text), Rules::new(text, scope));
    let mut parser = Parser { text, rest: &tokens, end: 0, depth: 0, scope, rules, calls: Vec::new() };
    let mut value = parser.formula()?;
    if !parser.rest.is_empty() {
        return Err(parser.unexpected());
    }
    let wanted = scope.result.map(|name| Type::named(name, scope.declarations));
    parser.rules.convert(&mut value, wanted.as_ref(), "the result")?;
    Ok(Translation { text: text.into(), code: value.code, calls: parser.calls })
}

impl<'a> Parser<'a> {
    /// The bytes of the next token.
    fn here(&self) -> Range<usize> {
        let start =
            self.rest.first().map_or(self.text.len(), |token| token.as_ptr().addr() - self.text.as_ptr().addr());
        start..start + self.rest.first().map_or(0, |token| token.len())
    }

    fn skip(&mut self, count: usize) {
        for _ in 0..count {
            self.end = self.here().end;
            self.rest = &self.rest[1..];
        }
    }

    fn takes(&mut self, token: &str) -> bool {
        let is_next = self.rest.first() == Some(&token);
        self.skip(is_next.into());
        is_next
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.takes(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn problem(&self, message: String) -> Problem {
        Problem { message, span: self.here() }
    }

    fn unexpected(&self) -> Problem {
        self.problem(match self.rest.first() {
            None => "it ends too early".into(),
            Some(token @ &("=" | "*" | "&" | "[")) => {
                format!("`{token}` cannot stand there; nothing may assign or dereference, or index any but an array")
            }
            Some(token) => format!("`{token}` cannot stand there"),
        })
    }

    /// What has been taken from the byte `start` on.
    fn operand(&self, start: usize, code: String, of: Type, is_literal: bool) -> Operand {
        Operand { code, of, is_literal, span: start..self.end }
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(self.problem(format!("it nests more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let found = read(self);
        self.depth -= 1;
        found
    }

    fn list(&mut self) -> Parsed<Vec<Operand>> {
        let mut items = vec![self.nested(Self::choice)?];
        while self.takes(",") {
            items.push(self.nested(Self::choice)?);
        }
        Ok(items)
    }

    fn formula(&mut self) -> Parsed {
        let items = self.list()?;
        let (first, last) = (&items[0], &items[items.len() - 1]);
        Ok(self.operand(first.span.start, joined(&items), last.of.clone(), last.is_literal))
    }

    fn choice(&mut self) -> Parsed {
        let condition = self.binary(0)?;
        if self.takes("?") { self.branches(condition) } else { Ok(condition) }
    }

    fn branches(&mut self, mut condition: Operand) -> Parsed {
        let mut chosen = self.formula()?;
        self.expect(":")?;
        let mut other = self.nested(Self::choice)?;
        let of = self.rules.choice(&mut condition, &mut chosen, &mut other)?;
        let code = format!("{} ? {} : {}", condition.code, chosen.code, other.code);
        Ok(self.operand(condition.span.start, code, of, chosen.is_literal && other.is_literal))
    }

    fn binary(&mut self, lowest: usize) -> Parsed {
        let mut left = self.unary()?;
        while let [operator, ..] = self.rest
            && let Some(level) = precedence(operator).filter(|&level| level >= lowest)
        {
            self.skip(1);
            let mut right = self.nested(|parser| parser.binary(level + 1))?;
            left.of = self.rules.binary(operator, &mut left, &mut right)?;
            left.code.extend([" ", operator, " ", &right.code]);
            left.is_literal &= right.is_literal;
            left.span.end = self.end;
        }
        Ok(left)
    }

    /// The type of the cast that comes next, if one does.
    fn cast_ahead(&self) -> Option<Type> {
        match self.rest {
            ["(", name, ")", ..] if self.scope.variable(name).is_none() => Type::number(name),
            _ => None,
        }
    }

    fn unary(&mut self) -> Parsed {
        match (self.rest, self.cast_ahead()) {
            ([_, _, _, "(", ..], Some(Type::Number(_, 2..))) => {}
            ([operator @ ("+" | "-" | "!" | "~"), ..], _) => return self.signed(operator),
            (_, Some(to)) => return self.cast(to),
            _ => {}
        }
        let primary = self.primary()?;
        self.selections(primary)
    }

    fn signed(&mut self, operator: &str) -> Parsed {
        let start = self.here().start;
        self.skip(1);
        let mut inner = self.nested(Self::unary)?;
        let of = self.rules.unary(operator, &mut inner)?;
        Ok(self.operand(start, format!("{operator} {}", inner.code), of, inner.is_literal))
    }

    fn cast(&mut self, to: Type) -> Parsed {
        let start = self.here().start;
        self.skip(3);
        let mut inner = self.nested(Self::unary)?;
        self.rules.convert(&mut inner, Some(&to), "the cast")?;
        Ok(self.operand(start, format!("(({to})({}))", inner.code), to, false))
    }

    /// Takes the fields and indices that follow `value`.
    fn selections(&mut self, mut value: Operand) -> Parsed {
        loop {
            let (taken, code);
            (taken, code, value.of) = match (&value.of, self.rest) {
                (Type::Array(element, length), ["[", index, "]", ..]) => match index.parse::<usize>() {
                    Ok(place) if place < *length && place.to_string() == *index => {
                        (3, format!(" [ {place} ]"), (**element).clone())
                    }
                    _ => {
                        return Err(self.rules.misfit(&value, format!("so its index must be a number below {length}")));
                    }
                },
                (Type::Array(..), _) => return Err(self.rules.misfit(&value, "so a fixed index must follow it")),
                (_, [".", field, ..]) if is_name(field) => (2, format!(" . {field}"), self.field(&value, field)?),
                _ => return Ok(value),
            };
            self.skip(taken);
            value.code += &code;
            (value.is_literal, value.span.end) = (false, self.end);
        }
    }

    /// Any name but these might be a macro.
    fn field(&self, value: &Operand, field: &str) -> Parsed<Type> {
        match (&value.of, swizzle_lanes(field, &value.of)) {
            (Type::Struct(name), _) => {
                let mut fields = Type::fields(name, self.scope.declarations);
                Ok(fields.swap_remove(self.place_of(field, name, &fields)?).1)
            }
            (Type::Number(scalar, 2..), Some(lanes)) => Ok(Type::Number(*scalar, lanes)),
            (Type::Unknown, Some(_)) => Ok(Type::Unknown),
            _ => Err(self.rules.misfit(value, format!("which has no field `{field}`"))),
        }
    }

    fn place_of(&self, field: &str, owner: &str, fields: &[(&str, Type)]) -> Parsed<usize> {
        let names: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
        let absent = || self.problem(format!("`{owner}` has no field `{field}`; it has {}", names.join(", ")));
        names.iter().position(|name| *name == field).ok_or_else(absent)
    }

    fn primary(&mut self) -> Parsed {
        let start = self.here().start;
        let (code, of, is_literal) = match (self.rest, self.cast_ahead()) {
            (_, Some(vector)) => self.vector(vector)?,
            (["(", name, ")", "{", ..], _) if is_name(name) => self.structure(name, false)?,
            ([name, "{", ..], _) if is_name(name) => self.structure(name, true)?,
            ([name, "(", ..], _) if signature(name).is_some() => self.call(name)?,
            (["(", ..], _) => {
                self.skip(1);
                let inner = self.formula()?;
                self.expect(")")?;
                (format!("( {} )", inner.code), inner.of, inner.is_literal)
            }
            _ => self.word()?,
        };
        Ok(self.operand(start, code, of, is_literal))
    }

    fn word(&mut self) -> Parsed<(String, Type, bool)> {
        let [token, ..] = self.rest else { return Err(self.unexpected()) };
        let variable = self.scope.variable(token).map(|of| (format!("user_{token}"), of, false));
        let found = match variable.or_else(|| self.rules.literal(token)) {
            Some(found) => found,
            None if starts_number(token) => return Err(self.problem(format!("`{token}` is no number"))),
            None if is_name(token) => {
                let names: Vec<_> = self.scope.variables.iter().map(|(_, name)| *name).collect();
                return Err(self.problem(format!("`{token}` is no pure built-in, and none of {}", names.join(", "))));
            }
            None => return Err(self.unexpected()),
        };
        self.skip(1);
        Ok(found)
    }

    fn vector(&mut self, of: Type) -> Parsed<(String, Type, bool)> {
        self.skip(4);
        let parts = self.list()?;
        self.expect(")")?;
        parts.iter().try_for_each(|part| self.rules.check_number(part, &format!("({of})")))?;
        Ok((format!("(({of})({}))", joined(&parts)), of, false))
    }

    fn call(&mut self, name: &str) -> Parsed<(String, Type, bool)> {
        self.skip(2);
        let mut arguments = self.list()?;
        self.expect(")")?;
        let types: Vec<_> = arguments.iter().map(|argument| argument.of.to_string()).collect();
        self.calls.push((name.into(), types.join(", ")));
        let of = self.rules.call(name, &mut arguments)?;
        // A conversion names its type.
        let is_literal = arguments.iter().all(|argument| argument.is_literal) && !name.contains('_');
        Ok((format!("{name} ( {} )", joined(&arguments)), of, is_literal))
    }

    fn structure(&mut self, name: &str, is_rust: bool) -> Parsed<(String, Type, bool)> {
        let of @ Type::Struct(_) = Type::named(name, self.scope.declarations) else {
            return Err(self.problem(format!("`{name}` is no struct of the inputs, the result or the values")));
        };
        self.skip(if is_rust { 1 } else { 3 });
        Ok((format!("(({name}){})", self.members(&of, is_rust)?), of, false))
    }

    /// Takes the braces that give a value to a struct or an array. In Rust's form, `name` stands for `name: name`.
    fn members(&mut self, of: &Type, is_rust: bool) -> Parsed<String> {
        let owner = of.to_string();
        let fields = Type::fields(&owner, self.scope.declarations);
        let (mut items, mut next) = (Vec::new(), 0);
        self.expect("{")?;
        while !self.takes("}") {
            let (taken, named) = match self.rest {
                [] => return Err(self.unexpected()),
                [".", name, "=", ..] => (3, Some(name)),
                [name, ":", ..] => (2, Some(name)),
                [name, "," | "}", ..] if is_rust && is_name(name) => (0, Some(name)),
                _ if is_rust => return Err(self.problem("a field's name and a colon must stand there".into())),
                _ => (0, None),
            };
            next = named.map_or(Ok(next), |name| self.place_of(name, &owner, &fields))?;
            self.skip(taken);
            items.push(match (of, fields.get(next)) {
                (Type::Array(element, length), _) if next < *length => self.member(element, "an element")?,
                (_, Some((name, field))) => {
                    format!(". {name} = {}", self.member(field, &format!("the field `{name}`"))?)
                }
                _ => return Err(self.problem(format!("`{owner}` has room for only {next} values"))),
            });
            next += 1;
            if self.rest.first() != Some(&"}") {
                self.expect(",")?;
            }
        }
        Ok(if items.is_empty() { "{ 0 }".into() } else { format!("{{ {} }}", items.join(" , ")) })
    }

    fn member(&mut self, of: &Type, place: &str) -> Parsed<String> {
        if let (Type::Struct(_) | Type::Array(..), ["{", ..]) = (of, self.rest) {
            return self.nested(|parser| parser.members(of, false));
        }
        let mut value = self.nested(Self::choice)?;
        self.rules.convert(&mut value, Some(of), place).map(|()| value.code)
    }
}

fn joined(operands: &[Operand]) -> String {
    operands.iter().map(|operand| &*operand.code).collect::<Vec<_>>().join(" , ")
}
