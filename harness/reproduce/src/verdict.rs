//! What runs say about one hypothesis. Everything here is a pure function of a report and its runs.

use case::Rule;
use runner::{Outcome, Run};
use serde::Serialize;
use triage::{HypothesisId, Report};

use crate::contradiction::Contradiction;
use crate::hypothesis::Test;
use crate::resemblance::{Offsets, Resemblance, is_inside_kernel};
use crate::trial::Trial;

/// Why runs neither reproduce a hypothesis nor rule it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    #[strum(to_string = "Nothing in the report points to it, so it was not tried.")]
    NotSuspected,
    #[strum(to_string = "It was not tried, since the model does not run even when every call is right.")]
    ControlsFailed,
    #[strum(to_string = "Only the app's own model can show it: pass that with --model.")]
    NeedsModel,
    #[strum(to_string = "No sequence of calls can show it.")]
    NoTrial,
    #[strum(to_string = "A run shows only that this data is refused, and not why the app's is so. Its check decides.")]
    OnlySymptom,
    #[strum(to_string = "That tells nothing either way.")]
    Inconclusive,
    #[strum(to_string = "The report has too little to compare: other failures fit it as well.")]
    TooLittleToCompare,
    #[strum(to_string = "A race may go wrong anywhere, or rarely.")]
    Race,
    #[strum(
        to_string = "These are the report's offsets, but any thread that takes a kernel's memory away can give them: \
                     by a close, a resize or a release. `watch` tells those apart."
    )]
    AnyRace,

    #[strum(to_string = "Another model, allocator or timing could make that difference.")]
    Differs,
    #[strum(to_string = "It did so once, and never again.")]
    NotRepeated,
    #[strum(to_string = "The search is bounded, so other shapes or values may still do it.")]
    NotFound,
    #[strum(to_string = "The trace shows another mistake that fits, and not this one, so it was not tried.")]
    NotInTrace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Reproduced,
    RuledOut(Contradiction),
    Undecided(Reason),
}

/// One run of a trial, beside the report.
pub(crate) struct Attempt {
    pub(crate) trial: Trial,
    pub(crate) run: Run,
    pub(crate) resemblance: Resemblance,
    pub(crate) offsets: Option<Offsets>,
    /// It crashed, for a report of a crash, or was refused, for a message.
    fails_alike: bool,
}

impl Attempt {
    pub(crate) fn new(report: &Report, trial: Trial, run: Run) -> Self {
        let fails_alike = run.outcome == if report.is_crash() { Outcome::Crash } else { Outcome::Refused };
        Attempt {
            trial,
            resemblance: Resemblance::of(report, &run),
            offsets: Offsets::of(report, &run),
            run,
            fails_alike,
        }
    }

    /// It fails as the report does, and differs in no field that counts.
    pub(crate) fn fits(&self) -> bool {
        self.fails_alike && self.resemblance.mismatches().next().is_none()
    }

    /// It fits, in more than what many failures share.
    pub(crate) fn is_convincing(&self) -> bool {
        self.fits() && self.resemblance.is_telling()
    }

    /// Smaller is closer to the report.
    pub(crate) fn distance(&self) -> (bool, usize, (usize, usize), bool) {
        let other_offsets = self.offsets.as_ref().map_or(0, |offsets| offsets.of - offsets.matched);
        (!self.fails_alike, other_offsets, self.resemblance.distance(), !self.resemblance.is_telling())
    }

    /// Whether the run got as far as the mistake, and came to an end.
    fn has_tried(&self, rule: Option<Rule>) -> bool {
        match self.run.outcome {
            Outcome::Timeout | Outcome::OutOfMemory | Outcome::Unsupported => false,
            // Whatever two threads do to one interpreter at once counts as sharing it.
            Outcome::Crash | Outcome::Survived if self.trial.case.has_race() => self.run.rule.is_some(),
            Outcome::Crash | Outcome::Survived => rule.is_none() || self.run.rule == rule,
            // A binding that refuses the mistake has kept it from breaking any rule.
            Outcome::Clean | Outcome::Refused | Outcome::Violation => true,
        }
    }

    /// One sentence on what the run did, with the fields that differ.
    pub(crate) fn what_happened(&self) -> String {
        let differences = self.resemblance.mismatches().filter(|_| self.fails_alike).map(|field| match &field.run {
            Some(ours) => format!("{} {ours}, not {}", field.name(), field.report.as_deref().unwrap_or_default()),
            None => format!("no {}", field.name()),
        });
        let differences: Vec<String> = differences.take(2).collect();
        let with = if differences.is_empty() { String::new() } else { format!(", with {}", differences.join("; ")) };
        format!("{}{with}.", ending(&self.run))
    }
}

/// What a run did, as a sentence with no full stop.
pub(crate) fn ending(run: &Run) -> String {
    let step = run.step_kind.map_or("the clean-up".into(), |kind| kind.to_string());
    match run.outcome {
        Outcome::Clean => "It ran clean".into(),
        Outcome::Survived => "It broke the rule, and did not crash".into(),
        Outcome::Crash => format!("It crashed in {step}"),
        Outcome::Refused => format!("It was refused in {step}"),
        Outcome::Violation => format!("It gave a wrong result in {step}"),
        Outcome::Unsupported => format!("This binding cannot make its {step}"),
        Outcome::Timeout => format!("It had not got through {step} when its time was up"),
        Outcome::OutOfMemory => format!("It ran out of memory in {step}"),
    }
}

pub(crate) fn is_suspected(report: &Report, hypothesis: HypothesisId) -> bool {
    report.hypotheses.iter().any(|suspected| suspected.id == hypothesis)
}

/// The fact of the report that the hypothesis's mechanism cannot produce, if there is one.
pub(crate) fn contradiction(report: &Report, test: &Test) -> Option<Contradiction> {
    test.ruled_out_by.iter().copied().find(|fact| fact.holds_for(report))
}

/// The verdict on a hypothesis, from the attempt that came closest to the report.
pub(crate) fn judge(report: &Report, hypothesis: HypothesisId, test: &Test, closest: &Attempt) -> Verdict {
    if !closest.has_tried(test.rule) {
        return Verdict::Undecided(Reason::Inconclusive);
    }
    if let Some(fact) = contradiction(report, test) {
        return Verdict::RuledOut(fact);
    }
    // A kernel crashes in the same function whatever has taken its memory away, and so that name singles out no mistake.
    let is_singled_out = !is_inside_kernel(&report.frames) || closest.resemblance.is_telling_beyond_function();
    if closest.is_convincing() && closest.offsets.is_some() && closest.trial.case.has_race() {
        return Verdict::Undecided(Reason::AnyRace);
    }
    if closest.is_convincing() && is_singled_out && is_suspected(report, hypothesis) {
        return Verdict::Reproduced;
    }
    Verdict::Undecided(if closest.fits() {
        Reason::TooLittleToCompare
    } else if closest.trial.case.has_race() {
        Reason::Race
    } else if closest.fails_alike {
        Reason::Differs
    } else {
        Reason::Inconclusive
    })
}
