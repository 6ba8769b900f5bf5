//! Blocks, branches and phis.
//!
//! Blocks are translated as branches reach them, so a definition comes before its uses whatever their order in the
//! module, and unreachable blocks are dropped. Phis come last, when all values and edges are known.

use std::collections::HashMap;
use std::fmt::Write;

use spirv::Op;

use super::Translator;
use super::constants::fitting;
use super::value::{Value, list};
use crate::Result;
use crate::binary::{Id, Instruction};

struct Block<'a, 'b> {
    label: Id,
    instructions: &'b [Instruction<'a>],
    /// The predecessors, each with the number of its edges.
    edges: HashMap<Id, usize>,
    phis: Vec<(Value, Instruction<'a>)>,
    code: Option<String>,
}

impl Translator<'_> {
    /// The text of the blocks, after a branch to the first.
    pub fn blocks_of(&mut self, code: &[Instruction]) -> Result<String> {
        let mut blocks = split(code)?;
        let indices: HashMap<_, _> = blocks.iter().enumerate().map(|(index, block)| (block.label, index)).collect();
        let mut pending = vec![0];
        while let Some(index) = pending.pop() {
            if blocks[index].code.is_some() {
                continue;
            }
            let from = blocks[index].label;
            for target in self.block(&mut blocks[index])? {
                let &index =
                    indices.get(&target).ok_or_else(|| invalid!("%{from} branches to %{target}, which is no block"))?;
                *blocks[index].edges.entry(from).or_default() += 1;
                pending.push(index);
            }
        }
        let mut text = format!("br label %b{}\n", blocks[0].label);
        for block in &blocks {
            let Some(code) = &block.code else { continue };
            for (result, instruction) in &block.phis {
                instruction.read(|instruction| self.phi(result, instruction, &block.edges))?;
            }
            _ = write!(text, "b{}:\n{}{code}", block.label, std::mem::take(&mut self.body()?.code));
        }
        Ok(text)
    }

    /// Returns the targets of its edges.
    fn block(&mut self, block: &mut Block<'_, '_>) -> Result<Vec<Id>> {
        let (last, others) = block.instructions.split_last().ok_or_else(|| invalid!("%{} is empty", block.label))?;
        for instruction in others {
            instruction.read(|instruction| {
                if instruction.op != Op::Phi {
                    return self.instruction(instruction);
                }
                let (ty, id) = (self.types.get(instruction.word()?)?, instruction.word()?);
                let result = self.body()?.register(ty);
                block.phis.push((result.clone(), *instruction));
                self.define(id, result)
            })?;
        }
        let targets = last.read(|instruction| self.terminator(instruction))?;
        block.code = Some(std::mem::take(&mut self.body()?.code));
        Ok(targets)
    }

    fn terminator(&mut self, instruction: &mut Instruction) -> Result<Vec<Id>> {
        let (line, targets) = match instruction.op {
            Op::Return => ("ret void".to_owned(), Vec::new()),
            Op::ReturnValue => (format!("ret {}", self.operand(instruction)?), Vec::new()),
            Op::Unreachable => ("unreachable".to_owned(), Vec::new()),
            Op::Branch => {
                let target = instruction.word()?;
                (format!("br label %b{target}"), vec![target])
            }
            Op::BranchConditional => {
                let (condition, [chosen, other]) = (self.operand(instruction)?, instruction.words()?);
                (format!("br {condition}, label %b{chosen}, label %b{other}"), vec![chosen, other])
            }
            Op::Switch => self.switch(instruction)?,
            _ => return Err(invalid!("a block must end with a branch or a return")),
        };
        self.write(format_args!("{line}"))?;
        Ok(targets)
    }

    fn switch(&mut self, instruction: &mut Instruction) -> Result<(String, Vec<Id>)> {
        let (selector, default) = (self.operand(instruction)?, instruction.word()?);
        let ty = selector.number()?;
        let (mut line, mut targets) = (format!("switch {selector}, label %b{default} ["), vec![default]);
        while !instruction.is_finished() {
            let (case, target) = (Value::bits(ty, instruction.literal(ty.bits)?), instruction.word()?);
            _ = write!(line, " {case}, label %b{target}");
            targets.push(target);
        }
        Ok((line + " ]", targets))
    }

    /// IR lists a value for each edge, and SPIR-V one for each predecessor.
    fn phi(&mut self, result: &Value, instruction: &mut Instruction, edges: &HashMap<Id, usize>) -> Result<()> {
        let mut incoming = HashMap::new();
        let mut entries = Vec::new();
        while !instruction.is_finished() {
            let [value, from] = instruction.words()?;
            if let (Some(&count), None) = (edges.get(&from), incoming.insert(from, value)) {
                for _ in 0..count {
                    entries.push(format!("[{}, %b{from}]", fitting(self.value(value)?, result.ty)?.bare()));
                }
            }
        }
        self.write(format_args!("{} = phi {} {}", result.bare(), result.ty, list(entries)))
    }
}

fn split<'a, 'b>(code: &'b [Instruction<'a>]) -> Result<Vec<Block<'a, 'b>>> {
    let block = |run: &'b [Instruction<'a>]| {
        let label = run[0].read(|first| match first.op {
            Op::Label => first.word(),
            _ => Err(invalid!("a function's code must start with a label")),
        })?;
        Ok(Block { label, instructions: &run[1..], edges: HashMap::new(), phis: Vec::new(), code: None })
    };
    code.chunk_by(|_, next| next.op != Op::Label).map(block).collect()
}
