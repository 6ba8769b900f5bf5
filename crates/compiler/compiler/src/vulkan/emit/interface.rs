//! What a shader gets from outside its function: its ids, push constants, textures and memory.

use std::collections::HashMap;

use ferrocl_abi::vulkan::{ITEMS_ID, LOCAL_ARGUMENT_BYTES_ID, VulkanNeeds};
use ferrocl_llvm::Value;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, Dim, ExecutionMode, ImageFormat, ImageOperands, Op, StorageClass, Word};

use super::assembler::{Assembler, ids};

pub struct Interface {
    /// Of the work-group as OpenCL sees it.
    sides: [Word; 3],
    /// Vulkan does not say how invocations form subgroups. In a single row, every GPU takes them in their order.
    is_one_row: bool,
    push_constants: Option<Word>,
    local_argument_bytes: Option<Word>,
    built_ins: HashMap<BuiltIn, Word>,
    /// By set and binding.
    textures: HashMap<(u32, u32), Word>,
    /// By pool and type of element.
    pub arrays: HashMap<(Value, Word), Word>,
    /// The types of pointers to global memory, by the type that they lead to and its decoration.
    pub references: HashMap<(Word, Option<Decoration>), Word>,
}

fn specialization_constant(out: &mut Assembler, id: u32, default: u32) -> Word {
    let word = out.int(32);
    let constant = out.declare_new(Op::SpecConstant, Some(word), vec![default.into()]);
    out.decorate(constant, Decoration::SpecId, Some(id.into()));
    constant
}

impl Interface {
    pub fn new(out: &mut Assembler, fixed_size: Option<[u32; 3]>, needs: &VulkanNeeds) -> Self {
        let (word, is_one_row) = (out.int(32), needs.uses_sub_groups);
        let sides = match fixed_size {
            Some([x, y, z]) => {
                let items = x.saturating_mul(y).saturating_mul(z);
                out.execution_mode(ExecutionMode::LocalSize, &if is_one_row { [items, 1, 1] } else { [x, y, z] });
                [x, y, z].map(|side| out.word(side))
            }
            None => {
                let (sides, one) = ([0, 1, 2].map(|id| specialization_constant(out, id, 1)), out.word(1));
                let size = if is_one_row { [specialization_constant(out, ITEMS_ID, 1), one, one] } else { sides };
                let triple = out.vector(word, 3);
                let size = out.declare_new(Op::SpecConstantComposite, Some(triple), ids(&size));
                out.decorate(size, Decoration::BuiltIn, Some(BuiltIn::WorkgroupSize.into()));
                out.execution_mode(ExecutionMode::LocalSize, &[1; 3]);
                sides
            }
        };
        let members: Vec<_> = (0..needs.pushed.len() as u32).map(|slot| (word, 4 * slot)).collect();
        let push_constants = (!members.is_empty()).then(|| {
            let block = out.block(&members, None);
            out.variable(StorageClass::PushConstant, block, None)
        });
        let (built_ins, textures, arrays, references) = Default::default();
        Self { sides, is_one_row, push_constants, local_argument_bytes: None, built_ins, textures, arrays, references }
    }

    pub fn pushed(&self, out: &mut Assembler, slot: u32) -> Word {
        let (word, slot) = (out.int(32), out.word(slot));
        let pointer = out.pointer(StorageClass::PushConstant, word);
        let address = out.op(Op::AccessChain, pointer, &[self.push_constants.expect("a word is pushed"), slot]);
        out.op(Op::Load, word, &[address])
    }

