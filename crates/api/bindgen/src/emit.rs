//! Writes the Rust for the declarations of one source: a struct for each C struct in use, and a method for each kernel.

use std::collections::BTreeSet;

use crate::declarations::{Base, Body, Definition, Kernel, Type, Unit};
use crate::names::{self, Names};
use crate::{Options, items};

/// A parameter in Rust: its type, whether that is a reference, and a type to check against the driver's.
struct Binding {
    written: String,
    is_reference: bool,
    witness: Option<String>,
}

fn binding(unit: &Unit, parameter: &Type) -> Binding {
    let value = |name: String| Binding { written: name.clone(), is_reference: false, witness: Some(name) };
    let reference = |name: &str, witness| Binding { written: format!("&{name}"), is_reference: true, witness };
    let indirections = parameter.pointers + parameter.lengths.len().min(1);
    match (&parameter.base, unit.element_name(&parameter.base), indirections) {
        (_, Some(name), 0) => value(name),
        (_, Some(name), 1) if parameter.is_local => value(format!("::ferrocl::Local<{name}>")),
        (_, Some(name), 1) => {
            reference(&format!("impl ::ferrocl::Pointer<{name}>"), Some(format!("::ferrocl::Buffer<{name}>")))
        }
        (Base::Image(dimensions), _, 0) => reference(
            &format!("::ferrocl::Image{dimensions}d<impl ::ferrocl::pixel::Format>"),
            Some(format!("::ferrocl::Image{dimensions}d<::ferrocl::pixel::R<f32>>")),
        ),
        (Base::Sampler, _, 0) => reference("::ferrocl::Sampler", Some("::ferrocl::Sampler".into())),
        _ => reference("impl ::ferrocl::Argument", None),
    }
}

/// The definitions and the foreign types that the kernels take, at any depth.
fn types_in_use(unit: &Unit) -> (BTreeSet<usize>, BTreeSet<&str>) {
    let (mut structs, mut foreign) = (BTreeSet::new(), BTreeSet::new());
    let mut pending: Vec<_> = unit.kernels.iter().flat_map(|kernel| &kernel.parameters).collect();
    while let Some((_, used)) = pending.pop() {
        match &used.base {
            Base::Defined(index) if structs.insert(*index) => {
                if let Body::Struct { fields, .. } = &unit.definitions[*index].body {
                    pending.extend(fields);
                }
            }
            Base::Foreign(name) => {
                foreign.insert(&**name);
            }
            _ => {}
        }
    }
    (structs, foreign)
}

/// The Rust for a struct that a kernel takes, and the statement that makes the program check its size.
fn structure(unit: &Unit, definition: &Definition, options: &Options) -> Option<(String, String)> {
    let (name, spelling) = definition.name.as_ref()?;
    let (name, is_shared) = (names::of_type(name), unit.is_shared(definition));
    let item = match &definition.body {
        Body::Struct { fields, .. } if is_shared => items::same_fields(unit, &name, fields),
        Body::Struct { .. } => items::definition(unit, definition, options),
        Body::Unbound(_) if !is_shared => return Some((items::definition(unit, definition, options), String::new())),
        _ => return None,
    };
    let check = format!("typedef char {name}_has_one_size_in_rust_and_c[sizeof({spelling}) == {{}} ? 1 : -1];");
    Some((item, format!("            + &format!(\"{check}\\n\", size_of::<{name}>())\n")))
}

/// The statements that find and check a kernel, and the method that launches it.
fn kernel(unit: &Unit, kernel: &Kernel, index: usize, method: &str) -> (String, String) {
    let Kernel { name, parameters } = kernel;
    let mut checks = format!("        kernels[{index}].check_count({})?;\n", parameters.len());
    let (mut names, mut declared, mut passed) = (Names::without("queue work_size"), String::new(), Vec::new());
    for (place, (parameter, of)) in parameters.iter().enumerate() {
        let (parameter, Binding { written, is_reference, witness }) = (names.claim(parameter), binding(unit, of));
        checks.extend(witness.map(|it| format!("        kernels[{index}].check_argument::<{it}>({place})?;\n")));
        declared += &format!("        {parameter}: {written},\n");
        passed.push(if is_reference { parameter } else { format!("&{parameter}") });
    }
    let passed = passed.join(", ");
    let launch = format!(
        "
    /// Starts the kernel `{name}`.
    ///
    /// # Safety
    /// As for `ferrocl::Kernel::launch`: the kernel must stay within its arguments and have no data race.
    pub unsafe fn {method}(
        &self,
        queue: &::ferrocl::Queue,
        work_size: impl Into<::ferrocl::WorkSize>,
{declared}    ) -> ::ferrocl::Result<::ferrocl::Event> {{
        // SAFETY: the caller vouches for the launch.
        unsafe {{ self.kernels[{index}].launch(queue, work_size, &[{passed}]) }}
    }}
"
    );
    (checks, launch)
}

pub fn rust(unit: &Unit, source: &str, options: &Options) -> String {
    let Options { name, visibility, .. } = options;
    let (structs, foreign) = types_in_use(unit);
    let (items, size_checks): (String, String) =
        structs.into_iter().filter_map(|index| structure(unit, &unit.definitions[index], options)).unzip();
    let mut methods = Names::without("builder build from_program kernel");
    let write = |(index, found): (usize, &Kernel)| kernel(unit, found, index, &methods.claim(&found.name));
    let (checks, launches): (String, String) = unit.kernels.iter().enumerate().map(write).unzip();
    let constants = items::constants(unit, |definition| unit.is_shared(definition), "pub", methods).concat();
    let constants: String = constants.lines().map(|line| format!("    {line}\n")).collect();
    let constants = if constants.is_empty() { constants } else { format!("impl {name} {{\n{constants}}}\n\n") };
    let lookups: String =
        unit.kernels.iter().map(|kernel| format!("            program.kernel({:?})?,\n", kernel.name)).collect();
    let lines: String = source.split_inclusive('\n').map(|line| format!("            {line:?},\n")).collect();
    let declarations = foreign.into_iter().map(|name| format!(".declare::<{name}>()"));
    let settings: String = declarations.chain(options.options.iter().map(|it| format!(".option({it:?})"))).collect();
    let count = unit.kernels.len();
    format!(
        "{items}/// The kernels of an OpenCL C source, as typed functions.
#[derive(Clone, Debug)]
{visibility} struct {name} {{
    kernels: [::ferrocl::Kernel; {count}],
}}

{constants}#[allow(dead_code, non_snake_case, clippy::too_many_arguments)]
impl {name} {{
    /// The source and its options, to add to or to build in the background.
    pub fn builder() -> ::ferrocl::ProgramBuilder {{
        let source = String::from(concat!(\n{lines}        ))\n{size_checks}        ;
        ::ferrocl::ProgramBuilder::source(source){settings}
    }}

    /// Builds the source for the devices of `context`.
    pub fn build(context: &::ferrocl::Context) -> ::ferrocl::Result<Self> {{
        Self::from_program(&Self::builder().build(context)?)
    }}

    /// Takes the kernels of `program`, and fails if the driver gives one of them another signature.
    pub fn from_program(program: &::ferrocl::Program) -> ::ferrocl::Result<Self> {{
        let kernels = [\n{lookups}        ];
{checks}        Ok(Self {{ kernels }})
    }}

    /// The kernel of this name, for queries and work sizes.
    pub fn kernel(&self, name: &str) -> Option<&::ferrocl::Kernel> {{
        self.kernels.iter().find(|kernel| kernel.name() == name)
    }}
{launches}}}
"
    )
}
