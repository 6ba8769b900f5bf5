//! Reads kernels, structs, enums and typedefs from preprocessed OpenCL C, and skips all else.

use std::collections::HashMap;

use crate::constant;
use crate::token::{Token, bracketed, is_identifier, split};

const MAX_DEPTH: usize = 64;
/// Each scalar in OpenCL C, in Rust, and in the names of its vectors.
const SCALARS: [[&str; 3]; 11] = [
    ["char", "i8", "Char"],
    ["uchar", "u8", "UChar"],
    ["short", "i16", "Short"],
    ["ushort", "u16", "UShort"],
    ["int", "i32", "Int"],
    ["uint", "u32", "UInt"],
    ["long", "i64", "Long"],
    ["ulong", "u64", "ULong"],
    ["half", "::ferrocl::Half", "Half"],
    ["float", "f32", "Float"],
    ["double", "f64", "Double"],
];

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Base {
    /// A scalar or a vector, as Rust spells it.
    Number(String),
    /// One of the unit's structs.
    Struct(usize),
    /// A name that the source does not declare, and Rust must.
    Foreign(Token),
    Image(usize),
    Sampler,
    /// `void`, a union, or another type with no counterpart in Rust.
    #[default]
    Opaque,
}

#[derive(Clone, Debug, Default)]
pub struct Type {
    pub base: Base,
    pub is_local: bool,
    pub pointers: usize,
    /// The lengths of an array, the outermost first.
    pub lengths: Vec<usize>,
}

pub struct Struct {
    /// The name and how OpenCL C spells the type. A struct with no tag has none until a typedef gives it one.
    pub name: Option<(Token, String)>,
    pub alignment: Option<i64>,
    pub fields: Vec<(Token, Type)>,
}

pub struct Kernel {
    pub name: Token,
    pub parameters: Vec<(Token, Type)>,
}

#[derive(Default)]
pub struct Unit {
    pub kernels: Vec<Kernel>,
    pub structs: Vec<Struct>,
    /// By name, which for a tag starts with its keyword.
    types: HashMap<String, Type>,
    constants: HashMap<Token, i64>,
}

fn built_in(name: &str) -> Option<Base> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let scalar = SCALARS.iter().find(|[scalar, ..]| *scalar == stem);
    Some(match (name, scalar, &name[stem.len()..]) {
        (_, Some([_, rust, _]), "") => Base::Number((*rust).into()),
        (_, Some([.., vector]), lanes @ ("2" | "3" | "4" | "8" | "16")) => {
            Base::Number(format!("::ferrocl::vector::{vector}{lanes}"))
        }
        ("image2d_t", ..) => Base::Image(2),
        ("image3d_t", ..) => Base::Image(3),
        ("sampler_t", ..) => Base::Sampler,
        ("atomic_flag", ..) => built_in("int")?,
        ("size_t" | "uintptr_t" | "atomic_size_t" | "atomic_uintptr_t", ..) => built_in("ulong")?,
        ("ptrdiff_t" | "intptr_t" | "atomic_ptrdiff_t" | "atomic_intptr_t", ..) => built_in("long")?,
        ("void" | "bool" | "queue_t" | "clk_event_t", ..) => Base::Opaque,
        _ if name.starts_with("image") && name.ends_with("_t") => Base::Opaque,
        _ => built_in(name.strip_prefix("atomic_")?)?,
    })
}

fn is_qualifier(word: &str) -> bool {
    const QUALIFIERS: &str = "const volatile restrict static extern inline typedef kernel global constant local private \
                              generic read_only write_only read_write pipe";
    let bare = word.strip_prefix("__").map_or(word, |word| word.trim_end_matches("__"));
    QUALIFIERS.split(' ').any(|qualifier| qualifier == bare)
}

fn starts_with(tokens: &[Token], text: &str) -> bool {
    tokens.first().is_some_and(|token| &**token == text)
}

/// Takes the attributes at the start of `tokens`, and gives each with its arguments.
fn take_attributes<'a>(tokens: &mut &'a [Token]) -> Vec<&'a [Token]> {
    let mut attributes = Vec::new();
    while starts_with(tokens, "__attribute__") || starts_with(tokens, "__attribute") {
        let list;
        (list, *tokens) = bracketed(&tokens[1..]);
        attributes.extend(split(bracketed(list).0, ","));
    }
    attributes
}

