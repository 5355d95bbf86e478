//! Groups findings by cause. One missing check often crashes at several places, one for each type or fast path.

use std::collections::BTreeMap;

use case::{Case, CrashKey, Departure, Reach};
use runner::Run;
use serde::Serialize;

use crate::state::Finding;

/// Where a fault is, and what is unusual about its minimised case.
pub(crate) fn estimate(case: &Case, run: &Run, model: &str) -> String {
    if let Some(rule) = run.rule {
        return format!("{}: {rule}", case.binding);
    }
    let kernel = if let Some(CrashKey::Fault { kernel, .. }) = &run.key { kernel.clone() } else { None };
    let site = kernel.or_else(|| run.location().map(|location| location.to_string())).unwrap_or(model.into());
    format!("{site}: {}", Departure::of(case, &case.ports_or(&runner::reach::file_ports(&case.model))))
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
        findings.sort_by_key(|finding| (finding.reach, !finding.is_new()));
        Cause { cause, reach: findings[0].reach, findings }
    };
    let mut causes: Vec<Cause> = by_name.into_iter().map(group).collect();
    causes.sort_by_key(|cause| (cause.reach, cause.findings.iter().all(|finding| !finding.is_new())));
    causes
}
