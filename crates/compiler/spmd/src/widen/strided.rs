//! Moves the access groups whose lanes lie close together, with whole vectors and shuffles.
//!
//! - Private arrays need no masked stores, which are slow or missing on many targets. A gang loads the whole row of an
//!   interleaved array, blends and stores it.
//! - An output that the kernel does not read gets non-temporal stores, if it is too large for the target's cache. That
//!   saves reading what is about to be overwritten.

use ferrocl_abi::optimization::Optimization;
use ferrocl_llvm::{Place, Type, Value, pipeline};

use super::Emitter;
use super::memory::Transfer;
use super::shuffles::{deinterleave, interleave, reverse};
use crate::analysis::access::Pattern;
use crate::edit::{either, expected};
use crate::primitive::Primitive;
use crate::target::Support;

impl Emitter<'_> {
    /// `start` is the address of the part's first lane. Returns a vector for each member that loads.
    pub(super) fn move_strided(&self, transfer: &Transfer, start: Value, stride: i64) -> Vec<Value> {
        let Some(mask) = transfer.mask else { return self.move_vectors(transfer, start, stride, None) };
        let target = &self.library.target;
        let masked = if transfer.access_group.is_store() { target.masked_stores } else { target.masked_loads };
        let support = masked.for_elements(transfer.element.scalar().bits());
        if support == Support::Fast && stride.abs() <= 1 {
            return self.move_vectors(transfer, start, stride, Some(mask));
        }
        if stride == 1 && self.is_in_slots(transfer) && pipeline::allows("blend-private-arrays") {
            return self.move_slots(transfer, start, mask);
        }
        // The mask is slow, or needs shuffles of its own. So a full one goes unused.
        either(self.builder, expected(self.builder, self.all(&[mask])), |is_full| {
            if is_full {
                self.move_vectors(transfer, start, stride, None)
            } else if support == Support::Missing {
                self.transfer(transfer, Pattern::Scattered)
            } else {
                self.move_vectors(transfer, start, stride, Some(mask))
            }
        })
    }

    /// Whether the lanes differ only by their slots in the arena. Inactive ones then have memory there too, which no
    /// other thread sees.
    fn is_in_slots(&self, transfer: &Transfer) -> bool {
        let terms = transfer.access_group.address.terms.iter().map(|&(term, _)| term);
        let varying = terms.filter(|&term| !self.plan.shapes.is_uniform(term));
        let is_slot = |term: Value| term.is_instruction() && Primitive::of(term) == Some(Primitive::Slot);
        !transfer.element.is_vector() && varying.map(is_slot).eq([true])
    }

    /// Moves all lanes. In a store, inactive ones get back what they held.
    fn move_slots(&self, transfer: &Transfer, start: Value, mask: Value) -> Vec<Value> {
        let builder = self.builder;
        // A row that sticks out of the group has no slots.
        let has_slots = self.is_row_active(self.gang.row_of(transfer.part), self.gang.rows > 1);
        let spare = builder.reinterpret(self.site().spare, start.ty());
        let address = has_slots.map_or(start, |has_slots| builder.select(has_slots, start, spare));
        let held = self.load_vector(self.vector_type(transfer.element), address, None);
        let Some(&data) = transfer.data.first() else { return vec![held] };
        self.store_vector(builder.select(mask, data, held), address, None);
        Vec::new()
    }

    /// Moves `stride` whole vectors, and shuffles between them and the members.
    fn move_vectors(&self, transfer: &Transfer, start: Value, stride: i64, mask: Option<Value>) -> Vec<Value> {
        let (builder, access_group) = (self.builder, transfer.access_group);
        let (lanes, fields) = (self.gang.lanes as usize, stride.unsigned_abs() as usize);
        let in_order = |vector| if stride < 0 { reverse(builder, vector) } else { vector };
        let lowest = builder.offset_by(start, (lanes as i64 - 1) * stride.min(0) * access_group.size);
        let address = |index: usize| builder.offset_by(lowest, (index * lanes) as i64 * access_group.size);
        let is_field = |at: usize| access_group.members.iter().any(|&(_, field)| field == at % fields);
        let last = (lanes - 1) * fields + access_group.members.last().map_or(0, |&(_, field)| field);
        // A load may read the gaps between elements that it needs, but nothing after the last.
        let is_touched = |at: usize| if mask.is_none() && !access_group.is_store() { at <= last } else { is_field(at) };
        let ty = self.vector_type(transfer.element);
        let mask_of = |index: usize| {
            let elements = index * lanes..(index + 1) * lanes;
            if mask.is_none() && elements.clone().all(is_touched) {
                return None;
            }
            let active = in_order(mask.unwrap_or(self.mask[0].ty().constant(1)));
            let picks = elements.map(|at| if is_touched(at) { at / fields } else { lanes } as i32);
            Some(self.spread(builder.shuffle(active, active.ty().zero(), picks), ty))
        };
        if access_group.is_store() {
            let mut by_field = vec![ty.poison(); fields];
            for (&(_, field), &data) in access_group.members.iter().zip(&transfer.data) {
                by_field[field] = in_order(data);
            }
            let vectors = interleave(builder, &by_field);
            let store_all = |is_non_temporal: bool| {
                for (index, &vector) in vectors.iter().enumerate() {
                    if is_non_temporal {
                        self.store_non_temporal(vector, address(index))
                    } else {
                        self.store_vector(vector, address(index), mask_of(index))
                    }
                }
                Vec::new()
            };
            let is_dense = mask.is_none() && access_group.members.len() == fields;
            if is_dense && let Some(is_non_temporal) = self.suits_non_temporal(transfer, lowest) {
                return either(builder, is_non_temporal, store_all);
            }
            return store_all(false);
        }
        let vectors: Vec<_> = (0..fields).map(|index| self.load_vector(ty, address(index), mask_of(index))).collect();
        let by_field = deinterleave(builder, &vectors);
        access_group.members.iter().map(|&(_, field)| in_order(by_field[field])).collect()
    }

    /// The run-time test of whether a store is part of an output too large for the cache, and aligned as a non-temporal
    /// store must be. There is none unless the gang writes whole lines of a buffer that the kernel never reads.
    fn suits_non_temporal(&self, transfer: &Transfer, address: Value) -> Option<Value> {
        let (builder, access_group) = (self.builder, transfer.access_group);
        let vector_bytes = access_group.size * i64::from(self.gang.lanes);
        let item_bytes = access_group.bytes();
        let least_bytes = self.library.target.non_temporal_bytes?;
        if vector_bytes < 32
            || item_bytes * i64::from(self.gang.span()) < 64
            || !self.body.is_pure_output(access_group.members[0].0)
            || !pipeline::allows("non-temporal-stores")
        {
            return None;
        }
        let number = builder.reinterpret(address, builder.context().int(64));
        let is_aligned =
            builder.equal(builder.and(number, number.ty().constant(vector_bytes.min(64) - 1)), number.ty().zero());
        Some(
            builder.and(
                builder.below(number.ty().constant(least_bytes / item_bytes), self.site().launch_items),
                is_aligned,
            ),
        )
    }

    fn store_non_temporal(&self, vector: Value, address: Value) {
        self.record(Optimization::NonTemporalStores);
        let context = vector.context();
        let store = self.builder.store(vector, address).aligned((vector.ty().bits() / 8).min(64));
        store.set_metadata("nontemporal", Some(context.metadata_node(&[context.i32(1)])));
    }

    fn load_vector(&self, ty: Type, address: Value, mask: Option<Value>) -> Value {
        let Some(mask) = mask else { return self.builder.load(ty, address).aligned(1) };
        let call = self.builder.intrinsic("llvm.masked.load", &[ty, address.ty()], &[address, mask, ty.zero()]);
        call.add_attribute(Place::Parameter(0), "align", 1);
        call
    }

    fn store_vector(&self, vector: Value, address: Value, mask: Option<Value>) {
        let Some(mask) = mask else {
            self.builder.store(vector, address).aligned(1);
            return;
        };
        let call = self.builder.intrinsic("llvm.masked.store", &[vector.ty(), address.ty()], &[vector, address, mask]);
        call.add_attribute(Place::Parameter(1), "align", 1);
    }
}
