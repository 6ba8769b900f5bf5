//! Devices of other machines. The driver starts `ssh HOST ferrocl serve`, and the two talk over its standard streams.
//!
//! The cut is at the [device layer](ferrocl_device): the `client` implements its traits, and the `server` calls them on
//! the real device. So the rules of OpenCL, events and the place of each buffer stay with the client's runtime.
//!
//! | Of the device layer | On the link |
//! | --- | --- |
//! | a resource, an image, a program | a number that the client chooses, so that making one needs no answer |
//! | a stream | a *lane*. The server does the commands of each in order, and those of different lanes side by side |
//! | a fence | a command that is answered |
//! | a copy to or from the host | a *transfer*, whose bytes travel in pieces between the messages of other lanes |
//! | a build | portable IR from the client's compiler, or source with its headers expanded for another vendor's |
//!
//! `protocol` has the messages, and `wire` how they are framed and batched.
//!
//! # Why nothing deadlocks
//!
//! The server always reads: the thread that reads never writes or waits for a device, and the client sends no more
//! bytes of a transfer than the server has granted. So the client's writes always end, and whoever waits on the client
//! reads for all others.
//!
//! # Trust
//!
//! A kernel is arbitrary code, so a client has the rights of a login on the server. The server still checks each name
//! and length, and ends at the first that is wrong. The client trusts the server with results alone: it writes only
//! into the memory that its own read named, and only until that read has ended.

mod client;
mod layout;
mod protocol;
mod server;
#[cfg(test)]
mod tests;
mod wire;

pub use client::{HOSTS_VARIABLE, Host, RemoteBackend, survey};
pub use server::serve;
