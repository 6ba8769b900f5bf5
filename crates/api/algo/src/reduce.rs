//! Reductions: combining all elements into one.

use ferrocl::{Buffer, Element, Result};

use crate::launch::{Chunks, INDEX, Source, template};
use crate::number::Class;
use crate::scratch::Scratch;
use crate::{Algorithms, Expression, GROUP, Number};

/// An associative function `combine` on `total_t`, with the value that it ignores.
pub(crate) struct Operation<'a, T> {
    pub source: Source<'a>,
    pub identity: T,
}

impl Algorithms {
    pub(crate) fn operation<T: Element>(
        &self,
        spelling: &str,
        identity: T,
        formula: &Expression,
    ) -> Result<Operation<'_, T>> {
        let source = self.source().alias_as::<T>("total_t", spelling).local_bytes(size_of::<T>());
        let source = source.function(("total_t", "combine"), &[("total_t", "a"), ("total_t", "b")], formula)?;
        Ok(Operation { source, identity })
    }

    /// An operation that also works on vectors, by the second formula.
    fn wide_operation<T: Number>(&self, spelling: &str, identity: T, formulas: [&str; 2]) -> Result<Operation<'_, T>> {
        let source = self.operation(spelling, identity, &formulas[0].into())?.source;
        let source = source.alias_as::<T>("wide_t", &format!("{spelling}16"));
        let variables = [("wide_t", "a"), ("wide_t", "b")];
        Ok(Operation {
            source: source.function(("wide_t", "combine_wide"), &variables, &formulas[1].into())?,
            identity,
        })
    }

    pub(crate) fn addition<T: Number>(&self) -> Result<Operation<'_, T>> {
        self.wide_operation(T::WRAPPING, T::ZERO, ["a + b"; 2])
    }

    /// The total of each chunk.
    pub(crate) fn totals<X: Element, T: Element>(
        &self,
        operation: &Operation<'_, T>,
        input: &Buffer<X>,
        chunks: Chunks,
    ) -> Result<Scratch<'_, T>> {
        let totals = self.scratch(chunks.count)?;
        let launch = operation.source.kernel(template!("reduce"), "reduce_chunks")?;
        launch.slice(input).value(operation.identity).slice(&totals).over_chunks(chunks)?;
        Ok(totals)
    }

    /// Combines a formula of each element `x` and its index `i`, in each chunk.
    pub(crate) fn measure<X: Element>(
        &self,
        (identity, combine): (u64, &str),
        input: &Buffer<X>,
        (body, formula): (&str, &Expression),
        chunks: Chunks,
    ) -> Result<Vec<u64>> {
        let source = self.operation("ulong", identity, &combine.into())?.source.alias::<X>("item_t");
        let source = source.function_with(("ulong", "load"), &[("item_t", "x"), INDEX], body, formula)?;
        self.totals(&Operation { source, identity }, input, chunks)?.to_vec(self.queue())
    }

    fn fold<T: Element>(&self, operation: &Operation<'_, T>, input: &Buffer<T>) -> Result<T> {
        let mut totals = self.totals(operation, input, self.chunks(input.len(), GROUP))?;
        if totals.len() > 1 {
            totals = self.totals(operation, &totals, Chunks::whole(totals.len()))?;
        }
        totals.get(self.queue(), 0)
    }

    /// Combines all elements by a formula of `a` and `b`, which must be associative and commutative and must ignore
    /// `identity`.
    pub fn reduce<T: Element>(&self, input: &Buffer<T>, identity: T, formula: impl Into<Expression>) -> Result<T> {
        self.fold(&self.operation(T::NAME, identity, &formula.into())?, input)
    }

    /// The sum of the elements. Floats are added in an order that depends only on the length and the device.
    pub fn sum<T: Number>(&self, input: &Buffer<T>) -> Result<T> {
        self.fold(&self.addition()?, input)
    }

    /// The product of the elements.
    pub fn product<T: Number>(&self, input: &Buffer<T>) -> Result<T> {
        // C would widen short scalars to `int`, whose overflow is undefined.
        let scalar = if T::CLASS == Class::Float { "a * b" } else { "1u * a * b" };
        self.fold(&self.wide_operation(T::WRAPPING, T::ONE, [scalar, "a * b"])?, input)
    }

    fn extreme<T: Number>(&self, input: &Buffer<T>, function: &str, neutral: T) -> Result<Option<T>> {
        let formula = format!("{}{function}(a, b)", if T::CLASS == Class::Float { "f" } else { "" });
        let found = self.fold(&self.wide_operation(T::NAME, neutral, [&formula; 2])?, input)?;
        Ok((!input.is_empty()).then_some(found))
    }

    /// The least element, if there is any. It is NaN only if all are.
    pub fn min<T: Number>(&self, input: &Buffer<T>) -> Result<Option<T>> {
        self.extreme(input, "min", T::NEUTRAL[0])
    }

    /// The greatest element, if there is any. It is NaN only if all are.
    pub fn max<T: Number>(&self, input: &Buffer<T>) -> Result<Option<T>> {
        self.extreme(input, "max", T::NEUTRAL[1])
    }

    /// The index of the first element for which a condition on the element `x` and its index `i` holds.
    pub fn position<T: Element>(&self, input: &Buffer<T>, condition: impl Into<Expression>) -> Result<Option<usize>> {
        let (index, chunks) = (("VALUE ? user_i : ULONG_MAX", &condition.into()), self.chunks(input.len(), GROUP));
        let firsts = self.measure((u64::MAX, "min(a, b)"), input, index, chunks)?;
        Ok(firsts.into_iter().find(|&first| first != u64::MAX).map(|first| first as usize))
    }

    fn position_of<T: Number>(&self, input: &Buffer<T>, value: Option<T>) -> Result<Option<usize>> {
        let condition = |value| Expression::new("x == value || value != value").with("value", value);
        value.map_or(Ok(None), |value| self.position(input, condition(value)))
    }

    /// The index of the first [least](Self::min) element.
    pub fn min_position<T: Number>(&self, input: &Buffer<T>) -> Result<Option<usize>> {
        self.position_of(input, self.min(input)?)
    }

    /// The index of the first [greatest](Self::max) element.
    pub fn max_position<T: Number>(&self, input: &Buffer<T>) -> Result<Option<usize>> {
        self.position_of(input, self.max(input)?)
    }
}
