//! Workers that follow no coverage. Each keeps one process alive, and runs the planned cases and then drawn ones in it.
//!
//! They leave a case that fails in `pending`, as libFuzzer's do. The examiner takes it from there, and compares outputs
//! when it has nothing else to do.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use case::{Binding, Case, Interface, Reply, StepKind};
use common::{Classify, Failure, Result};
use generate::OwnModel;
use runner::{Outcome, Run, Runner, describe, process};

use crate::differences::Differences;
use crate::examine::Examiner;
use crate::folder::{Folder, PENDING};
use crate::repeats::Cost;
use crate::state::Tried;
use crate::supervise::{REPORT_EVERY, jobs};
use crate::worker::Stop;

const POLL: Duration = Duration::from_millis(20);
/// A process that has run so many cases makes way for a new one, so that no leak adds up.
const CASES_IN_A_PROCESS: u64 = 2000;
/// After a comparison the examiner rests so many times as long, and leaves the cores to the workers.
const REST: u32 = 4;

/// How long the workers go on.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// Until the planned cases are done, since libFuzzer follows.
    Planned,
    WholeTime,
}

/// One of the user's models, or all the synthesised ones.
struct Subject {
    own: Option<OwnModel>,
    planned: VecDeque<Case>,
    /// They take turns by their time.
    spent: Duration,
    shapes: HashSet<BTreeMap<u8, Vec<i32>>>,
    tried: Tried,
}

struct Shared<'a> {
    folder: &'a Folder,
    subjects: Mutex<Vec<Subject>>,
    /// Those that the synthesised models are drawn for.
    bindings: Vec<Binding>,
    next_seed: AtomicU64,
    extent: Extent,
    is_over: AtomicBool,
}

impl Shared<'_> {
    fn subjects(&self) -> MutexGuard<'_, Vec<Subject>> {
        self.subjects.lock().expect("no holder panics")
    }

    fn seed(&self) -> u64 {
        self.next_seed.fetch_add(1, Relaxed)
    }

    /// With the place of its subject, and whether it is a planned one.
    fn next_case(&self) -> Option<(usize, Case, bool)> {
        let (mut subjects, seed) = (self.subjects(), self.seed());
        let has_work =
            |(_, subject): &(usize, &mut Subject)| self.extent == Extent::WholeTime || !subject.planned.is_empty();
        let (place, subject) =
            subjects.iter_mut().enumerate().filter(has_work).min_by_key(|(_, subject)| subject.spent)?;
        Some(match (subject.planned.pop_front(), &subject.own) {
            (Some(case), _) => (place, case, true),
            (None, Some(own)) => (place, own.draw(seed), false),
            (None, None) => (place, generate::draw(self.bindings[seed as usize % self.bindings.len()], seed), false),
        })
    }

    fn leave_pending(&self, case: &Case, ending: &Result<Run>) -> Result<Stop> {
        let (kind, key, report) = match ending {
            Ok(run) if run.outcome == Outcome::Timeout => ("timeout", run.key.clone(), String::new()),
            Ok(run) if run.outcome == Outcome::OutOfMemory => ("oom", run.key.clone(), String::new()),
            Ok(run) => ("crash", run.key.clone(), describe::details(case, run)),
            Err(failure) => ("crash", None, failure.to_string()),
        };
        let bytes = case.to_artifact().or_environment()?;
        let input = format!("{kind}-{}", Folder::name_of_input(&bytes));
        // It appears whole, since another worker may meet the same case while the examiner reads it.
        let draft = self.folder.join(&format!(".{input}-{}", self.seed()));
        std::fs::write(&draft, bytes)
            .and_then(|()| std::fs::rename(draft, self.folder.join(PENDING).join(&input)))
            .or_environment()?;
        Ok(Stop { input, report, key, cost: Cost::Stopped })
    }

    /// Runs a case. One that runs out of time or memory counts only if it does so again when it asks for no more work
    /// than usual, and is given its whole time. Says whether it was only too large.
    fn run(&self, runner: &mut Runner, place: usize, case: &mut Case) -> Result<(Run, bool)> {
        let limit = runner.time_limit(case)?;
        let run = runner.run_without_controls(case, limit - runner.timeout().mul_f64(0.8))?;
        if !matches!(run.outcome, Outcome::Timeout | Outcome::OutOfMemory) {
            return Ok((run, false));
        }
        let tamed = self.subjects()[place].own.as_ref().map_or(case.clone(), |own| own.tamed(case));
        let asked_for_more = std::mem::replace(case, tamed) != *case;
        let run = runner.run_without_controls(case, limit)?;
        let was_too_large = asked_for_more && !run.outcome.is_fault();
        Ok((run, was_too_large))
    }

    fn work(&self, mut runner: Runner, stops: &Sender<Stop>) -> Result<()> {
        runner.share_process();
        for number in 1.. {
            let Some((place, mut case, is_planned)) = self.next_case().filter(|_| !self.is_over.load(Relaxed)) else {
                break;
            };
            let started = Instant::now();
            let (ending, was_too_large) = match self.run(&mut runner, place, &mut case) {
                Ok((run, was_too_large)) => (Ok(run), was_too_large),
                Err(failure @ Failure::Environment(_)) => (Err(failure), false),
                Err(failure) => return Err(failure),
            };
            self.subjects()[place].note(&case, ending.as_ref().ok(), started.elapsed(), is_planned, was_too_large);
            if ending.as_ref().map_or(true, |run| run.outcome.is_fault()) {
                let _ = stops.send(self.leave_pending(&runner.adopt(&case), &ending)?);
            }
            if number % CASES_IN_A_PROCESS == 0 {
                runner.restart_agent();
            }
        }
        Ok(())
    }
}

