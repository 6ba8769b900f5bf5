//! Reductions: combining all elements into one.

use ferrocl::{Buffer, Element, Result};

use crate::launch::{Chunks, INDEX, Launch, Source, template};
use crate::number::Class;
use crate::scratch::Scratch;
use crate::{Algorithms, Expression, GROUP, Number, check};

const X_VARIABLE: (&str, &str) = ("x_t", "x");
const BOTH_VARIABLES: [(&str, &str); 2] = [X_VARIABLE, ("y_t", "y")];

/// An associative function `combine` on `total_t`, with the value that it ignores.
pub(crate) struct Operation<'a, T> {
    pub source: Source<'a>,
    pub identity: T,
}

impl<T: Copy> Operation<'_, T> {
    /// The same operation on a formula of the inputs. `inputs` gives their types the aliases among `variables`.
    fn of_terms(
        &self,
        inputs: impl for<'a> FnOnce(Source<'a>) -> Source<'a>,
        variables: &[(&str, &str)],
        term: &Expression,
    ) -> Result<Self> {
        let source =
            inputs(self.source.clone()).function(("total_t", "load"), &[variables, &[INDEX]].concat(), term)?;
        Ok(Self { source: source.define("INPUTS", variables.len()), identity: self.identity })
    }
}

/// A formula for `name`, which has `lanes`, converted to `A` and then seen as the type in which that wraps.
fn widened<A: Number>(name: &str, lanes: &str) -> String {
    format!("as_{}{lanes}(convert_{}{lanes}({name}))", A::WRAPPING, A::NAME)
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

    /// The total of each chunk of the buffers that `inputs` passes.
    pub(crate) fn totals<T: Element>(
        &self,
        operation: &Operation<'_, T>,
        inputs: impl FnOnce(Launch<'_>) -> Launch<'_>,
        chunks: Chunks,
    ) -> Result<Scratch<'_, T>> {
        let totals = self.scratch(chunks.count)?;
        let launch = inputs(operation.source.kernel(template!("reduce"), "reduce_chunks")?);
        launch.value(operation.identity).slice(&totals).over_chunks(chunks)?;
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
        let source = self.operation("ulong", identity, &combine.into())?.source.alias::<X>("x_t").define("INPUTS", 1);
        let source = source.function_with(("ulong", "load"), &[X_VARIABLE, INDEX], body, formula)?;
        self.totals(&Operation { source, identity }, |launch| launch.slice(input), chunks)?.to_vec(self.queue())
    }

    /// Combines `len` terms in chunks by the first operation, and the chunks' totals by the second.
    fn fold_terms<T: Element>(
        &self,
        [first, second]: [&Operation<'_, T>; 2],
        inputs: impl FnOnce(Launch<'_>) -> Launch<'_>,
        len: usize,
    ) -> Result<T> {
        let mut totals = self.totals(first, inputs, self.chunks(len, GROUP))?;
        if totals.len() > 1 {
            totals = self.totals(second, |launch| launch.slice(&totals), Chunks::whole(totals.len()))?;
        }
        totals.get(self.queue(), 0)
    }

    fn fold<T: Element>(&self, operation: &Operation<'_, T>, input: &Buffer<T>) -> Result<T> {
        self.fold_terms([operation; 2], |launch| launch.slice(input), input.len())
    }

    /// Combines a formula of each element `x` and its index `i`, as [`reduce`](Self::reduce) would, in one pass and
    /// with no temporary buffer.
    ///
    /// The result has the type of `identity`, which may be wider than the elements, or a struct. The term is converted
    /// to it only at the end, so a product that must be wide needs a cast, as in `"(double)x * x"`.
    #[doc(alias = "transform_reduce")]
    pub fn map_reduce<X: Element, A: Element>(
        &self,
        x: &Buffer<X>,
        term: impl Into<Expression>,
        identity: A,
        formula: impl Into<Expression>,
    ) -> Result<A> {
        let operation = self.operation(A::NAME, identity, &formula.into())?;
        let terms = operation.of_terms(|source| source.alias::<X>("x_t"), &[X_VARIABLE], &term.into())?;
        self.fold_terms([&terms, &operation], |launch| launch.slice(x), x.len())
    }

    /// As [`map_reduce`](Self::map_reduce), with a formula of the elements `x` and `y` and their index `i`.
    pub fn zip_reduce<X: Element, Y: Element, A: Element>(
        &self,
        x: &Buffer<X>,
        y: &Buffer<Y>,
        term: impl Into<Expression>,
        identity: A,
        formula: impl Into<Expression>,
    ) -> Result<A> {
        check::length("the second input", x.len(), y.len())?;
        let operation = self.operation(A::NAME, identity, &formula.into())?;
        let terms = operation.of_terms(|it| it.alias::<X>("x_t").alias::<Y>("y_t"), &BOTH_VARIABLES, &term.into())?;
        self.fold_terms([&terms, &operation], |launch| launch.slice(x).slice(y), x.len())
    }

    /// The sum of the products of `x` and `y`, in one pass and with no temporary buffer.
    #[doc(alias = "inner_product")]
    pub fn dot<T: Number>(&self, x: &Buffer<T>, y: &Buffer<T>) -> Result<T> {
        self.dot_as(x, y)
    }

    /// As [`dot`](Self::dot), but converts the elements to `A` first: `dot_as::<f64>(&x, &y)` of two `f32` buffers.
    pub fn dot_as<A: Number>(&self, x: &Buffer<impl Number>, y: &Buffer<impl Number>) -> Result<A> {
        self.sum_of_terms(x, Some(y))
    }

    /// As [`sum`](Self::sum), but converts the elements to `A` first: `sum_as::<u64>(&bytes)`.
    pub fn sum_as<A: Number>(&self, input: &Buffer<impl Number>) -> Result<A> {
        self.sum_of_terms(input, None::<&Buffer<u8>>)
    }

    /// The sum of the elements of `x`, each times that of `y` if there is one.
    fn sum_of_terms<A: Number, X: Number, Y: Number>(&self, x: &Buffer<X>, y: Option<&Buffer<Y>>) -> Result<A> {
        check::length("the second input", x.len(), y.map_or(x.len(), Buffer::len))?;
        let count = 1 + usize::from(y.is_some());
        let term = |lanes| ["x", "y"].map(|name| widened::<A>(name, lanes))[..count].join(" * ");
        // C would widen short scalars to `int`, whose overflow is undefined.
        let scalar = if A::CLASS == Class::Float { term("") } else { format!("1u * {}", term("")) };
        let addition = self.addition::<A>()?;
        let mut terms =
            addition.of_terms(|it| it.alias::<X>("x_t").alias::<Y>("y_t"), &BOTH_VARIABLES[..count], &scalar.into())?;
        let wide_types = [X::NAME, Y::NAME].map(|name| format!("{name}16"));
        let wide = [(&*wide_types[0], "x"), (&*wide_types[1], "y")];
        terms.source = terms.source.function(("wide_t", "load_wide"), &wide[..count], &term("16").into())?;
        self.fold_terms([&terms, &addition], |launch| y.into_iter().fold(launch.slice(x), Launch::slice), x.len())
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
        let (index, chunks) = (("VALUE != 0 ? user_i : ULONG_MAX", &condition.into()), self.chunks(input.len(), GROUP));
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
