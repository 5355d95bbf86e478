//! A campaign's results as one HTML page, and as JUnit. The templates escape every value.

use std::collections::BTreeMap;

use anyhow::Result;
use runner::files;
use runner::text::printable;
use scenario::{Case, Model, forms};
use serde_json::json;

use crate::state::{Folder, State};

type Counts<Name> = BTreeMap<Name, u64>;

/// For each operator of the table, the inputs of the corpus that run it; and the same for each of the user's models.
/// An input that is not on a variant joins the corpus only when it reaches a successful invoke.
fn reached(folder: &Folder) -> Result<(Counts<&'static str>, Counts<String>)> {
    let mut operators: BTreeMap<_, _> =
        forms().iter().flat_map(|form| &form.operators).map(|&name| (name, 0)).collect();
    let mut models = BTreeMap::new();
    for entry in folder.join("corpus").read_dir()? {
        match std::fs::read(entry?.path()).ok().and_then(|bytes| Case::from_bytes(&bytes).ok()).map(|case| case.model) {
            Some(Model::Operator(model)) if model.edits.is_empty() => {
                model.form().operators.iter().for_each(|name| *operators.entry(name).or_default() += 1)
            }
            Some(Model::File(file)) => {
                *models.entry(file.path.file_name().unwrap_or_default().display().to_string()).or_default() += 1
            }
            _ => {}
        }
    }
    Ok((operators, models))
}

/// `error` is why the campaign failed, if it did. Gives the inputs that run each operator.
pub(crate) fn write(folder: &Folder, state: &State, error: Option<String>) -> Result<Counts<&'static str>> {
    let (operators, models) = reached(folder)?;
    let mut findings: Vec<_> = state.findings.iter().collect();
    findings.sort_by_key(|it| it.known);
    let described = findings.into_iter().map(|finding| {
        let mut value = json!(finding);
        value["text"] = std::fs::read_to_string(folder.join(&finding.case)).unwrap_or_default().into();
        value
    });
    let context = json!({
        "state": state,
        "findings": described.collect::<Vec<_>>(),
        "operators": operators,
        "reached": operators.values().filter(|&&count| count > 0).count(),
        "models": models,
        "error": error,
    });
    let engine = minijinja::Environment::new();
    for (name, template) in [("report.html", include_str!("report.html")), ("junit.xml", include_str!("junit.xml"))] {
        files::replace(&folder.join(name), &printable(&engine.render_named_str(name, template, &context)?))?;
    }
    Ok(operators)
}
