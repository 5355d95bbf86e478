//! Lets a trace of the app's own calls decide between the mechanisms that fit a report.
//!
//! A trace shows what the app does. It rules nothing out: it may be of another run than the report, and it cannot see
//! every mistake.

use intake::{Breach, Traces};
use serde::Serialize;
use triage::{HypothesisId, Report};

use crate::hypothesis::{Method, method};
use crate::verdict;

/// A mechanism that the report points to, and the calls in which the app makes that mistake.
#[derive(Serialize)]
pub struct Decided {
    pub hypothesis: HypothesisId,
    #[serde(flatten)]
    pub breach: Breach,
}

#[derive(Default)]
pub(crate) struct Decision {
    /// In the order of the trace.
    pub(crate) decided: Vec<Decided>,
    /// The other mistakes in the calls that the report points to. Empty if nothing was decided.
    pub(crate) rivals: Vec<HypothesisId>,
    pub(crate) notes: Vec<String>,
}

impl Decision {
    pub(crate) fn of(report: &Report, traces: &Traces) -> Self {
        let mistake = |id: HypothesisId| match method(id) {
            Method::Trials(test) if verdict::contradiction(report, test).is_none() => Some((id, test.rule?)),
            _ => None,
        };
        let mistakes: Vec<_> = report.hypotheses.iter().filter_map(|hypothesis| mistake(hypothesis.id)).collect();
        let mut decision = Decision { notes: traces.doubts(), ..Decision::default() };
        for breach in &traces.breaches {
            for &(hypothesis, _) in mistakes.iter().filter(|(_, rule)| *rule == breach.rule) {
                if !decision.shows(hypothesis) {
                    decision.decided.push(Decided { hypothesis, breach: breach.clone() });
                }
            }
        }
        if decision.decided.is_empty() {
            decision.notes.push(match traces.breaches.first() {
                None => format!("The trace decides nothing, since it shows no breach in {} calls.", traces.calls()),
                Some(breach) => format!(
                    "The trace decides nothing, since its breach does not fit the report. It is a mistake all the same, {}: {breach}.",
                    breach.rule
                ),
            });
            return decision;
        }
        decision.rivals = mistakes.iter().map(|&(id, _)| id).filter(|&id| !decision.shows(id)).collect();
        let is_unseen = |length: &u64| traces.processes.iter().all(|process| !process.sizes.contains(length));
        if let Some(length) = report.copy.map(|copy| copy.length).filter(is_unseen) {
            decision.notes.push(format!(
                "The report's copy has {length} bytes, and no call of the trace has that size. Check that both are of one app."
            ));
        }
        decision
    }

    fn shows(&self, hypothesis: HypothesisId) -> bool {
        self.decided.iter().any(|decided| decided.hypothesis == hypothesis)
    }

    /// The report without the rivals, so that they are not tried.
    pub(crate) fn narrow(&self, report: &Report) -> Report {
        let mut report = report.clone();
        report.hypotheses.retain(|hypothesis| !self.rivals.contains(&hypothesis.id));
        report
    }
}