fn changes_layout(attribute: &&[Token]) -> bool {
    matches!(attribute[0].trim_matches('_'), "aligned" | "packed" | "ext_vector_type" | "vector_size")
}

pub fn read(mut tokens: &[Token]) -> Unit {
    let mut unit = Unit::default();
    while !tokens.is_empty() {
        let has = |word: &str| {
            let mut head = tokens.iter().take_while(|token| !matches!(&***token, ";" | "{"));
            head.any(|token| token.strip_prefix("__").unwrap_or(token) == word)
        };
        let (is_kernel, is_typedef) = (has("kernel"), has("typedef"));
        let base = unit.specifiers(&mut tokens, 0);
        let declarators;
        (declarators, tokens) = rest_of_declaration(tokens);
        if is_kernel {
            unit.kernel(declarators);
        } else if is_typedef {
            for declarator in split(declarators, ",") {
                unit.typedef(&base, declarator);
            }
        }
    }
    unit
}

/// Splits after the semicolon or the function body that ends a declaration.
fn rest_of_declaration(tokens: &[Token]) -> (&[Token], &[Token]) {
    let end = tokens.iter().position(|token| matches!(&**token, ";" | "{")).unwrap_or(tokens.len());
    (&tokens[..end], bracketed(&tokens[end..]).1)
}

impl Unit {
    fn constant(&self, tokens: &[Token]) -> Option<i64> {
        constant::evaluate(tokens, &|name| self.constants.get(name).copied())
    }

    /// Takes the words that name a type, up to the first declarator.
    fn specifiers(&mut self, tokens: &mut &[Token], depth: usize) -> Type {
        let (mut named, mut integer) = (None, Vec::new());
        let (mut is_local, mut is_opaque) = (false, false);
        loop {
            is_opaque |= take_attributes(tokens).iter().any(changes_layout);
            let Some((word, rest)) = tokens.split_first().filter(|(word, _)| is_identifier(word)) else { break };
            let is_integer = matches!(&**word, "signed" | "unsigned" | "char" | "short" | "int" | "long");
            if !is_integer && !is_qualifier(word) && (named.is_some() || !integer.is_empty()) {
                break;
            }
            *tokens = rest;
            match &**word {
                "local" | "__local" => is_local = true,
                "pipe" => is_opaque = true,
                "struct" | "union" | "enum" => named = Some(self.tagged(word, tokens, depth)),
                _ if is_integer => integer.push(&**word),
                _ if is_qualifier(word) => {}
                _ => {
                    let base = built_in(word).unwrap_or_else(|| Base::Foreign(word.clone()));
                    named = Some(self.types.get(&**word).cloned().unwrap_or(Type { base, ..Type::default() }));
                }
            }
        }
        let mut found = named.unwrap_or_else(|| {
            let size = ["char", "short", "long"].into_iter().find(|size| integer.contains(size)).unwrap_or("int");
            let sign = if integer.contains(&"unsigned") { "u" } else { "" };
            Type { base: built_in(&format!("{sign}{size}")).unwrap_or_default(), ..Type::default() }
        });
        found.is_local |= is_local;
        if is_opaque { Type { base: Base::Opaque, ..found } } else { found }
    }

    /// Takes what follows `struct`, `union` or `enum`.
    fn tagged(&mut self, keyword: &str, tokens: &mut &[Token], depth: usize) -> Type {
        let mut attributes = take_attributes(tokens);
        let tag = tokens.first().filter(|tag| is_identifier(tag)).cloned();
        *tokens = &tokens[usize::from(tag.is_some())..];
        let name = tag.map(|tag| (tag.clone(), format!("{keyword} {tag}")));
        if !starts_with(tokens, "{") {
            return name.and_then(|(_, spelling)| self.types.get(&spelling).cloned()).unwrap_or_default();
        }
        let body;
        (body, *tokens) = bracketed(tokens);
        attributes.extend(take_attributes(tokens));
        attributes.retain(changes_layout);
        let base = match keyword {
            "struct" if depth < MAX_DEPTH => self.structure(name.clone(), body, &attributes, depth),
            "enum" if attributes.is_empty() => self.enumeration(body),
            _ => None,
        };
        let found = Type { base: base.unwrap_or_default(), ..Type::default() };
        self.types.extend(name.map(|(_, spelling)| (spelling, found.clone())));
        found
    }

