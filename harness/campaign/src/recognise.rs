//! Decides whether a finding is one that a list already has.

use runner::{Class, Outcome, Place, Run, frames_are_at};
use scenario::{Condition, FaultKind, KnownFault, Model, Moment, Reach, Site, StepKind};
use triage::{Access, Signal};

use crate::state::Finding;
use crate::{cause, names};

/// A fault at a lower address went through a null pointer.
const NULL_PAGES: u64 = 1 << 16;

/// In the signature of a wrong result, between the comparison's name and the model's.
const OF_COMPARISON: &str = " - compare - - ";
/// Follows an operator's name in the signature of a wrong result.
const ON_MISFIT: &str = " on shapes that do not fit it";

/// A finding's signature, from that of its run. A hang, a lack of memory or a wrong result has no frames to tell it by,
/// and so goes by its model. If an operator there should have refused its shapes, it goes by that operator alone.
pub(crate) fn signature(moment: &Moment, run: &Run, model: &str) -> String {
    let of_run = run.signature.as_deref().unwrap_or_default();
    let is_wrong_result = run.step_kind == Some(StepKind::Compare);
    if run.blame.is_some() && !is_wrong_result {
        return of_run.into();
    }
    let operators = match &moment.case.model {
        Model::Composed(composed) if is_wrong_result => composed.operators(),
        _ => Vec::new(),
    };
    let is_misfit = |name: &&str| moment.holds_all(&[Condition::Operator((*name).into()), Condition::Misfit]);
    match operators.into_iter().find(is_misfit) {
        Some(operator) => format!("{of_run} {operator}{ON_MISFIT}"),
        None => format!("{of_run} {model}"),
    }
}

/// A wrong result is one fault, whichever comparison shows it. A minimised graph has the fault of any one of its
/// operators, since the others are often needed only to bring that one its inputs.
fn is_same_signature(listed: &str, seen: &str) -> bool {
    let (Some((_, at_fault)), Some((_, operators))) =
        (listed.split_once(OF_COMPARISON), seen.split_once(OF_COMPARISON))
    else {
        return listed == seen;
    };
    at_fault == operators || operators.split('+').any(|operator| operator == at_fault)
}

pub(crate) fn kind_of(run: &Run) -> FaultKind {
    match (run.outcome, &run.crash) {
        (Outcome::Violation, _) => FaultKind::WrongResult,
        (Outcome::Crash, Some(crash)) => {
            match crash.class {
                Class::Signal(Signal::Fpe) => FaultKind::Arithmetic,
                Class::Signal(Signal::Segv | Signal::Bus) | Class::Detected(_) => {
                    if crash.access == Some(Access::Write) { FaultKind::BadWrite } else { FaultKind::BadAccess }
                }
                Class::Signal(_) | Class::Panic => FaultKind::Abort,
            }
        }
        _ => FaultKind::Exhaustion,
    }
}

/// Whether the run wrote out of bounds, or may have: a signal does not say what the access was.
pub(crate) fn may_write(run: &Run) -> bool {
    let is_null = |crash: &runner::Crash| crash.fault_address.is_some_and(|address| address.0 < NULL_PAGES);
    match kind_of(run) {
        FaultKind::BadWrite => true,
        FaultKind::BadAccess => run.crash.as_ref().is_some_and(|crash| crash.access.is_none() && !is_null(crash)),
        FaultKind::Arithmetic | FaultKind::Abort | FaultKind::Exhaustion | FaultKind::WrongResult => false,
    }
}

/// A user's library has no name, and so none of its lines is worth keeping.
pub(crate) fn site_of(run: &Run, runtime: Option<&str>) -> Option<Site> {
    let (_, line) = Place::with_line(&run.crash.as_ref()?.frames)?;
    Some(Site { runtime: runtime?.into(), kind: kind_of(run), kernel: cause::kernel(run), line })
}

/// A write where only a read is listed is news. The other way round it is not, since a signal may hide a write.
fn is_same_site(listed: &Site, seen: &Site) -> bool {
    let is_same_kind =
        listed.kind == seen.kind || (listed.kind, seen.kind) == (FaultKind::BadWrite, FaultKind::BadAccess);
    let is_same_line = listed.line.zip(seen.line).is_none_or(|(listed, seen)| listed == seen);
    is_same_kind && is_same_line && listed.kernel == seen.kernel
}

/// Whether a finding failed where and how an entry says, whatever its model is.
///
/// An entry with no site on the finding's runtime has only its place to go by. One with no place has its signature.
pub(crate) fn fails_like(fault: &KnownFault, finding: &Finding) -> bool {
    let Some(place) = &fault.place else {
        return finding.place.is_none() && is_same_signature(&fault.about, &finding.signature);
    };
    let is_at_its_place = fault.place == finding.place || frames_are_at(&finding.frames, place);
    let Some(seen) = finding.sites.first() else { return is_at_its_place };
    let mut sites = fault.sites.iter().filter(|site| site.runtime == seen.runtime).peekable();
    // A shape that no model declares goes wrong on many lines of one function, and no app meets any of them.
    let matches = |site: &Site| match finding.reach {
        Reach::Any => site.kernel == seen.kernel,
        Reach::Values | Reach::Declared => is_same_site(site, seen),
    };
    is_at_its_place && (sites.peek().is_none() || sites.any(matches))
}

