//! Makes a [checked](ferrocl_abi::code::Version::checked) kernel, which asks the driver before each access.
//!
//! The kernel is flattened first, but not optimised: an optimiser would remove or reshape the very accesses that are
//! wrong. Each pointer is paired with its [origin](origins), so an access that strays into another object is still out
//! of bounds. Each value that may be unset is paired with its [taint].

mod access;
mod driver;
mod flatten;
mod images;
mod origins;
mod sites;
mod subscripts;
mod taint;
mod variables;

use std::collections::{HashMap, HashSet};

use access::Access;
use driver::{ADDRESS, AMOUNT, Driver, Field, LABEL, SERVICE, SITE};
use ferrocl_abi::check::{Form, Label, MOST_SITES, Operation, Plan, Purpose, Site};
use ferrocl_abi::launch::Service;
use ferrocl_abi::program::{Kernel, Program};
use ferrocl_abi::wire;
use ferrocl_llvm::{Builder, Linkage, Module, Opcode, Value};
use ferrocl_spmd::primitive::Primitive;
use ferrocl_spmd::{detach_head, when};
use origins::Origins;
use sites::Sites;
use taint::{Taint, Taints, can_be_tainted};
use variables::{Markers, starts_life};

use crate::portable::CONSTANT;

struct Instrumenter<'a> {
    driver: &'a Driver,
    sites: Sites,
    taints: Taints,
    markers: Markers,
    reports: Vec<Report>,
}

/// A request that is made only if a condition holds. These are written last, since they split blocks.
struct Report {
    before: Value,
    condition: Value,
    operation: Operation,
    fields: Vec<Field>,
}

pub fn instrument(function: Value, kernel: &Kernel, program: &Program) -> Result<(), String> {
    let module = function.module();
    flatten::flatten(function);
    let markers = variables::promote(function);
    let instructions = in_dominance_order(function);
    let printed = stores_for_printf(module, &instructions);
    let accesses = instructions.iter().filter(|at| !printed.contains(at)).flat_map(|&at| Access::all_of(at));
    let accesses: Vec<_> = accesses.filter(|access| !origins::is_surely_valid(access)).collect();
    let is_source = |at: &Value| flatten::may_divide_by_zero(*at) || images::touches_texel(*at);
    let sources = instructions.iter().copied().filter(is_source).chain(markers.starts.iter().copied());
    let taints = Taints::new(sources.chain(accesses.iter().map(|access| access.instruction)), &instructions);

    let driver = Driver::new(function, accesses.iter().filter_map(Access::value_size).max().unwrap_or(0));
    let mut origins = Origins::new(function, kernel, program.variables.size, &driver);
    origins.note_writes(accesses.iter().filter(|access| access.site.writes).map(|access| access.pointer));
    for &instruction in &instructions {
        origins.remember_escape(instruction);
    }
    let mut traced = HashMap::<_, Vec<_>>::new();
    for access in accesses {
        let origin = origins.of(access.pointer);
        traced.entry(access.instruction).or_default().push((access, origin));
    }

    let mut instrumenter =
        Instrumenter { driver: &driver, sites: Sites::default(), taints, markers, reports: Vec::new() };
    for instruction in instructions {
        match traced.get(&instruction) {
            Some(accesses) => instrumenter.check_accesses(accesses),
            None if printed.contains(&instruction) => {
                instrumenter.require_set(instruction, Purpose::Argument, [instruction.operand(0)]);
            }
            None => instrumenter.visit(instruction),
        }
    }
    let plan = instrumenter.finish().into_plan(origins.into_objects());
    if plan.sites.len() > MOST_SITES {
        return Err(format!("a kernel with more than {MOST_SITES} accesses cannot be checked"));
    }
    driver.enter(embed(module, &plan)?);
    module.strip_debug_info();
    Ok(())
}

/// A breadth-first walk meets each definition before its uses, apart from those in phis.
fn in_dominance_order(function: Value) -> Vec<Value> {
    let (mut blocks, mut seen) = (vec![function.entry()], HashSet::from([function.entry()]));
    let mut instructions = Vec::new();
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        instructions.extend(block.instructions());
        blocks.extend(block.successors().into_iter().filter(|&successor| seen.insert(successor)));
        next += 1;
    }
    instructions
}

