//! The procedural macros of the `ferrocl` crate, which documents them and through which programs use them.
//!
//! `kernels!` turns OpenCL C into typed functions while a crate compiles, by way of `ferrocl-bindgen`, and
//! `header!` turns it into types and constants.
//! `#[derive(Element)]` lets a Rust struct lie in a buffer.

mod element;
mod kernels;

use proc_macro::TokenStream;
use syn::parse_macro_input;

#[proc_macro_derive(Element)]
pub fn derive_element(input: TokenStream) -> TokenStream {
    element::derive(&parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro]
pub fn kernels(input: TokenStream) -> TokenStream {
    let request = parse_macro_input!(input with kernels::Request::for_kernels);
    kernels::expand(request).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro]
pub fn header(input: TokenStream) -> TokenStream {
    let request = parse_macro_input!(input with kernels::Request::for_header);
    kernels::expand(request).unwrap_or_else(syn::Error::into_compile_error).into()
}
