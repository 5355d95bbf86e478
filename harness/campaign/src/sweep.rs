//! A campaign on one of Google's wheels. They have no coverage counters, so it runs cases that are drawn from a seed.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use case::{Binding, Blame, Case, Reply, Step};
use common::{Classify, Draft, Failure, Result};
use runner::verdict::{Verdict, Work, verdict};
use runner::{Execute, Outcome, Run, Runner, minimise};
use serde::Serialize;

pub struct Sweep<'a> {
    pub binding: Binding,
    pub seed: u32,
    /// It stops after so many cases, or after `time` if that comes first.
    pub cases: u32,
    pub time: Duration,
    /// A new or empty folder, for one case of each fault.
    pub out: &'a Path,
}

/// The faults that have one key.
#[derive(Serialize)]
pub struct SweptFault {
    pub case: PathBuf,
    pub key: case::CrashKey,
    pub signature: String,
    /// The operator, or the graph with known arithmetic.
    pub model: String,
    pub blame: Option<Blame>,
    pub hits: u32,
    /// Whether the same steps fault through the same wheel's `Interpreter` too, and so not because of the binding.
    /// Absent where that is the binding, and for a hang.
    pub also_in_interpreter: Option<bool>,
}

#[derive(Default, Serialize)]
pub struct Swept {
    pub cases: u32,
    /// The runs of a model that succeeded. A sweep in which there are none has tested little.
    pub invokes: usize,
    /// The output values that were compared with known arithmetic.
    pub values_checked: usize,
    pub findings: Vec<SweptFault>,
    /// Why it stopped early.
    #[serde(skip)]
    pub failure: Option<Failure>,
}

fn invokes(case: &Case, run: &Run) -> usize {
    let steps = case.steps.iter().zip(&run.steps);
    steps.filter(|(step, record)| matches!(step, Step::Invoke { .. }) && record.reply == Some(Reply::Done)).count()
}

fn also_in_interpreter(runner: &mut Runner, case: &Case) -> Result<Option<bool>> {
    if case.binding == Binding::Python {
        return Ok(None);
    }
    Ok(Some(runner.run(&case.clone().through(Binding::Python))?.outcome.is_fault()))
}

impl Swept {
    pub fn verdict(&self) -> Verdict {
        let work: Vec<Work> =
            self.findings.iter().map(|_| Work::Failed).chain((self.invokes > 0).then_some(Work::Passed)).collect();
        verdict(&work, &Default::default())
    }

    /// Runs the next case, and writes it into `folder` if its fault is new.
    fn try_next(&mut self, runner: &mut Runner, request: &Sweep, folder: &Path) -> Result<()> {
        let case = generate::draw(request.binding, (u64::from(request.seed) << 32) + u64::from(self.cases));
        let run = runner.run(&case)?;
        self.cases += 1;
        self.invokes += invokes(&case, &run);
        self.values_checked += run.values_checked;
        let Some((key, signature)) = run.key.clone().zip(run.signature.clone()) else { return Ok(()) };
        let model = case.model.name();
        if let Some(seen) = self.findings.iter_mut().find(|seen| seen.key == key) {
            seen.hits += 1;
            return Ok(());
        }
        runner.settings().progress.say(format!("case {}: {model}: {signature}", self.cases));
        let mut found = runner.adopt(&minimise::as_executed(&case, &run));
        (found.about, found.expect) = (format!("{model}: {signature}"), run.as_expectation());
        let name = format!("case-{}.ron", self.cases);
        std::fs::write(folder.join(&name), found.to_text().or_environment()?).or_environment()?;
        // A second wait for a hang would cost much of the time.
        let also_in_interpreter =
            if run.outcome == Outcome::Timeout { None } else { also_in_interpreter(runner, &found)? };
        let case = request.out.join(name);
        self.findings.push(SweptFault { case, key, signature, model, blame: run.blame, hits: 1, also_in_interpreter });
        Ok(())
    }
}

/// The same seed and number of cases give the same cases. What was found before a failure is kept.
pub fn sweep(runner: &mut Runner, request: &Sweep) -> Result<Swept> {
    runner.check_binding(request.binding)?;
    let draft = Draft::open(request.out).or_bad_input()?;
    let (started, mut swept) = (Instant::now(), Swept::default());
    while swept.failure.is_none() && swept.cases < request.cases && started.elapsed() < request.time {
        swept.failure = swept.try_next(runner, request, draft.path()).err();
    }
    draft.publish().or_environment()?;
    Ok(swept)
}
