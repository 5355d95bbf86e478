//! A baseline: the failures that its owner has accepted. Nothing else excuses one.

use std::path::PathBuf;

use ron::value::RawValue;
use serde::{Deserialize, Serialize};

use crate::migrate::ListedV1;
use crate::{CrashKey, FaultKind, FormatError, Function, Location, Rule, format, is_default};

const VERSION: u32 = 2;
/// The text of a baseline with no entry.
pub const EMPTY: &str = "(\n    version: 2,\n    faults: [\n    ],\n)\n";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    pub entries: Vec<Accepted>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accepted {
    pub id: String,
    pub accepts: Accepts,
    #[serde(default, skip_serializing_if = "is_default")]
    pub note: String,
    /// A case that shows it, from the baseline's folder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub case: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Accepts {
    Key(CrashKey),
    /// Every fault that fits one of these.
    AnyOf(Vec<Pattern>),
    /// That this model cannot be fuzzed. Without a hash, any model with that file name.
    LeftOut {
        model: String,
        #[serde(default, skip_serializing_if = "is_default")]
        sha256: Option<String>,
    },
}

/// A description of faults that is wider than a key. A field that is left out fits any.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pattern {
    /// `FILE:FUNCTION` or `FILE:LINE`.
    pub location: Option<String>,
    pub kinds: Vec<FaultKind>,
    pub kernel: Option<String>,
    /// One of the functions in the key.
    pub function: Option<String>,
    pub rule: Option<Rule>,
    pub stackless: Option<Stackless>,
    /// A model's name, or one operator of a composed model.
    pub model: Option<String>,
    pub runtimes: Vec<String>,
}

/// The failures that have no stack.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stackless {
    WrongResult,
    Timeout,
    OutOfMemory,
}

/// A fault as it was met.
#[derive(Clone, Debug)]
pub struct Sighting<'a> {
    pub key: &'a CrashKey,
    pub location: Option<Location>,
    /// The model's name, as findings give it.
    pub model: &'a str,
    /// A user's library has no name.
    pub runtime: Option<&'a str>,
}

impl Pattern {
    fn fits(&self, seen: &Sighting) -> bool {
        let (kind, kernel, rule, stackless) = match seen.key {
            CrashKey::Fault { kind, kernel, rule, .. } => (Some(*kind), kernel.as_ref(), *rule, None),
            CrashKey::Race => (None, None, Some(Rule::SharedAcrossThreads), None),
            CrashKey::WrongResult { .. } => (None, None, None, Some(Stackless::WrongResult)),
            CrashKey::Timeout { .. } => (None, None, None, Some(Stackless::Timeout)),
            CrashKey::OutOfMemory { .. } => (None, None, None, Some(Stackless::OutOfMemory)),
        };
        let is_at = |name: &String| seen.location.as_ref().is_some_and(|location| location.is_named(name));
        let has_function =
            |name: &String| seen.key.frames().iter().any(|it| it.name() == Function::new(None, name).name());
        let is_on = |name: &String| seen.model == name || seen.model.split('+').any(|operator| operator == name);
        self.location.as_ref().is_none_or(is_at)
            && (self.kinds.is_empty() || kind.is_some_and(|kind| self.kinds.contains(&kind)))
            && (self.kernel.is_none() || self.kernel.as_ref() == kernel)
            && self.function.as_ref().is_none_or(has_function)
            && (self.rule.is_none() || self.rule == rule)
            && (self.stackless.is_none() || self.stackless == stackless)
            && self.model.as_ref().is_none_or(is_on)
            && (self.runtimes.is_empty() || seen.runtime.is_none_or(|it| self.runtimes.iter().any(|name| name == it)))
    }
}

impl Accepted {
    pub fn accepts_fault(&self, seen: &Sighting) -> bool {
        match &self.accepts {
            Accepts::Key(key) => key == seen.key,
            Accepts::AnyOf(patterns) => patterns.iter().any(|pattern| pattern.fits(seen)),
            Accepts::LeftOut { .. } => false,
        }
    }
}

/// The file, with each entry still as its text.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    #[serde(rename = "version")]
    _version: u32,
    faults: Vec<Box<RawValue>>,
}

/// The same file, with the places of its two values.
#[derive(Deserialize)]
struct Layout<'a> {
    #[serde(borrow)]
    version: &'a RawValue,
    #[serde(borrow)]
    faults: &'a RawValue,
}

/// An entry of version 1 stays as it was written, also in a file that has since gained others.
fn read_entry(entry: &RawValue) -> Result<Accepted, FormatError> {
    #[derive(Deserialize)]
    struct Form {
        id: Option<String>,
        about: Option<String>,
    }
    let text = entry.get_ron();
    let read = || match format::parse(text)? {
        Form { about: Some(_), .. } => format::parse(text).map(ListedV1::migrated),
        Form { about: None, .. } => format::parse(text),
    };
    read().map_err(|error| match error {
        FormatError::Syntax(error) => {
            let id = format::parse(text).ok().and_then(|form: Form| form.id).unwrap_or_default();
            FormatError::Entry { id, cause: error.code.to_string() }
        }
        other => other,
    })
}

impl Baseline {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let stored: Stored = format::from_text(bytes, VERSION)?;
        Ok(Baseline { entries: stored.faults.iter().map(|entry| read_entry(entry)).collect::<Result<_, _>>()? })
    }

    pub fn entry_for(&self, seen: &Sighting) -> Option<&Accepted> {
        self.entries.iter().find(|entry| entry.accepts_fault(seen))
    }

    /// The entry that accepts that the model with this file name and hash is left out.
    pub fn entry_for_model(&self, name: &str, hash: &str) -> Option<&Accepted> {
        self.entries.iter().find(|entry| {
            matches!(&entry.accepts, Accepts::LeftOut { model, sha256 }
                if model == name && sha256.as_ref().is_none_or(|listed| listed.eq_ignore_ascii_case(hash)))
        })
    }
}

/// The text of a valid baseline with one more entry. Its comments and its other entries stay as they are.
pub fn with_entry(bytes: &[u8], entry: &Accepted) -> Result<String, FormatError> {
    let text = format::decode(bytes)?;
    let layout: Layout = format::parse(&text)?;
    let span = |value: &RawValue| {
        let value = value.trim().get_ron();
        let start = value.as_ptr().addr() - text.as_ptr().addr();
        start..start + value.len()
    };
    let (version, faults) = (span(layout.version), span(layout.faults));
    let end_of_list = text[..faults.end - 1].trim_end_matches([' ', '\t']).len();
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let written = format::to_text(entry, 1)
        .map_err(|error| FormatError::Entry { id: entry.id.clone(), cause: error.to_string() })?;
    let lines: Vec<String> = written.lines().map(|line| format!("        {line}")).collect();
    let edited = |separator: &str| {
        let mut edits = [
            (version.clone(), VERSION.to_string()),
            (end_of_list..end_of_list, format!("{separator}{},{newline}", lines.join(newline))),
        ];
        edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        let mut edited = text.clone();
        edits.into_iter().for_each(|(range, with)| edited.replace_range(range, &with));
        Baseline::from_bytes(edited.as_bytes()).map(|_| edited)
    };
    // The last entry need not have a comma behind it.
    edited("").or_else(|_| edited(","))
}
