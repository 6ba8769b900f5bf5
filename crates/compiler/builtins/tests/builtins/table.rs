//! Evaluates expressions of OpenCL C on rows of arguments.

use std::fmt::Write;

use crate::inputs;
use crate::launch::{buffer, kernel, results};
use crate::number::Type;

const NAMES: [&str; 8] = ["x", "y", "z", "w", "x2", "y2", "z2", "w2"];

/// Runs the body of a kernel that has the buffers `in` and `out`, and the index `i`.
pub fn run(body: &str, items: usize, input: &[u8], output_size: usize) -> Vec<u8> {
    let head = "kernel void test(global uchar *out, global uchar *in) {\nsize_t i = get_global_id(0);";
    results(&kernel(&format!("{head}\n{body}}}")), items, output_size, &[&buffer(input)])
}

pub fn pack(ty: Type, values: impl Iterator<Item = u64>) -> Vec<u8> {
    values.flat_map(|value| value.to_le_bytes().into_iter().take(ty.bits as usize / 8)).collect()
}

pub fn unpack(ty: Type, bytes: &[u8]) -> Vec<u64> {
    let value = |bytes: &[u8]| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    bytes.chunks(ty.bits as usize / 8).map(value).collect()
}

/// Given the arguments and the result, says how wrong that is.
type Judge<'a> = Box<dyn Fn(&[u64], u64) -> f64 + 'a>;

struct Column<'a> {
    ty: Type,
    expression: String,
    limit: f64,
    judge: Judge<'a>,
}

/// The expressions see the arguments as `x`, `y`, `z` and so on. For second results there are `part`, of the type of
/// `x`, and the integer `count`. With a width above one, all of these are vectors.
pub struct Table<'a> {
    arguments: Vec<Type>,
    width: usize,
    columns: Vec<Column<'a>>,
}

impl<'a> Table<'a> {
    pub fn new(arguments: &[Type], width: usize) -> Self {
        Self { arguments: arguments.into(), width, columns: Vec::new() }
    }

    pub fn within(&mut self, ty: Type, expression: &str, limit: f64, error: impl Fn(&[u64], u64) -> f64 + 'a) {
        self.columns.push(Column { ty, expression: expression.into(), limit, judge: Box::new(error) });
    }

    /// `None` stands for a result that the specification leaves open.
    pub fn exactly(&mut self, ty: Type, expression: &str, expected: impl Fn(&[u64]) -> Option<u64> + 'a) {
        let is_wrong = move |row: &[u64], result| expected(row).is_some_and(|value| !ty.same(value, result));
        self.within(ty, expression, 0.0, move |row, result| if is_wrong(row, result) { f64::INFINITY } else { 0.0 });
    }

    pub fn check(self) {
        let rows = inputs::rows(&self.arguments);
        let stride = rows.len() * 8;
        let mut input = Vec::new();
        for (index, &ty) in self.arguments.iter().enumerate() {
            input.extend(pack(ty, rows.iter().map(|row| row[index])));
            input.resize((index + 1) * stride, 0);
        }
        let output = run(&self.body(stride), rows.len() / self.width, &input, self.columns.len() * stride);
        let faults = self
            .columns
            .iter()
            .zip(output.chunks(stride))
            .filter_map(|(column, bytes)| self.fault(column, &rows, &unpack(column.ty, bytes)));
        let faults: Vec<_> = faults.collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }

    fn fault(&self, column: &Column, rows: &[Vec<u64>], results: &[u64]) -> Option<String> {
        let errors = rows.iter().zip(results).map(|(row, &result)| ((column.judge)(row, result).abs(), row, result));
        let (error, row, result) = errors.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let name = format!("{} {}", self.arguments[0].vector(self.width), column.expression);
        if column.limit > 0.0 {
            println!("{name}: {error:.2} of {}", column.limit);
        }
        let arguments: Vec<_> = self.arguments.iter().zip(row).map(|(ty, &bits)| ty.show(bits)).collect();
        let message = format!("{name} is {}, off by {error:.2}, for {}", column.ty.show(result), arguments.join(", "));
        (error.is_nan() || error > column.limit).then_some(message)
    }

    fn body(&self, stride: usize) -> String {
        let width = self.width;
        let mut body =
            format!("{} part;\n{} count;\n", self.arguments[0].vector(width), crate::number::INT.vector(width));
        for (index, (ty, name)) in self.arguments.iter().zip(NAMES).enumerate() {
            let from = format!("(global {ty} *)(in + {})", index * stride);
            let value = if width == 1 { format!("({from})[i]") } else { format!("vload{width}(i, {from})") };
            writeln!(body, "{} {name} = {value};", ty.vector(width)).unwrap();
        }
        for (index, Column { ty, expression, .. }) in self.columns.iter().enumerate() {
            let to = format!("(global {ty} *)(out + {})", index * stride);
            match width {
                1 => writeln!(body, "({to})[i] = ({expression});"),
                _ => writeln!(body, "vstore{width}(({expression}), i, {to});"),
            }
            .unwrap();
        }
        body
    }
}
