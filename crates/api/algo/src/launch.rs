//! Fills in a kernel template, builds it once, and launches it.
//!
//! Templates stay within their buffers whatever those hold, and even if another thread changes them between two
//! launches: an index that depends on data is always checked. The caller answers for the lengths that it passes.

use std::fmt::Display;
use std::sync::Arc;

use ferrocl::{Argument, Buffer, Declarations, Element, Error, Kernel, ProgramBuilder, Result, WorkSize};

use crate::expression::{self, Scope, Translation};
use crate::number::Class;
use crate::{Algorithms, Expression, GROUP, Number, lock};

/// The local memory that every device has.
const LOCAL_BYTES: usize = 32 << 10;

/// An element's index as a variable of a formula. It is signed, so that `i - 50` can be negative.
pub const INDEX: (&str, &str) = ("long", "i");

/// The names and the text of some files in `cl`.
pub type Template = (&'static str, &'static str);

macro_rules! template {
    ($($name:literal),+) => {
        (concat!($($name, " "),+), concat!($(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/cl/", $name, ".cl"))
        ),+))
    };
}
pub(crate) use template;

/// The types, constants and functions that a template is written in terms of.
#[derive(Clone)]
pub struct Source<'a> {
    algorithms: &'a Algorithms,
    group: usize,
    declarations: Declarations,
    /// Each alias, and the type that it names.
    aliases: Vec<(&'static str, String)>,
    formulas: Vec<Translation>,
    functions: String,
    /// They come after the functions, so that none can change a formula.
    macros: String,
    /// The values of expressions, which every kernel takes last: as parameters, as arguments in C, and in Rust.
    parameters: String,
    arguments: String,
    values: Vec<Arc<dyn Argument + Send + Sync>>,
}

/// Consecutive ranges of `size` elements, one for each work-group.
#[derive(Clone, Copy)]
pub struct Chunks {
    pub len: usize,
    pub size: usize,
    pub count: usize,
}

impl Chunks {
    pub fn of(len: usize, size: usize) -> Self {
        Self { len, size, count: len.div_ceil(size).max(1) }
    }

    pub fn whole(len: usize) -> Self {
        Self { len, size: len, count: 1 }
    }
}

impl Algorithms {
    pub(crate) fn source(&self) -> Source<'_> {
        Source {
            algorithms: self,
            group: if self.0.is_gpu { GROUP } else { 1 },
            declarations: Declarations::new(),
            aliases: Vec::new(),
            formulas: Vec::new(),
            functions: String::new(),
            macros: String::new(),
            parameters: String::new(),
            arguments: String::new(),
            values: Vec::new(),
        }
    }

    /// Enough chunks to keep every compute unit busy, unless they would be too short to pay for themselves.
    pub(crate) fn chunks(&self, len: usize, multiple: usize) -> Chunks {
        let (per_unit, shortest) = if self.0.is_gpu { (8, 2048) } else { (4, 1 << 15) };
        Chunks::of(len, len.div_ceil(self.0.compute_units * per_unit).max(shortest).next_multiple_of(multiple))
    }
}

