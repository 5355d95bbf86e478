//! Checks that a variant can be written. Whether TFLite accepts it is for a run to show.

use schema::BuiltinOptions;

use super::apply::edited;
use super::edit::Edit;
use crate::form::Form;
use crate::limits;

pub(crate) fn validate(form: &Form, edits: &[Edit]) -> Result<(), String> {
    if edits.is_empty() {
        return Ok(());
    }
    if edits.len() > limits::EDITS {
        return Err(format!("a variant has at most {} edits", limits::EDITS));
    }
    for edit in edits {
        check_names(form, edit)?;
    }
    if !edited(form, edits).main().tensors.iter().all(|tensor| is_small(&tensor.shape)) {
        let limit = limits::FUZZ_OPERAND_ELEMENTS;
        return Err(format!("a variant's tensor has at most {limit} elements, and no negative size"));
    }
    Ok(())
}

fn check_names(form: &Form, edit: &Edit) -> Result<(), String> {
    let lacks = |kind: &str, name: &str, known: Vec<&str>| {
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        Err(format!("the form {} has no {kind} {name:?}; it has {known}", form.name))
    };
    if let Some(name) = edit.tensor()
        && form.main().place_of(name).is_none()
    {
        return lacks("tensor", name, form.tensor_names());
    }
    match edit {
        Edit::SetOption { name, .. } if form.options().iter().all(|field| field.name != name) => {
            lacks("option", name, form.options().iter().map(|field| field.name).collect())
        }
        Edit::ReplaceOptions(name) if BuiltinOptions::from_name(name).is_none() => {
            Err(format!("TFLite's schema has no table of options {name:?}"))
        }
        Edit::MakeCustom(name) if name.len() > limits::NAME_BYTES || name.contains('\0') => {
            Err(format!("a name has at most {} bytes, and no NUL", limits::NAME_BYTES))
        }
        _ => Ok(()),
    }
}

/// An empty dimension counts as 1, so that it excuses no other.
fn is_small(shape: &[i32]) -> bool {
    let elements = shape.iter().try_fold(1u64, |count, &size| count.checked_mul(u64::try_from(size).ok()?.max(1)));
    shape.len() <= limits::RANK && elements.is_some_and(|count| count <= limits::FUZZ_OPERAND_ELEMENTS)
}
