//! The probe's SPIR-V, which is put together here so that listing the devices needs no compiler.
//!
//! Each invocation has a row of 64-bit words, in a table whose address is the push constant. It reads three operands,
//! and then writes the result of each [operation](super::cases::Operation).

use std::ffi::CStr;

use ferrocl_abi::vulkan::Arithmetic;
use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, GlslStd450Op, MemoryAccess,
    MemoryModel, Op, StorageClass,
};

pub const ENTRY: &CStr = c"probe";
pub const OPERANDS: usize = 3;
pub const ROW_WORDS: usize = 8;
const VERSION_1_5: u32 = 0x1_0500;

/// In the order that SPIR-V demands.
#[derive(Clone, Copy)]
enum Section {
    Head,
    Annotations,
    Globals,
    Body,
}

#[derive(Default)]
struct Module {
    sections: [Vec<u32>; 4],
    ids: u32,
}

fn text(text: &CStr) -> Vec<u32> {
    let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
    text.to_bytes_with_nul().chunks(4).map(word).collect()
}

impl Module {
    fn id(&mut self) -> u32 {
        self.ids += 1;
        self.ids
    }

    fn add(&mut self, section: Section, op: Op, operands: &[u32]) {
        let words = &mut self.sections[section as usize];
        words.push((operands.len() as u32 + 1) << 16 | op as u32);
        words.extend(operands);
    }

    fn declare_type(&mut self, op: Op, operands: &[u32]) -> u32 {
        let id = self.id();
        self.add(Section::Globals, op, &[&[id], operands].concat());
        id
    }

    fn value(&mut self, section: Section, op: Op, of_type: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.add(section, op, &[&[of_type, id], operands].concat());
        id
    }

    fn compute(&mut self, op: Op, of_type: u32, operands: &[u32]) -> u32 {
        self.value(Section::Body, op, of_type, operands)
    }

    fn variable(&mut self, class: StorageClass, of_type: u32) -> u32 {
        let pointer = self.declare_type(Op::TypePointer, &[class as u32, of_type]);
        self.value(Section::Globals, Op::Variable, pointer, &[class as u32])
    }
}

