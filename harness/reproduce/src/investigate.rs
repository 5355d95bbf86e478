//! Runs the controls, the trials and the search for one report on one model, and collects the verdicts.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use case::{Binding, Interface, InterpreterOptions, Phone, Rule};
use common::{Progress, Result};
use runner::minimise::{self, Minimiser};
use runner::{Execute, Outcome, Run};
use strum::VariantArray;
use triage::{HypothesisId, Kind, Phase, Report};

use crate::findings::{Findings, Reproduction, Tried};
use crate::hypothesis::{Method, Test, method};
use crate::resemblance::{Offsets, Resemblance};
use crate::subject::{Subject, UsersModel};
use crate::trial::{Scene, Shows, Trial};
use crate::verdict::{self, Attempt, Reason, Verdict, is_suspected};
use crate::{controls, operators, search, setups, symptom};

/// Runs of a race before it counts as not crashing, and the time that each gets.
const RACE_TRIES: u32 = 3;
const RACE_TIME: Duration = Duration::from_secs(2);
/// Runs of a case with several threads, for as long as its offsets are near the report's.
const NEAR_TRIES: u32 = 10;
/// How often a reproduction is run to measure its odds, when every run fails.
const MEASURED_RUNS: u32 = 10;
/// The bounds of the search, and of minimising what it finds.
const SEARCH_RUNS: usize = 600;
const SEARCH_TIME: Duration = Duration::from_secs(30);
/// The time for it when a mistake has given the report's offsets already.
const SHORT_SEARCH_TIME: Duration = Duration::from_secs(5);
const SHRINK_RUNS: usize = 100;
/// The most operator models on which a truncation is tried, for a crash inside that operator.
const OPERATOR_MODELS: usize = 4;

/// Whose library the runs are on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Library {
    /// A runtime of ours or of Google's, or a user's for Linux.
    ForLinux,
    Android,
    /// The very Android library that the report's offsets are of.
    Reports,
}

/// What is asked about one report.
pub struct Inquiry<'a> {
    pub report: &'a Report,
    /// Without one, models are synthesised.
    pub users: Option<&'a UsersModel<'a>>,
    pub binding: Binding,
    pub library: Library,
    /// Whether the app's interpreter is taken to have XNNPACK.
    pub xnnpack: bool,
    /// Cases that are known to crash a kernel. They are read only if the search needs them.
    pub known_cases: fn() -> Vec<crate::KnownCase>,
    pub progress: &'a Progress,
}

impl<'a> Inquiry<'a> {
    pub(crate) fn scene(&self) -> Scene<'a> {
        let is_bindings_default = self.binding.uses_xnnpack(None) == self.xnnpack;
        let options = InterpreterOptions { threads: 1, xnnpack: (!is_bindings_default).then_some(self.xnnpack) };
        Scene {
            report: self.report,
            subject: Subject::for_report(self.report, self.users),
            binding: self.binding,
            options,
            phone: (self.library != Library::ForLinux).then(|| Phone { keeps_freed_blocks: true, ..Phone::default() }),
        }
    }

    fn scenes(&self) -> Vec<Scene<'a>> {
        if self.library == Library::Reports { setups::of(&self.scene()) } else { vec![self.scene()] }
    }
}

/// Adds to `findings` as it goes, so that what was found stays if the target fails.
pub fn investigate(target: &mut dyn Execute, inquiry: &Inquiry, findings: &mut Findings) -> Result<()> {
    let report = inquiry.report;
    let mut work = Investigation { target, inquiry, scene: inquiry.scenes().remove(0), findings };
    let controls_hold = work.run_controls()?;
    if controls_hold {
        if symptom::is_described_by(report) {
            work.show_symptom()?;
        }
        work.try_hypotheses()?;
        if search::suits(report) && !work.findings.has_verdict_on(HypothesisId::KernelFault) {
            work.search()?;
        }
    }
    work.list_the_rest(controls_hold);

    // A fault that needs no mistake comes first, and the others in the order of the report's evidence.
    let rank = |found: Option<HypothesisId>| {
        let place = report.hypotheses.iter().position(|hypothesis| Some(hypothesis.id) == found);
        (found != Some(HypothesisId::KernelFault), place.unwrap_or(usize::MAX))
    };
    findings.reproductions.sort_by_key(|found| rank(found.hypothesis));
    findings.undecided.sort_by_key(|tried| (tried.tried.is_none(), rank(Some(tried.hypothesis)).1));
    Ok(())
}