impl<'a> Source<'a> {
    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        self.macros += &format!("#define {name} {value}\n");
        self
    }

    pub fn flag(self, name: &str, is_on: bool) -> Self {
        self.define(name, u8::from(is_on))
    }

    /// Declares `T`, and gives the name `alias` to a type of its size.
    pub fn alias_as<T: Element>(mut self, alias: &'static str, spelling: &str) -> Self {
        self.declarations.add::<T>();
        self.aliases.push((alias, spelling.into()));
        self
    }

    pub fn alias<T: Element>(self, alias: &'static str) -> Self {
        self.alias_as::<T>(alias, T::NAME)
    }

    /// What `keys.cl` needs to order keys of type `K`.
    pub fn keys<K: Number>(self) -> Self {
        let source = self.alias_as::<u8>("bits_t", K::BITS);
        source.flag("IS_SIGNED", K::CLASS == Class::Signed).flag("IS_FLOAT", K::CLASS == Class::Float)
    }

    /// Shrinks the work-group until local memory has this much for each work-item.
    pub fn local_bytes(mut self, per_item: usize) -> Self {
        while self.group > 1 && self.group * per_item > LOCAL_BYTES {
            self.group /= 2;
        }
        self
    }

    /// Defines `name` as a function of `variables`, each a type and a name.
    pub fn function(self, head: (&str, &str), variables: &[(&str, &str)], expression: &Expression) -> Result<Self> {
        self.add_function(head, variables, None, expression)
    }

    /// As `function`, for an expression that gives any scalar, which `body` uses as `VALUE`.
    pub fn function_with(
        self,
        head: (&str, &str),
        variables: &[(&str, &str)],
        body: &str,
        expression: &Expression,
    ) -> Result<Self> {
        self.add_function(head, variables, Some(body), expression)
    }

    fn add_function(
        mut self,
        (returns, name): (&str, &str),
        variables: &[(&str, &str)],
        body: Option<&str>,
        expression: &Expression,
    ) -> Result<Self> {
        for value in &expression.values {
            (value.declare)(&mut self.declarations);
        }
        // With no aliases in it, the compiler's errors name the types that the user knows.
        let spelling =
            |of| self.aliases.iter().find(|(alias, _)| *alias == of).map_or(of, |(_, spelling)| spelling.as_str());
        let (returns, names): (_, Vec<_>) = (spelling(returns), variables.iter().map(|(_, name)| *name).collect());
        let variables: Vec<_> = variables.iter().map(|&(of, name)| (spelling(of), name)).collect();
        let mut own: Vec<_> = variables.iter().map(|(of, name)| format!("{of} user_{name}")).collect();
        let (declarations, has_double) = (&self.declarations, self.algorithms.0.has_double);
        let result = body.is_none().then_some(returns);
        let formula = expression.translate(Scope { variables, result, declarations, has_double })?;
        let mut passed = String::new();
        for value in &expression.values {
            let argument = format!("value_{}", self.values.len());
            own.push(format!("{} user_{}", value.type_name, value.name));
            passed += &format!(", {argument}");
            self.parameters += &format!(", {} {argument}", value.type_name);
            self.values.push(value.argument.clone());
        }
        let (own, names) = (own.join(", "), names.join(", "));
        let body = body.unwrap_or("VALUE").replace("VALUE", &format!("({})", formula.code));
        let function = format!("{returns} evaluate_{name}({own}) {{ return {body}; }}");
        self.functions += &expression::marked(self.formulas.len(), &function);
        self.formulas.push(formula);
        self.arguments += &passed;
        Ok(self.define(&format!("{name}({names})"), format_args!("evaluate_{name}({names}{passed})")))
    }

    fn kernels(&self, (files, template): Template) -> Result<Arc<[Kernel]>> {
        let Self { algorithms, group, declarations, functions, macros, parameters, arguments, .. } = self;
        let aliases: String = self.aliases.iter().flat_map(|(alias, of)| ["typedef ", of, " ", alias, ";\n"]).collect();
        let prelude = format!(
            "// {files}\n{declarations}{functions}{aliases}{macros}#define GROUP {group}\n\
             #define PARAMETERS {parameters}\n#define ARGUMENTS {arguments}\n"
        );
        if let Some(kernels) = lock(&algorithms.0.programs).get(&prelude) {
            return Ok(kernels.clone());
        }
        let device = algorithms.queue().device();
        if let Some(extension) = declarations.extensions().iter().find(|extension| !device.supports(extension)) {
            let name = device.name()?;
            return Err(Error::Unsupported(format!("{name} lacks {extension}; choose another type or device")));
        }
        let builder = ProgramBuilder::source([&prelude, include_str!("cl/common.cl"), template].concat());
        // Some drivers count their warnings on standard error.
        let program = builder.option("-w").build(algorithms.queue().context()).map_err(|error| match &error {
            Error::Build { log, .. } => expression::explain(log, &self.formulas).unwrap_or(error),
            _ => error,
        })?;
        let kernels: Arc<[Kernel]> = program.kernels()?.into();
        lock(&algorithms.0.programs).insert(prelude, kernels.clone());
        Ok(kernels)
    }

    pub fn kernel(&self, template: Template, name: &str) -> Result<Launch<'_>> {
        let kernel = self.kernels(template)?.iter().find(|kernel| kernel.name() == name).cloned();
        let kernel = kernel.ok_or_else(|| Error::NoKernel { name: name.into(), available: Vec::new() })?;
        Ok(Launch { source: self, kernel, arguments: Vec::new() })
    }
}

#[must_use]
pub struct Launch<'a> {
    source: &'a Source<'a>,
    kernel: Kernel,
    arguments: Vec<Box<dyn Argument>>,
}

impl Launch<'_> {
    pub fn value(mut self, value: impl Argument + 'static) -> Self {
        self.arguments.push(Box::new(value));
        self
    }

    pub fn size(self, size: usize) -> Self {
        self.value(size as u64)
    }

    /// For `uint` parameters. The caller has checked that the sizes fit.
    pub fn small<const N: usize>(self, sizes: [usize; N]) -> Self {
        sizes.into_iter().fold(self, |launch, size| launch.value(size as u32))
    }

    /// For a `SLICE` parameter, which can start at any element.
    pub fn slice<T: Element>(self, buffer: &Buffer<T>) -> Self {
        self.value(buffer.whole()).size(buffer.offset())
    }

    /// For a kernel whose last parameters are `CHUNKS`.
    pub fn over_chunks(self, chunks: Chunks) -> Result<()> {
        self.size(chunks.len).size(chunks.size).over_groups(chunks.count)
    }

    pub fn over_groups(self, count: usize) -> Result<()> {
        let group = self.source.group;
        self.over(WorkSize::new(count * group).with_local(group))
    }

    /// For a kernel that takes `len` last, and ignores the work-items past it.
    pub fn over_items(self, len: usize) -> Result<()> {
        let shared = &self.source.algorithms.0;
        let group = shared.max_group.min(if shared.is_gpu { GROUP } else { 4 * GROUP });
        self.size(len).over(WorkSize::new(len).with_local(group).rounded_up())
    }

    /// For a kernel that ignores the work-items past `size`.
    pub fn over_plane(self, size: [usize; 2]) -> Result<()> {
        let size = self.kernel.work_size(self.source.algorithms.queue().device(), size)?;
        self.over(size)
    }

    fn over(self, size: WorkSize) -> Result<()> {
        let values = self.source.values.iter().map(|value| &**value as &dyn Argument);
        let arguments: Vec<_> = self.arguments.iter().map(|argument| &**argument).chain(values).collect();
        // SAFETY: the kernel is one of the templates, with checked expressions in it; see the top of this file.
        unsafe { self.kernel.launch(self.source.algorithms.queue(), size, &arguments) }.map(drop)
    }
}
