//! Variables of the module and of functions, and the built-in ones.

use spirv::{BuiltIn, LinkageType};

use super::Translator;
use super::annotations::{HOST_ACCESS, HostAccess};
use super::calls::Argument;
use super::constants::fitting;
use super::dispatch::Operation;
use super::types::{INT, LONG, Space, Type};
use super::value::{Value, quoted};
use crate::Result;
use crate::binary::{Id, Instruction};

/// LLVM gives names with its own prefix a meaning.
fn global_name(name: &str) -> String {
    format!("@{}", quoted(&if name.starts_with("llvm.") { format!("%{name}") } else { name.to_owned() }))
}

impl Translator<'_> {
    /// The symbol and the linkage of a variable or function.
    pub fn symbol(&self, id: Id) -> (String, &'static str) {
        match self.annotations.of(id).linkage {
            // Compilers export the body of a kernel under the kernel's own name.
            Some((name, kind)) if !name.is_empty() && !self.preamble.kernel_names.contains(&*name) => {
                let linkage = match kind {
                    LinkageType::Export => "",
                    LinkageType::Import => "external",
                    LinkageType::LinkOnceODR => "weak_odr",
                };
                (global_name(&name), linkage)
            }
            _ => {
                let name = self.annotations.names.get(&id).map_or("", String::as_str);
                (global_name(&format!("{name}%{id}")), "internal")
            }
        }
    }

    pub fn global_variable(&mut self, instruction: &mut Instruction) -> Result<()> {
        let [ty, id, _class] = instruction.words()?;
        let (ty, decorations) = (self.types.get(ty)?, self.annotations.of(id));
        let (space, pointee) = ty.pointer()?;
        self.annotations.check_known(id)?;
        if let Some(built_in) = decorations.built_in {
            self.built_in_variables.insert(id, (built_in, pointee));
            return Ok(());
        }
        let (content, (symbol, linkage)) = (self.types.get(pointee)?, self.symbol(id));
        let initial = match instruction.optional() {
            _ if linkage == "external" => String::new(),
            _ if space == Space::Local => "undef".to_owned(),
            Some(initializer) => fitting(self.value(initializer)?, content)?.bare().to_string(),
            None => "zeroinitializer".to_owned(),
        };
        let host_access = decorations.host_access.filter(|_| linkage != "external" && space != Space::Local);
        let is_constant = space == Space::Constant || (decorations.constant && space != Space::Local);
        // The host needs an address for it, and may even write what kernels only read.
        let kind = if is_constant && host_access.is_none() { "constant" } else { "global" };
        let metadata = host_access.map_or(String::new(), |HostAccess { name, reads, writes }| {
            format!(", !{HOST_ACCESS} !{{!{}, i1 {reads}, i1 {writes}}}", quoted(&name))
        });
        let (space, alignment) = (space as u32, self.alignment(id, content)?);
        self.write(format_args!(
            "{symbol} = {linkage} addrspace({space}) {kind} {content} {initial}, align {alignment}{metadata}"
        ))?;
        self.define(id, Value::text(ty, symbol))
    }

    pub fn variable(&mut self, operation: &mut Operation) -> Result<Value> {
        let content = self.types.pointee(operation.ty)?;
        let slot = self.allocate(content, self.alignment(operation.id, content)?)?;
        let _class = operation.word()?;
        if !operation.is_finished() {
            let initial = self.operand(operation)?;
            self.write(format_args!("store {initial}, {slot}"))?;
        }
        Ok(slot)
    }

    pub fn alignment(&self, id: Id, content: Type) -> Result<u64> {
        Ok(self.types.layout(content)?.alignment.max(self.annotations.of(id).alignment.unwrap_or(1).into()))
    }

    /// Makes a private copy of a built-in variable when a function first names it.
    pub fn built_in_variable(&mut self, id: Id) -> Result<Value> {
        let &(built_in, pointee) =
            self.built_in_variables.get(&id).ok_or_else(|| invalid!("%{id} is not a value here"))?;
        let ty = self.types.get(pointee)?;
        let slot = self.allocate(ty, self.types.layout(ty)?.alignment)?;
        self.in_prologue(|this| {
            let value = this.query(built_in)?;
            let value = fitting(this.resize(&value, ty.number()?.bits, false)?, ty)?;
            this.write(format_args!("store {value}, {slot}"))
        })?;
        let slot = slot.retyped(Type::Pointer { space: Space::Private, pointee });
        self.define(id, slot.clone())?;
        Ok(slot)
    }

    fn query(&mut self, built_in: BuiltIn) -> Result<Value> {
        let (by_dimension, mask) = (LONG.with_lanes(3), INT.with_lanes(4));
        let (name, ty) = match built_in {
            BuiltIn::GlobalInvocationId => ("get_global_id", by_dimension),
            BuiltIn::LocalInvocationId => ("get_local_id", by_dimension),
            BuiltIn::WorkgroupId => ("get_group_id", by_dimension),
            BuiltIn::GlobalSize => ("get_global_size", by_dimension),
            BuiltIn::GlobalOffset => ("get_global_offset", by_dimension),
            BuiltIn::WorkgroupSize => ("get_local_size", by_dimension),
            BuiltIn::EnqueuedWorkgroupSize => ("get_enqueued_local_size", by_dimension),
            BuiltIn::NumWorkgroups => ("get_num_groups", by_dimension),
            BuiltIn::GlobalLinearId => ("get_global_linear_id", LONG),
            BuiltIn::LocalInvocationIndex => ("get_local_linear_id", LONG),
            BuiltIn::WorkDim => ("get_work_dim", INT),
            BuiltIn::SubgroupSize => ("get_sub_group_size", INT),
            BuiltIn::SubgroupMaxSize => ("get_max_sub_group_size", INT),
            BuiltIn::NumSubgroups => ("get_num_sub_groups", INT),
            BuiltIn::NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", INT),
            BuiltIn::SubgroupId => ("get_sub_group_id", INT),
            BuiltIn::SubgroupLocalInvocationId => ("get_sub_group_local_id", INT),
            BuiltIn::SubgroupEqMask => ("get_sub_group_eq_mask", mask),
            BuiltIn::SubgroupGeMask => ("get_sub_group_ge_mask", mask),
            BuiltIn::SubgroupGtMask => ("get_sub_group_gt_mask", mask),
            BuiltIn::SubgroupLeMask => ("get_sub_group_le_mask", mask),
            BuiltIn::SubgroupLtMask => ("get_sub_group_lt_mask", mask),
            _ => return Err(invalid!("the built-in variable {built_in:?} is not supported")),
        };
        if ty != by_dimension {
            return self.built_in(ty, name, &[]);
        }
        let lanes = (0..3).map(|dimension| self.built_in(LONG, name, &[Argument::unsigned(&Value::int(dimension))?]));
        let lanes = lanes.collect::<Result<Vec<_>>>()?;
        self.assemble(ty.into(), &lanes)
    }
}
