mod events;
mod kernels;
mod memory;
mod objects;
mod rejected;
mod soundness;
mod support;
mod typed;
