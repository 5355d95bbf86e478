//! A report against a run, field by field.

mod crash;
mod fields;
mod message;
mod offsets;
mod stack;

pub use fields::{Agreement, Field, FieldName, Resemblance};
pub use offsets::Offsets;
use runner::Run;
pub(crate) use stack::{freed_in, is_inside_kernel};
use triage::Report;

impl Resemblance {
    pub(crate) fn of(report: &Report, run: &Run) -> Self {
        if report.is_crash() { crash::compare(report, run) } else { message::compare(report, run) }
    }

    /// Whether the report names the function that crashed.
    pub(crate) fn could_name_function(report: &Report) -> bool {
        report.stack_shows_fault() && stack::site(&report.frames).is_some_and(|frame| frame.function.is_some())
    }
}
