//! Splits each vector, aggregate and wide integer into scalar *parts*.
//!
//! SPIR-V has no vectors of 8 or 16, and GPUs compute with scalars anyway. Loads and stores are cut into the
//! [shapes](super::accesses) that GPUs have, and their bits regrouped.

use std::collections::HashMap;

use ferrocl_llvm::{Builder, Opcode, Type, Value};
use ferrocl_spmd::{Cfg, put_in_normal_form};

use super::bits::{lanes, repack};
use super::{accesses, wide};

fn is_split(ty: Type) -> bool {
    ty.is_vector() || ty.is_struct() || ty.is_array() || wide::is_wide(ty)
}

pub fn part_types(ty: Type) -> Vec<Type> {
    match ty {
        _ if wide::is_wide(ty) => wide::limb_types(ty),
        _ if is_split(ty) => (0..ty.length() as u32).flat_map(|index| part_types(ty.member(index))).collect(),
        _ => vec![ty],
    }
}

pub fn run(function: Value) {
    function.optimize("unreachableblockelim");
    put_in_normal_form(function);
    let mut splitter = Splitter::default();
    let mut replaced = Vec::new();
    // In this order, each value is met before all its users but phis.
    for at in Cfg::new(function).instructions().collect::<Vec<_>>() {
        let Some(parts) = splitter.split(at) else { continue };
        if is_split(at.ty()) {
            splitter.parts.insert(at, parts);
        } else if let [only] = parts[..] {
            at.replace_uses(only);
        }
        replaced.push(at);
    }
    for &phi in replaced.iter().filter(|at| at.is(Opcode::LLVMPHI)) {
        for (value, from) in phi.incoming() {
            for (own, part) in splitter.parts[&phi].iter().zip(splitter.parts_of(value)) {
                own.add_incoming(part, from);
            }
        }
    }
    for &at in replaced.iter().filter(|at| at.is_used()) {
        at.replace_uses(at.ty().poison());
    }
    replaced.into_iter().for_each(Value::erase);
    function.optimize("instsimplify,early-cse,adce");
}

#[derive(Default)]
struct Splitter {
    parts: HashMap<Value, Vec<Value>>,
}

impl Splitter {
    fn parts_of(&self, value: Value) -> Vec<Value> {
        let ty = value.ty();
        if !is_split(ty) {
            return vec![value];
        }
        if let Some(parts) = self.parts.get(&value) {
            return parts.clone();
        }
        if wide::is_wide(ty) {
            let folder = value.context().builder();
            let limb = |(index, limb)| folder.resize(folder.lshr(value, ty.constant(64 * index)), limb, false);
            return (0_i64..).zip(wide::limb_types(ty)).map(limb).collect();
        }
        let member = |index| self.parts_of(value.member(index).expect("only a constant has no parts yet"));
        (0..ty.length() as u32).flat_map(member).collect()
    }

    /// Writes what stands for an instruction, and gives the parts of its value. None if it stays.
    fn split(&mut self, at: Value) -> Option<Vec<Value>> {
        use Opcode::*;
        let opcode = at.opcode()?;
        let is_access = matches!(opcode, LLVMLoad | LLVMStore) && !at.is_atomic();
        if !(is_access || is_split(at.ty()) || at.operands().any(|operand| is_split(operand.ty()))) {
            return None;
        }
        let (builder, operand) = (Builder::before(at), |index| self.parts_of(at.operand(index)));
        Some(match opcode {
            LLVMPHI => part_types(at.ty()).into_iter().map(|ty| builder.phi(ty, &[])).collect(),
            LLVMLoad => accesses::load(at),
            LLVMStore => {
                accesses::store(at, &operand(0));
                Vec::new()
            }
            LLVMBitCast => repack(&builder, &operand(0), &part_types(at.ty())),
            LLVMExtractValue => operand(0)[member_start(at)..][..part_types(at.ty()).len()].to_vec(),
            LLVMInsertValue => {
                let (mut all, member) = (operand(0), operand(1));
                all[member_start(at)..][..member.len()].copy_from_slice(&member);
                all
            }
            LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector => self.move_lanes(&builder, at),
            LLVMFreeze => operand(0).into_iter().map(|part| builder.freeze(part)).collect(),
            LLVMSelect => {
                let (conditions, pairs) = (operand(0), operand(1).into_iter().zip(operand(2)));
                let each = (pairs.len() / conditions.len()).max(1);
                pairs.enumerate().map(|(index, (yes, no))| builder.select(conditions[index / each], yes, no)).collect()
            }
            // An instruction of SPIR-V that gives a vector.
            LLVMCall => {
                if at.ty().is_vector() {
                    self.parts.insert(at, lanes(&Builder::before(at.next()?), at));
                }
                return None;
            }
            LLVMAtomicCmpXchg => {
                let builder = Builder::before(at.next()?);
                self.parts.insert(at, vec![builder.member(at, 0), builder.member(at, 1)]);
                return None;
            }
            _ => self.by_lanes(&builder, at)?,
        })
    }

