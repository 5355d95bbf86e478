//! What is known about one failure. A field that the report does not give stays empty.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Architecture, HypothesisId, Phase, Side, Signal};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    NativeCrash,
    Sanitizer,
    SizeMismatch,
    BatchMismatch,
    ModelError,
    /// An error of the runtime, a delegate or a binding that is about neither sizes nor the model's file.
    RuntimeError,
    #[default]
    Unrecognised,
}

/// The language of the code that called TFLite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Java,
    Python,
    Swift,
    Dart,
    Javascript,
    #[default]
    C,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Frame {
    pub function: Option<String>,
    /// The file's name, without its folder.
    pub module: Option<String>,
    /// As printed: an offset into the module in most formats, and an address in some.
    pub pc: Option<String>,
    /// The offset into the module, where the format gives it.
    #[serde(skip)]
    pub offset: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// An input or output of a model that fits a report.
#[derive(Clone, Debug, Serialize)]
pub struct Named {
    /// The model's place among those that were given.
    pub model: usize,
    pub is_input: bool,
    pub index: usize,
    #[serde(flatten)]
    pub tensor: crate::model::Tensor,
}

/// The memcpy that faulted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CopyFault {
    pub length: u64,
    pub side: Side,
    /// From the start of that side.
    pub offset: u64,
    #[serde(skip)]
    pub source: u64,
    #[serde(skip)]
    pub destination: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Hypothesis {
    pub id: HypothesisId,
    pub summary: &'static str,
    pub evidence_for: Vec<String>,
    pub evidence_against: Vec<String>,
    /// What decides it.
    pub check: String,
    pub fix: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct RuledOut {
    pub id: HypothesisId,
    pub because: &'static str,
}

/// What a message says beyond its sizes and shapes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Detail {
    #[default]
    None,
    Ranks {
        tensor: u64,
        buffer: u64,
    },
    Dimension {
        axis: u64,
        tensor: u64,
        buffer: u64,
    },
    /// A kernel refused its shapes.
    Prepare,
    /// The message names its own cause, which is this hypothesis.
    Names(HypothesisId),
    BufferOverflow,
    /// A call failed, and the message does not say why.
    Precondition,
    /// The model was not loaded, and the message does not say why.
    NotLoaded,
    /// The message stops before its end.
    CutOff,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub kind: Kind,
    /// Where it starts in its file, from 1.
    pub line: u64,
    pub language: Language,
    /// The error's own words, a tombstone's cause, or a sanitizer's name for the fault.
    pub message: Option<String>,
    /// The class of a Java exception, without its package.
    pub exception: Option<String>,
    pub architecture: Option<Architecture>,

    pub signal: Option<Signal>,
    pub code: Option<String>,
    /// As printed, with its tag.
    pub fault_address: Option<String>,
    pub frames: Vec<Frame>,
    /// Where the memory was freed, when a sanitizer knows.
    pub freed_at: Vec<Frame>,
    pub copy: Option<CopyFault>,
    /// What the memory map says of the fault address: the name of its mapping, or that it has none.
    pub mapping: Option<String>,
    /// What the interpreter was doing.
    pub phase: Option<Phase>,

    pub tensor_name: Option<String>,
    /// Whether the tensor is an input, when the message or the frames tell.
    pub is_input: Option<bool>,
    pub tensor_bytes: Option<u64>,
    pub buffer_bytes: Option<u64>,
    pub tensor_shape: Option<Vec<u64>>,
    pub buffer_shape: Option<Vec<u64>>,
    /// As Java and Python name them.
    pub tensor_type: Option<String>,
    pub buffer_type: Option<String>,
    /// Two counts that a kernel found unequal.
    pub counts: Option<(u64, u64)>,
    /// The inputs and outputs that fit, when a model is given.
    pub tensors: Vec<Named>,
    /// The two elements of a batch, in the message's order.
    pub shapes: Option<[Vec<u64>; 2]>,

    /// The best first.
    pub hypotheses: Vec<Hypothesis>,
    pub ruled_out: Vec<RuledOut>,
    /// What the report lacks, and how to get it.
    pub collect_next: Vec<&'static str>,

    #[serde(skip)]
    pub(crate) registers: BTreeMap<String, u64>,
    #[serde(skip)]
    pub(crate) detail: Detail,
    /// A cause that follows the message, as HWASan's follows `tag-mismatch`.
    #[serde(skip)]
    pub(crate) cause: Option<String>,
}

pub(crate) fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).ok()
}

/// Drops the tag that arm64 keeps in an address's top byte.
pub(crate) fn untagged(address: u64) -> u64 {
    address & (u64::MAX >> 8)
}

pub(crate) fn clipped(text: &str) -> String {
    text.trim().chars().take(crate::limits::TEXT).collect()
}

impl Frame {
    pub(crate) fn new(function: Option<&str>, path: Option<&str>, pc: Option<&str>) -> Self {
        let known = |text: &&str| !matches!(text.trim(), "" | "??" | "???" | "<unknown>" | "(Missing)" | "<null>");
        Frame {
            function: function.filter(known).map(clipped),
            module: path.and_then(|path| path.rsplit(['/', '!']).next()).filter(known).map(clipped),
            pc: pc.map(clipped),
            ..Frame::default()
        }
    }

    /// The module and the function, to search in.
    pub(crate) fn text(&self) -> String {
        format!("{} {}", self.module.as_deref().unwrap_or(""), self.function.as_deref().unwrap_or(""))
    }
}

impl Report {
    /// Whether the message tells only that something failed, so that a fuller one near it is the same failure.
    pub(crate) fn is_vague(&self) -> bool {
        matches!(self.detail, Detail::CutOff | Detail::Precondition | Detail::NotLoaded)
            || (self.detail == Detail::Prepare
                && self.message.as_ref().is_some_and(|it| !it.contains(".cc:"))
                && self.counts.is_none())
    }

    /// Whether it crashed in a memcpy, by its registers or its innermost frame.
    pub fn is_in_memcpy(&self) -> bool {
        let named = |frame: &Frame| ["memcpy", "memmove"].iter().any(|name| frame.text().contains(name));
        self.copy.is_some() || self.frames.first().is_some_and(named)
    }

    /// The fault address, without its tag.
    pub fn address(&self) -> Option<u64> {
        self.fault_address.as_deref().and_then(hex).map(untagged)
    }

    /// Equal for reports of the same failure: addresses and app paths differ from run to run, and are left out.
    pub fn signature(&self) -> String {
        let name = |frame: &Frame| match &frame.function {
            Some(function) => function.split(['(', '+']).next().unwrap_or(function).trim().to_owned(),
            None => format!("{}@{}", frame.module.as_deref().unwrap_or("?"), frame.pc.as_deref().unwrap_or("?")),
        };
        let frames: Vec<String> = self.frames.iter().take(5).map(name).collect();
        match self.kind {
            Kind::NativeCrash => {
                format!("{} {}", self.signal.map_or("crash".into(), |it| it.to_string()), frames.join(" < "))
            }
            Kind::Sanitizer => format!("{} {}", self.message.as_deref().unwrap_or("crash"), frames.join(" < ")),
            _ => self.message.clone().unwrap_or("unrecognised".into()),
        }
        .trim_end()
        .into()
    }
}