/// The stores that put the arguments of `printf` into its record.
fn stores_for_printf(module: Module, instructions: &[Value]) -> HashSet<Value> {
    let prints = |call: &Value| call.operand(0).as_unsigned() == Some(Service::Printf as u64);
    let records: HashSet<_> = module.calls(SERVICE).into_iter().filter(prints).map(|call| call.operand(1)).collect();
    let fills_record = |at: &Value| at.is(Opcode::LLVMStore) && records.contains(&origins::root(at.operand(1)));
    instructions.iter().copied().filter(fills_record).collect()
}

impl Instrumenter<'_> {
    /// For an instruction that is no access.
    fn visit(&mut self, at: Value) {
        match at.opcode() {
            Some(Opcode::LLVMPHI) => {}
            Some(Opcode::LLVMBr) => self.require_set(at, Purpose::Branch, at.condition()),
            Some(Opcode::LLVMSwitch) => self.require_set(at, Purpose::Branch, [at.operand(0)]),
            Some(Opcode::LLVMAlloca) if !at.users().into_iter().any(starts_life) => self.declare(at, at),
            Some(Opcode::LLVMFence) => _ = self.driver.ask(&Builder::before(at), Operation::Fence, &[]),
            Some(Opcode::LLVMCall) => self.visit_call(at),
            _ if flatten::may_divide_by_zero(at) => self.taints.divide(at, self.sites.add_source(at, None)),
            _ if self.markers.starts.contains(&at) && can_be_tainted(at.ty()) => {
                let builder = Builder::before(at);
                let (unset, fresh) = (at.context().bool(true), taint::constant(&builder, Label::FRESH));
                self.taints.set(at, Taint::of_lanes(&builder, at.ty(), unset, fresh));
            }
            _ => match self.markers.reads.remove(&at) {
                Some(variable) => self.taints.name(at, self.sites.add_source(at, Some(variable))),
                None => self.taints.propagate(at),
            },
        }
    }

    fn visit_call(&mut self, call: Value) {
        let (driver, builder) = (self.driver, Builder::before(call));
        match Primitive::of(call) {
            Some(Primitive::Barrier) => {
                let site = self.sites.add(call, Site { form: Form::Barrier, ..Site::default() });
                driver.ask(&builder, Operation::Arrive, &[(SITE, site)]);
                driver.ask(&after(call), Operation::Depart, &[]);
            }
            Some(Primitive::SubGroupBarrier) => {
                let builder = after(call);
                driver.ask(&builder, Operation::JoinSubGroup, &[(AMOUNT, driver::sub_group_size(&builder))]);
            }
            Some(Primitive::Ballot | Primitive::Reduce | Primitive::Scan { .. }) => {
                self.require_set(call, Purpose::Argument, [call.operand(0)]);
            }
            _ if call.callee().is_some_and(|callee| callee.name() == flatten::BARRIER_FLAGS) => {
                driver.ask(&builder, Operation::LimitBarrier, &[(AMOUNT, call.operand(0))]);
                call.erase();
            }
            _ if starts_life(call) && call.operand(0).is(Opcode::LLVMAlloca) => self.declare(call.operand(0), call),
            _ if images::touches_texel(call) => self.check_texel(call),
            _ => self.taints.propagate(call),
        }
    }

    fn declare(&self, variable: Value, birth: Value) {
        let size = variable.context().i64(origins::size_of_variable(variable).unwrap_or(0) as i64);
        self.driver.ask(&after(birth), Operation::Declare, &[(ADDRESS, variable), (AMOUNT, size)]);
    }

    /// Tells the driver if `user` is reached with an unset bit in one of these values.
    fn require_set(&mut self, user: Value, purpose: Purpose, values: impl IntoIterator<Item = Value>) {
        for value in values {
            if let Some(taint) = self.taints.of(value) {
                self.report_use(user, purpose, taint.is_unset(&Builder::before(user)), taint.label);
            }
        }
    }

    fn report_use(&mut self, user: Value, purpose: Purpose, condition: Value, label: Value) {
        let site = self.sites.add(user, Site { form: Form::Use(purpose), ..Site::default() });
        let fields = vec![(SITE, site), (LABEL, label)];
        self.reports.push(Report { before: user, condition, operation: Operation::Use, fields });
    }

    fn finish(self) -> Sites {
        self.taints.finish();
        for Report { before, condition, operation, fields } in self.reports {
            let builder = before.context().builder();
            builder.move_to_end(detach_head(before));
            when(&builder, condition, || _ = self.driver.ask(&builder, operation, &fields));
            builder.jump(before.block());
        }
        self.sites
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
