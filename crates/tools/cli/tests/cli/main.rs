//! Runs the staged `ferrocl` command as a user would.

mod build;
mod check;
mod debugging;
mod devices;
mod doctor;
mod explain;
mod page;
mod profile;
mod programs;
mod support;
