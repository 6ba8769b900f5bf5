//! Places private and local objects in *pools*, which are typed arrays, and turns each access into one by an index.
//!
//! A pool that is used at one type has that type, so the GPU's compiler can keep it in registers or read it as it would
//! any shader's array. Otherwise it is made of words. With `VK_KHR_workgroup_memory_explicit_layout`, local memory that
//! is used at several types is instead one block with a view for each.
//!
//! ```text
//! %p = getelementptr [16 x float], ptr addrspace(3) @tile, i64 %y, i64 %x
//! load float, ptr addrspace(3) %p          load float, ptr @__spirv_local_element(@local, 16 * y + x)
//! ```

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use ferrocl_abi::vulkan::{Abilities, Profile};
use ferrocl_llvm::{Builder, Module, Opcode, Type, Value};

use super::access::{Access, Kind};
use super::addresses::{Term, terms};
use super::cells::Cells;
use super::origins::Origins;
use super::{Locals, Space};
use crate::gpu::calls;
use crate::native;
use crate::portable::LOCAL;
use crate::vulkan::legalize::bits::as_integer;

/// Each gives the address of an element of an array, whose type is that of the access which follows.
const ELEMENTS: [&str; 2] = ["__spirv_local_element", "__spirv_private_element"];
/// Where the first object of a space lies, so that a pointer some way before it keeps its tag.
const FIRST_ADDRESS: u64 = 1 << 30;
const MOST_PRIVATE_BYTES: u64 = 1 << 28;

/// The space of the pool, if a pointer is to an element of one.
pub fn element_of(pointer: Value) -> Option<Space> {
    Space::ALL.into_iter().find(|&space| calls(pointer, ELEMENTS[space as usize]))
}

struct Pool {
    space: Space,
    objects: Vec<Value>,
    accesses: Vec<Value>,
}

pub fn place(function: Value, profile: &Profile) -> Result<Locals, String> {
    let (module, abilities) = (function.module(), profile.abilities);
    native::expand_constant_users(&module.variables());
    let mut pools = find(function);
    let is_mixed = |pool: &Pool| pool.space == Space::Local && pool.only_type(abilities).is_none();
    let is_explicit = abilities.contains(Abilities::EXPLICIT_LAYOUT) && pools.iter().any(is_mixed);
    if is_explicit {
        let mut all = Pool { space: Space::Local, objects: Vec::new(), accesses: Vec::new() };
        for pool in pools.extract_if(.., |pool| pool.space == Space::Local) {
            all.objects.extend(pool.objects);
            all.accesses.extend(pool.accesses);
        }
        pools.push(all);
    }
    // The local arguments have no end, so they come last.
    pools.sort_by_key(|pool| pool.objects.iter().any(|&object| is_arguments(object)));

    let (mut locals, mut ends, mut addresses) =
        (Locals { is_explicit, ..Locals::default() }, [FIRST_ADDRESS; 2], Vec::new());
    for mut pool in pools {
        let (offsets, bytes) = pool.lay_out(module);
        let start = ends[pool.space as usize].next_multiple_of(alignment(module, pool.objects[0]).max(128));
        ends[pool.space as usize] = start + bytes;
        if ends[Space::Private as usize] - FIRST_ADDRESS > MOST_PRIVATE_BYTES {
            return Err(format!("the private arrays are over the limit of {} MiB", MOST_PRIVATE_BYTES >> 20));
        }
        let address = |offset| pool.space.tag() << Space::TAG_SHIFT | (start + offset) as i64;
        addresses.extend(pool.objects.iter().map(|&object| (object, address(offsets[&object]))));
        if pool.accesses.is_empty() {
            continue;
        }
        let has_views = is_explicit && pool.space == Space::Local;
        let cell = if has_views { module.context().int(32).vector(4) } else { pool.cell_type(abilities) };
        let ty = cell.array(bytes.div_ceil(module.size_of(cell)));
        let array = match pool.space {
            Space::Local => module.add_variable("local", ty, LOCAL),
            Space::Private => Builder::before(function.entry().after_phis()).alloca(ty),
        };
        let is_extended = pool.objects.iter().any(|&object| is_arguments(object));
        if pool.space == Space::Local {
            locals.bytes += module.size_of(ty);
            locals.extended = is_extended.then_some(array);
        }
        let mut indexer = Indexer { offsets, start, known: HashMap::new() };
        for &at in &pool.accesses {
            let access = Access::of(at).expect("it was an access");
            indexer.rewrite(at, access, (array, pool.space), if has_views { view(&access, abilities) } else { cell });
        }
    }
    if locals.bytes > profile.local_memory_bytes.into() {
        return Err(format!(
            "{} bytes of local memory are over the GPU's {}",
            locals.bytes, profile.local_memory_bytes
        ));
    }
    let (context, folder) = (module.context(), module.context().builder());
    for (object, address) in addresses {
        object.replace_and_erase(folder.cast(Opcode::LLVMIntToPtr, context.i64(address), object.ty()));
    }
    function.optimize("adce");
    Ok(locals)
}

