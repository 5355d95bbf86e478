//! Lists of the faults that the fuzzer steps around.

use serde::{Deserialize, Serialize};

use crate::trigger::{Condition, Moment};
use crate::{FIRST_RUNTIME, FormatError, Verdict, format, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFaults {
    version: u32,
    pub faults: Vec<KnownFault>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownFault {
    pub id: String,
    pub about: String,
    /// The cases in `corpora/regressions` that show it. Each has a neighbour, `NAME.fixed.ron`, that runs.
    pub cases: Vec<String>,
    /// The runtimes that have it. The fuzzer skips it on these alone. An entry that names none means 2.14.
    #[serde(default, skip_serializing_if = "is_default")]
    pub runtimes: Vec<String>,
    /// `FILE:FUNCTION`, by which a campaign knows it again. An older list has a line of 2.14 in place of the function.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Option<String>,
    /// The fault is near when all the conditions of one of these lists hold.
    pub when: Vec<Vec<Condition>>,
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
        Ok(["\n            cases", "\n            when"].into_iter().fold(text, joined))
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
        // A step that must be refused never gets as far as a fault.
        moment.verdict != Verdict::Refused && self.when.iter().any(|all| all.iter().all(|it| moment.holds(it)))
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
