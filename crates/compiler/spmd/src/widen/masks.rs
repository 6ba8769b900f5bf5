//! Questions about the active lanes. A mask is a vector of booleans, and a gang has one for each part.

use ferrocl_llvm::Value;

use super::Emitter;

impl Emitter<'_> {
    /// The lanes of `mask` for which `condition` holds. Poison in the others does no harm.
    pub(super) fn within(&self, mask: Value, condition: Value) -> Value {
        if mask == mask.ty().constant(1) { condition } else { self.builder.select(mask, condition, mask.ty().zero()) }
    }

    /// One bit for each lane.
    pub(super) fn bits(&self, mask: Value) -> Value {
        self.builder.bitcast(mask, self.builder.context().int(mask.ty().length() as u32))
    }

    pub(super) fn any(&self, masks: &[Value]) -> Value {
        let union = masks.iter().copied().reduce(|a, b| self.builder.or(a, b)).expect("a gang has a part");
        self.builder.is_not_zero(self.bits(union))
    }

    pub(super) fn all(&self, masks: &[Value]) -> Value {
        let common = self.bits(masks.iter().copied().reduce(|a, b| self.builder.and(a, b)).expect("a gang has a part"));
        self.builder.equal(common, common.ty().constant(-1))
    }

    /// Whether a row has an active lane, unless that is certain.
    pub(super) fn is_row_active(&self, row: usize, per_row: bool) -> Option<Value> {
        if !per_row || self.is_full {
            return None;
        }
        let in_row = self.gang.interleave_count as usize;
        Some(self.any(&self.mask[row * in_row..][..in_row]))
    }

    /// The lanes of a part that need a value. One that all rows share is needed if any of them does.
    pub(super) fn demand(&self, part: usize, per_row: bool) -> Value {
        if per_row || self.is_full {
            return self.mask[part];
        }
        let rows = self.mask.iter().copied().skip(part).step_by(self.gang.interleave_count as usize);
        rows.reduce(|a, b| self.builder.or(a, b)).expect("a gang has a row")
    }
}