impl Subject {
    fn note(&mut self, case: &Case, run: Option<&Run>, time: Duration, is_planned: bool, was_too_large: bool) {
        let records = || case.steps.iter().zip(run.iter().flat_map(|run| &run.steps));
        let has_run =
            records().any(|(step, record)| step.kind() == StepKind::Invoke && record.reply == Some(Reply::Done));
        let allocations =
            records().filter(|(step, record)| step.kind() == StepKind::Allocate && record.skipped.is_none());
        let shapes = allocations
            .map(|(_, record)| (0..=u8::MAX).zip(record.facts.inputs.iter().map(|it| it.shape.clone())).collect());
        self.shapes.extend(shapes.filter(|_| self.own.is_some()));
        self.spent += time;
        self.tried.shapes = self.shapes.len();
        self.tried.cases += 1;
        self.tried.ran += u64::from(has_run);
        self.tried.planned_done += usize::from(is_planned);
        self.tried.too_large += u64::from(was_too_large);
    }
}

/// `given` are the corpus's cases, which are planned too.
fn subjects(examiner: &Examiner, given: Vec<Case>) -> Vec<Subject> {
    let subject = |own: Option<&OwnModel>| {
        let is_on_it =
            |case: &&Case| own.map_or(!matches!(case.model, models::Model::File(_)), |own| own.model == case.model);
        let is_in_reach =
            |case: &Case| case.reach(&own.map_or(case.ports(), |own| own.ports.clone())) <= examiner.settings.reach;
        let given = given.iter().filter(is_on_it).map(|case| own.map_or(case.clone(), |own| own.taking_in(case)));
        let planned: VecDeque<Case> = given.filter(is_in_reach).chain(own.iter().flat_map(|own| own.edges())).collect();
        let tried = Tried {
            model: own.map(|own| examiner.state.name_of(&own.model)).unwrap_or_default(),
            usual_shapes: own.map(|own| own.usual.shapes.clone()).unwrap_or_default(),
            planned: planned.len(),
            ..Tried::default()
        };
        Subject { own: own.cloned(), planned, spent: Duration::ZERO, shapes: HashSet::new(), tried }
    };
    if examiner.models.is_empty() {
        vec![subject(None)]
    } else {
        examiner.models.iter().map(Some).map(subject).collect()
    }
}

/// The examiner's side of the work.
struct Overseer<'a, 'e> {
    examiner: &'a mut Examiner<'e>,
    shared: &'a Shared<'a>,
    differences: Vec<Differences>,
    /// What the comparisons have tried, for each of the user's models.
    compared: Vec<Tried>,
    started: Instant,
    past: crate::state::Totals,
}

