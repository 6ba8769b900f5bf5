//! `#[derive(Element)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Meta, Result, Token};

fn check_representation(input: &DeriveInput) -> Result<()> {
    let mut is_c = false;
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("repr")) {
        for hint in attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)? {
            is_c |= hint.path().is_ident("C");
            if hint.path().is_ident("packed") {
                return Err(Error::new_spanned(hint, "a struct that is shared with OpenCL C cannot be packed"));
            }
        }
    }
    if is_c {
        Ok(())
    } else {
        Err(Error::new_spanned(&input.ident, "add #[repr(C)], so that OpenCL C has this layout"))
    }
}

pub fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let name = &input.ident;
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(name, "only a struct can be shared with OpenCL C"));
    };
    if !input.generics.params.is_empty() {
        return Err(Error::new_spanned(&input.generics, "OpenCL C has no generic structs"));
    }
    check_representation(input)?;
    let declarators = data.fields.iter().enumerate().map(|(index, field)| {
        let (of, name) = (&field.ty, field.ident.as_ref().map_or(format!("_{index}"), |name| name.unraw().to_string()));
        quote_spanned!(of.span()=> <#of as ::ferrocl::Member>::declarator(#name, declarations))
    });
    let spelling = name.unraw().to_string();
    Ok(quote! {
        const _: () = assert!(::core::mem::size_of::<#name>() > 0, "OpenCL C has no empty structs");

        #[automatically_derived]
        unsafe impl ::ferrocl::Element for #name {
            const NAME: &'static str = #spelling;

            fn declare(declarations: &mut ::ferrocl::Declarations) {
                let fields = [#(#declarators),*];
                declarations.add_struct::<Self>(&fields);
            }
        }
    })
}
