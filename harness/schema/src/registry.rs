//! Which operators a runtime can run.

use std::ops::RangeInclusive;

use crate::BuiltinOperator;

/// What the standard operator resolver of one runtime registers.
#[derive(Debug)]
pub struct Registry {
    /// Each builtin operator, with the versions of it.
    pub builtins: &'static [(BuiltinOperator, RangeInclusive<u64>)],
    /// The names of the custom operators, all of which it registers in version 1.
    pub customs: &'static [&'static str],
}

impl Registry {
    /// Absent if the runtime has no version of the operator.
    pub fn versions(&self, wanted: BuiltinOperator) -> Option<RangeInclusive<u64>> {
        self.builtins.iter().find(|(operator, _)| *operator == wanted).map(|(_, versions)| versions.clone())
    }
}