impl Overseer<'_, '_> {
    fn measure(&mut self) {
        let (subjects, state) = (self.shared.subjects(), &mut self.examiner.state);
        state.total.seconds = self.past.seconds + self.started.elapsed().as_secs();
        state.total.executions = self.past.executions + subjects.iter().map(|subject| subject.tried.cases).sum::<u64>();
        let whole = |(subject, &Tried { comparisons, values_compared, undecided, .. }): (&Subject, &Tried)| Tried {
            comparisons,
            values_compared,
            undecided,
            ..subject.tried.clone()
        };
        state.tried = subjects.iter().zip(&self.compared).map(whole).collect();
    }

    fn compare(&mut self, place: usize) -> Result<()> {
        self.measure();
        self.differences[place].take_turn(self.examiner, self.shared.seed(), &mut self.compared[place])
    }

    fn oversee(&mut self, stops: &Receiver<Stop>, time: Duration) -> Result<()> {
        let (found, mut reported, mut rested, mut turn) =
            (self.examiner.state.findings.len(), self.started, self.started, 0);
        loop {
            process::check_interrupt()?;
            if self.examiner.settings.stop_at_first && self.examiner.state.findings.len() > found {
                return Ok(());
            }
            // Each model is compared at its usual shapes, however short the time is.
            let owed = self.differences.iter().position(|it| !it.has_done_usual_shapes());
            match (stops.recv_timeout(if owed.is_some() { Duration::ZERO } else { POLL }), owed) {
                (Ok(stop), _) => {
                    self.measure();
                    self.examiner.take(&stop)?;
                }
                (Err(_), Some(place)) => self.compare(place)?,
                (Err(RecvTimeoutError::Disconnected), None) => return Ok(()),
                (Err(RecvTimeoutError::Timeout), None)
                    if !self.differences.is_empty() && Instant::now() > rested && self.started.elapsed() < time =>
                {
                    let started = Instant::now();
                    turn += 1;
                    self.compare(turn % self.differences.len())?;
                    rested = Instant::now() + started.elapsed() * REST;
                }
                (Err(RecvTimeoutError::Timeout), None) => {}
            }
            if reported.elapsed() >= REPORT_EVERY {
                self.measure();
                self.examiner.report()?;
                reported = Instant::now();
            }
        }
    }
}

/// Runs the workers for at most `time`.
pub(crate) fn run(examiner: &mut Examiner, extent: Extent, time: Duration) -> Result<()> {
    let (runner, started) = (&*examiner.runner, Instant::now());
    let offers = |interface| runner.runtime().is_some_and(|runtime| runtime.offers(interface, runner.target().arch));
    let given = if extent == Extent::WholeTime { examiner.folder.corpus().or_environment()? } else { Vec::new() };
    let seed = examiner
        .settings
        .seed
        .unwrap_or_else(|| std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()) as u32);
    let shared = &Shared {
        folder: examiner.folder,
        subjects: subjects(examiner, given).into(),
        bindings: [Binding::C]
            .into_iter()
            .chain(offers(Interface::CompiledModel).then_some(Binding::CompiledModel))
            .collect(),
        next_seed: (u64::from(seed) << 32).into(),
        extent,
        is_over: false.into(),
    };
    let (open, jobs, (sender, stops)) = (&runner.opener(Binding::C), jobs(examiner), channel());
    let (differences, past) = (Vec::from_iter(examiner.models.iter().map(Differences::of)), examiner.state.total);
    let compared = vec![Tried::default(); differences.len()];
    let mut overseer = Overseer { examiner, shared, differences, compared, started, past };
    let result = std::thread::scope(|scope| {
        let workers = Vec::from_iter(
            vec![sender; jobs].into_iter().map(|sender| scope.spawn(move || shared.work(open()?, &sender))),
        );
        // The examiner may be busy when the time is up.
        let (_overseeing, ended) = channel::<()>();
        scope.spawn(move || {
            let _ = ended.recv_timeout(time);
            shared.is_over.store(true, Relaxed);
        });
        let overseen = overseer.oversee(&stops, time);
        shared.is_over.store(true, Relaxed);
        let worked = workers.into_iter().try_for_each(|worker| worker.join().expect("a worker does not panic"));
        overseen.and(worked)
    });

    let taken = if result.is_ok() {
        stops.try_iter().try_for_each(|stop| overseer.examiner.take(&stop).map(drop))
    } else {
        Ok(())
    };
    overseer.measure();
    result.and(taken).and(overseer.examiner.report())
}
