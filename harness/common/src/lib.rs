//! What every command needs. Nothing here starts a process or needs Linux, so `triage` and `inspect` build on macOS and
//! Windows too.

mod draft;
mod failure;
pub mod files;
mod frames;

mod progress;
mod scratch;

pub mod text;

pub use draft::Draft;
pub use failure::{Classify, Failure, Result};
pub use frames::{Address, BuildIds, Frame, Modules, Stack, Symbols};
pub use progress::{Progress, Waiting};
pub use scratch::Scratch;
