//! Runs SPIR-V on the staged driver, and feeds the translator bad modules.

mod compiled;
mod fuzz;
mod instructions;
mod modules;
mod producers;
mod refusals;
mod support;
