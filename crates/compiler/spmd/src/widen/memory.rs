//! Widens loads and stores: works out the addresses of each [access group](crate::analysis::access), and moves it.
//!
//! Uniform accesses stay scalar, and [strided](super::strided) ones become vector accesses and shuffles. Gathers and
//! scatters are the last resort. A target with fast gathers uses the instruction. With slow ones, a short kernel loads
//! lane by lane wherever all lanes are active. A pattern that is only likely is tested at run time, and is scattered if
//! the test fails.

use ferrocl_llvm::{Linkage, Opcode, Place, Type, Value, pipeline};

use super::Emitter;
use super::shuffles::{concatenate, deinterleave, interleave};
use crate::analysis::access::{AccessGroup, Pattern};
use crate::analysis::effect::{datum_of, pointer_of};
use crate::analysis::stride::Stride;
use crate::edit::{either, expected, variable, when};
use crate::target::Support;

/// A 32-bit offset stays in range if a constant below this is added after it has been extended.
const NEAR: u64 = 1 << 24;
/// In instructions: a longer region does not get code for each lane.
pub const SMALL_BODY: usize = 500;
const ZEROS: &str = "ferrocl.zeros";
const ZERO_BYTES: u64 = 128;

/// One part of an access group.
pub struct Transfer<'a> {
    pub access_group: &'a AccessGroup,
    pub part: usize,
    pub element: Type,
    /// None if all lanes are active.
    pub mask: Option<Value>,
    /// What each member stores.
    pub data: Vec<Value>,
}

