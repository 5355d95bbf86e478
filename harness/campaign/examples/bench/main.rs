//! Counts the figures of `scripts/bench.sh`, from the logs and answers that each row leaves in its folder.

mod logs;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use case::{Blame, Guard};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// The memory of the workers is shown for each period of so many seconds.
const PERIOD: u64 = 300;

/// A campaign's `campaign.json`.
#[derive(Deserialize)]
struct Campaign {
    executions: u64,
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
    place: Option<String>,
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

    fn json<T: DeserializeOwned>(&self, name: impl AsRef<Path>) -> Result<T> {
        let name = name.as_ref();
        serde_json::from_str(&self.text(name)?).with_context(|| format!("cannot use {}", self.0.join(name).display()))
    }

    /// How long the program took whose output is in `NAME.log`.
    fn seconds(&self, name: &str) -> Result<f64> {
        self.json(format!("{name}.seconds"))
    }

    /// Of all the programs whose times are in this folder.
    fn seconds_in(&self, folder: &str) -> Result<f64> {
        self.names_in(folder, "seconds")?.iter().try_fold(0.0, |sum, name| Ok(sum + self.json::<f64>(name)?))
    }

    fn campaign(&self) -> Result<Campaign> {
        self.json("campaign/campaign.json")
    }

    /// The files of a folder that have this extension, which may be empty.
    fn names_in(&self, folder: &str, extension: &str) -> Result<Vec<PathBuf>> {
        let entries = self.0.join(folder).read_dir()?.collect::<std::io::Result<Vec<_>>>()?;
        let names = entries.iter().map(|entry| Path::new(folder).join(entry.file_name()));
        Ok(names.filter(|name| name.extension().unwrap_or_default() == extension).collect())
    }

    fn print_times(&self) -> Result<()> {
        println!("processor time: ours {:.1} s, the other's {:.1} s", self.seconds("ours")?, self.seconds("theirs")?);
        Ok(())
    }
}

fn speed(work: &Folder, inputs: u32) -> Result<()> {
    let ran_all = work.text("ours.log")?.contains(&format!("Done {inputs} runs"));
    ensure!(ran_all, "interp_copy stopped early; see ours.log. If it met a fault, give another seed");
    ensure!(work.text("theirs.log")?.contains("fuzz target exited"), "the C harness stopped early; see theirs.log");
    let ours = f64::from(inputs) / work.seconds("ours")?;
    let theirs = f64::from(inputs) / work.seconds("theirs")?;
    println!("cases a second: interp_copy {ours:.0}, plain C {theirs:.0}, ratio {:.2}", ours / theirs);
    work.print_times()
}

fn edges(work: &Folder) -> Result<()> {
    let ours = logs::library_edges(&work.text("ours.coverage")?).context("see ours.coverage")?;
    let theirs = logs::library_edges(&work.text("theirs.coverage")?).context("see theirs.coverage")?;
    let print = |what: &str, ours: u64, theirs: u64| {
        println!("{what}: campaign {ours}, fixed order {theirs}, ratio {:.2}", ours as f64 / theirs as f64);
    };
    print("edges", ours.all, theirs.all);
    print("of those in XNNPACK and its delegate", ours.xnnpack, theirs.xnnpack);
    println!("the campaign ran {} inputs", work.campaign()?.executions);
    work.print_times()
}

fn faults(work: &Folder) -> Result<()> {
    let of_runtime = work.campaign()?.findings.into_iter().filter(|finding| finding.blame == Some(Blame::Runtime));
    let ours: HashSet<String> = of_runtime.filter_map(|finding| finding.place).collect();
    let mut theirs = HashSet::new();
    for stack in work.names_in("stacks", "")? {
        theirs.extend(logs::place(&work.text(stack)?)?);
    }
    let artifacts = work.names_in("crashes", "")?;
    let crashes = artifacts.iter().filter(|name| name.to_string_lossy().starts_with("crashes/crash-")).count();
    println!(
        "places of faults on a valid model: campaign {}, fixed order {}, among its {crashes} crashing inputs",
        ours.len(),
        theirs.len()
    );
    work.print_times()
}

/// Prints a side's figures, and gives its inputs a second.
fn rate_on_models(work: &Folder, side: &str) -> Result<f64> {
    let logs = work.names_in(side, "log")?.iter().map(|name| work.text(name)).collect::<Result<Vec<_>>>()?;
    let inputs = logs.iter().map(|log| logs::inputs(log)).sum::<Result<u64>>()?;
    let seconds = work.seconds_in(side)?;
    let rate = inputs as f64 / seconds;
    println!(
        "{side}: {inputs} inputs in {seconds:.1} s of processor time and {} starts, {rate:.1} a second",
        logs.len()
    );
    for name in work.names_in(side, "log")? {
        if let Some(invoked) = logs::inputs_with_invoke(&work.text(&name)?) {
            let seconds: f64 = work.json(name.with_extension("seconds"))?;
            println!("  with a successful invoke, in the start that did not crash: {:.1} a second", invoked / seconds);
        }
    }
    Ok(rate)
}

fn models(work: &Folder) -> Result<()> {
    println!("ratio {:.2}", rate_on_models(work, "ours")? / rate_on_models(work, "theirs")?);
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
        let replay: Replay = work.json(format!("{name}.run.json"))?;
        Ok(replay.results.into_iter().next().and_then(|result| result.signature))
    };
    let steps = |name: &str| -> Result<String> {
        let count = work.json::<Minimised>(format!("{name}.steps.json"))?.steps_before;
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
    let sizes = work.0.join("corpus").read_dir()?.map(|entry| Ok(entry?.metadata()?.len()));
    println!("the corpus has {:.1} MiB at the end", sizes.sum::<Result<u64>>()? as f64 / f64::from(1 << 20));
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let [what, folder, more @ ..] = arguments.as_slice() else { bail!("usage: bench WHAT FOLDER [NUMBER]") };
    let work = &Folder(Path::new(folder));
    match (*what, more) {
        ("speed", [inputs]) => speed(work, inputs.parse()?)?,
        ("edges", []) => edges(work)?,
        ("faults", []) => faults(work)?,

        ("models", []) => models(work)?,
        ("seconds-spent", []) => println!("{:.1}", work.seconds_in("")?),
        ("seconds-left", [of]) => println!("{}", (of.parse::<f64>()? - work.seconds_in("")?) as u64),
        ("planted-finding", []) => planted_finding(work)?,
        ("guards", []) => <Guard as strum::VariantArray>::VARIANTS.iter().for_each(|guard| println!("{guard}")),
        ("minimised", []) => minimised(work)?,
        ("memory", []) => memory(work)?,
        _ => bail!("cannot count {arguments:?}"),
    }
    Ok(())
}
