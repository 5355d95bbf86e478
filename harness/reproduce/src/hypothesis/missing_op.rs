//! The runtime lacks an operator that the model needs, or that version of it.

use models::{Edit, Element, Model, OperatorModel, forms};
use triage::{Phase, Report};

use super::test::Test;
use crate::subject::Subject;
use crate::trial::{Scene, Shows, Trial};

pub(super) const TEST: Test = Test { trials, rule: None, ruled_out_by: &[], kotlin: None };

/// A model of just the operator that the message names.
fn model_with_missing_operator(report: &Report) -> Option<Model> {
    let (model, edit) = match report.missing_version() {
        Some((name, version)) => {
            let form = forms().iter().find(|form| form.operators == [name])?;
            (OperatorModel::new(form.name, form.elements[0]), Edit::SetVersion(version))
        }
        None => {
            (OperatorModel::new("ABS", Element::Float32), Edit::MakeCustom(report.missing_custom_operator()?.into()))
        }
    };
    Some(Model::Operator(OperatorModel { edits: vec![edit], ..model }))
}

fn trials(scene: &Scene) -> Vec<Trial> {
    if scene.subject.is_users() {
        return vec![scene.trial(Phase::Load, "The model is loaded and run as it is.", scene.ready().invoke())];
    }
    let Some(model) = model_with_missing_operator(scene.report) else { return Vec::new() };
    // This shows that the runtime here lacks the operator too, and nothing of the app's own model.
    let about = "A model of just the operator that the message names is loaded.";
    vec![Trial { shows: Shows::Symptom, ..scene.on(Subject::of(model)).trial(Phase::Load, about, scene.ready()) }]
}
