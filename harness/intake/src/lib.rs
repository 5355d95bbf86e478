//! Opens the files that users bring, and hands their contents to `triage`, which does no I/O of its own.

pub mod models;
mod packed;
mod reports;

pub use reports::{Aids, Group, Intake, Listed};
