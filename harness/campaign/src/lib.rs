//! A campaign: libFuzzer on every core, which goes on after each crash, and is taught to step around it.
//!
//! [`fuzz`] runs or resumes one in a folder. [`accept`] adds its findings to a user's baseline, [`promote`] keeps
//! them as this project's regression cases and known faults, and [`prune`] merges corpora. [`Night`] gives the verdict on a night of campaigns in CI. [`sweep`] is for Google's wheels,
//! which libFuzzer cannot follow.

mod baseline;
mod cause;
mod findings;
mod junit;
mod launch;
mod like;
mod models;
mod names;
mod night;
mod pages;
mod pending;
mod promote;
mod prune;
mod reached;
mod sarif;
mod settings;
mod start;
mod state;
mod supervise;
mod sweep;
mod worker;

pub use baseline::{Acceptance, accept};
pub use cause::{Cause, causes};
pub use night::{Night, NightVerdict, new_findings};
pub use promote::{Promotion, promote};
pub use prune::{Pruned, prune};
pub use settings::{OperatorModels, Settings};
pub use start::{Summary, fuzz, runner_for};
pub use state::{Finding, LeftOut, SetAside, State, Totals};
pub use sweep::{Sweep, Swept, SweptFault, sweep};
