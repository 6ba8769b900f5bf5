//! Pipe instructions, whose operands are those of the functions that Clang calls.

use spirv::{AccessQualifier, Op};

use super::Translator;
use super::types::{Space, Type};
use super::value::Value;
use crate::Result;
use crate::binary::Instruction;

pub fn function_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::ReadPipe => "read_pipe_2",
        Op::WritePipe => "write_pipe_2",
        Op::ReservedReadPipe => "read_pipe_4",
        Op::ReservedWritePipe => "write_pipe_4",
        Op::ReserveReadPipePackets | Op::GroupReserveReadPipePackets => "reserve_read_pipe",
        Op::ReserveWritePipePackets | Op::GroupReserveWritePipePackets => "reserve_write_pipe",
        Op::CommitReadPipe | Op::GroupCommitReadPipe => "commit_read_pipe",
        Op::CommitWritePipe | Op::GroupCommitWritePipe => "commit_write_pipe",
        Op::GetNumPipePackets => "get_pipe_num_packets",
        Op::GetMaxPipePackets => "get_pipe_max_packets",
        _ => return None,
    })
}

impl Translator<'_> {
    pub fn pipe(&mut self, result: Type, instruction: &mut Instruction) -> Result<Value> {
        let mut name = function_name(instruction.op).unwrap_or_default().to_owned();
        if (Op::GroupReserveReadPipePackets..=Op::GroupCommitWritePipe).contains(&instruction.op) {
            name = format!("{}_{name}", self.group_name(instruction)?);
        }
        let mut arguments = self.values(instruction.rest())?;
        for argument in &mut arguments {
            match argument.ty {
                Type::Pointer { .. } => *argument = self.move_to(argument, Space::Generic)?,
                Type::Pipe(access) if name.starts_with("get_") => {
                    name += if access == AccessQualifier::WriteOnly { "_wo" } else { "_ro" };
                }
                _ => {}
            }
        }
        self.call(result, &format!("__{name}"), &arguments)
    }
}
