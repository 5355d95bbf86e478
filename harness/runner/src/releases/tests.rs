//! The search and the verdict, on outcomes that were recorded from the wheels.
