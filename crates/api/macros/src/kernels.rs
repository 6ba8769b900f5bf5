//! `kernels!`.

use std::path::PathBuf;
use std::{env, fs};

use ferrocl_bindgen::{Options, generate};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Ident, LitStr, Result, Token, Visibility};

pub struct Request {
    options: Options,
    /// The source, or the path of its file.
    origin: LitStr,
    is_file: bool,
}

fn in_package(path: &str) -> PathBuf {
    PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(path)
}

impl Parse for Request {
    fn parse(input: ParseStream) -> Result<Self> {
        let visibility = input.parse::<Visibility>()?.to_token_stream().to_string();
        let name = input.parse::<Ident>()?;
        let mut options = Options { name: name.to_string(), visibility, ..Options::default() };
        let mut origin = None;
        while input.parse::<Option<Token![,]>>()?.is_some() && !input.is_empty() {
            let (key, _, literal) = (input.parse::<Ident>()?, input.parse::<Token![=]>()?, input.parse::<LitStr>()?);
            let value = literal.value();
            match key.to_string().as_str() {
                "file" | "source" if origin.is_none() => origin = Some((literal, key == "file")),
                "define" => {
                    let (name, value) = value.split_once('=').unwrap_or((&value, "1"));
                    options.defines.push((name.into(), value.into()));
                }
                "include" => options.includes.push(in_package(&value)),
                "option" => options.options.push(value),
                _ => {
                    return Err(Error::new(
                        key.span(),
                        "expected one `file` or `source`, and `define`, `include` or `option`",
                    ));
                }
            }
        }
        let (origin, is_file) =
            origin.ok_or_else(|| Error::new(name.span(), "add `file = \"…\"` or `source = \"…\"`"))?;
        Ok(Self { options, origin, is_file })
    }
}

pub fn expand(Request { options, origin, is_file }: Request) -> Result<TokenStream> {
    let fail = |message: String| Error::new(origin.span(), message);
    let (path, source) = if is_file {
        let path = in_package(&origin.value());
        let source = fs::read(&path).map_err(|error| fail(format!("cannot read {}: {error}", path.display())))?;
        (path, source)
    } else {
        (in_package(&options.name), origin.value().into_bytes())
    };
    let bindings = generate(&source, &path, &options).map_err(|error| fail(error.to_string()))?;
    let items: TokenStream = bindings.rust.parse()?;
    let files = bindings.files.iter().chain(is_file.then_some(&path)).map(|file| file.to_string_lossy());
    // Naming the files makes Cargo build again when one changes.
    Ok(quote!(#items #(const _: &[u8] = include_bytes!(#files);)*))
}
