//! Declares in OpenCL C the structs of Rust source that derive `Element`, for tools that compile a file of kernels
//! without its program.
//!
//! It reads tokens and resolves no paths: a type is known by its last name.

use std::collections::{HashMap, HashSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::Error;
use crate::constant::{self, Scope, Value};
use crate::declarations::SCALARS;
use crate::token::{self, Token};

const MAX_DEPTH: usize = 64;
/// What the feature `num-complex` makes elements.
const COMPLEX: &str = "#[derive(Element)] struct Complex32 { re: f32, im: f32 }
                       #[derive(Element)] struct Complex64 { re: f64, im: f64 }";

struct Struct {
    alignment: Option<String>,
    fields: Vec<(String, Vec<TokenTree>)>,
}

#[derive(Default)]
pub struct Items {
    structs: HashMap<String, Struct>,
    /// What stands right of the `=` of each type alias and each constant.
    aliases: HashMap<String, Vec<TokenTree>>,
}

fn is(tree: &TokenTree, text: &str) -> bool {
    match tree {
        TokenTree::Ident(word) => word == text,
        TokenTree::Punct(sign) => text.starts_with(sign.as_char()),
        _ => false,
    }
}

/// What stands in the parentheses after each `word` in `tokens`, at any depth.
fn arguments_of(word: &str, tokens: &[TokenTree]) -> Vec<TokenTree> {
    let found = |(at, tree): (usize, &TokenTree)| match tree {
        TokenTree::Group(list) if at > 0 && is(&tokens[at - 1], word) => list.stream().into_iter().collect(),
        TokenTree::Group(other) => arguments_of(word, &Vec::from_iter(other.stream())),
        _ => Vec::new(),
    };
    tokens.iter().enumerate().flat_map(found).collect()
}

fn fields(body: &proc_macro2::Group) -> Vec<(String, Vec<TokenTree>)> {
    let tokens = Vec::from_iter(body.stream());
    let field = |(index, tokens): (usize, &[TokenTree])| match tokens.iter().position(|tree| is(tree, ":")) {
        Some(colon @ 1..) if body.delimiter() == Delimiter::Brace => {
            (tokens[colon - 1].to_string().trim_start_matches("r#").into(), tokens[colon + 1..].to_vec())
        }
        _ => (format!("_{index}"), tokens.to_vec()),
    };
    tokens.split(|tree| is(tree, ",")).filter(|tokens| !tokens.is_empty()).enumerate().map(field).collect()
}

impl Items {
    pub fn read<'a>(sources: impl IntoIterator<Item = &'a str>) -> Result<Self, Error> {
        let mut items = Self::default();
        for source in [COMPLEX].into_iter().chain(sources) {
            items.add(source.parse().map_err(|_| Error::Rust("a file of structs is not Rust".into()))?, 0);
        }
        Ok(items)
    }

    fn add(&mut self, stream: TokenStream, depth: usize) {
        let (tokens, mut start) = (Vec::from_iter(stream), 0);
        for (at, tree) in tokens.iter().enumerate() {
            match &tokens[at..] {
                [word, name, TokenTree::Group(body), ..] if is(word, "struct") => {
                    let attributes = &tokens[start..at];
                    if arguments_of("derive", attributes).iter().any(|name| is(name, "Element")) {
                        let alignment = arguments_of("align", attributes).first().map(ToString::to_string);
                        self.structs.insert(name.to_string(), Struct { alignment, fields: fields(body) });
                    }
                }
                [word, name, rest @ ..] if is(word, "type") || is(word, "const") => {
                    let item = rest.iter().take_while(|tree| !is(tree, ";") && !is(tree, "const"));
                    self.aliases
                        .insert(name.to_string(), item.skip_while(|tree| !is(tree, "=")).skip(1).cloned().collect());
                }
                _ => {}
            }
            match tree {
                TokenTree::Group(block) if block.delimiter() == Delimiter::Brace && depth < MAX_DEPTH => {
                    self.add(block.stream(), depth + 1);
                    start = at + 1;
                }
                _ if is(tree, ";") => start = at + 1,
                _ => {}
            }
        }
    }

    /// An integer expression, whose operators are C's too.
    fn evaluate(&self, tokens: &[TokenTree], depth: usize) -> Option<Value> {
        let text = TokenStream::from_iter(tokens.iter().cloned()).to_string().replace(" as usize", "");
        let in_c = |token: Token| match token.starts_with(|first: char| first.is_ascii_digit()) {
            true => token.trim_end_matches("usize").replace('_', "").into(),
            false => token,
        };
        let tokens: Vec<_> = token::lines(&text).flat_map(|line| line.tokens).map(in_c).collect();
        constant::evaluate(&tokens, &Constants(self, depth))
    }

    /// Spells a field of the type `tokens`, and declares the structs that it needs.
    fn declarator(&self, name: &str, tokens: &[TokenTree], output: &mut Output, depth: usize) -> Option<String> {
        let word = match tokens {
            _ if depth > MAX_DEPTH => return None,
            [.., TokenTree::Group(array)] => {
                let inside = Vec::from_iter(array.stream());
                let (element, length) = inside.split_at(inside.iter().position(|tree| is(tree, ";"))?);
                let name = format!("{name}[{}]", self.evaluate(&length[1..], 0)?.integer()?);
                return self.declarator(&name, element, output, depth + 1);
            }
            [.., generic, _, part, _] if is(generic, "Complex") => {
                format!("Complex{}", part.to_string().strip_prefix('f')?)
            }
            _ => tokens.last()?.to_string(),
        };
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        let of = if self.structs.contains_key(&word) {
            self.declare(&word, output, depth + 1).then_some(word)?
        } else if let Some([scalar, ..]) =
            SCALARS.iter().find(|[_, rust, _]| *rust == word.replace("f16", "::ferrocl::Half"))
        {
            (*scalar).into()
        } else if SCALARS.iter().any(|[.., vector]| *vector == stem) {
            word.to_ascii_lowercase()
        } else {
            return self.declarator(name, self.aliases.get(&word)?, output, depth + 1);
        };
        for (scalar, extension) in [("half", "cl_khr_fp16"), ("double", "cl_khr_fp64")] {
            if of.starts_with(scalar) && output.declared.insert(extension.into()) {
                output.text += &format!("#pragma OPENCL EXTENSION {extension} : enable\n");
            }
        }
        Some(format!("{of} {name}"))
    }

    /// Gives whether it could.
    fn declare(&self, name: &str, output: &mut Output, depth: usize) -> bool {
        if output.declared.contains(name) {
            return true;
        }
        let (Struct { alignment, fields }, mut body) = (&self.structs[name], String::new());
        for (field, of) in fields {
            let Some(declarator) = self.declarator(field, of, output, depth) else {
                output.unknown.get_or_insert(format!("the field `{field}` of `{name}`"));
                return false;
            };
            body += &format!("    {declarator};\n");
        }
        let attribute = alignment.as_ref().map_or(String::new(), |bytes| format!("__attribute__((aligned({bytes}))) "));
        output.text += &format!("typedef struct {attribute}{name} {{\n{body}}} {name};\n");
        output.declared.insert(name.into())
    }

    /// The OpenCL C for those of `names` that are structs.
    pub fn declarations<'a>(&self, names: impl Iterator<Item = &'a str>) -> Result<String, Error> {
        let mut output = Output::default();
        match names.filter(|name| self.structs.contains_key(*name)).all(|name| self.declare(name, &mut output, 0)) {
            true => Ok(output.text),
            false => Err(Error::Rust(format!(
                "cannot tell the type of {}; name the file that defines it too",
                output.unknown.unwrap_or_default()
            ))),
        }
    }
}

#[derive(Default)]
struct Output {
    text: String,
    /// Structs and extensions.
    declared: HashSet<String>,
    /// The first field that could not be spelled.
    unknown: Option<String>,
}

/// The constants of the Rust source, this deep within one another.
struct Constants<'a>(&'a Items, usize);

impl Scope for Constants<'_> {
    fn value(&self, name: &str) -> Option<Value> {
        self.0.aliases.get(name).filter(|_| self.1 < 8).and_then(|tokens| self.0.evaluate(tokens, self.1 + 1))
    }
}
