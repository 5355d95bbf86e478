//! What one run of a case came to: its outcome, step, rule, blame and crash key.

mod blame;
mod crash;
pub(crate) mod crash_text;
mod key;
mod location;
mod read;
mod result;

pub use crash::{Class, Crash, Hex, NULL_PAGE};
pub use location::location;
pub use result::{LoadedLibrary, Outcome, Record, Run, Xnnpack};
