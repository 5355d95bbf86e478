//! A known error message, with what it means.

use crate::{HypothesisId, Kind, Language, Phase};

/// How much a message says of its cause. Of several about one failure, the clearest stands for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Clarity {
    /// An error that we do not know.
    Unknown,
    /// It says which call failed.
    Vague,
    /// It says which operator failed.
    Operator,
    Clear,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Saying {
    pub(crate) pattern: &'static str,
    /// The likeliest first.
    pub(crate) causes: &'static [HypothesisId],
    pub(crate) because: &'static str,
    /// A fix for the first cause that is more exact than its usual one.
    pub(crate) fix: Option<&'static str>,
    pub(crate) kind: Kind,
    pub(crate) language: Language,
    /// Its usual phase, for when neither the stack nor the words around it tell.
    pub(crate) phase: Option<Phase>,
    pub(crate) clarity: Clarity,
    /// Programs often print it and go on.
    pub(crate) is_warning: bool,
    /// Other libraries say it too, so it counts only beside TFLite's frames or name.
    pub(crate) is_general: bool,
}

pub(crate) const SAYS_SO: &str = "The message says so.";

/// An error of the runtime that names its cause.
pub(super) const fn error(pattern: &'static str, causes: &'static [HypothesisId]) -> Saying {
    Saying {
        pattern,
        causes,
        because: SAYS_SO,
        fix: None,
        kind: Kind::RuntimeError,
        language: Language::C,
        phase: None,
        clarity: Clarity::Clear,
        is_warning: false,
        is_general: false,
    }
}

/// An error about the model's file.
pub(super) const fn model_error(pattern: &'static str, causes: &'static [HypothesisId]) -> Saying {
    Saying { kind: Kind::ModelError, phase: Some(Phase::Load), ..error(pattern, causes) }
}

/// An error about a size, a shape or a type.
pub(super) const fn size_error(pattern: &'static str, causes: &'static [HypothesisId]) -> Saying {
    Saying { kind: Kind::SizeMismatch, ..error(pattern, causes) }
}

impl Saying {
    pub(super) const fn because(self, because: &'static str) -> Self {
        Saying { because, ..self }
    }

    pub(super) const fn fix(self, fix: &'static str) -> Self {
        Saying { fix: Some(fix), ..self }
    }

    pub(super) const fn raised_by(self, language: Language) -> Self {
        Saying { language, ..self }
    }

    pub(super) const fn during(self, phase: Phase) -> Self {
        Saying { phase: Some(phase), ..self }
    }

    pub(super) const fn vague(self) -> Self {
        let because =
            "The message says only which call failed, and this is a usual reason. The log before it says why.";
        Saying { clarity: Clarity::Vague, because, ..self }
    }

    pub(super) const fn warning(self) -> Self {
        Saying { is_warning: true, clarity: Clarity::Vague, ..self }
    }

    pub(super) const fn general(self) -> Self {
        Saying { is_general: true, ..self }
    }
}
