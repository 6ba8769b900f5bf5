//! Interleaved access groups, which coalesce memory accesses.
//!
//! For each plan, this groups the loads or the stores of a block that lie side by side, such as the components of a
//! `float4`, and finds how each group's lanes lie in memory: uniform, strided or scattered. Widening moves a group as
//! one. So the loads of `a[2 * i]` and `a[2 * i + 1]` are one group with a stride of 2 elements, and become two vector
//! loads and two shuffles where each alone would be a gather.
//!
//! A group's loads all happen at the first and its stores at the last, so it never reaches across an access that may
//! alias.
//!
//! Work-items that each walk a row are scattered, and move 16 bytes at a time, which are transposed in registers. With
//! 16 lanes they move whole lines if the rows lie a multiple of 512 bytes apart, and so compete for the same sets of
//! the cache.

use ferrocl_llvm::{Block, Opcode, Place, Type, Value, pipeline};
use rustc_hash::FxHashMap;

use super::Body;
use super::address::{Address, object_of};
use super::effect::{Effect, datum_of, effect, pointer_of};
use super::shape::{Shape, Shapes};
use super::stride::Stride;
use crate::gang::Gang;

/// Beyond this many elements from lane to lane, whole vectors hold too little that is wanted.
const LONGEST_STRIDE: i64 = 8;
/// What a scattered lane usually moves at once: the smallest vector register.
pub const CHUNK_BYTES: i64 = 16;
pub const LINE_BYTES: i64 = 64;
/// Rows that lie a multiple of this apart compete for a few sets of the cache.
const CONFLICTING_STRIDE: i64 = 512;
/// So many lanes evict each other's lines before a second visit, and come with the registers to take lines whole.
const CONFLICTING_LANES: u32 = 16;
/// Keeps the time for a long block linear.
const MOST_OPEN_FAMILIES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// All lanes of a row have one address.
    Uniform,
    /// Each lane lies this many elements after the one before.
    Strided(i64),
    Scattered,
}

pub struct AccessGroup {
    /// The loads or the stores, each with its distance from the first in elements.
    pub members: Vec<(Value, usize)>,
    pub address: Address,
    /// The constant part of the first member's address.
    pub offset: i64,
    /// The bytes of an element.
    pub size: i64,
    /// The shape of the address, with its stride in bytes.
    pub shape: Shape,
    /// Holds for certain if the stride is exact, and must otherwise be tested.
    pub pattern: Pattern,
    /// The most bytes that a scattered lane moves at once.
    pub chunk_bytes: i64,
}

impl AccessGroup {
    pub fn is_store(&self) -> bool {
        self.members[0].0.is(Opcode::LLVMStore)
    }

    /// What each lane moves.
    pub fn bytes(&self) -> i64 {
        self.size * self.members.len() as i64
    }

    /// Whether the pattern is only likely, so that a test at run time must confirm it.
    pub fn needs_test(&self) -> bool {
        self.pattern != Pattern::Scattered && !self.shape.stride.is_exact()
    }
}

#[derive(Default)]
pub struct Accesses {
    /// Each access group under the member at which it is carried out: the first load or the last store.
    pub groups: FxHashMap<Value, AccessGroup>,
    /// That member, for each member of any access group.
    pub leaders: FxHashMap<Value, Value>,
}

/// Accesses whose addresses differ by constants.
struct Family {
    address: Address,
    object: Option<Value>,
    is_store: bool,
    size: i64,
    members: Vec<(Value, i64)>,
}

/// Whether a vector of this type lies in memory as an array does.
pub fn is_element(ty: Type) -> bool {
    ty.is_scalar() && matches!(ty.bits(), 8 | 16 | 32 | 64)
}

/// Whether such vectors lie in an array with no gaps.
pub fn is_whole_element(ty: Type) -> bool {
    ty.is_vector() && is_element(ty.element()) && ty.length().is_power_of_two() && ty.length() <= 16
}

impl Accesses {
    pub fn new(body: &Body, shapes: &Shapes, gang: Gang) -> Self {
        let mut accesses = Self::default();
        for (_, block) in body.cfg.blocks() {
            accesses.scan(block, body, shapes, gang);
        }
        accesses
    }

