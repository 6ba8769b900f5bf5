//! Tests contexts of several devices on stand-ins, since no machine that runs the tests need have a GPU.

mod migration;
mod stand_in;
