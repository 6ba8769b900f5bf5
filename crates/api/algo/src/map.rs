//! Element-wise operations: `generate`, `map` and `zip`.

use ferrocl::{Buffer, Element, Result};

use crate::launch::{INDEX, Source, Template, template};
use crate::{Algorithms, Expression, check};

const MAP: Template = template!("map");

fn applying<'a, R: Element>(source: Source<'a>, variables: &[(&str, &str)], formula: Expression) -> Result<Source<'a>> {
    let source = source.alias::<R>("result_t").define("INPUTS", variables.len() - 1);
    source.function(("result_t", "apply"), variables, &formula)
}

impl Algorithms {
    /// Sets each element of `output` to a formula of its index `i`.
    pub fn generate<R: Element>(&self, output: &Buffer<R>, formula: impl Into<Expression>) -> Result<()> {
        let source = applying::<R>(self.source(), &[INDEX], formula.into())?;
        source.kernel(MAP, "apply_to_each")?.slice(output).over_items(output.len())
    }

    /// Sets each element of `output` to a formula of the element `x` and its index `i`. The output can be the input.
    pub fn map<X: Element, R: Element>(
        &self,
        x: &Buffer<X>,
        output: &Buffer<R>,
        formula: impl Into<Expression>,
    ) -> Result<()> {
        check::elementwise(x, output)?;
        let source = applying::<R>(self.source().alias::<X>("x_t"), &[("x_t", "x"), INDEX], formula.into())?;
        source.kernel(MAP, "apply_to_each")?.slice(x).slice(output).over_items(x.len())
    }

    /// Sets each element of `output` to a formula of the elements `x` and `y` and their index `i`. The output can be
    /// either input.
    pub fn zip<X: Element, Y: Element, R: Element>(
        &self,
        x: &Buffer<X>,
        y: &Buffer<Y>,
        output: &Buffer<R>,
        formula: impl Into<Expression>,
    ) -> Result<()> {
        check::length("the second input", x.len(), y.len())?;
        check::elementwise(x, output).and_then(|()| check::elementwise(y, output))?;
        let source = self.source().alias::<X>("x_t").alias::<Y>("y_t");
        let source = applying::<R>(source, &[("x_t", "x"), ("y_t", "y"), INDEX], formula.into())?;
        source.kernel(MAP, "apply_to_each")?.slice(x).slice(y).slice(output).over_items(x.len())
    }
}