    /// The length of an array that the local arguments follow. It is at least one, since they may all be empty.
    pub fn extended_length(&mut self, out: &mut Assembler, own: Word, element_bytes: u32) -> Word {
        let bytes = *self
            .local_argument_bytes
            .get_or_insert_with(|| specialization_constant(out, LOCAL_ARGUMENT_BYTES_ID, 128));
        let (word, bool, [zero, one, size]) = (out.int(32), out.bool(), [0, 1, element_bytes].map(|it| out.word(it)));
        let mut compute = |op, ty, operands: &[Word]| {
            let operands = [vec![Operand::LiteralSpecConstantOpInteger(op)], ids(operands)].concat();
            out.declare_new(Op::SpecConstantOp, Some(ty), operands)
        };
        let further = compute(Op::UDiv, word, &[bytes, size]);
        let length = compute(Op::IAdd, word, &[own, further]);
        let is_empty = compute(Op::IEqual, bool, &[length, zero]);
        compute(Op::Select, word, &[is_empty, one, length])
    }

    pub fn built_in(&mut self, out: &mut Assembler, built_in: BuiltIn, ty: Word) -> Word {
        let variable = *self.built_ins.entry(built_in).or_insert_with(|| {
            let variable = out.variable(StorageClass::Input, ty, None);
            out.decorate(variable, Decoration::BuiltIn, Some(built_in.into()));
            variable
        });
        out.op(Op::Load, ty, &[variable])
    }

    /// One of the registers of `cl/gpu/work_item.cl`, such as `thread_x`.
    pub fn id(&mut self, out: &mut Assembler, name: &str) -> Option<Word> {
        let (register, axis) = name.split_once('_')?;
        let (word, axis) = (out.int(32), ["x", "y", "z"].iter().position(|&own| own == axis)?);
        let built_in = match register {
            "threads" => return Some(self.sides[axis]),
            "thread" if self.is_one_row => {
                let index = self.built_in(out, BuiltIn::LocalInvocationIndex, word);
                let beyond = self.sides[..axis].iter().fold(index, |rest, &side| out.op(Op::UDiv, word, &[rest, side]));
                return Some(out.op(Op::UMod, word, &[beyond, self.sides[axis]]));
            }
            "thread" => BuiltIn::LocalInvocationId,
            "block" => BuiltIn::WorkgroupId,
            _ => return None,
        };
        let triple = out.vector(word, 3);
        let all = self.built_in(out, built_in, triple);
        Some(out.lane(word, all, axis as u32))
    }

    /// Filters the image of an argument. It gets a descriptor set when it is first met.
    pub fn sample(
        &mut self,
        out: &mut Assembler,
        needs: &mut VulkanNeeds,
        argument: u32,
        wrap: u32,
        at: [Word; 2],
    ) -> Word {
        let set = needs.textures.iter().position(|&known| known == argument).unwrap_or_else(|| {
            needs.textures.push(argument);
            needs.textures.len() - 1
        }) as u32;
        let float = out.float(32);
        let [depth, is_array, is_multisampled, is_sampled] = [0_u32, 0, 0, 1].map(Operand::from);
        let (shape, format) = (Dim::Dim2D.into(), ImageFormat::Unknown.into());
        let operands = vec![Operand::IdRef(float), shape, depth, is_array, is_multisampled, is_sampled, format];
        let image = out.declare(Op::TypeImage, None, operands);
        let sampled = out.declare(Op::TypeSampledImage, None, ids(&[image]));
        let variable = *self.textures.entry((set, wrap)).or_insert_with(|| {
            let variable = out.variable(StorageClass::UniformConstant, sampled, None);
            out.decorate(variable, Decoration::DescriptorSet, Some(set.into()));
            out.decorate(variable, Decoration::Binding, Some(wrap.into()));
            variable
        });
        let ([pair, texel], level) = ([2, 4].map(|length| out.vector(float, length)), out.constant(float, 32, 0));
        let (texture, position) = (out.op(Op::Load, sampled, &[variable]), out.op(Op::CompositeConstruct, pair, &at));
        let operands = [ids(&[texture, position]), vec![ImageOperands::LOD.into(), Operand::IdRef(level)]].concat();
        out.instruction(Op::ImageSampleExplicitLod, texel, operands)
    }
}
