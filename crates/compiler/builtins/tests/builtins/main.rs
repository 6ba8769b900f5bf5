//! Runs the built-in functions on the staged driver, and compares them with MPFR and with evaluation on the host.

mod atomics;
mod conversions;
mod geometric;
mod groups;
mod images;
mod inputs;
mod integer;
mod intel;
mod launch;
mod library;
mod math;
mod memory;
mod number;
mod pipes;
mod raw;
mod real;
mod relational;
mod sharing;
mod sweep;
mod table;
mod texel;
