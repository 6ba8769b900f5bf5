//! Makes a [checked](ferrocl_abi::code::Version::checked) kernel, which asks the driver before each access.
//!
//! The kernel is flattened first, but not optimised: an optimiser would remove or reshape the very accesses that are
//! wrong. Each pointer is paired with its origin, so an access that strays into another object is still out of bounds.

mod access;
mod driver;
mod lines;
mod origins;

use access::Access;
use driver::Driver;
use ferrocl_abi::check::{MOST_SITES, Operation, Plan, Site};
use ferrocl_abi::program::{Kernel, Program};
use ferrocl_abi::wire;
use ferrocl_llvm::{Builder, Linkage, Module, Opcode, Place, Value};
use lines::Lines;
use origins::Origins;

use super::inline;
use crate::native;
use crate::portable::CONSTANT;

/// Carries a barrier's flags through inlining.
const BARRIER_FLAGS: &str = "__ferrocl_barrier_flags";

pub fn instrument(function: Value, kernel: &Kernel, program: &Program) -> Result<(), String> {
    let module = function.module();
    mark_barriers(module);
    flatten(function);
    let instructions = function.instructions();
    let accesses: Vec<_> = instructions.iter().flat_map(|&instruction| Access::all_of(instruction)).collect();
    let driver = Driver::new(function);
    let mut origins = Origins::new(function, kernel, program.variables.size, &driver);
    let (mut lines, mut sites) = (Lines::default(), Vec::new());
    let mut add_site = |instruction, site| {
        sites.push(Site { line: lines.index_of(instruction), ..site });
        sites.len() - 1
    };

    let doubtful: Vec<_> = accesses.into_iter().filter(|access| !origins.is_surely_valid(access)).collect();
    origins.note_writes(doubtful.iter().filter(|access| access.site.writes).map(Access::pointer));
    instructions.iter().for_each(|&instruction| origins.remember_escape(instruction));
    let traced: Vec<_> = doubtful.iter().map(|access| origins.of(access.pointer())).collect();
    let spare = driver.spare(doubtful.iter().filter_map(Access::value_size).max().unwrap_or(0));
    for (access, origin) in doubtful.iter().zip(traced) {
        access.guard(&driver, add_site(access.instruction, access.site), origin, spare);
    }
    for instruction in instructions {
        tell_of_order(instruction, &driver, || add_site(instruction, Site::default()));
    }
    if sites.len() > MOST_SITES {
        return Err(format!("a kernel with more than {MOST_SITES} accesses cannot be checked"));
    }
    driver.enter(embed(module, &Plan { objects: origins.into_objects(), sites, lines: lines.into_list() })?);
    module.strip_debug_info();
    Ok(())
}

fn mark_barriers(module: Module) {
    let is_barrier =
        |function: &Value| ["_Z7barrier", "_Z18work_group_barrier"].iter().any(|it| function.name().starts_with(it));
    let calls = module.functions().into_iter().filter(is_barrier).flat_map(Value::users);
    for call in calls.filter(|user| user.callee().is_some()) {
        let marker = module.declare(BARRIER_FLAGS, module.context().void().function(&[call.operand(0).ty()]));
        Builder::before(call).call(marker, &[call.operand(0)]);
    }
}

/// Inlines all that touches memory, and takes away the promise that pointers stay within their objects.
fn flatten(kernel: Value) {
    let module = kernel.module();
    inline::force_into(kernel, |_| false);
    kernel.remove_attribute(Place::Function, "optnone");
    module.optimize("always-inline,globaldce,function(unreachableblockelim,mem2reg)");
    native::expand_constant_users(&module.variables());
    for step in kernel.instructions().into_iter().filter(|instruction| instruction.is(Opcode::LLVMGetElementPtr)) {
        step.drop_promises();
    }
}

fn tell_of_order(instruction: Value, driver: &Driver, mut new_site: impl FnMut() -> usize) {
    let name = instruction.callee().map(Value::name).unwrap_or_default();
    let before = || Builder::before(instruction);
    match &*name {
        BARRIER_FLAGS => {
            driver.ask(&before(), Operation::LimitBarrier, &[(driver::AMOUNT, instruction.operand(0))]);
            instruction.erase();
        }
        "__ferrocl_barrier" => {
            driver.ask(&before(), Operation::Arrive, &[(driver::SITE, instruction.context().i64(new_site() as i64))]);
            driver.ask(&after(instruction), Operation::Depart, &[]);
        }
        "__ferrocl_sub_group_barrier" => {
            let builder = after(instruction);
            driver.ask(&builder, Operation::JoinSubGroup, &[(driver::AMOUNT, driver::sub_group_size(&builder))]);
        }
        _ if instruction.is(Opcode::LLVMFence) => _ = driver.ask(&before(), Operation::Fence, &[]),
        _ => {}
    }
}

fn after(instruction: Value) -> Builder {
    Builder::before(instruction.next().expect("only the end of a block has nothing after it"))
}

fn embed(module: Module, plan: &Plan) -> Result<Value, String> {
    let mut message = Vec::new();
    wire::send(&mut message, plan).map_err(|error| error.to_string())?;
    let bytes = module.context().bytes(&message);
    let variable = module.add_variable("plan", bytes.ty(), CONSTANT);
    variable.set_initializer(bytes);
    variable.set_read_only(true);
    variable.set_linkage(Linkage::LLVMInternalLinkage);
    Ok(variable)
}