/// The id of the entry that withholds this finding's kind of fault. It names the kernel, or else the model's operator.
pub(crate) fn withheld_id(finding: &Finding) -> String {
    let kernel = finding.sites.first().and_then(|site| site.kernel.as_deref());
    format!("withheld-{}", names::slug(kernel.or(finding.model.split('.').next()).unwrap_or_default()))
}

/// The entry that lists this finding, whose failing step is `moment`: it fails like one, or one's conditions or signs hold for it.
///
/// So a listed fault is known on any model that meets it, and a second fault in its function is not.
pub(crate) fn known_as<'a>(
    listed: &'a [KnownFault],
    finding: &Finding,
    moment: &Moment,
    run: &Run,
) -> Option<&'a KnownFault> {
    let withheld = listed.iter().find(|fault| fault.id == withheld_id(finding));
    if may_write(run) && withheld.is_some() {
        return withheld;
    }
    let evidence =
        |fault: &KnownFault| (fails_like(fault, finding), fault.is_near(moment) || fault.has_its_signs(moment));
    // Of equals, the first in the list.
    let best =
        listed.iter().rev().filter(|fault| evidence(fault) != (false, false)).max_by_key(|fault| evidence(fault));
    // The check that would stop the write would stop a read too.
    best.or(withheld.filter(|_| kind_of(run) == FaultKind::BadAccess && cause::kernel(run).is_some()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLACE: &str = "tensorflow/lite/kernels/internal/portable_tensor.h:WriteN";

    fn site(kind: FaultKind, kernel: &str, line: u32) -> Site {
        Site { runtime: "current".into(), kind, kernel: Some(kernel.into()), line: Some(line) }
    }

    fn finding_at(site: Site) -> Finding {
        let stored = serde_json::json!({
            "id": "found", "signature": "", "place": PLACE, "outcome": "crash", "blame": "runtime", "known": false,
            "known_as": null, "case": "", "steps": 1, "hits": 1, "runs": 1, "times_met": 1, "found_at": 0,
            "frames": [], "details": "", "when": [], "sites": [site], "reach": "declared",
        });
        serde_json::from_value(stored).unwrap()
    }

    #[test]
    fn a_second_fault_in_a_listed_function_is_not_taken_for_the_first() {
        let sites = vec![site(FaultKind::BadAccess, "slice", 10)];
        let fault = KnownFault { place: Some(PLACE.into()), sites, ..KnownFault::default() };
        assert!(fails_like(&fault, &finding_at(site(FaultKind::BadAccess, "slice", 10))));
        for other in [
            site(FaultKind::BadAccess, "slice", 11),
            site(FaultKind::BadAccess, "strided_slice", 10),
            site(FaultKind::BadWrite, "slice", 10),
            site(FaultKind::Arithmetic, "slice", 10),
        ] {
            assert!(!fails_like(&fault, &finding_at(other.clone())), "{other:?}");
            let undeclared = Finding { reach: Reach::Any, ..finding_at(other.clone()) };
            assert_eq!(fails_like(&fault, &undeclared), other.kernel.as_deref() == Some("slice"));
        }
    }

    #[test]
    fn a_wrong_result_goes_by_the_operator_at_fault() {
        let (reuse, threads) = ("reuse_differs - compare - -", "threads_differ - compare - -");
        let is_same = |listed: String, seen: String| is_same_signature(&listed, &seen);
        assert!(is_same(format!("{reuse} SLICE{ON_MISFIT}"), format!("{threads} SLICE{ON_MISFIT}")));
        assert!(!is_same(format!("{reuse} SLICE{ON_MISFIT}"), format!("{reuse} STRIDED_SLICE{ON_MISFIT}")));
        assert!(!is_same(format!("{reuse} SLICE{ON_MISFIT}"), format!("{reuse} ADD+SLICE")));
        assert!(is_same(format!("{reuse} REDUCE_PROD"), format!("{reuse} ADD+REDUCE_PROD")));
        assert!(!is_same(format!("{reuse} REDUCE_PROD"), format!("{threads} ADD+REDUCE_MAX")));
        assert!(!is_same(format!("{reuse} ADD+REDUCE_PROD"), format!("{reuse} ADD")));
    }

    #[test]
    fn an_entry_with_no_site_goes_by_its_place() {
        let at = |place: &str| KnownFault { place: Some(place.into()), ..KnownFault::default() };
        let finding = finding_at(site(FaultKind::Abort, "slice", 10));
        assert!(fails_like(&at(PLACE), &finding));
        assert!(!fails_like(&at("tensorflow/lite/kernels/slice.cc:Eval"), &finding));
    }
}
