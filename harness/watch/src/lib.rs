//! Runs a user's program with a recorder in it, and turns a trace into a case.

mod launch;
mod replay;

pub use launch::{Ended, Launch, Unseen};
pub use replay::{BUNDLE, CASE, Made, Replay, Replayed, Shows};
