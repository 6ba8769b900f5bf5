//! `cl_intel_global_variable_access`: the host reads and writes a program's variables by name.

use ferrocl_device::{Location, Place, ResourceRef};
use opencl_sys::*;

use super::storage::Intent;
use super::transfer::Side;
use crate::work::Action;
use crate::{Program, Queue, Result, Work};

const CL_COMMAND_READ_GLOBAL_VARIABLE_INTEL: cl_command_type = 0x418E;
const CL_COMMAND_WRITE_GLOBAL_VARIABLE_INTEL: cl_command_type = 0x418F;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Read,
    Write,
}

/// Moves the bytes of `host`, a single row, from or to the variable's bytes at `offset`. The program's constructors run
/// first, if no launch has made them.
pub fn transfer(
    queue: &Queue,
    program: &Program,
    (name, offset): (&[u8], u64),
    host: Side,
    direction: Direction,
) -> Result<Work> {
    queue.context().check_same(&program.context)?;
    let executables = program.executables()?;
    let Some((_, built)) = queue.device().pick(&executables, |(device, _)| device) else {
        refuse!(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built for this device");
    };
    let named = built.binary.variables.named.iter().find(|variable| variable.name.as_bytes() == name);
    let Some(named) = named else { refuse!(CL_INVALID_ARG_VALUE, "the program has no variable of this name") };
    let extent = host.area.extent;
    let fits = offset.checked_add(extent[0]).is_some_and(|end| end <= named.size);
    ensure!(fits, CL_INVALID_VALUE, "the region runs past the variable");
    let (is_allowed, command_type) = match direction {
        Direction::Read => (named.host_reads, CL_COMMAND_READ_GLOBAL_VARIABLE_INTEL),
        Direction::Write => (named.host_writes, CL_COMMAND_WRITE_GLOBAL_VARIABLE_INTEL),
    };
    ensure!(is_allowed, CL_INVALID_OPERATION, "the variable does not allow the host this access");

    let mut work = Work::empty(command_type);
    let Some(variables) = built.variables.clone().filter(|_| !host.area.is_empty()) else { return Ok(work) };
    variables.initialize().map_err(|error| program.context.report(error))?;
    let block = variables.resource().expect("the variables have been initialized");
    // SAFETY: the work keeps the variables, and drops its action first.
    let own = Place::row(Location::Resource(unsafe { ResourceRef::unbound(block) }, named.offset + offset));
    let domain = queue.scheduler.domain;
    let (from, to) = if direction == Direction::Read { (None, Some(&host)) } else { (Some(&host), None) };
    work.note_effect(super::checked::transfer(from, to));
    work.action = match direction {
        Direction::Read => Action::Copy { from: own, to: host.attach(&mut work, domain, Intent::Replace)?, extent },
        Direction::Write => Action::Copy { from: host.attach(&mut work, domain, Intent::Read)?, to: own, extent },
    };
    work.kept.push(variables);
    Ok(work)
}
