//! A trial: a case that puts one hypothesis to the test.

use case::{Backing, Binding, Case, InterpreterOptions, Steps};
use serde::Serialize;
use triage::{Phase, Report};

use crate::subject::Subject;

/// How much a run that fits the report shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shows {
    /// The case makes the hypothesis's own mistake, and that gives the report.
    Mechanism,
    /// The case only gets the same refusal. It does not show why the app's data is as it is.
    Symptom,
}

#[derive(Clone)]
pub(crate) struct Trial {
    /// Its `about` says what it does.
    pub(crate) case: Case,
    /// The phase in which it is meant to fail.
    pub(crate) phase: Phase,
    pub(crate) shows: Shows,
}

/// All that a trial is written from.
#[derive(Clone)]
pub(crate) struct Scene<'a> {
    pub(crate) report: &'a Report,
    pub(crate) subject: Subject,
    pub(crate) binding: Binding,
    /// As the app would create its interpreter.
    pub(crate) options: InterpreterOptions,
}

impl<'a> Scene<'a> {
    pub(crate) fn on(&self, subject: Subject) -> Scene<'a> {
        Scene { subject, ..self.clone() }
    }

    pub(crate) fn created(&self) -> Steps {
        Steps::created(self.options)
    }

    pub(crate) fn ready(&self) -> Steps {
        Steps::ready(self.options)
    }

    /// Memory for a buffer that really goes when it is released. The guard allocator leaves small heap blocks alone,
    /// and only a garbage collector frees the heap of a language that has one.
    pub(crate) fn backing(&self) -> Backing {
        let is_small = self.report.copy.is_some_and(|copy| copy.length < 4096);
        if is_small || self.binding.abilities().checks_copies { Backing::Mapping } else { Backing::Heap }
    }

    /// A trial that shows a mechanism.
    pub(crate) fn trial(&self, phase: Phase, about: &str, steps: Steps) -> Trial {
        let mut case = Case::new(self.binding, self.subject.model.clone(), steps.into());
        case.about = about.into();
        case.pinned = self.report.copy.map(|copy| copy.length).into_iter().collect();
        Trial { case, phase, shows: Shows::Mechanism }
    }
}
