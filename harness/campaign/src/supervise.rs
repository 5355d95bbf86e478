//! Keeps a campaign's workers running, and deals with each input that stops one.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use runner::{Classify, Failure, Mirror, Result, Runner, RuntimeId, process};
use scenario::Case;

use crate::findings::Examiner;
use crate::launch::{self, Remote};
use crate::pending::Memory;
use crate::state::{Folder, State, Totals};
use crate::worker::Worker;
use crate::{OperatorModels, Settings, pending};

const REPORT_EVERY: Duration = Duration::from_secs(5);
/// The timeline is thinned to half whenever it reaches this.
const SAMPLES: usize = 2000;
/// libFuzzer looks at its clock only between inputs, and not while it reads the corpus.
const GRACE: Duration = Duration::from_secs(3);

pub(crate) struct Campaign<'a> {
    pub(crate) folder: &'a Folder,
    pub(crate) state: &'a mut State,
    pub(crate) runner: &'a mut Runner,
    pub(crate) settings: &'a Settings,
    /// A folder of links to the user's models.
    pub(crate) models: Option<&'a Path>,
    pub(crate) remote: Option<Remote>,
}

impl Campaign<'_> {
    fn take_pending(&mut self) -> Result<Memory> {
        self.remote.iter_mut().try_for_each(|Remote { mirror, .. }| mirror.pull())?;
        let memory = pending::take_all(&mut Examiner { folder: self.folder, state: self.state, runner: self.runner })?;
        self.remote.iter().try_for_each(|Remote { mirror, .. }| mirror.teach())?;
        Ok(memory)
    }

    /// `ended` is the executions of the workers that have gone, in this run and earlier ones.
    fn measure(&mut self, workers: &[Worker], ended: u64, seconds: u64) {
        let (total, each): (_, Vec<Totals>) = (&mut self.state.total, workers.iter().map(Worker::totals).collect());
        total.seconds = seconds;
        total.executions = ended + each.iter().map(|it| it.executions).sum::<u64>();
        total.edges = each.iter().map(|it| it.edges).fold(total.edges, u64::max);
        total.worker_mib = each.iter().map(|it| it.worker_mib).max().unwrap_or(total.worker_mib);
    }

    fn report(&mut self) -> Result<()> {
        let state = &mut *self.state;
        state.total.corpus = self.folder.join("corpus").read_dir().map_or(0, |files| files.count() as u64);
        if state.timeline.len() >= SAMPLES {
            state.timeline = state.timeline.iter().copied().step_by(2).collect();
        }
        state.timeline.push(state.total);
        let (Totals { seconds, executions, edges, corpus, .. }, found) = (state.total, state.findings.len());
        let new = state.findings.iter().filter(|it| !it.known).count();
        self.runner.settings().progress.say(format!(
            "[{seconds:>5} s] {executions} inputs, {edges} edges, corpus {corpus}, {found} findings, {new} new"
        ));
        self.folder.save(state).or_environment()
    }

    /// Gives a new campaign one plain run of each operator model, which mutation would take minutes to draw.
    /// Where the runtime has XNNPACK, each model runs with it too.
    fn seed(&self) -> anyhow::Result<()> {
        for model in scenario::forms().iter().flat_map(scenario::Form::models) {
            let mut case = Case::plain_use(&model).recorded_on(self.state.runtime.clone());
            self.folder.add_input(case.clone())?;
            if self.runner.runtime() == Some(RuntimeId::for_fuzzing()) {
                case.set_xnnpack(true);
                self.folder.add_input(case)?;
            }
        }
        Ok(())
    }

    /// Runs for the time that was asked for. It fails if a worker dies with no input to show for it.
    pub(crate) fn run(&mut self) -> Result<()> {
        self.folder.save(self.state).or_environment()?;
        if self.settings.operators != OperatorModels::LeftOut
            && self.models.is_none()
            && self.state.total.executions == 0
        {
            self.seed().context("cannot write the corpus").or_environment()?;
        }
        self.take_pending()?;
        if let Some(device) = self.runner.device() {
            self.state.device = Some(device.hardware.clone());
            let fuzzer = self.runner.install_fuzzer(device)?;
            let mirror = Mirror::open(device.clone(), &self.folder.join(""), self.models)?;
            self.remote = Some(Remote { mirror, fuzzer });
        }
        let result = self.supervise();
        let closed = self.remote.take().map_or(Ok(()), |Remote { mirror, .. }| mirror.close());
        result.and(closed)
    }

    /// Of the machine that the workers run on.
    fn cores(&self) -> usize {
        match self.runner.device() {
            Some(device) => device.hardware.cores,
            None => std::thread::available_parallelism().map_or(1, usize::from),
        }
    }

    fn supervise(&mut self) -> Result<()> {
        self.take_pending()?;
        let (started, before, mut ended) = (Instant::now(), self.state.total, self.state.total.executions);
        let (mut workers, mut count, mut reported) = (Vec::new(), 0, started);
        let (found, jobs) = (self.state.findings.len(), self.settings.jobs.unwrap_or_else(|| self.cores()));
        let mut supervise = || loop {
            let left = self.settings.time.saturating_sub(started.elapsed());
            while workers.len() < jobs && left >= Duration::from_millis(500) {
                let places = launch::Places { folder: self.folder, models: self.models, remote: self.remote.as_ref() };
                let worker = Worker::start(launch::worker(self.runner, self.settings, &places, left, count)?);
                workers.push(worker.context("cannot start a worker").or_environment()?);
                count += 1;
            }
            std::thread::sleep(Duration::from_millis(20));
            process::check_interrupt()?;
            self.measure(&workers, ended, before.seconds + started.elapsed().as_secs());
            for worker in workers.iter().filter(|it| it.can_resume()) {
                match self.take_pending()? {
                    Memory::Sound => worker.resume(),
                    Memory::Suspect => worker.give_up_spare(),
                }
            }
            while let Some(place) = workers.iter().position(|it| it.has_stopped() && !it.can_resume()) {
                let (status, heard) =
                    workers.swap_remove(place).finish().context("a worker is lost").or_environment()?;
                ended += heard.totals.executions;
                self.state.total.edges = self.state.total.edges.max(heard.totals.edges);
                if !heard.is_done && !heard.left_artifact {
                    let mut lines = Vec::from(heard.last_lines).join("\n");
                    let status = match self.runner.device() {
                        Some(device) => device.ending(&mut lines).map(|_| "on the device".into())?,
                        None => status.to_string(),
                    };
                    return Err(Failure::Environment(anyhow!("a worker died ({status}). It last said:\n{lines}")));
                }
                self.take_pending()?;
            }
            if reported.elapsed() >= REPORT_EVERY {
                self.remote
                    .iter_mut()
                    .try_for_each(|Remote { mirror, .. }| mirror.pull().and_then(|()| mirror.teach()))?;
                self.report()?;
                reported = Instant::now();
            }
            let is_over = (workers.is_empty() && left < Duration::from_millis(500))
                || started.elapsed() > self.settings.time + GRACE;
            if is_over || (self.settings.stop_at_first && self.state.findings.len() > found) {
                return Ok(());
            }
        };
        let result = supervise();
        ended += workers
            .into_iter()
            .filter_map(|it| it.finish().ok())
            .map(|(_, heard)| heard.totals.executions)
            .sum::<u64>();
        self.measure(&[], ended, before.seconds + started.elapsed().as_secs());
        let result = result.and_then(|()| self.take_pending());
        self.report()?;
        result?;
        match ended > before.executions {
            true => Ok(()),
            false => Err(Failure::Environment(anyhow!("the campaign ran no input; give it more --time"))),
        }
    }
}
