//! A campaign: libFuzzer on every core, which goes on after each crash, and is taught to step around it.
//!
//! [`fuzz`] runs or resumes one in a folder. [`accept`] adds its findings to a user's baseline, [`promote`] keeps
//! them as this project's regression cases and known faults, and [`prune`] merges corpora. [`Night`] gives the verdict on a night of campaigns in CI. [`sweep`] is for Google's wheels,
//! which libFuzzer cannot follow.

mod attend;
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
mod recognise;
mod sarif;
mod settings;
mod skips;
mod start;
mod state;
mod study;
mod supervise;
mod sweep;
mod worker;

pub use attend::{Attended, attend};
pub use baseline::{Acceptance, accept};
pub use cause::{Cause, causes};
pub use night::{Night, NightVerdict, new_findings};
pub use promote::{Checkout, Promotion, promote, relearn};
pub use prune::{Pruned, prune};
pub use settings::{OperatorModels, Settings};
pub use skips::{Sampler, Share};
pub use start::{Summary, fuzz, host_runner, runner_for};
pub use state::{Finding, LeftOut, SetAside, State, Totals};
pub use sweep::{Sweep, Swept, SweptFault, sweep};
