//! The writer, the reader and the check, on calls that are written here. None of them comes from TFLite.

mod app;
mod file;
mod rules;