impl Emitter<'_> {
    pub(super) fn emit_access(&mut self, access: Value) {
        let (plan, pointer, datum) = (self.plan, pointer_of(access), datum_of(access));
        let is_small = self.builder.module().size_of(datum.ty()) <= ZERO_BYTES;
        if let Some(access_group) = plan.accesses.groups.get(&access) {
            let is_volatile = access.is_volatile();
            if is_volatile {
                self.builder.compiler_fence();
            }
            self.emit_access_group(access_group);
            if is_volatile {
                self.builder.compiler_fence();
            }
        } else if plan.accesses.leaders.contains_key(&access) {
            // Another member moves the whole access group.
        } else if access == datum
            && self.shape(access).stride == Stride::UNIFORM
            && (is_small || !self.shape(access).per_row)
        {
            let per_row = self.shape(access).per_row;
            let load =
                |row| self.copy(access, |_| self.readable(self.first(pointer, row), self.is_row_active(row, per_row)));
            let firsts = self.rows(per_row).map(load).collect();
            self.set_firsts(access, firsts);
        } else if plan.shapes.is_uniform(pointer) && plan.shapes.is_uniform(datum) {
            self.emit_once(access);
        } else {
            self.emit_for_each_item(access);
        }
    }

    /// `address`, or harmless memory if it is not wanted.
    fn readable(&self, address: Value, is_wanted: Option<Value>) -> Value {
        let Some(is_wanted) = is_wanted else { return address };
        self.builder.select(is_wanted, address, self.builder.reinterpret(self.zeros(), address.ty()))
    }

    fn zeros(&self) -> Value {
        let module = self.builder.module();
        module.variables().into_iter().rfind(|variable| variable.name() == ZEROS).unwrap_or_else(|| {
            let ty = module.context().int(8).array(ZERO_BYTES);
            let zeros = module.add_variable(ZEROS, ty, 0).aligned(ZERO_BYTES as u32);
            zeros.set_initializer(ty.zero());
            zeros.set_read_only(true);
            zeros.set_linkage(Linkage::LLVMPrivateLinkage);
            zeros
        })
    }

    fn emit_access_group(&mut self, access_group: &AccessGroup) {
        let builder = self.builder;
        let leading = datum_of(access_group.members[0].0).ty();
        let keeps_type = leading.is_vector() || (leading.is_float() && leading.bits() > 16);
        let element = if keeps_type { leading } else { builder.context().int(leading.bits()) };
        let per_row = access_group.shape.per_row || access_group.is_store();
        let transfer = |part| {
            let data = |&(store, _): &(Value, usize)| {
                builder.reinterpret(self.vector(store.operand(0), part), self.vector_type(element))
            };
            let data = access_group.members.iter().filter(|_| access_group.is_store()).map(data).collect();
            Transfer { access_group, part, element, mask: (!self.is_full).then(|| self.demand(part, per_row)), data }
        };
        let transfers: Vec<_> = self.parts(per_row).map(transfer).collect();
        if access_group.is_store() && access_group.pattern == Pattern::Scattered {
            for part in self.parts(true) {
                self.prefetch_lanes(access_group.members[0].0, part);
            }
        }
        for transfer in &transfers {
            self.prefetch_walk(transfer);
        }
        let move_all =
            |pattern| transfers.iter().flat_map(|transfer| self.transfer(transfer, pattern)).collect::<Vec<_>>();
        let loaded = if access_group.needs_test() {
            let holds = expected(builder, self.follows_pattern(&transfers));
            either(builder, holds, |holds| move_all(if holds { access_group.pattern } else { Pattern::Scattered }))
        } else {
            move_all(access_group.pattern)
        };
        for (index, &(load, _)) in access_group.members.iter().enumerate().filter(|_| !access_group.is_store()) {
            let own = loaded.iter().skip(index).step_by(access_group.members.len());
            let vectors = own.map(|&vector| builder.reinterpret(vector, self.vector_type(load.ty()))).collect();
            self.set_leaves(load, vec![vectors]);
        }
    }

    /// Tests only the terms that are in doubt, so that accesses which share them share the test.
    fn follows_pattern(&self, transfers: &[Transfer]) -> Value {
        let (builder, access_group) = (self.builder, transfers[0].access_group);
        let stride = |term| access_group.address.stride_of(term, &self.plan.shapes);
        let doubtful = |term| !stride(term).is_exact();
        let terms = access_group.address.terms.iter().filter(|&&(term, _)| doubtful(term));
        let stride = terms.fold(0_i64, |sum, &(term, scale)| {
            sum.wrapping_add(stride(term).amount().unwrap_or(0).wrapping_mul(scale))
        });
        let strays = |transfer: &Transfer| {
            let first = self.sum(access_group, doubtful, |term| self.first(term, self.gang.row_of(transfer.part)))?;
            let actual = self.sum(access_group, doubtful, |term| self.vector(term, transfer.part))?;
            let differs = builder.not(builder.equal(actual, self.ramp(first, stride, transfer.part)));
            Some(transfer.mask.map_or(differs, |mask| self.within(mask, differs)))
        };
        builder.not(self.any(&transfers.iter().filter_map(strays).collect::<Vec<_>>()))
    }

    /// The sum of some terms of an address, as scalars or as vectors. A first lane that is not active may be poison.
    fn sum(
        &self,
        access_group: &AccessGroup,
        is_wanted: impl Fn(Value) -> bool,
        form: impl Fn(Value) -> Value,
    ) -> Option<Value> {
        let builder = self.builder;
        let scaled = |&(term, scale): &(Value, i64)| {
            let is_doubtful = access_group.needs_test() && !self.is_full && !self.shape(term).stride.is_exact();
            let value = if is_doubtful { builder.freeze(form(term)) } else { form(term) };
            let ty = value.ty().with_scalar(builder.context().int(access_group.address.bits()));
            let value = if term.ty().is_pointer() {
                builder.cast(Opcode::LLVMPtrToInt, value, ty)
            } else {
                builder.resize(value, ty, true)
            };
            if scale == 1 { value } else { builder.mul(value, ty.constant(scale)) }
        };
        access_group
            .address
            .terms
            .iter()
            .filter(|&&(term, _)| is_wanted(term))
            .map(scaled)
            .reduce(|a, b| builder.add(a, b))
    }

    /// The root of an access group, moved by an offset or a vector of them and by the constant.
    fn locate(&self, access_group: &AccessGroup, row: usize, offset: Option<Value>) -> Value {
        let (builder, context) = (self.builder, self.builder.context());
        let mut offset = offset.unwrap_or(context.int(access_group.address.bits()).zero());
        let is_near = access_group.offset.unsigned_abs() < NEAR && !offset.ty().is_vector();
        if !is_near {
            offset = builder.add(offset, offset.ty().constant(access_group.offset));
        }
        let offset = builder.resize(offset, offset.ty().with_scalar(context.int(64)), true);
        let address = match access_group.address.root {
            Some(root) => builder.offset(self.first(root, row), offset),
            None => builder.reinterpret(offset, offset.ty().with_scalar(context.pointer(0))),
        };
        builder.offset_by(address, if is_near { access_group.offset } else { 0 })
    }

    /// The address of a part's first lane, if the lanes are as far apart as expected.
    pub(super) fn start(&self, transfer: &Transfer) -> Value {
        let (access_group, row) = (transfer.access_group, self.gang.row_of(transfer.part));
        let row_start = self.locate(access_group, row, self.sum(access_group, |_| true, |term| self.first(term, row)));
        self.builder.offset_by(
            row_start,
            self.gang.start_of(transfer.part).wrapping_mul(access_group.shape.stride.amount().unwrap_or(0)),
        )
    }

    /// The offset of each lane from the root.
    fn offsets(&self, transfer: &Transfer) -> Value {
        let (access_group, row) = (transfer.access_group, self.gang.row_of(transfer.part));
        let is_shared = |term| self.shape(term).stride == Stride::UNIFORM;
        let shared = self
            .sum(access_group, is_shared, |term| self.first(term, row))
            .map(|sum| self.builder.splat(sum, self.gang.lanes));
        let own = self.sum(access_group, |term| !is_shared(term), |term| self.vector(term, transfer.part));
        let zero = self.vector_type(self.builder.context().int(access_group.address.bits())).zero();
        shared.into_iter().chain(own).reduce(|a, b| self.builder.add(a, b)).unwrap_or(zero)
    }

    /// Moves one part as if its lanes lay in `pattern`. Returns a vector for each member that loads.
    pub(super) fn transfer(&self, transfer: &Transfer, pattern: Pattern) -> Vec<Value> {
        let (builder, access_group) = (self.builder, transfer.access_group);
        let is_run = access_group.members.len() > 1
            && access_group.members.iter().enumerate().all(|(index, &(_, field))| index == field);
        match pattern {
            _ if transfer.element.is_vector() && pattern != Pattern::Strided(1) => self.whole_by_whole(transfer),
            Pattern::Strided(stride) => {
                let start = self.start(transfer);
                self.prefetch_iteration(transfer, start);
                self.move_strided(transfer, start, stride)
            }
            Pattern::Uniform if access_group.is_store() => {
                let bits = self.bits(transfer.mask.unwrap_or(self.mask[0]));
                when(builder, builder.is_not_zero(bits), || {
                    let before_last = builder.math("llvm.ctlz", &[bits, builder.context().bool(true)]);
                    let last = builder.sub(bits.ty().constant(i64::from(self.gang.lanes) - 1), before_last);
                    builder.store(builder.extract(transfer.data[0], last), self.start(transfer)).aligned(1);
                });
                Vec::new()
            }
            Pattern::Uniform => {
                let address = self.readable(self.start(transfer), transfer.mask.map(|mask| self.any(&[mask])));
                vec![builder.splat(builder.load(transfer.element, address).aligned(1), self.gang.lanes)]
            }
            Pattern::Scattered if self.suits_instruction(transfer, is_run) => self.gather_or_scatter(transfer),
            Pattern::Scattered if is_run => self.lane_by_lane(transfer, 0..access_group.members.len()),
            Pattern::Scattered => (0..access_group.members.len())
                .flat_map(|index| self.lane_by_lane(transfer, index..index + 1))
                .collect(),
        }
    }

    /// Whether a gather or scatter for each member beats a move for each lane.
    fn suits_instruction(&self, transfer: &Transfer, is_run: bool) -> bool {
        let (access_group, is_masked) = (transfer.access_group, transfer.mask.is_some());
        let target = &self.library.target;
        let support = if access_group.is_store() { target.scatters } else { target.gathers };
        if support == Support::Missing || access_group.size < 4 || !pipeline::allows("gathers") {
            return false;
        }
        let is_fast = support == Support::Fast;
        if is_run {
            return is_fast && access_group.members.len() == 2 && (is_masked || !access_group.shape.stride.is_exact());
        }
        // Plain moves beat a slow instruction, but only without masks, and they take much more code.
        is_fast || is_masked || access_group.needs_test() || self.body.size() > SMALL_BODY
    }

    fn gather_or_scatter(&self, transfer: &Transfer) -> Vec<Value> {
        let (builder, access_group) = (self.builder, transfer.access_group);
        let (ty, mask) = (self.vector_type(transfer.element), transfer.mask.unwrap_or(self.mask[0]));
        let offsets = self.offsets(transfer);
        let member = |(index, &(_, field)): (usize, &(Value, usize))| {
            let offsets = builder.add(offsets, offsets.ty().constant(field as i64 * access_group.size));
            let addresses = self.locate(access_group, self.gang.row_of(transfer.part), Some(offsets));
            let (name, arguments, place) = match transfer.data.get(index) {
                Some(&data) => ("llvm.masked.scatter", [data, addresses, mask], 1),
                None => ("llvm.masked.gather", [addresses, mask, ty.zero()], 0),
            };
            let call = builder.intrinsic(name, &[ty, addresses.ty()], &arguments);
            call.add_attribute(Place::Parameter(place), "align", 1);
            (!access_group.is_store()).then_some(call)
        };
        access_group.members.iter().enumerate().filter_map(member).collect()
    }

    /// Finds where a lane's first member lies. An inactive lane gets harmless memory.
    fn lane_addresses<'b>(&'b self, transfer: &'b Transfer) -> Box<dyn Fn(i32) -> Value + 'b> {
        let (builder, access_group, row) = (self.builder, transfer.access_group, self.gang.row_of(transfer.part));
        if let Some(mask) = transfer.mask {
            let addresses = self.locate(access_group, row, Some(self.offsets(transfer)));
            let harmless = if access_group.is_store() { self.site().spare } else { self.zeros() };
            let harmless = builder.splat(builder.reinterpret(harmless, addresses.ty().scalar()), self.gang.lanes);
            return Box::new(self.read_back(builder.select(mask, addresses, harmless)));
        }
        match access_group
            .shape
            .stride
            .amount()
            .filter(|stride| access_group.shape.stride.is_exact() && stride.unsigned_abs() < NEAR / 256)
        {
            Some(stride) => {
                let start = self.start(transfer);
                Box::new(move |lane| builder.offset_by(start, i64::from(lane) * stride))
            }
            None => {
                let offset = self.read_back(self.offsets(transfer));
                Box::new(move |lane| self.locate(access_group, row, Some(offset(lane))))
            }
        }
    }

    /// Gives a vector's lanes through memory, until the next call. A load costs half of an extraction, and being
    /// volatile keeps it from becoming one.
    pub(super) fn read_back(&self, vector: Value) -> impl Fn(i32) -> Value {
        let (builder, ty) = (self.builder, vector.ty().scalar());
        let room = || variable(builder, self.vector_type(builder.context().int(64))).aligned(64);
        let slot = *self.lanes_slot.get_or_init(room);
        builder.store(vector, slot).aligned(64);
        move |lane| {
            let load = builder.load(ty, builder.gep(ty, slot, &[builder.context().i32(lane.into())]));
            load.set_volatile(true);
            load
        }
    }

    /// Moves one of the program's own vectors for each lane.
    fn whole_by_whole(&self, transfer: &Transfer) -> Vec<Value> {
        let (builder, length) = (self.builder, transfer.element.length() as i32);
        let (lanes, address) = (0..self.gang.lanes as i32, self.lane_addresses(transfer));
        let Some(&data) = transfer.data.first() else {
            let vectors: Vec<_> = lanes.map(|lane| builder.load(transfer.element, address(lane)).aligned(1)).collect();
            return vec![concatenate(builder, &vectors)];
        };
        for lane in lanes {
            builder.store(builder.permute(data, lane * length..(lane + 1) * length), address(lane)).aligned(1);
        }
        Vec::new()
    }

    /// Moves a run of adjacent members with one short vector for each lane.
    fn lane_by_lane(&self, transfer: &Transfer, members: std::ops::Range<usize>) -> Vec<Value> {
        let (builder, access_group) = (self.builder, transfer.access_group);
        let (lanes, count) = (self.gang.lanes as i32, members.len() as i32);
        let fields = members.len().next_power_of_two();
        let locate = self.lane_addresses(transfer);
        let address =
            |lane| builder.offset_by(locate(lane), access_group.members[members.start].1 as i64 * access_group.size);
        if access_group.is_store() {
            let mut by_field = transfer.data[members.clone()].to_vec();
            by_field.resize(fields, by_field[0].ty().poison());
            let all = concatenate(builder, &interleave(builder, &by_field));
            for lane in 0..lanes {
                builder
                    .store(builder.permute(all, (0..count).map(|field| lane * fields as i32 + field)), address(lane))
                    .aligned(1);
            }
            return Vec::new();
        }
        // Short elements travel as words, since shifts take those apart faster than shuffles do.
        let packed = if members.len() as i64 * access_group.size % 4 == 0 { (4 / access_group.size).max(1) } else { 1 };
        if packed == 1 {
            return self.load_runs(transfer.element, count, &address);
        }
        let words = self.load_runs(builder.context().int(32), count / packed as i32, &address);
        let element = |word: Value, index: i64| {
            builder.resize(
                builder.lshr(word, word.ty().constant(8 * access_group.size * index)),
                self.vector_type(transfer.element),
                false,
            )
        };
        words.into_iter().flat_map(|word| (0..packed).map(move |index| element(word, index))).collect()
    }

    /// A vector for each of the `count` elements at each lane's address.
    fn load_runs(&self, element: Type, count: i32, address: &dyn Fn(i32) -> Value) -> Vec<Value> {
        let (builder, lanes) = (self.builder, self.gang.lanes as i32);
        if count == 1 {
            let insert =
                |all, lane| builder.with_lane(all, builder.load(element, address(lane)).aligned(1), lane as u32);
            return vec![(0..lanes).fold(self.vector_type(element).poison(), insert)];
        }
        let fields = (count as u32).next_power_of_two() as i32;
        let chunk = |lane| {
            let chunk = builder.load(element.vector(count as u32), address(lane)).aligned(1);
            builder.permute(chunk, (0..fields).map(|field| if field < count { field } else { -1 }))
        };
        let all = concatenate(builder, &(0..lanes).map(chunk).collect::<Vec<_>>());
        let vectors: Vec<_> =
            (0..fields).map(|index| builder.permute(all, index * lanes..(index + 1) * lanes)).collect();
        deinterleave(builder, &vectors)[..count as usize].to_vec()
    }
}
