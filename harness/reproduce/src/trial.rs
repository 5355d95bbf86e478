//! A trial: a case that puts one hypothesis to the test.

use case::{Backing, Binding, Case, InterpreterOptions, Length, Phone, Step, StepKind, Steps};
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
    /// On an Android library.
    pub(crate) phone: Option<Phone>,
}

impl<'a> Scene<'a> {
    pub(crate) fn on(&self, subject: Subject) -> Scene<'a> {
        Scene { subject, ..self.clone() }
    }

    /// The same scene on a phone that differs. There is none without an Android library.
    pub(crate) fn on_phone(&self, change: impl FnOnce(&mut Phone)) -> Option<Scene<'a>> {
        let mut scene = self.clone();
        change(scene.phone.as_mut()?);
        Some(scene)
    }

    /// The phase of the app's call. An interpreter allocates within its creation, and may within a run.
    pub(crate) fn phase_of_call(&self) -> Option<Phase> {
        let in_library = self.report.frames.iter().rev().filter(|frame| frame.in_library.is_some());
        let outermost = in_library.filter_map(|frame| frame.function.as_deref()).find_map(triage::phase_of);
        outermost.or(self.report.phase).or(self.report.is_in_memcpy().then_some(Phase::Copy))
    }

    /// A trial with no mistake in its calls, which goes as far as the report's did.
    pub(crate) fn plain_trial(&self, about: &str, offset: u32) -> Trial {
        let phase = self.phase_of_call().unwrap_or(Phase::Invoke);
        let steps = Steps::new().map_model(offset, Length::Whole).create(self.options).allocate();
        let steps = match phase {
            Phase::Load | Phase::Allocate if self.phone.is_some() => steps,
            Phase::Copy => steps.buffer_for(self.subject.input(), Backing::Heap).copy(self.subject.input()),
            Phase::Load | Phase::Allocate | Phase::Invoke | Phase::Close => steps.invoke(),
        };
        self.trial(phase, about, steps)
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
        case.phone = self.phone.unwrap_or_default();
        // A model that is rewritten is a file of its own, and no part of the APK.
        let is_in_apk = case.steps.iter().all(|step| step.kind() != StepKind::TruncateModel);
        for step in case.steps.iter_mut().filter(|_| is_in_apk) {
            if let Step::MapModel { offset: offset @ 0, .. } = step {
                // To be misaligned is a hypothesis of its own.
                *offset = self.subject.offset & !3;
            }
        }
        case.pinned = self.report.copy.map(|copy| copy.length).into_iter().collect();
        Trial { case, phase, shows: Shows::Mechanism }
    }
}
