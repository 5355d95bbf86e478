//! Lists of the faults that the fuzzer steps around.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::trigger::{Condition, Moment};
use crate::{FIRST_RUNTIME, FormatError, Model, Quantity, Reach, Relation, format, forms, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFaults {
    version: u32,
    pub faults: Vec<KnownFault>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFault {
    pub id: String,
    pub about: String,
    /// The name of its reason in the source. Entries that one mend would remove share it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause: Option<String>,
    /// The least that a caller must do to meet it, in any of its cases.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reach: Option<Reach>,
    /// The cases in `corpora/regressions` that show it. Each has a neighbour, `NAME.fixed.ron`, that runs.
    pub cases: Vec<String>,
    /// The runtimes that have it. The fuzzer skips it on these alone. An entry that names none means 2.14.
    #[serde(default, skip_serializing_if = "is_default")]
    pub runtimes: Vec<String>,
    /// `FILE:FUNCTION`, by which a campaign knows it again. An older list has a line of 2.14 in place of the function.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Option<String>,
    /// How it shows at that place. They tell it from a second fault in the same function.
    #[serde(default, skip_serializing_if = "is_default")]
    pub sites: Vec<Site>,
    /// A minimised case for which one of these lists holds has this fault, wherever it fails. They skip nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub signs: Vec<Vec<Condition>>,
    /// The fault is near when all the conditions of one of these lists hold.
    pub when: Vec<Vec<Condition>>,
}

/// One way in which a fault shows at its place, on one runtime.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Site {
    pub runtime: String,
    pub kind: FaultKind,
    /// The kernel that was running, by the name of its source file. Kernels share helpers, and each has its own checks.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kernel: Option<String>,
    /// Absent in code that the compiler has merged from several lines, and in XNNPACK's microkernels.
    #[serde(default, skip_serializing_if = "is_default")]
    pub line: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// A read of memory that is not the program's to read, or an access of which it is not known whether it wrote.
    BadAccess,
    BadWrite,
    Arithmetic,
    Abort,
    /// It asked for too much memory or time.
    Exhaustion,
    WrongResult,
}

/// A list of faults, ready to be asked before every step. Most of its conditions are for one form of the table.
#[derive(Default)]
pub struct FaultIndex {
    by_form: HashMap<&'static str, Vec<KnownFault>>,
    for_other_models: Vec<KnownFault>,
}

impl FaultIndex {
    pub fn new(faults: &[KnownFault]) -> Self {
        let by_form = forms().iter().map(|form| {
            (form.name, faults.iter().filter_map(|fault| fault.on_form(Some(form.name))).collect::<Vec<_>>())
        });
        FaultIndex {
            by_form: by_form.collect(),
            for_other_models: faults.iter().filter_map(|fault| fault.on_form(None)).collect(),
        }
    }

    /// The faults, each with only the conditions that might hold on this model.
    pub fn on(&self, model: &Model) -> &[KnownFault] {
        form_of(model).and_then(|form| self.by_form.get(form)).unwrap_or(&self.for_other_models)
    }
}

fn form_of(model: &Model) -> Option<&str> {
    if let Model::Operator(model) = model { Some(&model.form) } else { None }
}

impl Default for KnownFaults {
    fn default() -> Self {
        KnownFaults { version: 1, faults: Vec::new() }
    }
}

impl KnownFaults {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        format::from_text(bytes, 1)
    }

    /// One field to a line, and one list of conditions to a line.
    pub fn to_text(&self) -> Result<String, ron::Error> {
        let mut text = format::to_text(self, 4)?;
        for fault in &self.faults {
            let names: Vec<String> = fault.runtimes.iter().map(|name| format!("{name:?}")).collect();
            let one_to_a_line =
                format!("runtimes: [\n                {},\n            ]", names.join(",\n                "));
            text = text.replacen(&one_to_a_line, &format!("runtimes: [{}]", names.join(", ")), 1);
        }
        // A list of one short item is shorter on its field's own line.
        let joined = |text: String, name| {
            let mut parts = text.split(&format!("{name}: [\n                ")).map(String::from).collect::<Vec<_>>();
            for part in parts.iter_mut().skip(1) {
                *part = match part.split_once(",\n") {
                    Some((only, rest)) if rest.starts_with("            ]") => format!("{only}{}", rest.trim_start()),
                    _ => format!("\n                {part}"),
                };
            }
            parts.join(&format!("{name}: ["))
        };
        Ok(["\n            cases", "\n            sites", "\n            when"].into_iter().fold(text, joined))
    }
}

