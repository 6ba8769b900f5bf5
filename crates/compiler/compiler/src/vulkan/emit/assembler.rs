//! Builds a SPIR-V module of one function: its ids, types, constants, variables and blocks.

use std::collections::{BTreeSet, HashMap};

use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, GlslStd450Op, MemoryModel,
    Op, StorageClass, Word,
};

/// The id of `GLSL.std.450`, and that of the function.
const GLSL: Word = 1;
const MAIN: Word = 2;

pub struct Assembler {
    module: dr::Module,
    last_id: Word,
    /// The types and constants.
    declared: HashMap<(Op, Option<Word>, Vec<Operand>), Word>,
    pub capabilities: BTreeSet<Capability>,
    interface: Vec<Word>,
    /// The function's own variables, which open its first block.
    variables: Vec<Instruction>,
    blocks: Vec<dr::Block>,
}

pub fn ids(ids: &[Word]) -> Vec<Operand> {
    ids.iter().copied().map(Operand::IdRef).collect()
}

impl Assembler {
    pub fn new() -> Self {
        let mut assembler = Self {
            module: dr::Module::new(),
            last_id: MAIN,
            declared: HashMap::new(),
            capabilities: [Capability::Shader, Capability::Int64, Capability::PhysicalStorageBufferAddresses].into(),
            interface: Vec::new(),
            variables: Vec::new(),
            blocks: Vec::new(),
        };
        let first = assembler.id();
        assembler.begin(first);
        assembler
    }

    pub fn id(&mut self) -> Word {
        self.last_id += 1;
        self.last_id
    }

    pub fn require(&mut self, capability: Capability) {
        self.capabilities.insert(capability);
    }

    /// A type or constant that is like no other, as one with decorations must be.
    pub fn declare_new(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let id = self.id();
        self.module.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
        id
    }

