//! A case as bytes: RON for people, and MessagePack behind a short header for the fuzzer.
//!
//! Both carry field names, so a field that is added with a default leaves stored cases readable.

use std::fmt;

use models::Model;
use ron::extensions::Extensions;
use ron::ser::PrettyConfig;
use serde::Deserialize;

use crate::{Case, Expect, InvalidCase, Step, limits};

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("it is empty")]
    Empty,
    #[error("it is larger than the limit of {} bytes for a case", limits::CASE_BYTES)]
    TooLarge,
    #[error("it has version {0} of its format, which this release cannot read; use a newer tflite-repro")]
    Newer(u32),
    #[error("the entry {id:?}: {cause}")]
    Entry { id: String, cause: String },
    #[error("it is neither a fuzzer's input nor text in UTF-8 or UTF-16")]
    NotText,
    #[error("line {}, column {}: {}", .0.span.start.line, .0.span.start.col, .0.code)]
    Syntax(Box<ron::error::SpannedError>),
    #[error("it is a damaged fuzzer's input: {0}")]
    Artifact(#[from] rmp_serde::decode::Error),
    #[error(transparent)]
    Invalid(#[from] InvalidCase),
}

fn ron_options() -> ron::Options {
    ron::Options::default().with_default_extension(Extensions::IMPLICIT_SOME | Extensions::UNWRAP_VARIANT_NEWTYPES)
}

pub(crate) fn decode(bytes: &[u8]) -> Result<String, FormatError> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    if damaged {
        return Err(FormatError::NotText);
    }
    if text.trim().is_empty() {
        return Err(FormatError::Empty);
    }
    // A case that is pasted from a web page has no-break spaces. Between quotes they may be meant.
    let mend = |(index, part): (usize, &str)| if index % 2 == 0 { part.replace('\u{a0}', " ") } else { part.into() };
    let lines =
        text.split_inclusive('\n').map(|line| line.split('"').enumerate().map(mend).collect::<Vec<_>>().join("\""));
    Ok(lines.collect())
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, FormatError> {
    ron_options().from_str(text).map_err(|error| FormatError::Syntax(error.into()))
}

/// Reads RON whose `version` is at most `newest`.
pub(crate) fn from_text<T: serde::de::DeserializeOwned>(bytes: &[u8], newest: u32) -> Result<T, FormatError> {
    #[derive(Deserialize)]
    #[serde(rename = "Case")]
    struct Header {
        version: u32,
    }
    let text = decode(bytes)?;
    match parse(&text) {
        Ok(Header { version }) if version > newest => Err(FormatError::Newer(version)),
        _ => parse(&text),
    }
}

fn from_artifact(bytes: &[u8]) -> Result<Case, FormatError> {
    let (&version, body) = bytes.split_first().ok_or(FormatError::Empty)?;
    if u32::from(version) > Case::VERSION {
        return Err(FormatError::Newer(version.into()));
    }
    let mut reader = rmp_serde::Deserializer::from_read_ref(body);
    reader.set_max_depth(32);
    Ok(Case::deserialize(&mut reader)?)
}

impl Case {
    /// The first bytes of a fuzzer's input. One byte with the version follows.
    pub const ARTIFACT_MAGIC: &[u8] = b"\x89TFR";

    /// Reads either form, and checks the case.
    pub fn from_bytes(bytes: &[u8]) -> Result<Case, FormatError> {
        if bytes.len() > limits::CASE_BYTES {
            return Err(FormatError::TooLarge);
        }
        let mut case: Case = match bytes.strip_prefix(Case::ARTIFACT_MAGIC) {
            Some(rest) => from_artifact(rest)?,
            None => from_text(bytes, Case::VERSION)?,
        };
        case.migrate();
        case.validate()?;
        Ok(case)
    }

    /// RON, with one step or operator to a line. Fails on a path that is not UTF-8.
    pub fn to_text(&self) -> Result<String, ron::Error> {
        let text = to_text(self, 2)?;
        let Model::Composed(model) = &self.model else { return Ok(text) };
        let operators: Vec<String> = model.nodes().iter().map(|node| to_text(node, 0)).collect::<Result<_, _>>()?;
        let operators: Vec<&str> = operators.iter().map(|line| line.trim_end()).collect();
        let on_one_line = format!("\n        operators: [{}]", operators.join(", "));
        let on_many = format!("\n        operators: [\n            {},\n        ]", operators.join(",\n            "));
        Ok(text.replacen(&on_one_line, &on_many, 1))
    }

    /// The fuzzer's form. Fails on a path that is not UTF-8.
    pub fn to_artifact(&self) -> Result<Vec<u8>, rmp_serde::encode::Error> {
        let mut bytes = Vec::with_capacity(4096);
        bytes.extend(Case::ARTIFACT_MAGIC);
        bytes.push(Case::VERSION as u8);
        rmp_serde::encode::write_named(&mut bytes, self)?;
        Ok(bytes)
    }
}

/// As the value stands in a case file.
fn one_line(value: &impl serde::Serialize, out: &mut fmt::Formatter) -> fmt::Result {
    ron_options().to_writer_pretty(out, value, PrettyConfig::new().depth_limit(0)).map_err(|_| fmt::Error)
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        one_line(self, out)
    }
}

impl fmt::Display for Expect {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        one_line(self, out)
    }
}

/// What lies deeper than `depth` stands on one line.
pub(crate) fn to_text(value: &impl serde::Serialize, depth: usize) -> Result<String, ron::Error> {
    Ok(ron_options().to_string_pretty(value, PrettyConfig::new().depth_limit(depth))? + "\n")
}
