//! A campaign: libFuzzer on every core, which goes on after each crash, and is taught to step around it.
//!
//! [`fuzz`] runs or resumes one in a folder. [`promote`] keeps its findings as regression cases and known faults, and
//! [`prune`] merges corpora. [`Night`] gives the verdict on a night of campaigns in CI. [`sweep`] is for Google's wheels,
//! which libFuzzer cannot follow.

mod findings;
mod junit;
mod launch;
mod models;
mod night;
mod pages;
mod promote;
mod prune;
mod reached;
mod settings;
mod start;
mod state;
mod supervise;
mod sweep;
mod worker;

pub use night::{Night, NightVerdict, new_findings};
pub use promote::{Promotion, promote};
pub use prune::{Pruned, prune};
pub use settings::{OperatorModels, Settings};
pub use start::{Summary, fuzz, runner_for};
pub use state::{Finding, State, Totals};
pub use sweep::{Sweep, Swept, SweptFault, sweep};
