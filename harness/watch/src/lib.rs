//! Runs a user's program with a recorder in it.

mod launch;

pub use launch::{Ended, Launch, Unseen};
