//! The signatures of functions, their definitions, and calls to them.

use std::rc::Rc;

use spirv::Op;

use super::Translator;
use super::builder::Body;
use super::constants::fitting;
use super::dispatch::Operation;
use super::types::Type;
use super::value::{Value, list};
use crate::Result;
use crate::binary::{Id, Instruction};

#[derive(Clone)]
pub struct Function {
    pub symbol: Rc<str>,
    linkage: &'static str,
    pub result: Type,
    pub parameters: Rc<[(Id, Type)]>,
}

impl Translator<'_> {
    pub fn functions(&mut self, instructions: &[Instruction]) -> Result<()> {
        let code: Vec<_> = instructions.iter().copied().filter(|&code| !self.preamble.is_ignored(code)).collect();
        let mut bodies = Vec::new();
        for function in code.split_inclusive(|instruction| instruction.op == Op::FunctionEnd) {
            let body_start = function.iter().skip(1).take_while(|next| next.op == Op::FunctionParameter).count() + 1;
            match function[0].read(|header| self.declare_function(header, &function[1..body_start])) {
                Ok(id) => bodies.push((id, function.get(body_start..function.len() - 1).unwrap_or_default())),
                Err(cause) => self.refuse({ function[0] }.words::<2>().map_or(0, |[_, id]| id), cause)?,
            }
        }
        bodies.into_iter().try_for_each(|(id, code)| self.define_function(id, code))
    }

    fn declare_function(&mut self, header: &mut Instruction, parameters: &[Instruction]) -> Result<Id> {
        if header.op != Op::Function {
            return Err(invalid!("this instruction stands between functions"));
        }
        let (result, id) = (self.types.get(header.word()?)?, header.word()?);
        self.annotations.check_known(id)?;
        let parameter = |&(mut instruction): &Instruction| {
            let ([ty, id], types) = (instruction.words()?, &self.types);
            self.annotations.check_known(id)?;
            if self.annotations.of(id).by_value {
                types.pointee(types.get(ty)?)?;
            }
            Ok((id, types.get(ty)?))
        };
        let parameters = parameters.iter().map(parameter).collect::<Result<_>>()?;
        let (symbol, linkage) = self.symbol(id);
        self.spend(symbol.len() as u64)?;
        match self.functions.insert(id, Function { symbol: symbol.into(), linkage, result, parameters }) {
            Some(_) => Err(invalid!("%{id} is defined twice")),
            None => Ok(id),
        }
    }

    pub fn function(&self, id: Id) -> Result<Function> {
        self.types.check_not_refused(id)?;
        self.functions.get(&id).cloned().ok_or_else(|| invalid!("%{id} is not a function"))
    }

    fn define_function(&mut self, id: Id, code: &[Instruction]) -> Result<()> {
        let Function { symbol, linkage, result, parameters } = self.function(id)?;
        if code.is_empty() != (linkage == "external") {
            return Err(invalid!("the function {symbol} must either be imported or have a body"));
        }
        self.body = Some(Body::default());
        let mut declared = Vec::new();
        for &(id, ty) in parameters.iter() {
            let value = self.body()?.register(ty);
            declared.push(self.parameter(id, &value, self.annotations.of(id).by_value)?);
            self.define(id, value)?;
        }
        let header = format!("{linkage} spir_func {result} {symbol}({}) #0", list(declared));
        if code.is_empty() {
            self.body = None;
            return self.write(format_args!("declare {header}"));
        }
        match self.blocks_of(code) {
            Ok(blocks) => self.finish_function(&header, &blocks),
            Err(cause) => self.stub(&header, cause),
        }
    }

    pub fn parameter(&self, id: Id, value: &Value, by_value: bool) -> Result<String> {
        let attributes = if by_value {
            let content = self.types.pointee(value.ty)?;
            format!("byval({content}) align {}", self.alignment(id, content)?)
        } else if self.annotations.of(id).restrict && value.ty.pointer().is_ok() {
            "noalias".to_owned()
        } else {
            String::new()
        };
        Ok(format!("{} {attributes} {}", value.ty, value.bare()))
    }

    /// Writes the current function: its prologue, the current code, and then `blocks`.
    pub fn finish_function(&mut self, header: &str, blocks: &str) -> Result<()> {
        let Body { prologue, code, .. } = self.body.take().unwrap_or_default();
        self.text.extend(["define ", header, " {\n", &prologue, &code, blocks, "}\n"]);
        self.spend(header.len() as u64)
    }

    pub fn function_call(&mut self, operation: &mut Operation) -> Result<Value> {
        let function = self.function(operation.word()?)?;
        let arguments = self.values(operation.rest())?;
        self.call_function(&function, arguments)
    }

    pub fn call_function(&mut self, function: &Function, arguments: Vec<Value>) -> Result<Value> {
        let Function { symbol, result, parameters, .. } = function;
        if arguments.len() != parameters.len() {
            return Err(invalid!("{symbol} takes {} arguments, not {}", parameters.len(), arguments.len()));
        }
        let arguments = arguments.into_iter().zip(parameters.iter()).map(|(value, &(_, ty))| fitting(value, ty));
        let arguments = list(arguments.collect::<Result<Vec<_>>>()?);
        self.emit(*result, format_args!("call spir_func {result} {symbol}({arguments})"))
    }
}
