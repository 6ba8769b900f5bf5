//! Makes x86-64 code: flattens the kernel, has it vectorized, and wraps it in a loop over tiles.

mod aliasing;
mod alignment;
mod alone;
mod arch;
mod chains;
mod components;
mod conversions;
mod elementwise;
mod entry;
mod hints;
mod images;
mod item;
mod masked_loads;
mod masks;
mod passes;
mod pieces;
mod primitives;
mod sharing;
mod traps;

use ferrocl_abi::code::{Code, CpuNeeds, Form, Format, Forms, Headroom, Needs, Tier, Version};
use ferrocl_abi::message::Generate;
use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::program::Kernel;
use ferrocl_abi::target::{CpuLevel, Processor};
use ferrocl_llvm::{Effort, Linkage, Machine, Module, Output, Place, Value};
use ferrocl_spmd::{Options, Vectorized, applied};

use self::item::Item;
use crate::prepare::Floats;
use crate::{inspect, native, prepare, shared_object};

/// What a group's sizes are taken to be when nothing is known.
const USUAL_GROUP: [u32; 3] = [32, 1, 1];
/// A tile's sides can be chosen to suit the gangs.
const USUAL_TILE: u32 = 64;

pub fn generate(function: Value, kernel: &Kernel, request: &Generate, processor: Processor) -> Result<Code, String> {
    let (module, version) = (function.module(), &request.version);
    let (level, target) = (processor.level, arch::x86::target::describe(processor));
    let machine = machine_for(level, version.tier == Tier::Full);
    let sub_group_size = kernel.required_sub_group_size.unwrap_or(request.target.sub_group_size());

    let floats = Floats {
        // Processors that fuse floats still lack the instruction for halves.
        narrowest_fused_bits: target.has_fma.then_some(32),
        flushed_bits: if kernel.flushes_denormals { &[32, 64] } else { &[] },
        orders_zeros: false,
    };

    prepare::linked(module, floats);
    machine.adopt(module);
    primitives::fold_constants(module, level, sub_group_size);
    let item = Item::wrap(function, kernel, version, sub_group_size);
    sharing::mark_candidates(module);
    let alone = version.width.is_none().then(|| alone::choose(item.function, &target, &machine)).flatten();
    // A quick version of such a kernel would save little time, since it is not widened.
    let skips_quick = alone.is_some() || kernel.required_local_size == Some([1; 3]);
    let is_thorough = version.tier == Tier::Full || skips_quick;
    let machine = if skips_quick { machine_for(level, true) } else { machine };
    if is_thorough && alone.is_none() {
        components::widen_short(module, &target, &machine);
    }
    passes::inline_all(module, item.function, kernel);
    pieces::optimize(module, passes::FLATTEN, &machine);
    prepare::inlined(module, floats);
    traps::lower(item.function);
    inspect::stage(module, kernel, "flat")?;
    let worth_specializing = hints::worth_specializing(&item);
    item.fix_values();
    machine.optimize_function(item.function, passes::FOLD);
    sharing::inline_some(module, &machine, is_thorough);

    let is_free = primitives::ignores_groups(&item);
    let sizes = if is_free { tile_sizes(version) } else { group_sizes(kernel, version) };
    let asks_for_rows = primitives::asks_for_id(&item, 1);
    primitives::lower(&item, sizes);
    images::name_texels(&item);
    let has_callees = alone::improve_callees(module, &machine);
    let unaliased = if has_callees { Vec::new() } else { aliasing::unaliased(&item) };
    if is_thorough {
        passes::improve_item(&item, &unaliased, &machine);
    }
    let counters = if has_callees { Vec::new() } else { aliasing::counters(&item) };
    images::read_records_first(&item);
    inspect::stage(module, kernel, "item")?;
    let options = Options {
        target,
        tier: if is_thorough { Tier::Full } else { Tier::Quick },
        width: version.width,
        scalar_reason: alone,
        sub_group_size,
        sizes,
        likely_sizes: likely_sizes(kernel, version, is_free, asks_for_rows),
        may_be_few: is_free
            && version.facts.local_size.is_some_and(|sizes| sizes.iter().product::<u32>() < level.lanes()),
        small: item.small_pointers(),
        unaliased,
    };
    let (forms, rival) = vectorize(item.function, &machine, options);
    let group = &forms[0];
    let entry = entry::write(&item, &forms.iter().map(|form| form.function).collect::<Vec<_>>());
    forms.iter().filter(|form| form.is_scalar).for_each(|form| form.function.set_property(passes::SCALAR, "true"));
    elementwise::lower(module, level);
    conversions::lower(module);
    alignment::relax(module);
    inspect::stage(module, kernel, "vectorized")?;
    passes::finish(module, entry, kernel, &machine, is_thorough);
    if is_thorough {
        defined_functions(module).for_each(chains::shorten);
    }
    if is_thorough && level < CpuLevel::V4 {
        defined_functions(module).for_each(masks::widen);
    }
    prepare::denormals::finish(module, floats);
    inspect::stage(module, kernel, "final")?;
    inspect::write(kernel, "remarks", || group.remarks.iter().map(|remark| remark.text.clone() + "\n").collect())?;
    let stack_bytes = defined_functions(module).map(ferrocl_spmd::stack_bytes).fold(0, u64::saturating_add);

    let bytes = match request.format {
        Format::LlvmIr => module.to_string().into_bytes(),
        Format::Assembly => passes::emit(module, &machine, Output::LLVMAssemblyFile)?,
        Format::Loadable => shared_object::link(&passes::emit(module, &machine, Output::LLVMObjectFile)?)?,
    };
    applied::record_each(
        module,
        &[
            (Optimization::FreeTiling, is_free),
            (Optimization::FixedArguments, !version.facts.values.is_empty()),
            (Optimization::ScalarForm, rival.is_some()),
            (Optimization::LongKernel, alone.is_some()),
            (Optimization::PrivateCounters, !counters.is_empty()),
        ],
    );
    let needs = Needs::Cpu(CpuNeeds {
        local_bytes: item.local_bytes,
        private_bytes: forms.iter().map(|form| form.arena_bytes).fold(0, u64::max),
        private_bytes_per_item: forms.iter().map(|form| form.arena_bytes_per_item).fold(0, u64::max),
        item_multiple: forms.iter().map(|form| form.item_multiple).fold(1, u32::max),
        forms: match rival {
            Some(true) => Forms::Both { first: Form::Scalar },
            Some(false) => Forms::Both { first: Form::Vector },
            None if group.is_scalar => Forms::Scalar,
            None => Forms::Vector,
        },
        free_tiling: is_free.then_some(group.block),
        privatizable: counters,
        stack_bytes,
    });
    let tier = if is_thorough { Tier::Full } else { Tier::Quick };
    let headroom = Headroom { tier, is_final: alone.is_some(), worth_specializing };
    Ok(Code {
        bytes,
        entry: entry.name(),
        needs,
        headroom,
        remarks: group.remarks.clone(),
        optimizations: applied::list(module),
    })
}

