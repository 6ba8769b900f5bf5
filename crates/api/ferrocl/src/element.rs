//! The types that host and device share.

use std::fmt;

/// OpenCL's `half`.
pub use half::f16 as Half;

/// A type with the same layout in Rust and in OpenCL C: a scalar, a [vector](crate::vector), or a struct that derives
/// this trait.
///
/// # Safety
/// Every pattern of bits must be a valid value, the size must not be zero, and the OpenCL C type of this name must have
/// the same layout.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no counterpart in OpenCL C",
    note = "use a number of fixed size, a type from `ferrocl::vector`, or a struct with `#[derive(Element)]`"
)]
pub unsafe trait Element: Copy + Send + Sync + 'static {
    /// The name in OpenCL C.
    const NAME: &'static str;
    /// The extension that a device needs to compute with this scalar or vector.
    const EXTENSION: Option<&'static str> = None;

    /// Adds what a program must contain before it can name this type.
    fn declare(_declarations: &mut Declarations) {}
}

macro_rules! scalars {
    ($($type:ty: $name:literal $extension:expr,)*) => {$(
        // SAFETY: the specification fixes the size and the representation of each scalar.
        unsafe impl Element for $type {
            const NAME: &'static str = $name;
            const EXTENSION: Option<&'static str> = $extension;
        }
    )*};
}

scalars! {
    i8: "char" None,
    u8: "uchar" None,
    i16: "short" None,
    u16: "ushort" None,
    i32: "int" None,
    u32: "uint" None,
    i64: "long" None,
    u64: "ulong" None,
    Half: "half" Some("cl_khr_fp16"),
    f32: "float" None,
    f64: "double" Some("cl_khr_fp64"),
}

pub(crate) fn zero<T: Element>() -> T {
    // SAFETY: every pattern of bits is a valid element.
    unsafe { std::mem::zeroed() }
}

/// What a field of a shared struct may be: an [`Element`], or an array of members.
///
/// # Safety
/// As for [`Element`], with the type that `declarator` spells.
#[diagnostic::on_unimplemented(message = "`{Self}` has no counterpart in OpenCL C")]
pub unsafe trait Member: Copy {
    /// Spells a field of this type, such as `float name[4]`, and adds what that needs.
    fn declarator(name: &str, declarations: &mut Declarations) -> String;
}

// SAFETY: an element's name spells its type.
unsafe impl<T: Element> Member for T {
    fn declarator(name: &str, declarations: &mut Declarations) -> String {
        declarations.add::<T>();
        format!("{} {name}", T::NAME)
    }
}

// SAFETY: arrays are laid out alike in both languages.
unsafe impl<T: Member, const N: usize> Member for [T; N] {
    fn declarator(name: &str, declarations: &mut Declarations) -> String {
        T::declarator(&format!("{name}[{N}]"), declarations)
    }
}

/// The OpenCL C that must come before a use of some types: it enables their extensions and declares their structs, each
/// once. `Display` gives the text.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    extensions: Vec<&'static str>,
    structs: Vec<Struct>,
}

#[derive(Clone, Debug, PartialEq)]
struct Struct {
    name: &'static str,
    fields: Vec<String>,
    text: String,
}

impl Declarations {
    /// No declarations.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds what `T` needs.
    pub fn add<T: Element>(&mut self) {
        self.extensions.extend(T::EXTENSION.filter(|extension| !self.extensions.contains(extension)));
        T::declare(self);
    }

    /// Declares the struct `T`, from the [declarators](Member::declarator) of its fields. The text does not compile on
    /// a device that gives the struct another size.
    pub fn add_struct<T: Element>(&mut self, fields: &[String]) {
        let (name, size, alignment) = (T::NAME, size_of::<T>(), align_of::<T>());
        let body: String = fields.iter().map(|field| format!("    {field};\n")).collect();
        let text = format!(
            "typedef struct __attribute__((aligned({alignment}))) {name} {{\n{body}}} {name};\n\
             typedef char {name}_has_the_size_that_it_has_in_rust[sizeof({name}) == {size} ? 1 : -1];\n"
        );
        let declared = Struct { name, fields: fields.to_vec(), text };
        if !self.structs.contains(&declared) {
            self.structs.push(declared);
        }
    }

    /// The [declarators](Member::declarator) of the fields of the struct `name`, if it has been added.
    pub fn fields(&self, name: &str) -> Option<&[String]> {
        self.structs.iter().find(|declared| declared.name == name).map(|declared| &declared.fields[..])
    }

    /// The extensions that the types need.
    pub fn extensions(&self) -> &[&'static str] {
        &self.extensions
    }
}

impl fmt::Display for Declarations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.extensions.iter().try_for_each(|name| writeln!(f, "#pragma OPENCL EXTENSION {name} : enable"))?;
        self.structs.iter().try_for_each(|declared| f.write_str(&declared.text))
    }
}