struct Investigation<'a> {
    target: &'a mut dyn Execute,
    inquiry: &'a Inquiry<'a>,
    scene: Scene<'a>,
    findings: &'a mut Findings,
}

impl Investigation<'_> {
    /// Gives `None` for a trial that passes the limits of a case, as one made to a report's sizes may.
    fn attempt(&mut self, mut trial: Trial, limit: Duration) -> Result<Option<Attempt>> {
        if let Err(why) = trial.case.validate() {
            let note = format!("A case could not be made: {why}.");
            if !self.findings.notes.contains(&note) {
                self.findings.notes.push(note);
            }
            return Ok(None);
        }
        let run = self.target.run_within(&trial.case, limit)?;
        Ok(Some(Attempt::new(self.scene.report, trial, run)))
    }

    /// Says whether other runs on this model can mean anything.
    fn run_controls(&mut self) -> Result<bool> {
        let report = self.scene.report;
        self.inquiry.progress.say("trying calls that keep the contract");
        // Where the model itself is in question, the control is a model that is known to be sound.
        let is_about_model = !report.is_crash() && (report.kind == Kind::ModelError || search::suits(report));
        let scene = if is_about_model { self.scene.on(Subject::for_report(report, None)) } else { self.scene.clone() };
        let Some(plain) = self.attempt(controls::plain(&scene), Duration::MAX)? else { return Ok(false) };
        self.findings.controls.push(Tried::control(&plain));
        let is_broken = match plain.run.outcome {
            Outcome::Clean => false,
            Outcome::Timeout | Outcome::OutOfMemory => {
                let note = "A plain run of the model did not end within the limits, which is no fault of it. \
                            Raise --timeout or --memory-limit.";
                self.findings.notes.push(note.into());
                return Ok(true);
            }
            Outcome::Refused | Outcome::Unsupported | Outcome::Survived | Outcome::Crash | Outcome::Violation => true,
        };
        if is_broken {
            let said =
                plain.run.log.lines().find_map(|line| line.strip_prefix("ERROR: ").or(line.strip_prefix("threw ")));
            let said = said.map(|line| format!(" It said: {line}")).unwrap_or_default();
            let ending = verdict::ending(&plain.run);
            self.findings
                .notes
                .push(format!("The controls fail, so no mistake of the app's was tried. {ending}.{said}"));
        }
        let mut attempts = vec![plain];
        if report.is_crash() && !is_broken {
            for trial in controls::varied(&scene) {
                attempts.extend(self.attempt(trial, Duration::MAX)?);
            }
            self.findings.controls.extend(attempts[1..].iter().map(Tried::control));
        }
        let fitting = attempts.into_iter().find(Attempt::is_convincing);
        if let Some(attempt) = fitting.filter(|_| report.is_crash() && is_suspected(report, HypothesisId::KernelFault))
        {
            self.confirm(Some(HypothesisId::KernelFault), attempt, Shrink::Yes)?;
        }
        Ok(!is_broken)
    }

    fn show_symptom(&mut self) -> Result<()> {
        self.inquiry.progress.say("trying the data that the message describes");
        let trial = match symptom::trial(&self.scene, self.inquiry.users) {
            Ok(trial) => trial,
            Err(why) => {
                self.findings.notes.push(format!("No case could be made: {why:#}."));
                return Ok(());
            }
        };
        let Some(attempt) = self.attempt(trial, Duration::MAX)? else { return Ok(()) };
        if !attempt.is_convincing() {
            self.findings
                .notes
                .push(format!("The data was made as the message describes it. {}", attempt.what_happened()));
            return Ok(());
        }
        self.confirm(self.scene.report.hypotheses.first().map(|best| best.id), attempt, Shrink::No)
    }

    /// A model that goes away crashes in whichever operator next reads it. XNNPACK has its own copy of the weights that
    /// it takes, so that is one of the other operators. Those are tried too: a convolution, whose arithmetic most
    /// large operators share, and the report's own.
    fn trials(&self, scene: &Scene, test: &Test) -> Vec<Trial> {
        let (report, mut trials) = (scene.report, test.trials(scene));
        if !report.is_crash() || !matches!(test.rule, Some(Rule::ModelReleased | Rule::ModelTruncated)) {
            return trials;
        }
        let (mut builtin, has_offsets) = (scene.clone(), self.inquiry.library == Library::Reports);
        if self.inquiry.xnnpack && !has_offsets {
            builtin.options.xnnpack = Some(false);
            trials.extend(test.trials(&builtin));
        }
        let could_be_told = test.rule == Some(Rule::ModelTruncated) || has_offsets;
        if could_be_told && self.inquiry.users.is_none() && report.phase != Some(Phase::Load) {
            trials.extend(test.trials(&builtin.on(Subject::convolution([1, 32, 32, 4]))));
            let models = operators::fitting_forms(report).into_iter().flat_map(|form| form.models());
            trials.extend(models.take(OPERATOR_MODELS).flat_map(|model| test.trials(&builtin.on(Subject::of(model)))));
        }
        trials
    }

    /// Tries every hypothesis in one scene after another, until one of them fits. Its rivals have then had their chance.
    fn try_hypotheses(&mut self) -> Result<()> {
        let report = self.scene.report;
        let mut closest: BTreeMap<HypothesisId, (&Test, Attempt)> = BTreeMap::new();
        for scene in self.inquiry.scenes() {
            if self.findings.has_verdict_on(HypothesisId::KernelFault) && self.inquiry.library == Library::Reports {
                break;
            }
            for &hypothesis in HypothesisId::VARIANTS {
                let Method::Trials(test) = method(hypothesis) else { continue };
                let earlier = closest.remove(&hypothesis).map(|(_, attempt)| attempt);
                let attempts = earlier.into_iter().chain(self.try_hypothesis(&scene, hypothesis, test)?);
                closest.extend(attempts.min_by_key(Attempt::distance).map(|attempt| (hypothesis, (test, attempt))));
            }
            if closest.values().any(|(_, attempt)| attempt.is_convincing() && !attempt.trial.case.has_race()) {
                break;
            }
        }
        for (hypothesis, (test, closest)) in closest {
            match verdict::judge(report, hypothesis, test, &closest) {
                Verdict::Reproduced => self.confirm(Some(hypothesis), closest, Shrink::No)?,
                Verdict::RuledOut(fact) => self.findings.ruled_out.push(Tried::ruled_out(hypothesis, &closest, fact)),
                Verdict::Undecided(reason) => {
                    self.findings.undecided.push(Tried::undecided(hypothesis, &closest, reason))
                }
            }
        }
        Ok(())
    }

    /// Only a hypothesis that the report points to can be reproduced, and only one that it contradicts ruled out.
    fn try_hypothesis(&mut self, scene: &Scene, hypothesis: HypothesisId, test: &Test) -> Result<Vec<Attempt>> {
        let (report, mut attempts) = (scene.report, Vec::new());
        let is_contradicted = verdict::contradiction(report, test).is_some();
        if !is_contradicted && !is_suspected(report, hypothesis) {
            return Ok(attempts);
        }
        let mut trials = self.trials(scene, test);
        if is_contradicted {
            trials.truncate(1);
        }
        if !trials.is_empty() {
            self.inquiry.progress.say(format!("trying {hypothesis}"));
        }
        for trial in trials {
            let (mut tries, limit) = if trial.case.has_race() { (RACE_TRIES, RACE_TIME) } else { (1, Duration::MAX) };
            for tried in 1.. {
                let Some(attempt) = self.attempt(trial.clone(), limit)? else { break };
                let is_closest_possible = attempt.resemblance.distance() == (0, 0) || attempt.offsets.is_some();
                let (is_exact, is_slow) =
                    (attempt.is_convincing() && is_closest_possible, attempt.run.outcome == Outcome::Timeout);
                if scene.options.threads > 1
                    && !trial.case.has_race()
                    && attempt.offsets.as_ref().is_some_and(Offsets::are_near)
                {
                    tries = NEAR_TRIES;
                }
                attempts.push(attempt);
                if is_exact {
                    return Ok(attempts);
                }
                if is_slow || tried >= tries {
                    break;
                }
            }
        }
        Ok(attempts)
    }

    fn search(&mut self) -> Result<()> {
        let report = self.scene.report;
        // With no name or check to aim at, whatever the search found would be some other fault.
        let has_offsets = self.inquiry.library == Library::Reports;
        let has_aim = if report.is_crash() {
            has_offsets || Resemblance::could_name_function(report)
        } else {
            report.message.is_some()
        };
        // A crash inside a kernel is the same under every binding, and the C API starts soonest.
        if !has_aim || (report.is_crash() && self.inquiry.binding.abilities().interface != Interface::C) {
            return Ok(());
        }
        let (started, mut runs) = (Instant::now(), 0);
        let time = if has_offsets && !self.findings.reproductions.is_empty() { SHORT_SEARCH_TIME } else { SEARCH_TIME };
        let mut slowest = None;
        for mut candidate in search::candidates(&self.scene, self.inquiry.users, self.inquiry.known_cases) {
            if runs == 0 {
                self.inquiry.progress.say("searching for shapes and values that give the report");
            }
            if runs == SEARCH_RUNS || started.elapsed() > time {
                break;
            }
            runs += 1;
            candidate.trial.case.about = search::describe(&candidate.trial.case);
            // The first candidates are the plainest. One that takes far longer than those has hung.
            let limit = slowest.map_or(Duration::MAX, |first: Duration| first * 5 + Duration::from_secs(1));
            let Some(mut attempt) = self.attempt(candidate.trial, limit)? else { continue };
            slowest.get_or_insert(started.elapsed());
            if attempt.is_convincing() && attempt.run.rule.is_none() {
                let shown = candidate.stands_for.iter().copied().find(|&hypothesis| is_suspected(report, hypothesis));
                if shown.is_none() {
                    attempt.trial.shows = Shows::Symptom;
                }
                return self.confirm(shown.or(report.hypotheses.first().map(|best| best.id)), attempt, Shrink::Yes);
            }
        }
        if runs > 0 {
            let on = if self.inquiry.users.is_some() { "the model" } else { "models of the report's operator" };
            self.findings
                .notes
                .push(format!("A search of {runs} shapes and values on {on} found none that gives the report."));
        }
        Ok(())
    }

    /// Measures the odds of a case that fits, and finds its corrected twin.
    fn confirm(&mut self, hypothesis: Option<HypothesisId>, attempt: Attempt, shrink: Shrink) -> Result<()> {
        let report = self.scene.report;
        self.inquiry.progress.say("  it fits; measuring it");
        let mut case = attempt.trial.case.clone();
        case.expect = attempt.run.as_expectation();
        let is_as_close = |run: &Run| {
            let other = Attempt::new(report, attempt.trial.clone(), run.clone());
            other.is_convincing() && other.distance() <= attempt.distance()
        };
        let mut minimiser = Minimiser { target: &mut *self.target, counts: &is_as_close };
        if shrink == Shrink::Yes
            && let Some(first) = minimiser.sample(&case, 1, None)?
        {
            case = minimiser.shrink(&case, &first, SHRINK_RUNS, |_| ())?.case;
            case.about = search::describe(&case);
        }
        let Some(last) = minimiser.sample(&case, MEASURED_RUNS, None)? else {
            self.findings.undecided.extend(hypothesis.map(|id| Tried::undecided(id, &attempt, Reason::NotRepeated)));
            return Ok(());
        };

        case.expect = last.run.as_expectation();
        let twin = minimise::twin(self.target, &case, &last.run, None)?;
        let (shows, resemblance) = (attempt.trial.shows, Resemblance::of(report, &last.run));
        self.findings.reproductions.push(Reproduction {
            hypothesis,
            shows,
            case,
            offsets: Offsets::of(report, &last.run),
            run: last.run,
            odds: last.odds,
            resemblance,
            twin,
        });
        Ok(())
    }

    /// Says of each hypothesis with no verdict why it has none.
    fn list_the_rest(&mut self, controls_hold: bool) {
        let (report, has_model) = (self.scene.report, self.inquiry.users.is_some());
        let has_symptom = self.findings.reproductions.iter().any(|found| found.shows == Shows::Symptom);
        for &hypothesis in HypothesisId::VARIANTS {
            let is_misuse = matches!(method(hypothesis), Method::Trials(test) if test.rule.is_some());
            let is_worth_a_line = is_suspected(report, hypothesis) || (is_misuse && report.is_crash());
            if !is_worth_a_line || self.findings.has_verdict_on(hypothesis) {
                continue;
            }
            let reason = match method(hypothesis) {
                _ if !is_suspected(report, hypothesis) => Reason::NotSuspected,
                _ if !controls_hold => Reason::ControlsFailed,
                Method::NotApplicable(_) => Reason::NoTrial,
                _ if has_symptom => Reason::OnlySymptom,
                Method::Search | Method::AboutTheData if has_model && search::suits(report) => Reason::NotFound,
                Method::Search => Reason::NeedsModel,
                Method::Trials(_) if hypothesis == HypothesisId::MissingOp => Reason::NeedsModel,
                Method::Trials(_) | Method::AboutTheData => Reason::NoTrial,
            };
            self.findings.undecided.push(Tried::not_run(hypothesis, reason));
        }
    }
}

/// Whether a case is minimised before it is measured. The trials of a hypothesis are written with no step to spare.
#[derive(PartialEq)]
enum Shrink {
    Yes,
    No,
}