fn find(function: Value) -> Vec<Pool> {
    let (origins, mut pools) = (Origins::new(function), BTreeMap::new());
    for (object, space, class) in origins.objects() {
        pools.entry(class).or_insert(Pool { space, objects: Vec::new(), accesses: Vec::new() }).objects.push(object);
    }
    for at in function.instructions() {
        let class = Access::of(at).and_then(|access| origins.of(access.pointer).classes.into_iter().flatten().next());
        if let Some(pool) = class.and_then(|class| pools.get_mut(&class)) {
            pool.accesses.push(at);
        }
    }
    pools.into_values().collect()
}

fn is_arguments(object: Value) -> bool {
    object.is_variable() && object.is_declaration()
}

fn content(object: Value) -> Type {
    if object.is_variable() {
        return object.content_type();
    }
    object.allocated_type().array(object.operand(0).as_unsigned().expect("no array has a variable length"))
}

fn alignment(module: Module, object: Value) -> u64 {
    object.alignment().max(module.alignment_of(content(object))).into()
}

fn has_type(ty: Type, abilities: Abilities) -> bool {
    match ty.bits() {
        8 => abilities.contains(Abilities::INT8),
        16 => abilities.contains(Abilities::INT16),
        _ => true,
    }
}

/// Which of several types of one size a pool takes: an integer before a float. A constant, such as the zeros of an
/// initializer, says nothing.
fn rank(access: &Access) -> (bool, bool) {
    (matches!(access.kind, Kind::Store(value) if value.is_constant()), access.ty().scalar().is_float())
}

/// The type as which an access sees a block of local memory.
fn view(access: &Access, abilities: Abilities) -> Type {
    let ty = access.ty();
    if ty.bits() >= 32 || has_type(ty, abilities) && access.atomic.is_none() { ty } else { ty.context().int(32) }
}

impl Pool {
    /// Gives the offset of each object, and the size without the local arguments.
    fn lay_out(&mut self, module: Module) -> (HashMap<Value, u64>, u64) {
        self.objects.sort_by_key(|&object| (is_arguments(object), Reverse(alignment(module, object))));
        let (mut offsets, mut end) = (HashMap::new(), 0_u64);
        for &object in &self.objects {
            let offset = end.next_multiple_of(alignment(module, object));
            offsets.insert(object, offset);
            end = offset + module.size_of(content(object)).max(u64::from(!is_arguments(object)));
        }
        (offsets, end)
    }

    fn all(&self) -> impl Iterator<Item = Access> {
        self.accesses.iter().filter_map(|&at| Access::of(at))
    }

    fn atomics(&self) -> impl Iterator<Item = Access> {
        self.all().filter(|access| self.space == Space::Local && access.atomic.is_some())
    }

    /// A type that suits every access as it is.
    fn only_type(&self, abilities: Abilities) -> Option<Type> {
        let preferred = self.atomics().next().or(self.all().min_by_key(rank));
        let Some(ty) = preferred.map(|access| access.ty()) else { return Some(self.objects[0].context().int(32)) };
        let suits_atomics = self.atomics().all(|access| access.ty() == ty && ty.bits() >= 32);
        (has_type(ty, abilities) && suits_atomics && self.all().all(|access| access.ty().bits() == ty.bits()))
            .then_some(ty)
    }

    fn cell_type(&self, abilities: Abilities) -> Type {
        let context = self.objects[0].context();
        let narrowest = |accesses: &mut dyn Iterator<Item = Access>| {
            accesses.min_by_key(|access| (access.ty().scalar().bits(), rank(access))).map(|access| access.ty().scalar())
        };
        if let Some(ty) = self.only_type(abilities) {
            return ty;
        }
        if let Some(bits) = self.atomics().map(|access| access.ty().bits()).max() {
            return context.int(bits.max(32));
        }
        // Narrow cells spare the narrow stores to local memory their atomics.
        let stored = narrowest(&mut self.all().filter(|access| self.space == Space::Local && access.writes()));
        match (stored, narrowest(&mut self.all())) {
            (Some(ty), _) if ty.bits() < 32 && has_type(ty, abilities) => ty,
            (_, Some(ty)) if ty.bits() >= 32 => ty,
            _ => context.int(32),
        }
    }
}

