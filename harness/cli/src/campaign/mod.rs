//! A campaign: libFuzzer on every core, which goes on after each crash, and is taught to step around it.

mod findings;
pub(crate) mod launch;
pub(crate) mod pages;
pub(crate) mod state;
mod worker;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use state::{Folder, Progress, State};
use worker::Worker;

use crate::device::Installed;
use crate::device::mirror::Mirror;
use crate::failure::{Failure, Result};
use crate::output::progress;
use crate::runner::Runner;

const REPORT_EVERY: Duration = Duration::from_secs(5);
/// The timeline is thinned to half whenever it reaches this.
const SAMPLES: usize = 2000;
/// libFuzzer looks at its clock only between inputs, and not while it reads the corpus.
const GRACE: Duration = Duration::from_secs(3);

pub(crate) struct Settings {
    pub(crate) time: Duration,
    pub(crate) jobs: usize,
    pub(crate) seed: Option<u32>,
    pub(crate) allow_known: String,
    /// A folder of the user's models.
    pub(crate) models: Option<PathBuf>,
    /// As `TFLITE_REPRO_OPERATORS` takes it.
    pub(crate) operators: &'static str,
    pub(crate) stop_at_first: bool,
}

pub(crate) struct Campaign<'a> {
    pub(crate) folder: &'a Folder,
    pub(crate) state: &'a mut State,
    pub(crate) runner: &'a mut Runner,
    pub(crate) settings: &'a Settings,
    /// The folder and the fuzzer on the device, while it runs on one.
    pub(crate) remote: Option<(Mirror, Installed)>,
}

impl Campaign<'_> {
    fn take_pending(&mut self) -> Result<()> {
        self.remote.iter_mut().try_for_each(|(mirror, _)| mirror.pull())?;
        let entries = self.folder.join("pending").read_dir().and_then(Iterator::collect::<std::io::Result<Vec<_>>>);
        for entry in entries.context("cannot read the pending inputs").map_err(Failure::Environment)? {
            findings::take(self.folder, self.state, self.runner, &entry.path())?;
        }
        self.remote.iter().try_for_each(|(mirror, _)| mirror.teach())
    }

    /// `ended` is the executions of the workers that have gone, in this run and earlier ones.
    fn measure(&mut self, workers: &[Worker], ended: u64, seconds: u64) {
        let (total, each): (_, Vec<Progress>) = (&mut self.state.total, workers.iter().map(Worker::progress).collect());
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
        let (Progress { seconds, executions, edges, corpus, .. }, found) = (state.total, state.findings.len());
        let new = state.findings.iter().filter(|it| !it.known).count();
        progress(&format!(
            "[{seconds:>5} s] {executions} inputs, {edges} edges, corpus {corpus}, {found} findings, {new} new"
        ));
        self.folder.save(state).map_err(Failure::Environment)
    }

    /// Gives a new campaign one plain run of each operator model, which mutation would take minutes to draw.
    fn seed(&self) -> anyhow::Result<()> {
        let mut models = scenario::forms().iter().flat_map(scenario::Form::models);
        models.try_for_each(|model| self.folder.add_input(crate::runner::plain_use(&model)))
    }

    /// Runs for the time that was asked for. It fails if a worker dies with no input to show for it.
    pub(crate) fn run(&mut self) -> Result<()> {
        self.folder.save(self.state).map_err(Failure::Environment)?;
        if self.settings.operators != "0" && self.settings.models.is_none() && self.state.total.executions == 0 {
            self.seed().context("cannot write the corpus").map_err(Failure::Environment)?;
        }
        self.take_pending()?;
        if let Some(device) = self.runner.device() {
            self.state.device = Some(device.hardware.clone());
            let installed = self.runner.install_fuzzer(device)?;
            let mirror = Mirror::open(device.clone(), &self.folder.join(""), self.settings.models.as_deref())?;
            self.remote = Some((mirror, installed));
        }
        let result = self.supervise();
        let closed = self.remote.take().map_or(Ok(()), |(mirror, _)| mirror.close());
        result.and(closed)
    }

    fn supervise(&mut self) -> Result<()> {
        self.take_pending()?;
        let (started, before, mut ended) = (Instant::now(), self.state.total, self.state.total.executions);
        let (mut workers, mut count, mut reported) = (Vec::new(), 0, started);
        let found = self.state.findings.len();
        let mut supervise = || loop {
            let left = self.settings.time.saturating_sub(started.elapsed());
            while workers.len() < self.settings.jobs && left >= Duration::from_millis(500) {
                let worker = Worker::start(self.worker_command(left, count)?);
                workers.push(worker.context("cannot start a worker").map_err(Failure::Environment)?);
                count += 1;
            }
            std::thread::sleep(Duration::from_millis(20));
            crate::agent::check_interrupt()?;
            self.measure(&workers, ended, before.seconds + started.elapsed().as_secs());
            for worker in workers.iter().filter(|it| it.can_resume()) {
                self.take_pending()?;
                worker.resume();
            }
            while let Some(place) = workers.iter().position(|it| it.has_stopped() && !it.can_resume()) {
                let (status, heard) =
                    workers.swap_remove(place).finish().context("a worker is lost").map_err(Failure::Environment)?;
                ended += heard.progress.executions;
                self.state.total.edges = self.state.total.edges.max(heard.progress.edges);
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
                self.remote.iter_mut().try_for_each(|(mirror, _)| mirror.pull().and_then(|()| mirror.teach()))?;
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
            .map(|(_, heard)| heard.progress.executions)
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
