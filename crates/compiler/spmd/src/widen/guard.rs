//! The guard of [gang versioning](crate::analysis::versioning): checks a gang's [`Assumptions`] before it starts.
//!
//! It runs just the instructions that the assumed values are computed from, speculatively.

use ferrocl_llvm::Value;

use super::Emitter;
use crate::analysis::stride::Stride;
use crate::analysis::versioning::Assumptions;

impl Emitter<'_> {
    /// Whether all the assumptions hold. This emitter follows the plan that makes none, with all lanes active.
    pub fn check(mut self, assumptions: &Assumptions) -> Value {
        let builder = self.builder;
        self.is_speculating = true;
        let (mut holds, mut lanes) = (builder.context().bool(true), Vec::new());
        for &value in &assumptions.slice {
            self.emit(value);
            let Some(assumed) = assumptions.shapes.0.get(&value) else { continue };
            let known = self.shape(value);
            if known.stride == Stride::UNIFORM {
                let agrees = |row| builder.equal(self.first(value, row), self.first(value, 0));
                holds = self.rows(known.per_row).skip(1).map(agrees).fold(holds, |a, b| builder.and(a, b));
            } else if value.ty().is_bool() {
                let parts: Vec<_> = self.parts(known.per_row).map(|part| self.vector(value, part)).collect();
                holds = builder.and(holds, builder.or(self.all(&parts), builder.not(self.any(&parts))));
            } else {
                let stride = assumed.stride.amount().unwrap_or(0);
                let expected = |part| self.ramp(self.first(value, self.gang.row_of(part)), stride, part);
                lanes.extend(
                    self.parts(known.per_row).map(|part| builder.equal(self.vector(value, part), expected(part))),
                );
            }
        }
        builder.freeze(if lanes.is_empty() { holds } else { builder.and(holds, self.all(&lanes)) })
    }
}
