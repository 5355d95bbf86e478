//! Models that are alike, and so tend to meet the same faults.

use serde::{Deserialize, Serialize};

use crate::{Graph, Model};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Family {
    Graph(Graph),
    /// A form of the table as it is listed, or else its variants.
    Form {
        name: String,
        is_varied: bool,
    },
    /// The composed models that have all of these operators.
    Composed(Vec<String>),
    /// A user's model, by its hash.
    File(String),
}

impl Family {
    pub fn of(model: &Model) -> Family {
        match model {
            Model::Synthetic(model) => Family::Graph(model.graph),
            Model::Operator(operator) => Family::Form { name: operator.form.clone(), is_varied: model.is_variant() },
            Model::Composed(model) => Family::Composed(model.operators().into_iter().map(String::from).collect()),
            Model::File(file) => Family::File(file.sha256.clone()),
        }
    }

    /// Whether every model of `other` is of this family too.
    pub fn includes(&self, other: &Family) -> bool {
        match (self, other) {
            (Family::Composed(needed), Family::Composed(present)) => needed.iter().all(|it| present.contains(it)),
            _ => self == other,
        }
    }
}