    fn scan(&mut self, block: Block, body: &Body, shapes: &Shapes, gang: Gang) {
        let groups_accesses = pipeline::allows("group-accesses");
        // The families that later accesses may still join.
        let mut open: Vec<Family> = Vec::new();
        for instruction in block.instructions() {
            let is_store = match effect(instruction) {
                Effect::Load => false,
                Effect::Store => true,
                Effect::Other => {
                    for family in open.drain(..) {
                        self.close(family, body, shapes, gang);
                    }
                    continue;
                }
                _ => continue,
            };
            let (pointer, ty) = (pointer_of(instruction), datum_of(instruction).ty());
            let (object, size) = (object_of(pointer), i64::from(ty.bits() / 8));
            let is_whole = gang.keeps_vectors && is_whole_element(ty);
            let is_vector_access = (is_element(ty) || is_whole) && shapes.stride(pointer) != Stride::UNIFORM;
            let address = is_vector_access.then(|| Address::of(pointer, body, shapes));
            let is_ungrouped = instruction.is_volatile() || is_whole || !groups_accesses;
            let admits = |family: &Family| {
                address.as_ref().is_some_and(|(address, offset)| {
                    let is_apart = |&(_, other): &(Value, i64)| other.abs_diff(*offset) >= size as u64;
                    (family.is_store, family.size, &family.address) == (is_store, size, address)
                        && family.members.iter().all(is_apart)
                })
            };
            let conflicts = |family: &Family| (is_store || family.is_store) && may_overlap(object, family.object);
            let is_crowded = open.len() > MOST_OPEN_FAMILIES;
            for family in
                open.extract_if(.., |family| is_ungrouped || is_crowded || (conflicts(family) && !admits(family)))
            {
                self.close(family, body, shapes, gang);
            }
            let known = open.iter().position(admits);
            let Some((address, offset)) = address else { continue };
            let family = Family { address, object, is_store, size, members: vec![(instruction, offset)] };
            match known {
                Some(index) => open[index].members.push((instruction, offset)),
                None if is_ungrouped => self.close(family, body, shapes, gang),
                None => open.push(family),
            }
        }
        for family in open {
            self.close(family, body, shapes, gang);
        }
    }

    /// Cuts a family into access groups.
    fn close(&mut self, mut family: Family, body: &Body, shapes: &Shapes, gang: Gang) {
        let (shape, size) = (family.address.shape(shapes), family.size);
        let pattern = match shape.stride.amount() {
            Some(0) => Pattern::Uniform,
            Some(stride) if stride % size == 0 && (-LONGEST_STRIDE..=LONGEST_STRIDE).contains(&(stride / size)) => {
                Pattern::Strided(stride / size)
            }
            _ => Pattern::Scattered,
        };
        let is_conflicting =
            shape.stride.is_exact() && shape.stride.amount().is_some_and(|stride| stride % CONFLICTING_STRIDE == 0);
        let chunk_bytes = if is_conflicting && gang.lanes >= CONFLICTING_LANES { LINE_BYTES } else { CHUNK_BYTES };
        family.members.sort_by_key(|&(_, offset)| offset);
        let mut rest = &family.members[..];
        while let Some(&(_, start)) = rest.first() {
            let belongs = |(index, &(_, offset)): (usize, &(Value, i64))| {
                let distance = offset.wrapping_sub(start);
                match pattern {
                    Pattern::Uniform => index == 0,
                    Pattern::Strided(stride) => distance % size == 0 && (0..stride.abs()).contains(&(distance / size)),
                    Pattern::Scattered => distance == index as i64 * size && distance < chunk_bytes,
                }
            };
            let (taken, left) = rest.split_at(rest.iter().enumerate().take_while(|&member| belongs(member)).count());
            rest = left;
            let members: Vec<_> =
                taken.iter().map(|&(access, offset)| (access, ((offset - start) / size) as usize)).collect();
            let order = |access: &Value| body.position(*access) as i64 * if family.is_store { -1 } else { 1 };
            let leader =
                members.iter().map(|&(access, _)| access).min_by_key(order).expect("an access group has a member");
            self.leaders.extend(members.iter().map(|&(access, _)| (access, leader)));
            self.groups.insert(
                leader,
                AccessGroup {
                    members,
                    address: family.address.clone(),
                    offset: start,
                    size,
                    shape,
                    pattern,
                    chunk_bytes,
                },
            );
        }
    }
}

/// Whether two objects may share memory. `None` is an object that is not known.
pub fn may_overlap(first: Option<Value>, second: Option<Value>) -> bool {
    let (Some(first), Some(second)) = (first, second) else { return true };
    first == second || !(stands_apart(first) || stands_apart(second))
}

/// Whether no store through another object can change this one.
pub fn stands_apart(object: Value) -> bool {
    if object.is_variable() {
        return object.is_read_only();
    }
    let function = object.parent_function();
    let index = function.parameters().iter().position(|&parameter| parameter == object);
    index.is_some_and(|index| function.has_attribute(Place::Parameter(index as u32), "noalias"))
}