impl KnownFault {
    /// Whether the runtime of this name has it. A library that has no name may have any fault.
    pub fn holds_on(&self, runtime: Option<&str>) -> bool {
        match runtime {
            None => true,
            Some(runtime) if self.runtimes.is_empty() => runtime == FIRST_RUNTIME,
            Some(runtime) => self.runtimes.iter().any(|name| name == runtime),
        }
    }

    pub fn is_near(&self, moment: &Moment) -> bool {
        self.when.iter().any(|conditions| moment.holds_all(conditions))
    }

    /// Only for the failing step of a minimised case, in which every operator and option is needed.
    pub fn has_its_signs(&self, moment: &Moment) -> bool {
        self.signs.iter().any(|conditions| moment.unmet(conditions) == 0)
    }

    /// Whether it stands for a possible vulnerability, of which it says nothing but the operator.
    pub fn is_withheld(&self) -> bool {
        self.id.starts_with("withheld-")
    }

    /// Keeps the sites in order, and each once.
    pub fn add_sites(&mut self, sites: impl IntoIterator<Item = Site>) {
        self.sites.extend(sites);
        self.sites.sort();
        self.sites.dedup();
    }

    /// What is needed to skip it on this model, if anything is.
    pub fn on_model(&self, model: &Model) -> Option<KnownFault> {
        self.on_form(form_of(model))
    }

    /// Without the lists of conditions that name another form than this one.
    fn on_form(&self, form: Option<&str>) -> Option<KnownFault> {
        let names_another = |condition: &Condition| match (condition, form) {
            // In the old spelling, words about a variant follow the form's name.
            (Condition::Model(name), Some(_)) => name.split(' ').next() != form,
            (Condition::Model(name), None) => forms().iter().any(|form| form.name == name),
            (Condition::Graph(_) | Condition::Operator(_), Some(_)) => true,
            _ => false,
        };
        let when: Vec<_> = self.when.iter().filter(|all| !all.iter().any(names_another)).cloned().collect();
        (!when.is_empty()).then(|| KnownFault { id: self.id.clone(), when, ..KnownFault::default() })
    }

    /// Adds a list of conditions, and drops those that it covers. Says whether anything changed.
    pub fn widen(&mut self, trigger: Vec<Condition>) -> bool {
        let implies = |narrow: &Condition, wide: &Condition| match (narrow, wide) {
            (Condition::Values(one, from, to), Condition::Values(other, least, most)) => {
                one == other && least <= from && to <= most
            }
            (Condition::Rank(one, from, to), Condition::Rank(other, least, most)) => {
                one == other && least <= from && to <= most
            }
            (
                Condition::Compare(one, relation, Quantity::Number(bound)),
                Condition::Compare(other, wider, Quantity::Number(wider_bound)),
            ) if one == other => match (relation, wider) {
                (Relation::AtLeast | Relation::Equals, Relation::AtLeast) => bound >= wider_bound,
                (Relation::AtMost | Relation::Equals, Relation::AtMost) => bound <= wider_bound,
                _ => narrow == wide,
            },
            (Condition::Element(some), Condition::Element(more)) => some.iter().all(|element| more.contains(element)),
            _ => narrow == wide,
        };
        let covers = |wide: &[Condition], narrow: &[Condition]| {
            wide.iter().all(|wide| narrow.iter().any(|it| implies(it, wide)))
        };
        let is_new = !self.when.iter().any(|old| covers(old, &trigger));
        if is_new {
            self.when.retain(|old| !covers(&trigger, old));
            self.when.push(trigger);
        }
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wider_bound_replaces_a_narrower_one() {
        let from_rank = |rank| vec![Condition::Compare(Quantity::Rank(0), Relation::AtLeast, Quantity::Number(rank))];
        let mut fault = KnownFault::default();
        assert_eq!([6, 5, 7].map(|rank| fault.widen(from_rank(rank))), [true, true, false]);
        assert_eq!(fault.when, [from_rank(5)]);
    }
}