/// A place in a pool, in 32 bits. Indices whose scale is a multiple of the cell are counted in cells, so that an index
/// is not shifted one way and then back.
#[derive(Clone, Copy)]
struct Offset {
    cells: Value,
    bytes: Value,
    constant: i64,
}

struct Indexer {
    offsets: HashMap<Value, u64>,
    /// The low bits of the pool's address.
    start: u64,
    /// By pointer and size of the cells.
    known: HashMap<(Value, i64), Offset>,
}

fn sum(builder: &Builder, left: Value, right: Value) -> Value {
    match (left.is_zero(), right.is_zero()) {
        (true, _) => right,
        (_, true) => left,
        _ => builder.add(left, right),
    }
}

impl Indexer {
    fn rewrite(&mut self, at: Value, access: Access, (array, space): (Value, Space), cell: Type) {
        let (context, size) = (at.context(), i64::from(cell.bits() / 8));
        let Offset { cells, bytes, constant } = self.offset(access.pointer, size, at);
        let builder = Builder::before(at);
        let bytes = sum(&builder, bytes, context.i32(constant.rem_euclid(size)));
        let index = sum(&builder, cells, builder.binary(Opcode::LLVMAShr, bytes, context.i32(size.ilog2().into())));
        let element =
            builder.module().declare(ELEMENTS[space as usize], array.ty().function(&[array.ty(), index.ty()]));
        let address = |builder: &Builder, further: u32| {
            let further = context.i32(constant.div_euclid(size) + i64::from(further));
            builder.call(element, &[array, sum(builder, index, further)])
        };
        let sharers = (space == Space::Local).then(|| context.sync_scope("workgroup"));
        let first_byte = builder.and(bytes, context.i32(size - 1));
        Cells { ty: cell, sharers, address: &address, first_byte }.rewrite(at, access);
    }

    /// Each part is computed where its pointer is, so that what a loop does not change stays outside it. That of a
    /// constant is computed before `user`.
    fn offset(&mut self, pointer: Value, size: i64, user: Value) -> Offset {
        use Opcode::*;
        let (context, word) = (pointer.context(), pointer.context().int(32));
        let in_bytes = |bytes, constant| Offset { cells: word.zero(), bytes, constant };
        if let Some(&offset) = self.offsets.get(&pointer) {
            return in_bytes(word.zero(), offset as i64);
        }
        if let Some(&known) = self.known.get(&(pointer, size)) {
            return known;
        }
        let offset = match pointer.opcode() {
            Some(LLVMAddrSpaceCast | LLVMFreeze) => self.offset(pointer.operand(0), size, pointer),
            Some(LLVMGetElementPtr) => {
                let (mut offset, (terms, constant)) = (self.offset(pointer.operand(0), size, pointer), terms(pointer));
                let builder = Builder::before(pointer);
                for Term { index, is_signed, scale } in terms {
                    let (part, scale) =
                        if scale % size == 0 { (&mut offset.cells, scale / size) } else { (&mut offset.bytes, scale) };
                    *part =
                        sum(&builder, *part, builder.mul(builder.resize(index, word, is_signed), context.i32(scale)));
                }
                Offset { constant: offset.constant.wrapping_add(constant), ..offset }
            }
            Some(LLVMSelect) => {
                let [yes, no] = [1, 2].map(|index| self.bytes(pointer.operand(index), size, pointer));
                in_bytes(Builder::before(pointer).select(pointer.operand(0), yes, no), 0)
            }
            Some(LLVMPHI) => {
                let phi = Builder::before(pointer).phi(word, &[]);
                self.known.insert((pointer, size), in_bytes(phi, 0));
                for (value, from) in pointer.incoming() {
                    let bytes = phi.incoming_from(from).unwrap_or_else(|| self.bytes(value, size, from.terminator()));
                    phi.add_incoming(bytes, from);
                }
                in_bytes(phi, 0)
            }
            _ => {
                let after = pointer.is_instruction().then(|| pointer.next()).flatten();
                let builder = Builder::before(after.unwrap_or(user));
                let offset = in_bytes(builder.resize(as_integer(&builder, pointer), word, false), -(self.start as i64));
                if after.is_none() {
                    return offset;
                }
                offset
            }
        };
        self.known.insert((pointer, size), offset);
        offset
    }

    /// The whole offset in bytes, computed before `user`.
    fn bytes(&mut self, pointer: Value, size: i64, user: Value) -> Value {
        let Offset { cells, bytes, constant } = self.offset(pointer, size, user);
        let (builder, context) = (Builder::before(user), user.context());
        sum(&builder, sum(&builder, builder.mul(cells, context.i32(size)), bytes), context.i32(constant))
    }
}
