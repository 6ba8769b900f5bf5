//! Writes the Rust for a source's structs, enums and constants.

use crate::Options;
use crate::declarations::{Body, Definition, Type, Unit};
use crate::exports::Constant;
use crate::names::{self, Names};
use crate::token::Token;

const ANY_NAME: &str = "dead_code, non_camel_case_types, non_snake_case, clippy::upper_case_acronyms";

/// The traits that a type always has, and then those of the options.
fn derives(own: &str, options: &Options) -> String {
    let asked = options.derives.iter().flat_map(|list| list.split(',')).map(str::trim);
    let more = asked.filter(|name| !name.is_empty() && !own.split(", ").any(|known| known == *name));
    more.fold(own.into(), |all, name| all + ", " + name)
}

/// The name of each field in C and in Rust, and its type in Rust.
fn fields<'a>(unit: &Unit, fields: &'a [(Token, Type)]) -> Vec<(&'a str, String, String)> {
    let mut names = Names::without("");
    let field = |(name, of): &'a (Token, Type)| {
        let element = unit.element_name(&of.base).unwrap_or_default();
        (&**name, names.claim(name), of.lengths.iter().rfold(element, |inner, length| format!("[{inner}; {length}]")))
    };
    fields.iter().map(field).collect()
}

/// The item for a struct or an enum, or else a warning that says why there is none.
pub fn definition(unit: &Unit, Definition { name, body }: &Definition, options: &Options) -> String {
    let Some((word, spelling)) = name else { return String::new() };
    let (name, visibility) = (names::of_type(word), &options.visibility);
    match body {
        Body::Struct { alignment, fields: all } => {
            let alignment = alignment.map_or(String::new(), |bytes| format!(", align({bytes})"));
            let field = |(field, rust, of): &(_, _, _)| format!("    /// `{field}`\n    pub {rust}: {of},\n");
            let fields: String = fields(unit, all).iter().map(field).collect();
            let derives = derives("Clone, Copy, Debug, PartialEq, ::ferrocl::Element", options);
            format!(
                "/// `{spelling}` of the OpenCL C source.\n#[derive({derives})]\n#[repr(C{alignment})]\n\
                 #[allow({ANY_NAME})]\n{visibility} struct {name} {{\n{fields}}}\n\n"
            )
        }
        Body::Enum(values) => enumeration(&name, spelling, values, options),
        Body::Unbound(_) if options.opaque.iter().any(|name| **name == **word) => String::new(),
        Body::Unbound(reason) => {
            let note = format!(
                "`{spelling}` has no Rust type, since {reason}. A kernel takes any argument for it. \
                 `opaque = \"{word}\"` turns this warning off"
            );
            // A macro has no other way to warn.
            format!(
                "const _: () = {{\n    #[deprecated(note = {note:?})]\n    struct Unbound;\n    \
                 let _ = Unbound;\n}};\n\n"
            )
        }
    }
}

/// A kernel may leave any number in an enum, so it cannot be one of Rust's.
fn enumeration(name: &str, spelling: &str, values: &[(Token, i32)], options: &Options) -> String {
    let names = Names::without("").claim_constants(values.iter().map(|(name, _)| &**name));
    let (mut constants, mut known) = (String::new(), String::new());
    for ((own, value), rust) in values.iter().zip(names) {
        constants += &format!("    /// `{own}`\n    pub const {rust}: Self = Self({value});\n");
        known += &format!("({value}, {rust:?}), ");
    }
    let (derives, visibility) = (derives("Clone, Copy, Default, PartialEq, Eq, Hash", options), &options.visibility);
    let operator = |(name, method, sign)| {
        format!(
            "impl ::core::ops::{name} for {{}} {{
    type Output = Self;

    fn {method}(self, other: Self) -> Self {{
        Self(self.0 {sign} other.0)
    }}
}}\n\n"
        )
    };
    let operators = [("BitOr", "bitor", '|'), ("BitAnd", "bitand", '&')].map(operator).concat().replace("{}", name);
    format!(
        "/// `{spelling}` of the OpenCL C source.
#[derive({derives})]
#[repr(transparent)]
#[allow({ANY_NAME})]
{visibility} struct {name}(pub i32);

#[allow(dead_code)]
impl {name} {{\n{constants}}}

// SAFETY: it is an `int` on both sides.
unsafe impl ::ferrocl::Element for {name} {{
    const NAME: &'static str = \"int\";
}}

{operators}impl ::core::fmt::Debug for {name} {{
    fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {{
        let known: &[(i32, &str)] = &[{known}];
        match known.iter().find(|(value, _)| *value == self.0) {{
            Some((_, name)) => f.write_str(name),
            None => write!(f, \"{name}({{}})\", self.0),
        }}
    }}
}}\n\n"
    )
}

/// Makes Rust's compiler check that the struct of this name in scope has these fields, in this order.
pub fn same_fields(unit: &Unit, name: &str, all: &[(Token, Type)]) -> String {
    let fields = fields(unit, all);
    let types: String = fields.iter().map(|(_, _, of)| format!("{of}, ")).collect();
    let patterns: String =
        fields.iter().enumerate().map(|(at, (_, rust, _))| format!("{rust}: field_{at}, ")).collect();
    let values: String = (0..fields.len()).map(|at| format!("field_{at}, ")).collect();
    let offset = |(_, rust, _): &(_, _, _)| format!("::core::mem::offset_of!({name}, {rust})");
    let order: String =
        fields.windows(2).map(|pair| format!("{} < {} && ", offset(&pair[0]), offset(&pair[1]))).collect();
    format!(
        "#[allow(clippy::type_complexity)]
const _: fn({name}) -> ({types}) = |{name} {{ {patterns}}}| ({values});
const _: () = assert!({order}size_of::<{name}>() > 0, \"`{name}` must have its fields in the header's order\");\n\n"
    )
}

/// The constants of the source that no shared header has. Those of an enum are among them unless `has_type`.
pub fn constants(
    unit: &Unit,
    has_type: impl Fn(&Definition) -> bool,
    visibility: &str,
    mut names: Names,
) -> Vec<String> {
    let untyped = unit.definitions.iter().filter(|definition| !has_type(definition));
    let enumerators =
        untyped.flat_map(|definition| if let Body::Enum(values) = &definition.body { &values[..] } else { &[] });
    let enumerators: Vec<_> = enumerators
        .map(|(name, value)| Constant { name: name.clone(), of: "i32".into(), value: value.to_string() })
        .collect();
    let own: Vec<_> = enumerators.iter().chain(&unit.constants).filter(|it| !unit.shared.contains(&it.name)).collect();
    let claimed = names.claim_constants(own.iter().map(|constant| &*constant.name));
    let item = |(Constant { name, of, value }, rust): (&Constant, String)| {
        format!(
            "/// `{name}` of the OpenCL C source.\n\
             #[allow(dead_code, clippy::approx_constant, clippy::large_const_arrays)]\n\
             {visibility} const {rust}: {of} = {value};\n"
        )
    };
    own.into_iter().zip(claimed).map(item).collect()
}

/// All the items of a header.
pub fn header(unit: &Unit, options: &Options) -> String {
    let own = unit.definitions.iter().filter(|definition| !unit.is_shared(definition));
    let types: String = own.map(|found| definition(unit, found, options)).collect();
    types + &constants(unit, |definition| definition.name.is_some(), &options.visibility, Names::without("")).concat()
}
