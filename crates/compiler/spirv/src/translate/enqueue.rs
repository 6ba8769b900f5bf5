//! Device-side enqueue, as the calls that Clang makes for blocks.
//!
//! A block is a record that starts with its size and alignment, while SPIR-V's parameter may hold anything. So the
//! parameter is copied into a record at an offset equal to that alignment, and a hidden kernel finds it there.

use spirv::Op;

use super::Translator;
use super::annotations;
use super::builder::Body;
use super::calls::{Argument, Spelling, mangled};
use super::dispatch::Operation;
use super::types::{Handle, INT, LONG, Space, Type};
use super::value::{Value, list};
use crate::Result;
use crate::binary::{Id, Instruction};

const HEADER_BYTES: u32 = 16;

fn block_kernel(function: Id) -> String {
    format!("@\"block%{function}\"")
}

impl Translator<'_> {
    pub fn event(&mut self, result: Type, instruction: &mut Instruction) -> Result<Value> {
        let name = match instruction.op {
            Op::RetainEvent => "retain_event",
            Op::ReleaseEvent => "release_event",
            Op::SetUserEventStatus => "set_user_event_status",
            Op::CaptureEventProfilingInfo => "capture_event_profiling_info",
            Op::IsValidEvent => "is_valid_event",
            Op::IsValidReserveId => "is_valid_reserve_id",
            Op::CreateUserEvent => "create_user_event",
            _ => "get_default_queue",
        };
        let argument = |value: &Value| Argument::pointer(value, Type::Void, false).or_else(|_| Argument::signed(value));
        let arguments = self.values(instruction.rest())?.iter().map(argument).collect::<Result<Vec<_>>>()?;
        self.built_in(result, name, &arguments)
    }

    pub fn build_range(&mut self, operation: &mut Operation) -> Result<Value> {
        let (ty, [global, local, offset]) = (operation.ty, self.operands(operation)?);
        let dimensions = self.types.length(global.ty).unwrap_or(1);
        let (mut arguments, mut values) = (Vec::new(), vec![self.allocate(ty, 8)?]);
        for sizes in [offset, global, local] {
            let value = if dimensions == 1 { sizes } else { self.spill(&sizes)? };
            let as_array = Argument::pointer_to(&value, Spelling::of(LONG.into(), false)?, true);
            arguments.push(as_array.or_else(|_| Argument::unsigned(&value))?);
            values.push(value);
        }
        self.call(Type::Void, &mangled(&format!("ndrange_{dimensions}D"), &arguments), &values)?;
        self.emit(ty, format_args!("load {ty}, {}", values[0]))
    }

    /// The number of events to wait for, their list, and the place for the new event.
    fn events(&mut self, instruction: &mut Instruction) -> Result<[Value; 3]> {
        let [count, awaited, created] = self.operands(instruction)?;
        Ok([count, self.move_to(&awaited, Space::Generic)?, self.move_to(&created, Space::Generic)?])
    }

    pub fn enqueue_marker(&mut self, operation: &mut Operation) -> Result<Value> {
        let (queue, [count, awaited, created]) = (self.operand(operation)?, self.events(operation)?);
        let event = Type::Handle(Handle::DeviceEvent);
        let (awaited, created) =
            (Argument::pointer(&awaited, event, true)?, Argument::pointer(&created, event, false)?);
        self.built_in(
            INT,
            "enqueue_marker",
            &[Argument::signed(&queue)?, Argument::unsigned(&count)?, awaited, created],
        )
    }

    /// Some compilers pass the address of the range in its place.
    fn range(&mut self, instruction: &mut Instruction) -> Result<Value> {
        let range = self.operand(instruction)?;
        if range.ty.pointer().is_ok() { self.move_to(&range, Space::Private) } else { self.spill(&range) }
    }

    /// The hidden kernel, and the record.
    fn block_literal(&mut self, instruction: &mut Instruction) -> Result<[Value; 2]> {
        let (function, [parameter, size, alignment]) = (instruction.word()?, self.operands(instruction)?);
        let (size, alignment) =
            (size.known()? as u32, annotations::alignment(alignment.known()? as u32)?.unwrap_or(1).max(HEADER_BYTES));
        let total = size.checked_add(alignment).ok_or_else(|| invalid!("the parameter is too large"))?;
        let record = self.allocate(format_args!("[{total} x i8]"), alignment.into())?;
        self.write(format_args!("store <4 x i32> <i32 {total}, i32 {alignment}, i32 0, i32 0>, {record}"))?;
        let content = self.emit(record.ty, format_args!("getelementptr i8, {record}, i64 {alignment}"))?;
        self.copy_bytes(content, parameter, Value::bits(LONG, size.into()), false)?;
        self.blocks.insert(function);
        let kernel = format!("addrspacecast (ptr {} to ptr addrspace(4))", block_kernel(function));
        Ok([Value::text(Space::Generic.pointer(), kernel), self.move_to(&record, Space::Generic)?])
    }

    pub fn enqueue_kernel(&mut self, operation: &mut Operation) -> Result<Value> {
        let mut arguments = self.operands::<2>(operation)?.to_vec();
        arguments.push(self.range(operation)?);
        arguments.extend(self.events(operation)?);
        arguments.extend(self.block_literal(operation)?);
        let sizes = self.values(operation.rest())?;
        if sizes.is_empty() {
            return self.call(INT, "__enqueue_kernel_basic_events", &arguments);
        }
        let array = self.allocate(format_args!("[{} x i64]", sizes.len()), 8)?;
        for (index, mut size) in sizes.iter().cloned().enumerate() {
            // Some compilers pass the address of a size too.
            if let Ok(ty) = self.types.pointee(size.ty) {
                size = self.emit(ty, format_args!("load {ty}, {size}"))?;
            }
            let size = self.resize(&size, 64, false)?;
            let place = self.emit(array.ty, format_args!("getelementptr i64, {array}, i64 {index}"))?;
            self.write(format_args!("store {size}, {place}"))?;
        }
        arguments.extend([Value::int(sizes.len() as u32), array]);
        self.call(INT, "__enqueue_kernel_events_varargs", &arguments)
    }

    pub fn block_query(&mut self, operation: &mut Operation) -> Result<Value> {
        let first = match operation.op {
            Op::GetKernelNDrangeSubGroupCount | Op::GetKernelNDrangeMaxSubGroupSize => Some(self.range(operation)?),
            Op::GetKernelLocalSizeForSubgroupCount => Some(self.operand(operation)?),
            _ => None,
        };
        let block = self.block_literal(operation)?;
        let mut ask = |name: &str, range: &[Value]| {
            self.call(INT, &format!("__get_kernel_{name}_impl"), &[range, &block].concat())
        };
        match operation.op {
            Op::GetKernelWorkGroupSize => ask("work_group_size", &[]),
            Op::GetKernelPreferredWorkGroupSizeMultiple => ask("preferred_work_group_size_multiple", &[]),
            Op::GetKernelNDrangeSubGroupCount => ask("sub_group_count_for_ndrange", first.as_slice()),
            Op::GetKernelNDrangeMaxSubGroupSize => ask("max_sub_group_size_for_ndrange", first.as_slice()),
            _ => {
                // The preferred multiple is the size of a sub-group.
                let (most, width) = (ask("work_group_size", &[])?, ask("preferred_work_group_size_multiple", &[])?);
                match first {
                    Some(count) => self.binary("mul", &count, &width),
                    None => self.binary("udiv", &most, &width),
                }
            }
        }
    }

    pub fn block_kernels(&mut self) -> Result<()> {
        for id in std::mem::take(&mut self.blocks) {
            let function = self.function(id)?;
            let mut body = Body::default();
            let record = body.register(Space::Generic.pointer());
            let locals: Vec<_> = function.parameters.iter().skip(1).map(|&(_, ty)| body.register(ty)).collect();
            self.body = Some(body);
            let field = self.emit(record.ty, format_args!("getelementptr i32, {record}, i64 1"))?;
            let offset = self.emit(INT, format_args!("load i32, {field}"))?;
            let content = self.emit(record.ty, format_args!("getelementptr i8, {record}, {offset}"))?;
            let first = function.parameters.first().map(|&(_, ty)| self.reinterpret(&content, ty)).transpose()?;
            self.call_function(&function, first.into_iter().chain(locals.iter().cloned()).collect())?;
            let parameters = list([&record].into_iter().chain(&locals));
            let header = format!("internal spir_kernel void {}({parameters}) #0 \"ferrocl-hidden\"", block_kernel(id));
            self.finish_function(&header, "ret void\n")?;
        }
        Ok(())
    }
}