    fn move_lanes(&self, builder: &Builder, at: Value) -> Vec<Value> {
        let (vector, types) = (self.parts_of(at.operand(0)), part_types(at.operand(0).ty().element()));
        let unset = || types.iter().map(|ty| ty.poison()).collect::<Vec<_>>();
        if at.is(Opcode::LLVMShuffleVector) {
            let both = [vector, self.parts_of(at.operand(1))].concat();
            let lane = |index| usize::try_from(index).ok().and_then(|index| both.chunks(types.len()).nth(index));
            return at
                .shuffle_indices()
                .into_iter()
                .flat_map(|at| lane(at).map_or_else(unset, <[_]>::to_vec))
                .collect();
        }
        let index = self.parts_of(at.operand(at.operand_count() - 1))[0];
        let index = builder.resize(index, builder.context().int(32), false);
        let choose = |lane: usize, yes: &[Value], no: &[Value]| -> Vec<_> {
            let is_chosen = builder.equal(index, index.ty().constant(lane as i64));
            match is_chosen.as_unsigned() {
                Some(0) => no.to_vec(),
                Some(_) => yes.to_vec(),
                None => yes.iter().zip(no).map(|(&yes, &no)| builder.select(is_chosen, yes, no)).collect(),
            }
        };
        let lanes = vector.chunks(types.len()).enumerate();
        if at.is(Opcode::LLVMExtractElement) {
            return lanes.fold(unset(), |others, (lane, own)| choose(lane, own, &others));
        }
        let inserted = self.parts_of(at.operand(1));
        lanes.flat_map(|(lane, own)| choose(lane, &inserted, own)).collect()
    }

    fn by_lanes(&self, builder: &Builder, at: Value) -> Option<Vec<Value>> {
        let count = if at.ty().is_vector() { at.ty().length() as usize } else { 1 };
        let operands: Vec<_> = at.operands().map(|it| (self.parts_of(it), it.ty().is_vector())).collect();
        let (types, mut parts) = (part_types(at.ty().scalar()), Vec::new());
        for lane in 0..count {
            let own = operands.iter().map(|(parts, is_vector)| match is_vector {
                true => &parts[lane * parts.len() / count..][..parts.len() / count],
                false => &parts[..],
            });
            let own: Vec<_> = own.collect();
            if types.len() > 1 || own.iter().any(|parts| parts.len() > 1) {
                parts.extend(wide::apply(builder, at, &own, &types)?);
            } else {
                parts.push(on_scalars(builder, at, &own.concat(), types[0])?);
            }
        }
        Some(parts)
    }
}

/// Where the parts of the member that an `extractvalue` or `insertvalue` names begin.
fn member_start(at: Value) -> usize {
    let (mut ty, mut start) = (at.operand(0).ty(), 0);
    for index in at.member_path() {
        start += (0..index).map(|earlier| part_types(ty.member(earlier)).len()).sum::<usize>();
        ty = ty.member(index);
    }
    start
}

fn on_scalars(builder: &Builder, at: Value, x: &[Value], ty: Type) -> Option<Value> {
    use Opcode::*;
    Some(match (at.opcode()?, x) {
        (LLVMICmp, &[left, right]) => builder.compare(at.int_predicate(), left, right),
        (LLVMFCmp, &[left, right]) => builder.compare_floats(at.float_predicate(), left, right),
        (LLVMGetElementPtr, _) => builder.gep(at.indexed_type(), x[0], &x[1..]),
        (LLVMFNeg, &[value]) => builder.fneg(value),
        (opcode, &[value]) => builder.cast(opcode, value, ty),
        (opcode, &[left, right]) => builder.binary(opcode, left, right),
        _ => return None,
    })
}
