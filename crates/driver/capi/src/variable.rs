//! `cl_intel_global_variable_access`.

use ferrocl_runtime::memory::transfer::Side;
use ferrocl_runtime::memory::variable::{self, Direction};

use crate::prelude::*;

fn transfer(
    queue: &Queue,
    program: Ref<Program>,
    name: In<u8>,
    [size, offset, address]: [u64; 3],
    direction: Direction,
) -> Result<Work> {
    let program = program.get()?;
    ensure!(!name.is_null(), CL_INVALID_VALUE, "the name is null");
    // SAFETY: the program keeps the memory until the command has ended.
    let host = unsafe { Side::pointer(queue, address, size) }?;
    variable::transfer(queue, &program, (name.text().unwrap_or_default(), offset), host, direction)
}

enqueues!(
    fn clEnqueueReadGlobalVariableINTEL(
        queue: &Queue,
        program: Ref<Program>,
        name: In<u8>,
        blocking: cl_bool,
        size: u64,
        offset: u64,
        target: u64,
    ) -> Result<Work> {
        Ok(transfer(queue, program, name, [size, offset, target], Direction::Read)?.blocking(blocking != 0))
    }

    fn clEnqueueWriteGlobalVariableINTEL(
        queue: &Queue,
        program: Ref<Program>,
        name: In<u8>,
        blocking: cl_bool,
        size: u64,
        offset: u64,
        source: u64,
    ) -> Result<Work> {
        Ok(transfer(queue, program, name, [size, offset, source], Direction::Write)?.blocking(blocking != 0))
    }
);
