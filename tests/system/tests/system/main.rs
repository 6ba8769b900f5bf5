//! Tests the staged tree from outside, mostly with the C programs in `hosts`, which go through the system's loader.

mod backends;
mod cache;
mod cluster;
mod compiler;
mod docs;
mod formats;
mod fuzz;
mod large;
mod limits;
mod opengl;
mod packages;
mod pages;
mod remote;
mod rules;
mod scenes;
mod server;
mod stage;
mod stress;
mod support;
mod tiers;
mod vulkan;
mod wrap;
