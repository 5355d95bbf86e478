//! Which runtimes can load a model, as far as its operators and their versions decide that.

use serde::Serialize;
use triage::HypothesisId;
use triage::model::{Lack, Model, Problem, Registry, Unsupported};

/// The runtimes that are built from source, whose lists of operators are known.
const REGISTRIES: [(&str, &Registry); 2] = [("2.14", &Registry::TFLITE_2_14), ("current", &Registry::CURRENT)];

/// What one runtime makes of a model.
#[derive(Serialize)]
pub struct Loading {
    pub name: &'static str,
    /// It has every builtin operator, in the version that the model asks for.
    pub loads: bool,
    /// The builtin operators that it lacks.
    pub lacks: Vec<Unsupported>,
}

impl Loading {
    /// The runtime that a model is judged against, unless another is named.
    pub const NEWEST: &str = REGISTRIES[REGISTRIES.len() - 1].0;

    pub fn runtime_names() -> impl Iterator<Item = &'static str> {
        REGISTRIES.iter().map(|(name, _)| *name)
    }

    /// One for each runtime, or none for a file that is no whole model.
    pub fn of(model: &Model) -> Vec<Loading> {
        let on = |&(name, registry): &(&'static str, &Registry)| {
            let mut lacks = model.unsupported_by(registry);
            lacks.retain(Unsupported::prevents_loading);
            Loading { name, loads: lacks.is_empty(), lacks }
        };
        if model.is_whole() { REGISTRIES.iter().map(on).collect() } else { Vec::new() }
    }

    /// The problem that a model has on this runtime, if it cannot be loaded.
    pub fn problem(&self) -> Option<Problem> {
        let lacks: Vec<String> = self.lacks.iter().map(Unsupported::to_string).collect();
        let message = format!("The runtime {} refuses it, for lack of {}.", self.name, lacks.join(", and "));
        let id =
            if self.lacks.iter().any(|it| it.lack == Lack::Builtin) { "newer_operator" } else { "operator_version" };
        (!self.loads).then_some(Problem { id, message, hypothesis: HypothesisId::MissingOp })
    }
}
