//! What an investigation comes to.

use case::Case;
use generate::Odds;
use runner::{Outcome, Run};
use serde::Serialize;
use triage::HypothesisId;

use crate::contradiction::Contradiction;
use crate::resemblance::{Offsets, Resemblance};
use crate::trial::Shows;
use crate::verdict::{Attempt, Reason, ending};

/// What became of a control, or of a hypothesis that gave no reproduction.
#[derive(Serialize)]
pub struct Tried {
    pub hypothesis: HypothesisId,
    /// What the closest case does. Absent when none was run.
    pub tried: Option<String>,
    pub outcome: Option<Outcome>,
    /// What happened, and what follows from that.
    pub because: String,
    /// For one that is undecided.
    pub reason: Option<Reason>,
    /// For one that is ruled out.
    pub contradiction: Option<Contradiction>,
    pub resemblance: Option<Resemblance>,
    /// For a run that crashed in the report's own library.
    pub offsets: Option<Offsets>,
}

impl Tried {
    fn of(hypothesis: HypothesisId, attempt: &Attempt, because: String) -> Tried {
        Tried {
            hypothesis,
            tried: Some(attempt.trial.case.about.clone()),
            outcome: Some(attempt.run.outcome),
            because,
            reason: None,
            contradiction: None,
            resemblance: Some(attempt.resemblance.clone()),
            offsets: attempt.offsets.clone().filter(|_| attempt.run.outcome == Outcome::Crash),
        }
    }

    /// A fault in a control would be a kernel's, and so it is listed under that hypothesis.
    pub(crate) fn control(attempt: &Attempt) -> Tried {
        let because = format!("{}.", ending(&attempt.run));
        Tried { resemblance: None, ..Tried::of(HypothesisId::KernelFault, attempt, because) }
    }

    pub(crate) fn ruled_out(hypothesis: HypothesisId, attempt: &Attempt, fact: Contradiction) -> Tried {
        Tried { contradiction: Some(fact), ..Tried::of(hypothesis, attempt, fact.sentence().into()) }
    }

    pub(crate) fn undecided(hypothesis: HypothesisId, attempt: &Attempt, reason: Reason) -> Tried {
        Tried {
            reason: Some(reason),
            ..Tried::of(hypothesis, attempt, format!("{} {reason}", attempt.what_happened()))
        }
    }

    pub(crate) fn not_run(hypothesis: HypothesisId, reason: Reason) -> Tried {
        let (because, reason) = (reason.to_string(), Some(reason));
        Tried {
            hypothesis,
            tried: None,
            outcome: None,
            because,
            reason,
            contradiction: None,
            resemblance: None,
            offsets: None,
        }
    }
}

pub struct Reproduction {
    /// For a symptom, the report's best hypothesis, which the run does not test. `None` if the report has none.
    pub hypothesis: Option<HypothesisId>,
    pub shows: Shows,
    pub case: Case,
    pub run: Run,
    pub odds: Odds,
    pub resemblance: Resemblance,
    /// On the report's own library. They are then all equal.
    pub offsets: Option<Offsets>,
    /// The same case with the mistake put right, which ran clean.
    pub twin: Option<(Case, Run)>,
}

impl Reproduction {
    /// What it is listed and stored under.
    pub fn name(&self) -> String {
        self.hypothesis.map_or("unexplained".into(), |hypothesis| hypothesis.to_string())
    }
}

#[derive(Default)]
pub struct Findings {
    pub controls: Vec<Tried>,
    pub reproductions: Vec<Reproduction>,
    pub ruled_out: Vec<Tried>,
    pub undecided: Vec<Tried>,
    /// What the reader should know beside the verdicts.
    pub notes: Vec<String>,
}

impl Findings {
    /// Whether a hypothesis has a verdict of its own. A symptom is none.
    pub(crate) fn has_verdict_on(&self, hypothesis: HypothesisId) -> bool {
        let shows_it = |found: &Reproduction| found.hypothesis == Some(hypothesis) && found.shows == Shows::Mechanism;
        self.reproductions.iter().any(shows_it)
            || self.ruled_out.iter().chain(&self.undecided).any(|tried| tried.hypothesis == hypothesis)
    }
}
