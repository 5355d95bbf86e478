//! Puts a report's hypotheses to the test. Any misuse can be made to crash, so only resemblance counts.

mod crashes;
pub mod plan;
mod refusals;
pub mod resemblance;
pub mod tell;
mod trial;

use resemblance::Resemblance;
use runner::minimise::{self, Minimiser};
use runner::{Execute, Outcome, Result, Run, Runner};
use scenario::{Case, Odds};
use serde::Serialize;
use triage::HypothesisId as Id;
use triage::Report;
pub use trial::UsersModel;
use trial::{CONTROL, Trial};

/// Runs of a race, before it counts as not crashing.
const RACE_TRIES: u32 = 3;
/// The n of a reproduction's k of n, when every run fails.
const MEASURED_RUNS: u32 = 10;
const BUDGET: usize = 200;

/// What became of a control, or of a hypothesis that gave no reproduction.
#[derive(Serialize)]
pub struct Tried {
    pub hypothesis: Id,
    /// What the closest case does. Absent when no case can tell.
    pub tried: Option<String>,
    pub outcome: Option<Outcome>,
    /// What happened instead.
    pub because: String,
    pub resemblance: Option<Resemblance>,
}

pub struct Reproduction {
    pub hypothesis: Id,
    pub case: Case,
    pub run: Run,
    pub odds: Odds,
    pub resemblance: Resemblance,
    pub twin: Option<(Case, Run)>,
}

#[derive(Default)]
pub struct Findings {
    pub controls: Vec<Tried>,
    pub reproductions: Vec<Reproduction>,
    pub ruled_out: Vec<Tried>,
    /// Those that runs can neither confirm nor rule out.
    pub undecided: Vec<Tried>,
}

struct Attempt<'a> {
    trial: &'a Trial,
    run: Run,
    resemblance: Resemblance,
}

impl<'a> Attempt<'a> {
    fn new(runner: &mut Runner, report: &Report, trial: &'a Trial) -> Result<Self> {
        let mut tries = if trial.case.has_race() && trial.hypothesis != CONTROL { RACE_TRIES } else { 1 };
        loop {
            let run = runner.run(&trial.case)?;
            let attempt = Attempt { trial, resemblance: Resemblance::of(report, &run), run };
            tries -= 1;
            if tries == 0 || attempt.fits(report) || attempt.run.outcome == Outcome::Timeout {
                return Ok(attempt);
            }
        }
    }

    fn fails(&self, report: &Report) -> bool {
        self.run.outcome == if plan::is_crash(report) { Outcome::Crash } else { Outcome::Refused }
    }

    fn fits(&self, report: &Report) -> bool {
        self.fails(report) && self.resemblance.mismatches().next().is_none()
    }

    /// `caveat` says why this decides nothing.
    fn tried(self, report: &Report, caveat: Option<&str>) -> Tried {
        let mut because = tell::what_happened(&self.run, self.fails(report).then_some(&self.resemblance));
        because.extend(caveat.map(|caveat| format!(" {caveat}")));
        let (hypothesis, tried) = (self.trial.hypothesis, Some(self.trial.case.about.clone()));
        Tried { hypothesis, tried, outcome: Some(self.run.outcome), because, resemblance: Some(self.resemblance) }
    }

    /// Why this attempt neither confirms nor rules out its hypothesis, if that is so.
    fn caveat(&self, report: &Report) -> Option<&'static str> {
        let id = self.trial.hypothesis;
        // A report that points nowhere excuses nothing either.
        let is_suspected = report.hypotheses.is_empty() || report.hypotheses.iter().any(|it| it.id == id);
        let is_lifetime = [Id::BufferReleased, Id::ClosedDuringUse, Id::StaleTensor, Id::ModelReleased].contains(&id);
        let is_chance = |field| ["offset", "address"].contains(&field) || report.signal == Some(triage::Signal::Abrt);
        match id {
            _ if self.fits(report) && !self.resemblance.is_telling() => {
                Some("The report has too little to compare: other crashes fit it as well.")
            }
            _ if self.fits(report) && !is_suspected && id != CONTROL => Some("Nothing in the report points to it."),
            _ if self.fits(report) => None,
            _ if matches!(
                self.run.outcome,
                Outcome::Timeout | Outcome::OutOfMemory | Outcome::Unsupported | Outcome::Survived
            ) && is_suspected =>
            {
                Some("That tells nothing either way.")
            }
            Id::SharedAcrossThreads => Some("A race may go wrong anywhere, or rarely."),
            _ if !is_suspected => None,
            CONTROL | Id::ModelInvalid => Some("It depends on the app's own model and inputs."),
            Id::ModelMisaligned => Some("32-bit Arm faults on a misaligned access, and no profile runs it."),
            _ if is_lifetime && self.fails(report) && self.resemblance.mismatches().all(|it| is_chance(it.field)) => {
                Some("Timing or the allocator could make that difference.")
            }
            _ => None,
        }
    }
}

