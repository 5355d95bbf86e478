//! Counts the figures of `scripts/bench.sh`, from the logs and answers that each row leaves in its folder.

mod logs;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use scenario::{Blame, KnownFaults};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The memory of the workers is shown for each period of so many seconds.
const PERIOD: u64 = 300;

/// The answer of `fuzz`.
#[derive(Deserialize)]
struct Campaign {
    seconds: u64,
    timeline: Vec<Sample>,
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Sample {
    seconds: u64,
    corpus: u64,
    worker_mib: u64,
}

#[derive(Deserialize)]
struct Finding {
    blame: Option<Blame>,
    frames: Vec<runner::Frame>,
}

impl Finding {
    /// As `logs::faulty_line` finds it for the other harness.
    fn faulty_line(&self) -> Option<String> {
        let line = |frame: &runner::Frame| {
            Some(format!("{}:{}", frame.file.as_ref()?.strip_prefix("tensorflow/")?, frame.line?))
        };
        self.frames.iter().find_map(line)
    }
}

/// The answer of `run`.
#[derive(Deserialize)]
struct Replay {
    results: Vec<Replayed>,
}

#[derive(Deserialize)]
struct Replayed {
    case: PathBuf,
    outcome: String,
    signature: Option<String>,
}

/// The answer of `minimize`. It has no count for a case that does not fail.
#[derive(Deserialize)]
struct Minimised {
    steps_before: Option<u64>,
}

struct Folder<'a>(&'a Path);

impl Folder<'_> {
    fn text(&self, name: impl AsRef<Path>) -> Result<String> {
        let path = self.0.join(name);
        let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_str(&self.text(name)?).with_context(|| format!("cannot use {}", self.0.join(name).display()))
    }

    /// How long the program took whose output is in `NAME.log`.
    fn seconds(&self, name: &str) -> Result<f64> {
        self.json(&format!("{name}.seconds"))
    }

    fn names_in(&self, folder: &str) -> Result<Vec<PathBuf>> {
        self.0.join(folder).read_dir()?.map(|entry| Ok(Path::new(folder).join(entry?.file_name()))).collect()
    }
}

fn speed(work: &Folder, inputs: u32) -> Result<()> {
    let ran_all = work.text("ours.log")?.contains(&format!("Done {inputs} runs"));
    ensure!(ran_all, "interp_copy stopped early; see ours.log");
    ensure!(work.text("theirs.log")?.contains("fuzz target exited"), "the C harness stopped early; see theirs.log");
    let ours = f64::from(inputs) / work.seconds("ours")?;
    let theirs = f64::from(inputs) / work.seconds("theirs")?;
    println!("cases a second: interp_copy {ours:.0}, plain C {theirs:.0}, ratio {:.2}", ours / theirs);
    Ok(())
}

fn edges(work: &Folder, seconds: u64) -> Result<()> {
    let ours = logs::library_edges(&work.text("coverage.log")?)?;
    let theirs = logs::edges_within(&work.text("fixed.log")?, seconds)?;
    println!("edges: campaign {ours}, fixed order {theirs}");
    Ok(())
}

fn faults(work: &Folder) -> Result<()> {
    let findings = work.json::<Campaign>("campaign.json")?.findings;
    let of_runtime = findings.into_iter().filter(|finding| finding.blame == Some(Blame::Runtime));
    let ours: BTreeSet<String> = of_runtime.filter_map(|finding| finding.faulty_line()).collect();
    let mut theirs = BTreeSet::new();
    for report in work.names_in("reports")? {
        theirs.extend(logs::faulty_line(&work.text(report)?));
    }
    let artifacts = work.names_in("crashes")?;
    let crashes = artifacts.iter().filter(|name| name.to_string_lossy().starts_with("crashes/crash-")).count();
    println!(
        "distinct faults on a valid model: campaign {}, fixed order {}, among its {crashes} crashing inputs",
        ours.len(),
        theirs.len()
    );
    Ok(())
}

/// Prints the finding that passes on the unchanged library, if there is one. That is the planted fault.
fn planted_finding(work: &Folder) -> Result<()> {
    let results = work.json::<Replay>("unchanged.json")?.results;
    if let Some(result) = results.iter().find(|result| ["clean", "refused"].contains(&result.outcome.as_str())) {
        println!("{}", result.case.file_name().unwrap_or_default().display());
    }
    Ok(())
}

fn minimised(work: &Folder) -> Result<()> {
    let signature = |name: &str| -> Result<Option<String>> {
        let replay: Replay = work.json(&format!("{name}.run.json"))?;
        Ok(replay.results.into_iter().next().and_then(|result| result.signature))
    };
    let steps = |name: &str| -> Result<String> {
        let count = work.json::<Minimised>(&format!("{name}.steps.json"))?.steps_before;
        Ok(count.map_or("an unknown number".into(), |count| count.to_string()))
    };
    let bug = signature("artifact")?.context("the artifact does not fail, so there is no bug to keep")?;
    let mut line = format!("{}: {} steps", work.0.file_name().unwrap_or_default().display(), steps("artifact")?);
    for tool in ["minimize", "tmin"] {
        let kept = if signature(tool)?.as_ref() == Some(&bug) { "same bug" } else { "ANOTHER bug" };
        line += &format!("; {tool} {} in {:.2} s, {kept}", steps(tool)?, work.seconds(tool)?);
    }
    println!("{line}");
    Ok(())
}

fn memory(work: &Folder) -> Result<()> {
    let timeline = work.json::<Campaign>("campaign.json")?.timeline;
    for period in timeline.chunk_by(|one, next| one.seconds / PERIOD == next.seconds / PERIOD) {
        let largest = period.iter().map(|sample| sample.worker_mib).max().unwrap_or_default();
        let last = &period[period.len() - 1];
        println!("up to {} s: largest worker {largest} MiB, corpus {}", last.seconds, last.corpus);
    }
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let [what, folder, more @ ..] = arguments.as_slice() else { bail!("usage: bench WHAT FOLDER [NUMBER]") };
    let work = &Folder(Path::new(folder));
    match (*what, more) {
        ("speed", [inputs]) => speed(work, inputs.parse()?)?,
        ("edges", [seconds]) => edges(work, seconds.parse()?)?,
        ("faults", []) => faults(work)?,
        // A campaign counts whole seconds, so this rounds up.
        ("seconds-spent", []) => println!("{}", work.json::<Campaign>("campaign.json")?.seconds + 1),
        ("planted-finding", []) => planted_finding(work)?,
        ("known-faults", []) => {
            let list = KnownFaults::from_bytes(work.text("known-faults.ron")?.as_bytes())?;
            list.faults.iter().for_each(|fault| println!("{}", fault.id));
        }
        ("minimised", []) => minimised(work)?,
        ("memory", []) => memory(work)?,
        _ => bail!("cannot count {arguments:?}"),
    }
    Ok(())
}
