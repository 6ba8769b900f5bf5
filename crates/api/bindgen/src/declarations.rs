//! Reads kernels, structs, enums, typedefs and constants from preprocessed OpenCL C, and skips all else.

use std::collections::{HashMap, HashSet};

use crate::constant::{self, INT, Value};
use crate::exports::{Constant, Enumerators};
use crate::names;
use crate::token::{Token, bracketed, is_identifier, split};

const MAX_DEPTH: usize = 64;
/// Each scalar in OpenCL C, in Rust, and in the names of its vectors.
pub const SCALARS: [[&str; 3]; 11] = [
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

const HAS_ATTRIBUTE: &str = "has an attribute that changes its layout";
const IS_INCOMPLETE: &str = "comes before the definition of its struct";

#[derive(Clone, Debug, PartialEq)]
pub enum Base {
    /// A scalar or a vector, as Rust spells it.
    Number(String),
    /// One of the unit's definitions.
    Defined(usize),
    /// A name that the source does not declare, and Rust must.
    Foreign(Token),
    Image(usize),
    Sampler,
    /// `void`, or another type with no counterpart in Rust. It ends a sentence about what has that type.
    Opaque(&'static str),
}

impl Default for Base {
    fn default() -> Self {
        Self::Opaque("is of a type that Rust lacks")
    }
}

#[derive(Clone, Debug, Default)]
pub struct Type {
    pub base: Base,
    pub is_local: bool,
    pub pointers: usize,
    /// The lengths of an array, the outermost first.
    pub lengths: Vec<usize>,
}

/// A struct, a union or an enum.
pub struct Definition {
    /// The name and how OpenCL C spells the type. One with no tag has none until a typedef gives it one.
    pub name: Option<(Token, String)>,
    pub body: Body,
}

pub enum Body {
    Struct {
        alignment: Option<i128>,
        fields: Vec<(Token, Type)>,
    },
    Enum(Vec<(Token, i32)>),
    /// Why Rust cannot have it.
    Unbound(String),
}

pub struct Kernel {
    pub name: Token,
    pub parameters: Vec<(Token, Type)>,
}

#[derive(Default)]
pub struct Unit {
    pub kernels: Vec<Kernel>,
    pub definitions: Vec<Definition>,
    pub constants: Vec<Constant>,
    /// The names of the types and the constants that Rust has already.
    pub shared: HashSet<Token>,
    /// Whether Rust gets all its types, and not only those that its kernels take.
    pub is_header: bool,
    /// By name, which for a tag starts with its keyword.
    pub types: HashMap<String, Type>,
    pub enumerators: HashMap<Token, Value>,
    /// The `constant` scalars.
    pub variables: HashMap<Token, Value>,
}

impl Base {
    pub fn built_in(name: &str) -> Option<Self> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let scalar = SCALARS.iter().find(|[scalar, ..]| *scalar == stem);
        Some(match (name, scalar, &name[stem.len()..]) {
            (_, Some([_, rust, _]), "") => Self::Number((*rust).into()),
            (_, Some([.., vector]), lanes @ ("2" | "3" | "4" | "8" | "16")) => {
                Self::Number(format!("::ferrocl::vector::{vector}{lanes}"))
            }
            ("image2d_t", ..) => Self::Image(2),
            ("image3d_t", ..) => Self::Image(3),
            ("sampler_t", ..) => Self::Sampler,
            ("atomic_flag", ..) => Self::built_in("int")?,
            ("size_t" | "uintptr_t" | "atomic_size_t" | "atomic_uintptr_t", ..) => Self::built_in("ulong")?,
            ("ptrdiff_t" | "intptr_t" | "atomic_ptrdiff_t" | "atomic_intptr_t", ..) => Self::built_in("long")?,
            ("bool", ..) => Self::Opaque("is a `bool`, whose size is the device's choice; a `uchar` would do"),
            ("void" | "queue_t" | "clk_event_t", ..) => Self::default(),
            _ if name.starts_with("image") && name.ends_with("_t") => Self::default(),
            _ => Self::built_in(name.strip_prefix("atomic_")?)?,
        })
    }

    /// The integer that words such as `unsigned long` name.
    fn integer(words: &[&str]) -> Self {
        let size = ["char", "short", "long"].into_iter().find(|size| words.contains(size)).unwrap_or("int");
        let sign = if words.contains(&"unsigned") { "u" } else { "" };
        Self::built_in(&format!("{sign}{size}")).unwrap_or_default()
    }
}

fn is_integer_word(word: &str) -> bool {
    matches!(word, "signed" | "unsigned" | "char" | "short" | "int" | "long")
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

pub fn read(mut tokens: &[Token], shared: HashSet<Token>) -> Unit {
    let mut unit = Unit { shared, ..Unit::default() };
    while !tokens.is_empty() {
        let has = |word: &str| {
            let mut head = tokens.iter().take_while(|token| !matches!(&***token, ";" | "{"));
            head.any(|token| token.strip_prefix("__").unwrap_or(token) == word)
        };
        let (is_kernel, is_typedef, is_constant) = (has("kernel"), has("typedef"), has("constant"));
        let base = unit.specifiers(&mut tokens, 0);
        let declarators;
        (declarators, tokens) = rest_of_declaration(tokens);
        if is_kernel {
            unit.kernel(declarators);
            continue;
        }
        for declarator in split(declarators, ",") {
            if is_typedef {
                unit.typedef(&base, declarator);
            } else if let (true, [declarator, value]) = (is_constant, &split(declarator, "=")[..]) {
                let (name, of) = unit.declarator(&base, declarator);
                unit.export_variable(name, &of, value);
            }
        }
    }
    unit
}

/// Splits after the semicolon or the function body that ends a declaration.
fn rest_of_declaration(tokens: &[Token]) -> (&[Token], &[Token]) {
    let mut rest = tokens;
    loop {
        let end = rest.iter().position(|token| matches!(&**token, ";" | "{")).unwrap_or(rest.len());
        let (is_initializer, after) = (end > 0 && &*rest[end - 1] == "=", bracketed(&rest[end..]).1);
        if !is_initializer || !starts_with(&rest[end..], "{") {
            return (&tokens[..tokens.len() - rest.len() + end], after);
        }
        rest = after;
    }
}

impl Unit {
    fn constant(&self, tokens: &[Token]) -> Option<i128> {
        constant::evaluate(tokens, &Enumerators(self))?.integer()
    }

    /// The names of its types and constants.
    pub fn names(&self) -> impl Iterator<Item = &Token> {
        let types = self.definitions.iter().filter_map(|definition| Some(&definition.name.as_ref()?.0));
        types.chain(self.enumerators.keys()).chain(self.constants.iter().map(|constant| &constant.name))
    }

    pub fn is_shared(&self, definition: &Definition) -> bool {
        definition.name.as_ref().is_some_and(|(name, _)| self.shared.contains(name))
    }

    /// The scalar or the vector that `base` is, as Rust spells it.
    pub fn number(&self, base: &Base) -> Option<String> {
        match base {
            Base::Number(name) => Some(name.clone()),
            Base::Defined(index) if matches!(self.definitions[*index].body, Body::Enum(_)) => Some(INT.rust()),
            _ => None,
        }
    }

    /// The scalar or the vector that the words of a cast name.
    pub fn number_named(&self, words: &[Token]) -> Option<String> {
        let words: Vec<_> = words.iter().map(|word| &**word).collect();
        match (self.types.get(&words.join(" ")), &words[..]) {
            (Some(known), _) if known.pointers == 0 && known.lengths.is_empty() => self.number(&known.base),
            (None, [_, ..]) if words.iter().all(|word| is_integer_word(word)) => self.number(&Base::integer(&words)),
            (None, [word]) => self.number(&Base::built_in(word)?),
            _ => None,
        }
    }

    /// The Rust type of a value that can lie in a buffer. An enum has one of its own only if a header gives it one.
    pub fn element_name(&self, base: &Base) -> Option<String> {
        match base {
            Base::Foreign(name) => Some(names::of_type(name)),
            Base::Defined(index) => match &self.definitions[*index] {
                Definition { name: Some((name, _)), body: Body::Struct { .. } } => Some(names::of_type(name)),
                Definition { name: Some((name, _)), body: Body::Enum(_) }
                    if self.is_header || self.shared.contains(name) =>
                {
                    Some(names::of_type(name))
                }
                _ => self.number(base),
            },
            _ => self.number(base),
        }
    }

    /// Takes the words that name a type, up to the first declarator.
    fn specifiers(&mut self, tokens: &mut &[Token], depth: usize) -> Type {
        let (mut named, mut integer) = (None, Vec::new());
        let (mut is_local, mut is_opaque) = (false, false);
        loop {
            is_opaque |= take_attributes(tokens).iter().any(changes_layout);
            let Some((word, rest)) = tokens.split_first().filter(|(word, _)| is_identifier(word)) else { break };
            let is_integer = is_integer_word(word);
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
                    let base = Base::built_in(word).unwrap_or_else(|| Base::Foreign(word.clone()));
                    named = Some(self.types.get(&**word).cloned().unwrap_or(Type { base, ..Type::default() }));
                }
            }
        }
        let mut found = named.unwrap_or_else(|| Type { base: Base::integer(&integer), ..Type::default() });
        found.is_local |= is_local;
        if is_opaque { Type { base: Base::Opaque(HAS_ATTRIBUTE), ..found } } else { found }
    }

    /// Takes what follows `struct`, `union` or `enum`.
    fn tagged(&mut self, keyword: &str, tokens: &mut &[Token], depth: usize) -> Type {
        let mut attributes = take_attributes(tokens);
        let tag = tokens.first().filter(|tag| is_identifier(tag)).cloned();
        *tokens = &tokens[usize::from(tag.is_some())..];
        let name = tag.map(|tag| (tag.clone(), format!("{keyword} {tag}")));
        if !starts_with(tokens, "{") {
            let known = name.and_then(|(_, spelling)| self.types.get(&spelling).cloned());
            return known.unwrap_or(Type { base: Base::Opaque(IS_INCOMPLETE), ..Type::default() });
        }
        let inside;
        (inside, *tokens) = bracketed(tokens);
        attributes.extend(take_attributes(tokens));
        attributes.retain(changes_layout);
        let body = match keyword {
            "union" => Err("it is a union".into()),
            "enum" if attributes.is_empty() => Ok(self.enumeration(inside)),
            "enum" => Err(format!("it {HAS_ATTRIBUTE}")),
            _ if depth < MAX_DEPTH => self.structure(inside, &attributes, depth),
            _ => Err(format!("it lies more than {MAX_DEPTH} structs deep")),
        };
        let found = Type { base: self.define(name.clone(), body.unwrap_or_else(Body::Unbound)), ..Type::default() };
        self.types.extend(name.map(|(_, spelling)| (spelling, found.clone())));
        found
    }

    fn define(&mut self, name: Option<(Token, String)>, body: Body) -> Base {
        self.definitions.push(Definition { name, body });
        Base::Defined(self.definitions.len() - 1)
    }

    fn enumeration(&mut self, inside: &[Token]) -> Body {
        let (mut next, mut values) = (Some(0), Vec::new());
        for enumerator in split(inside, ",") {
            let value = enumerator.get(2..).map_or(next, |value| self.constant(value));
            next = value.map(|value| value + 1);
            // An enum is taken for an `int`, which holds the bits of an `unsigned int` too.
            if let Some(value) = value.filter(|value| (i32::MIN.into()..=u32::MAX.into()).contains(value)) {
                let kind = if i32::try_from(value).is_ok() { INT } else { constant::UINT };
                self.enumerators.insert(enumerator[0].clone(), Value::Integer(value, kind));
                values.push((enumerator[0].clone(), value as i32));
            }
        }
        Body::Enum(values)
    }

    /// The error says why Rust cannot have the struct.
    fn structure(&mut self, inside: &[Token], attributes: &[&[Token]], depth: usize) -> Result<Body, String> {
        let alignment = match attributes {
            [] => None,
            [[word, value @ ..]] if word.contains("aligned") => {
                Some(self.constant(value).ok_or("its alignment is no number, macro or enumerator")?)
            }
            _ if attributes.iter().any(|attribute| attribute[0].contains("packed")) => {
                return Err("it is packed".into());
            }
            _ => return Err(format!("it {HAS_ATTRIBUTE}")),
        };
        let mut fields = Vec::new();
        for mut member in split(inside, ";") {
            let base = self.specifiers(&mut member, depth + 1);
            member.first().ok_or("it has a member with no name")?;
            fields.extend(split(member, ",").into_iter().map(|declarator| self.declarator(&base, declarator)));
        }
        fields.first().ok_or("it has no fields")?;
        match fields.iter().find_map(|(name, of)| Some((name, self.why_unbound(of)?))) {
            Some((name, why)) => Err(format!("its field `{name}` {why}")),
            None => Ok(Body::Struct { alignment, fields }),
        }
    }

    /// The end of a sentence about a field of this type, if Rust cannot have one.
    fn why_unbound(&self, field: &Type) -> Option<String> {
        Some(match &field.base {
            _ if field.pointers > 0 => "is a pointer, which means nothing to the host; an index would do".into(),
            base if self.element_name(base).is_some() => return None,
            Base::Opaque(why) => (*why).into(),
            Base::Defined(index) => match &self.definitions[*index] {
                Definition { name: Some((name, _)), body: Body::Unbound(why) } => format!("is a `{name}`, and {why}"),
                Definition { body: Body::Unbound(why), .. } => format!("cannot be bound, as {why}"),
                _ => "is of a struct with no name".into(),
            },
            _ => "is an image or a sampler".into(),
        })
    }

    fn declarator(&self, base: &Type, mut tokens: &[Token]) -> (Token, Type) {
        let (mut name, mut found, mut lengths) = (Token::from(""), base.clone(), Vec::new());
        loop {
            if take_attributes(&mut tokens).iter().any(changes_layout) {
                found.base = Base::Opaque(HAS_ATTRIBUTE);
            }
            let Some((token, mut rest)) = tokens.split_first() else { break };
            match &**token {
                "*" => found.pointers += 1,
                "[" => {
                    let length;
                    (length, rest) = bracketed(tokens);
                    let known = self.constant(length).and_then(|length| usize::try_from(length).ok());
                    if known.is_none() && !length.is_empty() {
                        found.base = Base::Opaque("has a length that is no number, macro or enumerator");
                    }
                    lengths.push(known.unwrap_or(0));
                }
                word if is_qualifier(word) => {}
                word if is_identifier(word) => name = token.clone(),
                ":" => {
                    found.base = Base::Opaque("is a bit-field");
                    break;
                }
                word => {
                    found.base = Base::default();
                    found.pointers += usize::from(word == "(" && found.pointers == 0);
                }
            }
            tokens = rest;
        }
        lengths.append(&mut found.lengths);
        (name, Type { lengths, ..found })
    }

    fn typedef(&mut self, base: &Type, declarator: &[Token]) {
        let (name, mut found) = self.declarator(base, declarator);
        let own = Some((name.clone(), name.to_string()));
        match found.base {
            _ if found.pointers > 0 || !found.lengths.is_empty() => {}
            // The first typedef replaces a tag, unless Rust knows the type by that.
            Base::Defined(index) => {
                let definition = &self.definitions[index];
                if definition.name.as_ref().is_none_or(|(_, spelling)| spelling.contains(' '))
                    && !self.is_shared(definition)
                {
                    self.definitions[index].name = own;
                }
            }
            Base::Opaque(why) if why == IS_INCOMPLETE || matches!(base.base, Base::Defined(_)) => {
                found.base = self.define(own, Body::Unbound(format!("its typedef {why}")));
            }
            _ => {}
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