/// For the floating-point type of so many bits, under the execution modes that kernels will have.
pub fn assemble(bits: u32, modes: Arithmetic, group_size: u32) -> Vec<u32> {
    let mut module = Module::default();
    let (main, library) = (module.id(), module.id());
    let interface = add_function(&mut module, main, library, bits);

    let modes = [
        (Arithmetic::DENORM_PRESERVE_MODE, Capability::DenormPreserve, ExecutionMode::DenormPreserve),
        (
            Arithmetic::SIGNED_ZERO_INF_NAN_MODE,
            Capability::SignedZeroInfNanPreserve,
            ExecutionMode::SignedZeroInfNanPreserve,
        ),
        (Arithmetic::ROUND_TO_EVEN_MODE, Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
    ]
    .into_iter()
    .filter(|&(flag, ..)| modes.contains(flag));
    let mut capabilities = vec![Capability::Shader, Capability::Int64, Capability::PhysicalStorageBufferAddresses];
    capabilities.extend(modes.clone().map(|(_, capability, _)| capability));
    capabilities.extend((bits == 16).then_some(Capability::Float16).or((bits == 64).then_some(Capability::Float64)));
    let mut add = |op, operands: &[u32]| module.add(Section::Head, op, operands);
    capabilities.into_iter().for_each(|capability| add(Op::Capability, &[capability as u32]));
    add(Op::ExtInstImport, &[&[library], &text(c"GLSL.std.450")[..]].concat());
    add(Op::MemoryModel, &[AddressingModel::PhysicalStorageBuffer64 as u32, MemoryModel::GLSL450 as u32]);
    add(Op::EntryPoint, &[&[ExecutionModel::GLCompute as u32, main], &text(ENTRY)[..], &interface].concat());
    add(Op::ExecutionMode, &[main, ExecutionMode::LocalSize as u32, group_size, 1, 1]);
    modes.for_each(|(.., mode)| add(Op::ExecutionMode, &[main, mode as u32, bits]));
    [vec![spirv::MAGIC_NUMBER, VERSION_1_5, 0, module.ids + 1, 0], module.sections.concat()].concat()
}

/// Returns the variables that it uses.
fn add_function(module: &mut Module, main: u32, library: u32, bits: u32) -> [u32; 2] {
    let void = module.declare_type(Op::TypeVoid, &[]);
    let signature = module.declare_type(Op::TypeFunction, &[void]);
    let [int, long] = [32, 64].map(|width| module.declare_type(Op::TypeInt, &[width, 0]));
    let float = module.declare_type(Op::TypeFloat, &[bits]);
    // A `half` travels in a pair, which needs neither 16-bit integers nor 16-bit storage.
    let pair = (bits == 16).then(|| module.declare_type(Op::TypeVector, &[float, 2]));
    let stored = if bits == 64 { long } else { int };
    let pointer = module.declare_type(Op::TypePointer, &[StorageClass::PhysicalStorageBuffer as u32, stored]);
    let ids = module.declare_type(Op::TypeVector, &[int, 3]);
    let block = module.declare_type(Op::TypeStruct, &[long]);
    let global_id = module.variable(StorageClass::Input, ids);
    let pushed = module.variable(StorageClass::PushConstant, block);
    let built_in = [global_id, Decoration::BuiltIn as u32, BuiltIn::GlobalInvocationId as u32];
    module.add(Section::Annotations, Op::Decorate, &built_in);
    module.add(Section::Annotations, Op::Decorate, &[block, Decoration::Block as u32]);
    module.add(Section::Annotations, Op::MemberDecorate, &[block, 0, Decoration::Offset as u32, 0]);

    let label = module.id();
    module.add(Section::Body, Op::Function, &[void, main, 0, signature]);
    module.add(Section::Body, Op::Label, &[label]);
    let [x, table] = [(global_id, ids, int), (pushed, block, long)].map(|(variable, whole, first)| {
        let loaded = module.compute(Op::Load, whole, &[variable]);
        module.compute(Op::CompositeExtract, first, &[loaded, 0])
    });
    let index = module.compute(Op::UConvert, long, &[x]);
    let row_bytes = module.value(Section::Globals, Op::Constant, long, &[8 * ROW_WORDS as u32, 0]);
    let offset = module.compute(Op::IMul, long, &[index, row_bytes]);
    let row = module.compute(Op::IAdd, long, &[table, offset]);
    let places: [u32; ROW_WORDS] = std::array::from_fn(|word| {
        let offset = module.value(Section::Globals, Op::Constant, long, &[8 * word as u32, 0]);
        let address = module.compute(Op::IAdd, long, &[row, offset]);
        module.compute(Op::ConvertUToPtr, pointer, &[address])
    });
    let aligned = MemoryAccess::ALIGNED.bits();
    let [a, b, c] = std::array::from_fn(|word| {
        let loaded = module.compute(Op::Load, stored, &[places[word], aligned, 8]);
        let cast = module.compute(Op::Bitcast, pair.unwrap_or(float), &[loaded]);
        if pair.is_some() { module.compute(Op::CompositeExtract, float, &[cast, 0]) } else { cast }
    });
    let operations: [(Op, &[u32]); 5] = [
        (Op::FAdd, &[a, b]),
        (Op::FMul, &[a, b]),
        (Op::ExtInst, &[library, GlslStd450Op::Fma as u32, a, b, c]),
        (Op::FDiv, &[a, b]),
        (Op::ExtInst, &[library, GlslStd450Op::Sqrt as u32, a]),
    ];
    for ((op, operands), &place) in operations.into_iter().zip(&places[OPERANDS..]) {
        let result = module.compute(op, float, operands);
        module.add(Section::Annotations, Op::Decorate, &[result, Decoration::NoContraction as u32]);
        let whole = pair.map_or(result, |pair| module.compute(Op::CompositeConstruct, pair, &[result, result]));
        let cast = module.compute(Op::Bitcast, stored, &[whole]);
        module.add(Section::Body, Op::Store, &[place, cast, aligned, 8]);
    }
    module.add(Section::Body, Op::Return, &[]);
    module.add(Section::Body, Op::FunctionEnd, &[]);
    [global_id, pushed]
}