    pub fn declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let key = (op, ty, operands);
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.declare_new(op, ty, key.2.clone());
        self.declared.insert(key, id);
        id
    }

    pub fn bool(&mut self) -> Word {
        self.declare(Op::TypeBool, None, Vec::new())
    }

    /// All integers are declared unsigned. It is the instructions that have a sign.
    pub fn int(&mut self, bits: u32) -> Word {
        self.declare(Op::TypeInt, None, vec![bits.into(), 0_u32.into()])
    }

    pub fn float(&mut self, bits: u32) -> Word {
        match bits {
            16 => self.require(Capability::Float16),
            64 => self.require(Capability::Float64),
            _ => {}
        }
        self.declare(Op::TypeFloat, None, vec![bits.into()])
    }

    pub fn vector(&mut self, element: Word, length: u32) -> Word {
        self.declare(Op::TypeVector, None, vec![Operand::IdRef(element), length.into()])
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.declare(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    /// A block whose members lie at the given offsets.
    pub fn block(&mut self, members: &[(Word, u32)], decoration: Option<Decoration>) -> Word {
        let ty = self.declare_new(Op::TypeStruct, None, members.iter().map(|&(ty, _)| Operand::IdRef(ty)).collect());
        self.decorate(ty, Decoration::Block, None);
        for (index, &(_, offset)) in (0_u32..).zip(members) {
            let all = [vec![Decoration::Offset.into(), offset.into()]].into_iter();
            for operands in all.chain(decoration.map(|decoration| vec![decoration.into()])) {
                let operands = [vec![Operand::IdRef(ty), index.into()], operands].concat();
                self.module.annotations.push(Instruction::new(Op::MemberDecorate, None, None, operands));
            }
        }
        ty
    }

    /// A scalar of a type that has so many bits.
    pub fn constant(&mut self, ty: Word, bits: u32, value: u64) -> Word {
        let literal = if bits > 32 { Operand::LiteralBit64(value) } else { Operand::LiteralBit32(value as u32) };
        self.declare(Op::Constant, Some(ty), vec![literal])
    }

    pub fn integer(&mut self, bits: u32, value: u64) -> Word {
        let ty = self.int(bits);
        self.constant(ty, bits, value)
    }

    pub fn word(&mut self, value: u32) -> Word {
        self.integer(32, value.into())
    }

    pub fn truth(&mut self, value: bool) -> Word {
        let ty = self.bool();
        self.declare(if value { Op::ConstantTrue } else { Op::ConstantFalse }, Some(ty), Vec::new())
    }

    pub fn decorate(&mut self, id: Word, decoration: Decoration, value: Option<Operand>) {
        let operands = [Operand::IdRef(id), decoration.into()].into_iter().chain(value).collect();
        self.module.annotations.push(Instruction::new(Op::Decorate, None, None, operands));
    }

    pub fn variable(&mut self, class: StorageClass, ty: Word, initializer: Option<Word>) -> Word {
        let (pointer, id) = (self.pointer(class, ty), self.id());
        let operands = [class.into()].into_iter().chain(initializer.map(Operand::IdRef)).collect();
        let variable = Instruction::new(Op::Variable, Some(pointer), Some(id), operands);
        if class == StorageClass::Function {
            self.variables.push(variable);
        } else {
            self.module.types_global_values.push(variable);
            self.interface.push(id);
        }
        id
    }

    pub fn execution_mode(&mut self, mode: ExecutionMode, literals: &[u32]) {
        let operands = [Operand::IdRef(MAIN), mode.into()].into_iter().chain(literals.iter().map(|&it| it.into()));
        self.module.execution_modes.push(Instruction::new(Op::ExecutionMode, None, None, operands.collect()));
    }

    pub fn begin(&mut self, label: Word) {
        let label = Some(Instruction::new(Op::Label, None, Some(label), Vec::new()));
        self.blocks.push(dr::Block { label, instructions: Vec::new() });
    }

    fn append(&mut self, instruction: Instruction) {
        self.blocks.last_mut().expect("there is a first block").instructions.push(instruction);
    }

    /// Writes an instruction that has no result.
    pub fn statement(&mut self, op: Op, operands: Vec<Operand>) {
        self.append(Instruction::new(op, None, None, operands));
    }

    pub fn instruction(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.id();
        self.append(Instruction::new(op, Some(ty), Some(id), operands));
        id
    }

    /// Writes an instruction whose operands are all ids.
    pub fn op(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        self.instruction(op, ty, ids(operands))
    }

    pub fn extended(&mut self, op: GlslStd450Op, ty: Word, operands: &[Word]) -> Word {
        let head = vec![Operand::IdRef(GLSL), Operand::LiteralExtInstInteger(op as u32)];
        self.instruction(Op::ExtInst, ty, [head, ids(operands)].concat())
    }

    pub fn lane(&mut self, ty: Word, vector: Word, index: u32) -> Word {
        self.instruction(Op::CompositeExtract, ty, vec![Operand::IdRef(vector), index.into()])
    }

    pub fn finish(mut self, name: &str) -> dr::Module {
        let void = self.declare(Op::TypeVoid, None, Vec::new());
        let signature = self.declare(Op::TypeFunction, None, ids(&[void]));
        let Self { mut module, capabilities, interface, variables, mut blocks, last_id, .. } = self;
        let plain = |op, operands| Instruction::new(op, None, None, operands);
        let mut header = dr::ModuleHeader::new(last_id + 1);
        header.set_version(1, 5);
        module.header = Some(header);
        module.capabilities = capabilities.iter().map(|&it| plain(Op::Capability, vec![it.into()])).collect();
        let extensions = [
            (Capability::WorkgroupMemoryExplicitLayoutKHR, "SPV_KHR_workgroup_memory_explicit_layout"),
            (Capability::AtomicFloat32AddEXT, "SPV_EXT_shader_atomic_float_add"),
        ];
        let needed = extensions.into_iter().filter(|(capability, _)| capabilities.contains(capability));
        module.extensions = needed.map(|(_, name)| plain(Op::Extension, vec![name.into()])).collect();
        module.ext_inst_imports.push(Instruction::new(
            Op::ExtInstImport,
            None,
            Some(GLSL),
            vec!["GLSL.std.450".into()],
        ));
        let is_vulkan = capabilities.contains(&Capability::VulkanMemoryModel);
        let model = if is_vulkan { MemoryModel::Vulkan } else { MemoryModel::GLSL450 };
        let addressing = AddressingModel::PhysicalStorageBuffer64;
        module.memory_model = Some(plain(Op::MemoryModel, vec![addressing.into(), model.into()]));
        let head = vec![ExecutionModel::GLCompute.into(), Operand::IdRef(MAIN), name.into()];
        module.entry_points.push(plain(Op::EntryPoint, [head, ids(&interface)].concat()));

        blocks[0].instructions.splice(0..0, variables);
        let operands = vec![FunctionControl::NONE.into(), Operand::IdRef(signature)];
        let def = Some(Instruction::new(Op::Function, Some(void), Some(MAIN), operands));
        let end = Some(plain(Op::FunctionEnd, Vec::new()));
        module.functions.push(dr::Function { def, end, parameters: Vec::new(), blocks });
        module
    }
}
