//! Moves the bundles whose lanes lie close together with whole vectors.

use ferrocl_abi::target::CpuLevel;
use ferrocl_llvm::{Place, Type, Value};

use super::Emitter;
use super::memory::Transfer;
use super::shuffles::{deinterleave, interleave, reverse};
use crate::edit::{either, expected};

impl Emitter<'_> {
    /// `start` is the address of the part's first lane. Returns a vector for each member that loads.
    pub(super) fn stream(&self, transfer: &Transfer, start: Value, stride: i64) -> Vec<Value> {
        let has_masks = match self.library.level {
            CpuLevel::V4 => true,
            // Masked stores are slow on many such processors.
            CpuLevel::V3 => transfer.bundle.size >= 4 && !transfer.bundle.is_store(),
            CpuLevel::V2 => false,
        };
        match transfer.mask {
            Some(mask) if !has_masks || stride.abs() > 1 => {
                let is_full = expected(self.builder, self.all(&[mask]));
                either(self.builder, is_full, |is_full| {
                    self.move_vectors(transfer, start, stride, (!is_full).then_some(mask))
                })
            }
            mask => self.move_vectors(transfer, start, stride, mask),
        }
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
        let mask_of = |index: usize| {
            let elements = index * lanes..(index + 1) * lanes;
            if mask.is_none() && elements.clone().all(is_touched) {
                return None;
            }
            let active = in_order(mask.unwrap_or(self.mask[0].ty().constant(1)));
            let picks = elements.map(|at| if is_touched(at) { at / fields } else { lanes } as i32);
            Some(builder.shuffle(active, active.ty().zero(), picks))
        };
        let ty = self.vector_type(transfer.element);
        if bundle.is_store() {
            let mut columns = vec![ty.poison(); fields];
            bundle.members.iter().zip(&transfer.data).for_each(|(&(_, field), &data)| columns[field] = in_order(data));
            for (index, vector) in interleave(builder, &columns).into_iter().enumerate() {
                self.store_vector(vector, address(index), mask_of(index));
            }
            return Vec::new();
        }
        let vectors: Vec<_> = (0..fields).map(|index| self.load_vector(ty, address(index), mask_of(index))).collect();
        let columns = deinterleave(builder, &vectors);
        bundle.members.iter().map(|&(_, field)| in_order(columns[field])).collect()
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
