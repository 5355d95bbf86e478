//! Opens the files that users bring, and hands their contents to `triage`, which does no I/O of its own.

mod loading;
pub mod models;
mod packed;
mod reports;

pub use loading::Loading;
pub use reports::{Aids, Group, Intake, Listed};
