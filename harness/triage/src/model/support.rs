//! Whether a runtime has the operators that a model needs.

use std::fmt;

use schema::{BuiltinOperator, Registry};
use serde::Serialize;

use super::{Model, Operator};

/// An operator of a model that a runtime cannot run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Unsupported {
    pub operator: String,
    /// The version that the model asks for.
    pub version: u64,
    #[serde(flatten)]
    pub lack: Lack,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "lacks", rename_all = "snake_case")]
pub enum Lack {
    /// The runtime has no version of this builtin operator, and refuses to load the model.
    Builtin,
    /// It has only these versions of the builtin operator, and refuses to load the model.
    Version { oldest: u64, newest: u64 },
    /// The app must register this custom operator, or for a Flex operator link the select-tf-ops library.
    Custom,
}

impl Unsupported {
    /// Whether only another runtime or another model helps.
    pub fn prevents_loading(&self) -> bool {
        self.lack != Lack::Custom
    }
}

impl fmt::Display for Unsupported {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Unsupported { operator, version, lack } = self;
        match lack {
            Lack::Builtin => write!(out, "{operator}"),
            Lack::Version { oldest, newest } if oldest == newest => {
                write!(out, "version {version} of {operator} (it has version {newest})")
            }
            Lack::Version { oldest, newest } => {
                write!(out, "version {version} of {operator} (it has versions {oldest} to {newest})")
            }
            Lack::Custom => write!(out, "the custom operator {operator}"),
        }
    }
}

impl Model {
    /// The operators that the runtime with this registry lacks, in the model's order.
    ///
    /// A model with none can still fail to load for another reason, such as a type that a kernel does not take.
    pub fn unsupported_by(&self, registry: &Registry) -> Vec<Unsupported> {
        self.operators.iter().filter_map(|operator| unsupported(operator, registry)).collect()
    }
}

fn unsupported(operator: &Operator, registry: &Registry) -> Option<Unsupported> {
    let version = operator.version;
    let builtin = BuiltinOperator::from_code(operator.code);
    if builtin == Some(BuiltinOperator::CUSTOM) {
        let is_registered = version == 1 && registry.customs.contains(&operator.name.as_str());
        let is_needed = operator.count > 0 && !is_registered;
        return is_needed.then(|| Unsupported { operator: operator.name.clone(), version, lack: Lack::Custom });
    }
    // TFLite looks up every builtin operator that a model lists, even one that no graph uses.
    let lack = match builtin.and_then(|builtin| registry.versions(builtin)) {
        Some(versions) if versions.contains(&version) => return None,
        Some(versions) => Lack::Version { oldest: *versions.start(), newest: *versions.end() },
        None => Lack::Builtin,
    };
    let name = builtin.map_or(operator.name.as_str(), |builtin| builtin.name());
    Some(Unsupported { operator: name.into(), version, lack })
}
