//! What one run of a case came to: its outcome, step, rule, blame and signature.

mod blame;
mod crash;
pub(crate) mod crash_text;
mod place;
mod read;
mod result;

pub use crash::{Class, Crash, Hex};
pub use place::{Place, frames_are_at};
pub use result::{LoadedLibrary, Outcome, Record, Run, Xnnpack};
