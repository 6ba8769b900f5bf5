//! A kernel as OpenCL C. Its name is `test`, and object `N` is called `vN`.

mod atomics;
mod expression;
mod statement;

use std::fmt::{self, Display};

use expression::listed;

use crate::tree::{BUFFER_ALIGNMENT, Element, Function, Kernel, Layout, Space, Storage};

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

struct Printer<'a> {
    kernel: &'a Kernel,
    /// Which objects the statements name. Only those are declared, which keeps a shrunk kernel short.
    used: Vec<bool>,
    text: String,
    depth: usize,
    result: Option<usize>,
    /// The waits so far, each of which may need a label.
    spins: usize,
}

impl Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer =
            Printer { kernel: self, used: Vec::new(), text: String::new(), depth: 0, result: None, spins: 0 };
        let called = printer.find_uses();
        let range = &self.range;
        let [global, local, offset] = [&range.global, &range.local, &range.offset].map(|all| &all[..range.dimensions]);
        printer.line(format!("// global size {global:?}, local size {local:?}, offset {offset:?}"));
        printer.line(format!("// options {}", self.options()));
        printer.describe_addresses();
        printer.line("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#pragma OPENCL FP_CONTRACT OFF");
        let pointers = Space::ALL.map(|space| format!("typedef {}void *{};", space.qualifier(), space.pointer()));
        printer.line(pointers.join(" "));
        (0..self.structs.len()).for_each(|index| printer.define_struct(index));
        for id in (0..self.objects.len()).filter(|&id| self.is_passed_as_bytes(id)) {
            printer.line(format!("typedef {} T{id};", self.objects[id].element));
        }
        called.into_iter().rev().for_each(|index| printer.function(index));
        f.write_str(&printer.text)
    }
}

impl Kernel {
    /// What it is built with.
    pub fn options(&self) -> String {
        format!("-cl-std=CL3.0 -w{}", if self.flushes_denormals { " -cl-denorms-are-zero" } else { "" })
    }

    /// The host's API checks the type of such an argument, unless that has a name of its own.
    fn is_passed_as_bytes(&self, id: usize) -> bool {
        self.objects[id].storage == Storage::LocalArgument || self.is_linked_to(id)
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(ty) => ty.fmt(f),
            Self::Struct(index) => write!(f, "S{index}"),
        }
    }
}

fn bounds(length: Option<usize>) -> String {
    length.map_or(String::new(), |length| format!("[{length}]"))
}

