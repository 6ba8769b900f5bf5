//! Runs the built-in functions on the staged driver, and compares them with MPFR and with arithmetic on `i128`.

mod conversions;
mod geometric;
mod inputs;
mod integer;
mod library;
mod math;
mod memory;
mod number;
mod real;
mod relational;
mod sweep;
mod table;
