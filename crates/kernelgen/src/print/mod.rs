//! A kernel as OpenCL C. Its name is `test`, and object `N` is called `vN`.

mod expression;
mod statement;

use std::fmt::{self, Display};

use expression::listed;

use crate::tree::{Element, Function, Kernel, Storage};

const BARRIER: &str = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);";

struct Printer<'a> {
    kernel: &'a Kernel,
    /// Which objects the statements name. Only those are declared, which keeps a shrunk kernel short.
    used: Vec<bool>,
    text: String,
    depth: usize,
    result: Option<usize>,
}

impl Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer { kernel: self, used: Vec::new(), text: String::new(), depth: 0, result: None };
        let called = printer.find_uses();
        let range = &self.range;
        let [global, local, offset] = [&range.global, &range.local, &range.offset].map(|all| &all[..range.dimensions]);
        printer.line(format!("// global size {global:?}, local size {local:?}, offset {offset:?}"));
        printer.line("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#pragma OPENCL FP_CONTRACT OFF");
        for (index, fields) in self.structs.iter().enumerate() {
            let fields =
                fields.iter().enumerate().map(|(n, field)| format!("{} m{n}{}; ", field.ty, bounds(field.length)));
            printer.line(format!("typedef struct {{ {}}} S{index};", fields.collect::<String>()));
        }
        // Behind a name of its own, any type can be passed as bytes.
        for (id, object) in self.objects.iter().enumerate().filter(|(_, it)| it.storage == Storage::LocalArgument) {
            printer.line(format!("typedef {} T{id};", object.element));
        }
        called.into_iter().rev().for_each(|index| printer.function(index));
        f.write_str(&printer.text)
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
            Storage::Constant => "constant ",
            _ if generic => "",
            Storage::Global => "global ",
            Storage::Local => "local ",
            Storage::LocalArgument => return format!("local T{id} *v{id}"),
            Storage::Lent => "private ",
        };
        format!("{space}{} *v{id}", object.element)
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
        let declarator = format!("{} v{id}{}", object.element, bounds(object.length));
        match (self.used[id], object.storage, object.length) {
            (false, ..) => {}
            (_, Storage::Local, _) => self.line(format!("    local {declarator};")),
            (_, _, Some(_)) => self.line(format!("    {declarator} = {{}};")),
            (_, _, None) => self.line(format!("    {declarator} = {};", self.zero(id))),
        }
    }
}
