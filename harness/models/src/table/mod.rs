//! The operator table: every form, in one file for each family. `builder` has the words that a row is written in.
//!
//! Stored cases name forms and their tensors, so neither is ever changed, renamed or removed.

mod binary;
mod builder;
mod chains;
mod control_flow;
mod indexing;
mod layers;
mod newer;
mod recurrent;
mod reductions;
mod shapes;
mod strings;
mod unary;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::form::Form;

/// Every form, in the table's order.
pub fn forms() -> &'static [Form] {
    static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
        let mut table = builder::Table::default();
        unary::add_to(&mut table);
        binary::add_to(&mut table);
        reductions::add_to(&mut table);
        shapes::add_to(&mut table);
        indexing::add_to(&mut table);
        layers::add_to(&mut table);
        recurrent::add_to(&mut table);
        strings::add_to(&mut table);
        chains::add_to(&mut table);
        control_flow::add_to(&mut table);
        newer::add_to(&mut table);
        table.into_forms()
    });
    &FORMS
}

pub(super) fn find(name: &str) -> Result<&'static Form, String> {
    static BY_NAME: LazyLock<HashMap<&str, &Form>> =
        LazyLock::new(|| forms().iter().map(|form| (form.name, form)).collect());
    let found = BY_NAME.get(name).copied();
    found.ok_or_else(|| format!("the operator table has no form {name:?}; a newer tflite-repro may have it"))
}