/// Runs the controls, and then each hypothesis until one of its cases fits. What was found stays if it fails.
pub fn investigate(runner: &mut Runner, report: &Report, trials: &[Trial], findings: &mut Findings) -> Result<()> {
    for group in trials.chunk_by(|one, other| one.hypothesis == other.hypothesis) {
        let id = group[0].hypothesis;
        runner.settings().progress.say(if id == CONTROL {
            "trying calls that keep the contract".to_owned()
        } else {
            format!("trying {id}")
        });
        let mut attempts = Vec::new();
        for trial in group {
            let attempt = Attempt::new(runner, report, trial)?;
            let is_exact = attempt.fits(report) && attempt.resemblance.distance() == (0, 0);
            if id == CONTROL {
                let (because, tried) = (tell::what_happened(&attempt.run, None), Some(trial.case.about.clone()));
                findings.controls.push(Tried {
                    hypothesis: id,
                    tried,
                    outcome: Some(attempt.run.outcome),
                    because,
                    resemblance: None,
                });
            }
            attempts.push(attempt);
            if is_exact && id != CONTROL {
                break;
            }
        }
        let closest = attempts.into_iter().min_by_key(|it| (!it.fails(report), it.resemblance.distance()));
        let closest = closest.expect("a group is not empty");
        match closest.caveat(report) {
            Some(caveat) => findings.undecided.push(closest.tried(report, Some(caveat))),
            None if closest.fits(report) => match confirm(runner, report, &closest)? {
                Some(reproduction) => findings.reproductions.push(reproduction),
                None => findings.undecided.push(closest.tried(report, Some("It did so once, and never again."))),
            },
            None if id == CONTROL => {}
            None => findings.ruled_out.push(closest.tried(report, None)),
        }
    }
    for hypothesis in report.hypotheses.iter().filter(|it| trials.iter().all(|trial| trial.hypothesis != it.id)) {
        let because = "It leads to the very same calls, so no run can tell it apart. Its check can, or --model.".into();
        findings.undecided.push(Tried {
            hypothesis: hypothesis.id,
            tried: None,
            outcome: None,
            because,
            resemblance: None,
        });
    }
    // A fault that needs no misuse comes first.
    let rank = |id| (id != CONTROL, report.hypotheses.iter().position(|it| it.id == id).unwrap_or(usize::MAX));
    findings.reproductions.sort_by_key(|it| rank(it.hypothesis));
    Ok(())
}

/// Minimises a case that fits, measures its odds, and runs its twin.
fn confirm(runner: &mut Runner, report: &Report, attempt: &Attempt) -> Result<Option<Reproduction>> {
    let hypothesis = attempt.trial.hypothesis;
    runner.settings().progress.say(format!("  {hypothesis} fits; minimising and measuring it"));
    let mut case = attempt.trial.case.clone();
    case.expect = attempt.run.as_expectation();
    case.pinned.extend(attempt.run.tensor_bytes.filter(|_| report.tensor_shape.is_some()));
    let distance = attempt.resemblance.distance();
    let mut reducer = Minimiser { target: runner, counts: &|run| Resemblance::of(report, run).distance() <= distance };
    let Some(first) = reducer.sample(&case, 2, None)? else { return Ok(None) };
    // Each candidate of a race takes many runs.
    let mut case = reducer.shrink(&case, &first, if case.has_race() { BUDGET / 10 } else { BUDGET }, |_| ())?.case;
    let Some(last) = reducer.sample(&case, MEASURED_RUNS, Some(&first.identity))? else { return Ok(None) };
    case.expect = last.run.as_expectation();
    let twin = minimise::twin(runner, &case, &last.run, None)?;
    let resemblance = Resemblance::of(report, &last.run);
    Ok(Some(Reproduction { hypothesis, case, run: last.run, odds: last.odds, resemblance, twin }))
}
