//! Learns the conditions of a listed fault anew, as is needed when the library or the learner has changed.

use std::time::{Duration, Instant};

use runner::{Execute, Result, Runner, reach};
use scenario::{Case, Condition, KnownFault, Probe};

use crate::recognise;
use crate::study::{failing_moment, study};

/// From inside each old list, so many probes are tried as examples of the fault.
const EXAMPLES: u64 = 16;

fn names_a_model(conditions: &[Condition]) -> bool {
    conditions
        .iter()
        .any(|condition| matches!(condition, Condition::Model(_) | Condition::Graph(_) | Condition::Operator(_)))
}

/// Replaces the lists that name a model, and the sites on this runtime. It starts from the fault's cases and from what
/// the old lists skip. A fault that none of those shows here stays as it is.
pub fn relearn(runner: &mut Runner, fault: &mut KnownFault, cases: &[Case]) -> Result<()> {
    let runtime = runner.runtime().map(|runtime| runtime.to_string());
    let (old, mut kept): (Vec<_>, Vec<_>) = fault.when.iter().cloned().partition(|list| names_a_model(list));
    let probes = old.iter().flat_map(|list| (0..EXAMPLES).filter_map(|seed| Probe::inside(list, seed)));
    let (mut sites, mut studied) = (Vec::new(), Vec::new());
    for case in cases.iter().cloned().chain(probes.map(|probe| probe.case().0)) {
        let started = Instant::now();
        let run = runner.run(&case)?;
        if !fault.place.as_ref().is_some_and(|place| run.is_at(place)) {
            continue;
        }
        let ports = case.ports();
        let (moment, time) = (failing_moment(&case, &ports, &run), started.elapsed().min(Duration::from_millis(100)));
        sites.extend(recognise::site_of(&run, runtime.as_deref()));
        let model = case.model.named_exactly(moment.step.kind());
        // What a second study of one model leaves out, a third would hardly find.
        if !kept.iter().any(|list| moment.holds_all(list)) && studied.iter().filter(|it| **it == model).count() < 2 {
            let found = study(runner, &moment, &run, time)?;
            kept.extend(found.when);
            sites.extend(found.sites);
            studied.push(model);
        }
    }
    for case in cases {
        let reach = reach::of_run(case, &runner.run(case)?);
        fault.reach = Some(fault.reach.map_or(reach, |listed| listed.min(reach)));
    }
    if !sites.is_empty() {
        fault.sites.retain(|site| Some(&site.runtime) != runtime.as_ref());
        fault.add_sites(sites);
        fault.when.clear();
        kept.into_iter().for_each(|list| _ = fault.widen(list));
    }
    Ok(())
}
