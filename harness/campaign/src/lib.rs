//! A campaign: libFuzzer on every core, which goes on after each crash, and is taught to step around it.
//!
//! [`fuzz`] runs or resumes one in a folder. [`promote`] keeps its findings as regression cases and known faults, and
//! [`prune`] merges corpora.

mod findings;
mod launch;
mod models;
mod pages;
mod promote;
mod prune;
mod settings;
mod start;
mod state;
mod supervise;
mod worker;

pub use promote::{Promotion, promote};
pub use prune::{Pruned, prune};
pub use settings::{OperatorModels, Settings};
pub use start::{Summary, fuzz};
pub use state::{Finding, State, Totals};
