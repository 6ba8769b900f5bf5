//! Moves the bundles whose lanes lie close together with whole vectors.

use ferrocl_abi::optimization::Optimization;
use ferrocl_abi::target::CpuLevel;
use ferrocl_llvm::{Place, Type, Value};

use super::Emitter;
use super::memory::Transfer;
use super::shuffles::{deinterleave, interleave, reverse};
use crate::analysis::access::Pattern;
use crate::edit::{either, expected};
use crate::primitive::Primitive;

const FLOOD_BYTES: i64 = 15 << 20;

impl Emitter<'_> {
    /// `start` is the address of the part's first lane. Returns a vector for each member that loads.
    pub(super) fn stream(&self, transfer: &Transfer, start: Value, stride: i64) -> Vec<Value> {
        let is_narrow = transfer.element.scalar().bits() < 32;
        let has_masks = match self.library.level {
            CpuLevel::V4 => true,
            // Masked stores are slow on many such processors.
            CpuLevel::V3 => !is_narrow && !transfer.bundle.is_store(),
            CpuLevel::V2 => false,
        };
        match transfer.mask {
            Some(mask) if !has_masks && stride == 1 && self.is_in_slots(transfer) => {
                self.move_slots(transfer, start, mask)
            }
            Some(mask) if !has_masks || stride.abs() > 1 => {
                let has_no_instruction = !has_masks && (self.library.level == CpuLevel::V2 || is_narrow);
                either(self.builder, expected(self.builder, self.all(&[mask])), |is_full| match is_full {
                    false if has_no_instruction => self.transfer(transfer, Pattern::Scattered),
                    _ => self.move_vectors(transfer, start, stride, (!is_full).then_some(mask)),
                })
            }
            mask => self.move_vectors(transfer, start, stride, mask),
        }
    }

    /// Whether the lanes differ only by their slots in the arena. Inactive ones then have memory there too, which no
    /// other thread sees.
    fn is_in_slots(&self, transfer: &Transfer) -> bool {
        let terms = transfer.bundle.address.terms.iter().map(|&(term, _)| term);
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

    fn move_vectors(&self, transfer: &Transfer, start: Value, stride: i64, mask: Option<Value>) -> Vec<Value> {
        let (builder, bundle) = (self.builder, transfer.bundle);
        let (lanes, fields) = (self.gang.lanes as usize, stride.unsigned_abs() as usize);
        let in_order = |vector| if stride < 0 { reverse(builder, vector) } else { vector };
        let lowest = builder.offset_by(start, (lanes as i64 - 1) * stride.min(0) * bundle.size);
        let address = |index: usize| builder.offset_by(lowest, (index * lanes) as i64 * bundle.size);
        let is_field = |at: usize| bundle.members.iter().any(|&(_, field)| field == at % fields);
        let last = (lanes - 1) * fields + bundle.members.last().map_or(0, |&(_, field)| field);
        // A load may read the gaps between elements that it needs, but nothing after the last.
        let is_touched = |at: usize| if mask.is_none() && !bundle.is_store() { at <= last } else { is_field(at) };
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
        if bundle.is_store() {
            let mut columns = vec![ty.poison(); fields];
            bundle.members.iter().zip(&transfer.data).for_each(|(&(_, field), &data)| columns[field] = in_order(data));
            let vectors = interleave(builder, &columns);
            let store_all = |passes_cache: bool| {
                for (index, &vector) in vectors.iter().enumerate() {
                    if passes_cache {
                        self.store_past_cache(vector, address(index))
                    } else {
                        self.store_vector(vector, address(index), mask_of(index))
                    }
                }
                Vec::new()
            };
            let is_dense = mask.is_none() && bundle.members.len() == fields;
            return match is_dense.then(|| self.floods_cache(transfer, lowest)).flatten() {
                Some(floods) => either(builder, floods, store_all),
                None => store_all(false),
            };
        }
        let vectors: Vec<_> = (0..fields).map(|index| self.load_vector(ty, address(index), mask_of(index))).collect();
        let columns = deinterleave(builder, &vectors);
        bundle.members.iter().map(|&(_, field)| in_order(columns[field])).collect()
    }

    /// Whether a store is part of an output too large for the cache, and aligned as needed to go past it. That saves
    /// reading what is about to be overwritten.
    fn floods_cache(&self, transfer: &Transfer, address: Value) -> Option<Value> {
        let (builder, bundle) = (self.builder, transfer.bundle);
        let vector_bytes = bundle.size * i64::from(self.gang.lanes);
        let item_bytes = bundle.bytes();
        if vector_bytes < 32
            || item_bytes * i64::from(self.gang.span()) < 64
            || !self.body.is_pure_output(bundle.members[0].0)
        {
            return None;
        }
        let number = builder.reinterpret(address, builder.context().int(64));
        let is_aligned =
            builder.equal(builder.and(number, number.ty().constant(vector_bytes.min(64) - 1)), number.ty().zero());
        Some(
            builder.and(
                builder.below(number.ty().constant(FLOOD_BYTES / item_bytes), self.site().launch_items),
                is_aligned,
            ),
        )
    }

    fn store_past_cache(&self, vector: Value, address: Value) {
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