    fn enumeration(&mut self, body: &[Token]) -> Option<Base> {
        let mut next = 0;
        for enumerator in split(body, ",") {
            let Some(value) = enumerator.get(2..).map_or(Some(next), |value| self.constant(value)) else { break };
            self.constants.insert(enumerator[0].clone(), value);
            next = value.wrapping_add(1);
        }
        built_in("int")
    }

    fn structure(
        &mut self,
        name: Option<(Token, String)>,
        body: &[Token],
        attributes: &[&[Token]],
        depth: usize,
    ) -> Option<Base> {
        let alignment = match attributes {
            [] => None,
            [[word, value @ ..]] if word.contains("aligned") => Some(self.constant(value)?),
            _ => return None,
        };
        let mut fields = Vec::new();
        for mut member in split(body, ";") {
            let base = self.specifiers(&mut member, depth + 1);
            member.first()?;
            fields.extend(split(member, ",").into_iter().map(|declarator| self.declarator(&base, declarator)));
        }
        let is_plain = |field: &Type| field.pointers == 0 && self.element_name(&field.base).is_some();
        if fields.is_empty() || !fields.iter().all(|(_, field)| is_plain(field)) {
            return None;
        }
        self.structs.push(Struct { name, alignment, fields });
        Some(Base::Struct(self.structs.len() - 1))
    }

    /// The Rust type of a value that can lie in a buffer.
    pub fn element_name<'a>(&'a self, base: &'a Base) -> Option<&'a str> {
        match base {
            Base::Number(name) => Some(name),
            Base::Foreign(name) => Some(name),
            Base::Struct(index) => self.structs[*index].name.as_ref().map(|(name, _)| &**name),
            _ => None,
        }
    }

    fn declarator(&self, base: &Type, mut tokens: &[Token]) -> (Token, Type) {
        let (mut name, mut found, mut lengths) = (Token::from(""), base.clone(), Vec::new());
        let mut is_understood = true;
        loop {
            is_understood &= !take_attributes(&mut tokens).iter().any(changes_layout);
            let Some((token, mut rest)) = tokens.split_first() else { break };
            match &**token {
                "*" => found.pointers += 1,
                "[" => {
                    let length;
                    (length, rest) = bracketed(tokens);
                    let known = self.constant(length).and_then(|length| usize::try_from(length).ok());
                    is_understood &= known.is_some() || length.is_empty();
                    lengths.push(known.unwrap_or(0));
                }
                word if is_qualifier(word) => {}
                word if is_identifier(word) => name = token.clone(),
                word => {
                    is_understood = false;
                    found.pointers += usize::from(word == "(" && found.pointers == 0);
                }
            }
            tokens = rest;
        }
        lengths.append(&mut found.lengths);
        (name, Type { base: if is_understood { found.base } else { Base::Opaque }, lengths, ..found })
    }

    fn typedef(&mut self, base: &Type, declarator: &[Token]) {
        let (name, found) = self.declarator(base, declarator);
        if let (Base::Struct(index), 0, []) = (&found.base, found.pointers, &found.lengths[..]) {
            let known = &mut self.structs[*index].name;
            if known.as_ref().is_none_or(|(_, spelling)| spelling.starts_with("struct ")) {
                *known = Some((name.clone(), name.to_string()));
            }
        }
        self.types.insert(name.to_string(), found);
    }

    fn kernel(&mut self, declarator: &[Token]) {
        let Some((name, rest)) = declarator.split_first().filter(|(name, _)| is_identifier(name)) else { return };
        let list = split(bracketed(rest).0, ",").into_iter().filter(|part| part.len() > 1 || &*part[0] != "void");
        let parameters = list
            .map(|mut parameter| {
                let base = self.specifiers(&mut parameter, 0);
                self.declarator(&base, parameter)
            })
            .collect();
        // A definition replaces the prototype before it.
        self.kernels.retain(|kernel| kernel.name != *name);
        self.kernels.push(Kernel { name: name.clone(), parameters });
    }
}
