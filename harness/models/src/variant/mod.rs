//! Variants of a form: other options, types, quantisation, constants and operands. A variant need not be a valid model.

mod apply;
mod draw;
mod edit;
pub(super) mod old_spelling;
mod validate;

pub(super) use apply::{build, edited};
pub(super) use draw::vary;
pub use edit::Edit;
pub(super) use validate::validate;