impl Printer<'_> {
    fn line(&mut self, line: impl Display) {
        self.text += &format!("{:1$}{line}\n", "", 4 * self.depth);
    }

    /// Tells in comments which arguments share memory or hold addresses.
    fn describe_addresses(&mut self) {
        for (id, object) in self.kernel.objects.iter().enumerate() {
            if let Some((parent, offset)) = object.within {
                self.line(format!("// v{id} starts at byte {offset} of buffer {parent}"));
            }
            for link in &object.data.links {
                let (target, offset) = link.target;
                self.line(format!("// at byte {}, v{id} holds the address of byte {offset} of v{target}", link.at));
            }
        }
    }

    fn define_struct(&mut self, index: usize) {
        let definition = &self.kernel.structs[index];
        let keyword = match definition.layout {
            Layout::Natural => "struct".into(),
            Layout::Packed(alignment) => format!("struct __attribute__((packed, aligned({alignment})))"),
            Layout::Union => "union".into(),
        };
        let fields = definition.fields.iter().enumerate();
        let fields: String = fields.map(|(n, field)| format!("{} m{n}{}; ", field.ty, bounds(field.length))).collect();
        self.line(format!("typedef {keyword} {{ {fields}}} S{index};"));
    }

    /// Fills `used`, and lists the functions that are called, callers first.
    fn find_uses(&mut self) -> Vec<usize> {
        let kernel = self.kernel;
        let mut called = Vec::new();
        for (index, function) in kernel.functions.iter().enumerate().rev() {
            if called.is_empty() || self.text.contains(&format!("= f{index}(")) {
                called.push(index);
                self.block(&function.body);
            }
        }
        self.used = vec![false; kernel.objects.len()];
        let text = std::mem::take(&mut self.text);
        let names = text.split(|c: char| !c.is_alphanumeric()).filter_map(|word| word.strip_prefix('v')?.parse().ok());
        for id in names.chain(kernel.functions.iter().filter_map(|function| function.result)) {
            self.used[id] = true;
        }
        called
    }

    /// The objects that the kernel hands on to every function.
    fn shared(&self) -> impl Iterator<Item = usize> {
        (0..self.used.len()).filter(|&id| self.used[id] && self.kernel.objects[id].storage != Storage::Private)
    }

    fn parameter(&self, id: usize, generic: bool) -> String {
        let object = &self.kernel.objects[id];
        let space = match object.storage {
            Storage::Argument | Storage::Private => return format!("{} v{id}", object.element),
            storage if generic && storage != Storage::Constant => "",
            storage => storage.space().qualifier(),
        };
        let element = if self.kernel.is_passed_as_bytes(id) { format!("T{id}") } else { object.element.to_string() };
        format!("{space}{element} *v{id}")
    }

    fn function(&mut self, index: usize) {
        let function = &self.kernel.functions[index];
        self.result = function.result;
        match function.result {
            Some(result) => self.open_function(index, function, result),
            None => self.open_kernel(),
        }
        function.variables.iter().for_each(|&id| self.declare(id));
        self.block(&function.body);
        if let Some(result) = function.result {
            self.line(format!("    return v{result};"));
        }
        self.line("}");
    }

    fn open_function(&mut self, index: usize, function: &Function, result: usize) {
        let ids = function.parameters.iter().copied().chain(self.shared());
        let parameters = listed(ids.map(|id| self.parameter(id, function.generic)));
        let attribute = if function.never_inline { "__attribute__((noinline)) " } else { "" };
        self.line(format!("\n{attribute}{} f{index}({parameters}) {{", self.kernel.objects[result].element));
    }

    fn open_kernel(&mut self) {
        let objects = &self.kernel.objects;
        let parameters = (0..objects.len()).filter(|&id| objects[id].is_kernel_parameter());
        self.line(format!("\nkernel void test({}) {{", listed(parameters.map(|id| self.parameter(id, false)))));
        let shared: Vec<_> = self.shared().collect();
        shared.iter().filter(|&&id| !objects[id].is_kernel_parameter()).for_each(|&id| self.declare(id));
        let mut clears = false;
        for id in shared {
            if let (Storage::Local | Storage::LocalArgument, Some(length)) = (objects[id].storage, objects[id].length) {
                let step = "get_local_size(0) * get_local_size(1) * get_local_size(2)";
                self.line(format!("    for (int i = get_local_linear_id(); i < {length}; i += {step})"));
                self.line(format!("        v{id}[i] = ({}){};", objects[id].element, self.zero(id)));
                clears = true;
            }
        }
        if clears {
            self.line(format!("    {BARRIER}"));
        }
    }

    fn zero(&self, id: usize) -> &'static str {
        if matches!(self.kernel.objects[id].element, Element::Plain(_)) { "0" } else { "{}" }
    }

    fn declare(&mut self, id: usize) {
        let object = &self.kernel.objects[id];
        let mut declarator = format!("{} v{id}{}", object.element, bounds(object.length));
        if object.is_aligned {
            declarator += &format!(" __attribute__((aligned({BUFFER_ALIGNMENT})))");
        }
        match (self.used[id], object.storage, object.length) {
            (false, ..) => {}
            (_, Storage::Local, _) => self.line(format!("    local {declarator};")),
            (_, _, Some(_)) => self.line(format!("    {declarator} = {{}};")),
            (_, _, None) => self.line(format!("    {declarator} = {};", self.zero(id))),
        }
    }
}