/// The group function, and a second that runs work-items alone if only timing can tell which is faster.
fn vectorize(item: Value, machine: &Machine, options: Options) -> (Vec<Vectorized>, Option<bool>) {
    let copy = (options.tier == Tier::Full && options.scalar_reason.is_none()).then(|| native::copy_function(item));
    copy.iter().for_each(|copy| copy.set_linkage(Linkage::LLVMInternalLinkage));
    let first = ferrocl_spmd::vectorize(item, machine, options.clone());
    let rival = first.rival;
    let second = rival.and(copy).map(|copy| {
        ferrocl_spmd::vectorize(copy, machine, Options { scalar_reason: Some("this is the scalar form"), ..options })
    });
    ([first].into_iter().chain(second).collect(), rival)
}

fn machine_for(level: CpuLevel, is_thorough: bool) -> Machine {
    let effort = if is_thorough { Effort::LLVMCodeGenLevelDefault } else { Effort::LLVMCodeGenLevelNone };
    // `bextr` takes one cycle on AMD's processors, and no longer than a shift and a mask on Intel's.
    let features = match level {
        CpuLevel::V2 => "",
        CpuLevel::V3 => "+fast-bextr",
        CpuLevel::V4 => "+fast-bextr,+prfchw",
    };
    Machine::new("x86_64-unknown-linux-gnu", level.name(), features, effort)
}

fn tile_sizes(version: &Version) -> [Option<u32>; 3] {
    let beyond_first = version.facts.one_dimensional.then_some(1);
    [None, beyond_first, beyond_first]
}

fn group_sizes(kernel: &Kernel, version: &Version) -> [Option<u32>; 3] {
    let known = version.facts.local_size.or(kernel.required_local_size.filter(|_| kernel.uniform_groups));
    known.map_or(tile_sizes(version), |sizes| sizes.map(Some))
}

fn likely_sizes(kernel: &Kernel, version: &Version, is_free: bool, asks_for_rows: bool) -> [u32; 3] {
    let local = version.facts.local_size.or(kernel.required_local_size);
    let usual = match local {
        _ if !is_free => return local.unwrap_or(USUAL_GROUP),
        _ if version.facts.one_dimensional || !asks_for_rows => [USUAL_TILE, 1, 1],
        // A dimension in which a group is flat may be short.
        Some([_, y, z]) => [USUAL_TILE, if y > 1 { USUAL_TILE } else { 4 }, if z >= 4 { USUAL_TILE } else { 1 }],
        None => [USUAL_TILE, USUAL_TILE, 1],
    };
    [0, 1, 2].map(|axis| version.facts.short_sides[axis].map_or(usual[axis], |side| side.min(usual[axis])))
}

fn add_attributes(function: Value, index: u32, attributes: &[(&str, u64)]) {
    attributes.iter().for_each(|&(name, value)| function.add_attribute(Place::Parameter(index), name, value));
}

fn defined_functions(module: Module) -> impl Iterator<Item = Value> {
    module.functions().into_iter().filter(|function| !function.is_declaration())
}
