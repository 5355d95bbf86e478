//! Groups findings by cause. One missing check often crashes at several places, one for each type or fast path.

use std::collections::BTreeMap;
use std::path::Path;

use runner::Run;
use scenario::{Case, Port, Reach, Step};
use serde::Serialize;

use crate::state::Finding;

/// What is unusual about a minimised case. Of several, the first here names the cause.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
enum Departure {
    #[strum(to_string = "a damaged mapping of the model")]
    DamagedModel,
    #[strum(to_string = "an input with no elements")]
    EmptyInput,
    #[strum(to_string = "an input of another rank")]
    Rank,
    #[strum(to_string = "an input of another size")]
    Size,
    #[strum(to_string = "unusual values")]
    Values,
    #[strum(to_string = "ordinary calls")]
    Nothing,
}

fn departure(step: &Step, ports: &[Port]) -> Departure {
    match step {
        _ if step.damages_model() => Departure::DamagedModel,
        Step::Resize { shape, .. } if shape.contains(&0) => Departure::EmptyInput,
        Step::Resize { input, shape, .. } => match ports.get(usize::from(*input)) {
            Some(port) if port.shape.len() != shape.len() => Departure::Rank,
            Some(port) if port.shape == *shape => Departure::Nothing,
            _ => Departure::Size,
        },
        Step::Invoke { with: Some(lists), .. } if lists.iter().any(|list| !list.is_empty()) => Departure::Values,
        _ => Departure::Nothing,
    }
}

/// The name of the kernel's own source file, such as `conv`, if the crash was in a kernel.
pub(crate) fn kernel(run: &Run) -> Option<String> {
    let files = run.crash.iter().flat_map(|crash| &crash.frames).filter_map(|frame| frame.file.as_ref());
    let is_of_a_kernel = |file: &&Path| {
        file.parent().is_some_and(|folder| folder.ends_with("lite/kernels"))
            && file.extension().is_some_and(|ending| ending == "cc")
    };
    // The outermost one, since kernels share helpers that lie beside them.
    let file = files.map(Path::new).rfind(is_of_a_kernel)?;
    Some(file.file_stem()?.display().to_string())
}

/// The cause of a fault that no list explains: where it is, and what is unusual about its case.
pub(crate) fn estimate(case: &Case, ports: &[Port], run: &Run, model: &str) -> String {
    if let Some(rule) = run.rule {
        return format!("{}: {rule}", case.binding);
    }
    let site = kernel(run).or_else(|| run.place().map(|place| place.to_string())).unwrap_or(model.into());
    let departure = case.steps.iter().map(|step| departure(step, ports)).min().unwrap_or(Departure::Nothing);
    format!("{site}: {departure}")
}

/// The findings that have one cause.
#[derive(Serialize)]
pub struct Cause<'a> {
    pub cause: &'a str,
    /// The least of its findings'.
    pub reach: Reach,
    /// Their ids in JSON.
    #[serde(serialize_with = "ids")]
    pub findings: Vec<&'a Finding>,
}

fn ids<S: serde::Serializer>(findings: &[&Finding], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(findings.iter().map(|finding| &finding.id))
}

/// Ranked by reach, and within one reach those with a new finding first.
pub fn causes<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Cause<'a>> {
    let mut by_name: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
    for finding in findings {
        by_name.entry(&finding.cause).or_default().push(finding);
    }
    let group = |(cause, mut findings): (&'a str, Vec<&'a Finding>)| {
        findings.sort_by_key(|finding| (finding.reach, finding.known));
        Cause { cause, reach: findings[0].reach, findings }
    };
    let mut causes: Vec<Cause> = by_name.into_iter().map(group).collect();
    causes.sort_by_key(|cause| (cause.reach, cause.findings.iter().all(|finding| finding.known)));
    causes
}
