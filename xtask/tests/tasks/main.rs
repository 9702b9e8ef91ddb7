//! The tasks, tried against a loopback server and small stand-in corpora.

mod fetch_command;
mod fetch_layouts;
mod fetch_transfers;
mod mirror;
#[cfg(unix)]
mod recipes;
mod stand_ins;
