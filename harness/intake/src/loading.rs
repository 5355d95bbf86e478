//! Which runtimes can load a model, as far as its operators and their versions decide that.

use serde::Serialize;
use triage::HypothesisId;
use triage::model::{Lack, Model, Registry, Unsupported};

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

    /// Makes the model's problems those that it has on this runtime.
    pub fn note_problems(&self, model: &mut Model) {
        if self.loads {
            model.problems.retain(|problem| !problem.depends_on_runtime());
        }
        // The reader has already noted each operator that is used, and that 2.14 has no code for.
        let is_noted = model.problems.iter().any(|problem| problem.depends_on_runtime());
        let unnoted = self.lacks.iter().filter(|lack| !is_noted || lack.lack != Lack::Builtin);
        let lacks: Vec<String> = unnoted.map(Unsupported::to_string).collect();
        if !lacks.is_empty() {
            let message = format!("The runtime {} refuses it, for lack of {}.", self.name, lacks.join(", and "));
            model.note("operator_version", HypothesisId::MissingOp, message);
        }
    }
}
