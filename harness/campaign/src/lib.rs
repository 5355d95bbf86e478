//! A campaign: libFuzzer on every core, which meets a crash, counts it, and goes on.
//!
//! [`fuzz`] runs or resumes one in a folder. [`accept`] adds its findings to a baseline, and [`prune`] merges corpora.
//! [`sweep`] is for Google's wheels, which libFuzzer cannot follow.

mod accept;
mod cause;
mod examine;
mod folder;
mod judge;
mod junit;
mod launch;
mod like;
mod migrate;
mod names;
mod pages;
mod pending;
mod prune;
mod reached;
mod repeats;
mod sarif;
mod settings;
mod start;
mod state;
mod supervise;
mod sweep;
mod users_models;
mod worker;

pub use accept::{Acceptance, Entry, accept};
pub use cause::{Cause, causes};
pub use prune::{Pruned, prune};
pub use settings::{Scope, Settings};
pub use start::{Summary, fuzz, runner_for};
pub use state::{Finding, State};
pub use sweep::{Sweep, Swept, sweep};
