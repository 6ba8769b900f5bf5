//! `kernels!` and `header!`.

use std::path::PathBuf;
use std::{env, fs};

use ferrocl_bindgen::{Options, generate, generate_header};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::{Error, Ident, LitStr, Result, Token, Visibility};

pub struct Request {
    options: Options,
    /// The source, or the path of its file.
    origin: LitStr,
    is_file: bool,
    is_header: bool,
}

fn in_package(path: &str) -> PathBuf {
    PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(path)
}

impl Request {
    pub fn for_kernels(input: ParseStream) -> Result<Self> {
        let visibility = input.parse()?;
        let name = input.parse::<Ident>()?;
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
        Self::with_settings(input, &visibility, Some(name))
    }

    pub fn for_header(input: ParseStream) -> Result<Self> {
        let visibility = input.parse()?;
        input.parse::<Option<Token![,]>>()?;
        Self::with_settings(input, &visibility, None)
    }

    /// A header has no name.
    fn with_settings(input: ParseStream, visibility: &Visibility, name: Option<Ident>) -> Result<Self> {
        let mut options = Options { visibility: visibility.to_token_stream().to_string(), ..Options::default() };
        options.name = name.as_ref().map_or("header".into(), Ident::to_string);
        let mut origin = None;
        while !input.is_empty() {
            let (key, _, literal) = (input.parse::<Ident>()?, input.parse::<Token![=]>()?, input.parse::<LitStr>()?);
            let value = literal.value();
            match key.to_string().as_str() {
                "file" | "source" if origin.is_none() => origin = Some((literal, key == "file")),
                "define" => {
                    let (name, value) = value.split_once('=').unwrap_or((&value, "1"));
                    options.defines.push((name.into(), value.into()));
                }
                "include" => options.includes.push(in_package(&value)),
                "option" if name.is_some() => options.options.push(value),
                "shared" => options.shared.push(in_package(&value)),
                "derive" => options.derives.push(value),
                "opaque" => options.opaque.push(value),
                _ => {
                    let option = if name.is_some() { ", `option`" } else { "" };
                    let rest = format!("`define`, `include`{option}, `shared`, `derive` or `opaque`");
                    return Err(Error::new(key.span(), format!("expected one `file` or `source`, and {rest}")));
                }
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        let span = name.as_ref().map_or_else(Span::call_site, Ident::span);
        let (origin, is_file) = origin.ok_or_else(|| Error::new(span, "add `file = \"…\"` or `source = \"…\"`"))?;
        Ok(Self { options, origin, is_file, is_header: name.is_none() })
    }
}

pub fn expand(Request { options, origin, is_file, is_header }: Request) -> Result<TokenStream> {
    let fail = |message: String| Error::new(origin.span(), message);
    let (path, source) = if is_file {
        let path = in_package(&origin.value());
        let source = fs::read(&path).map_err(|error| fail(format!("cannot read {}: {error}", path.display())))?;
        (path, source)
    } else {
        (in_package(&options.name), origin.value().into_bytes())
    };
    let generate = if is_header { generate_header } else { generate };
    let bindings = generate(&source, &path, &options).map_err(|error| fail(error.to_string()))?;
    let items: TokenStream = bindings.rust.parse()?;
    let files = bindings.files.iter().chain(is_file.then_some(&path)).map(|file| file.to_string_lossy());
    // Naming the files makes Cargo build again when one changes.
    Ok(quote!(#items #(const _: &[u8] = include_bytes!(#files);)*))
}
