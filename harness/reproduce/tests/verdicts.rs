//! The verdicts alone, on runs that `examples/record.rs` has recorded from real targets.
//!
//! `recorded/NAME.txt` is a report, and `recorded/NAME.jsonl` has the run of each of its trials. A test then changes the
//! report, or one run, in the one way that must change the verdict.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use case::{Binding, Case};
use common::Progress;
use reproduce::{Contradiction, Findings, Inquiry, Obstacle, Reason, Shows, investigate, models_to_try};
use runner::{Execute, Outcome, Run};
use triage::HypothesisId::{self, BufferReleased, BufferTooSmall, ClosedDuringUse, KernelFault, StaleTensor};
use triage::Report;

struct Recorded {
    report: String,
    /// Under the `about` of each case.
    runs: BTreeMap<String, Run>,
}

impl Execute for Recorded {
    fn run_within(&mut self, case: &Case, _: Duration) -> common::Result<Run> {
        Ok(self.runs.get(&case.about).unwrap_or_else(|| panic!("no run of {:?} is recorded", case.about)).clone())
    }
}

fn read(text: &str) -> Report {
    let mut first = None;
    triage::scan(text.as_bytes(), |report| _ = first.get_or_insert(report)).unwrap();
    first.expect("the text holds a report")
}

impl Recorded {
    fn open(name: &str) -> Recorded {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded");
        let text = |ending| std::fs::read_to_string(folder.join(name).with_extension(ending)).unwrap();
        Recorded {
            report: text("txt"),
            runs: text("jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect(),
        }
    }

    fn with_report(mut self, from: &str, to: &str) -> Recorded {
        assert!(self.report.contains(from), "{from}");
        self.report = self.report.replace(from, to);
        self
    }

    /// Every run whose `about` has these words ends in this way, with no crash.
    fn with_outcome(mut self, words: &str, outcome: Outcome) -> Recorded {
        let runs: Vec<&mut Run> =
            self.runs.iter_mut().filter(|(about, _)| about.contains(words)).map(|(_, run)| run).collect();
        assert!(!runs.is_empty(), "{words}");
        for run in runs {
            (run.outcome, run.crash) = (outcome, None);
        }
        self
    }

    fn findings(mut self) -> Findings {
        let (report, progress, mut findings) = (read(&self.report), Progress::default(), Findings::default());
        let inquiry = Inquiry {
            library: reproduce::Library::ForLinux,
            report: &report,
            users: None,
            binding: Binding::C,
            xnnpack: false,
            known_cases: Vec::new,
            progress: &progress,
        };
        investigate(&mut self, &inquiry, &mut findings).unwrap();
        findings
    }
}

fn reproduced(findings: &Findings) -> Vec<HypothesisId> {
    assert!(findings.reproductions.iter().all(|found| found.shows == Shows::Mechanism));
    findings.reproductions.iter().map(|found| found.hypothesis.unwrap()).collect()
}

fn ruled_out(findings: &Findings) -> Vec<(HypothesisId, Contradiction)> {
    findings.ruled_out.iter().map(|tried| (tried.hypothesis, tried.contradiction.unwrap())).collect()
}

fn reason(findings: &Findings, hypothesis: HypothesisId) -> Option<Reason> {
    findings.undecided.iter().find(|tried| tried.hypothesis == hypothesis)?.reason
}

#[test]
fn a_fault_on_the_first_byte_of_an_input_is_a_released_buffer_and_no_short_one() {
    let findings = Recorded::open("first-byte").findings();
    assert_eq!(reproduced(&findings), [BufferReleased]);
    assert_eq!(ruled_out(&findings), [(BufferTooSmall, Contradiction::FaultOnFirstByte)]);
    assert_eq!(reason(&findings, StaleTensor), Some(Reason::NotSuspected));
}

#[test]
fn a_run_that_differs_in_a_number_rules_nothing_out() {
    // The same copy faults 4,096 bytes in. Our short buffer was recorded with another end, and our released one at 0.
    let mut recorded = Recorded::open("first-byte").with_report("fault addr 0x7b00000000", "fault addr 0x7b00001000");
    let short = recorded.runs["The input buffer is shorter than the length that is passed with it."].clone();
    for about in [
        "The output buffer is released before the result is copied into it.",
        "The output buffer is shorter than the length that is passed with it.",
        "The input buffer ends at a guard page, short of the length that is passed with it.",
        "The output buffer ends at a guard page, short of the length that is passed with it.",
    ] {
        recorded.runs.insert(about.into(), short.clone());
    }
    let findings = recorded.findings();
    assert_eq!((reproduced(&findings), ruled_out(&findings)), (vec![], vec![]));
    assert_eq!(reason(&findings, BufferTooSmall), Some(Reason::Differs));
}

#[test]
fn a_timeout_rules_nothing_out() {
    let findings = Recorded::open("first-byte").with_outcome("is shorter than", Outcome::Timeout).findings();
    assert_eq!(ruled_out(&findings), []);
    assert_eq!(reason(&findings, BufferTooSmall), Some(Reason::Inconclusive));
}

#[test]
fn nothing_is_claimed_when_the_controls_fail() {
    let findings = Recorded::open("first-byte").with_outcome("A plain run", Outcome::Refused).findings();
    assert_eq!((reproduced(&findings), ruled_out(&findings)), (vec![], vec![]));
    assert_eq!(reason(&findings, BufferReleased), Some(Reason::ControlsFailed));
    assert!(findings.notes[0].starts_with("The controls fail"), "{:?}", findings.notes);
}

#[test]
fn a_slow_control_is_no_failed_one() {
    let findings = Recorded::open("first-byte").with_outcome("A plain run", Outcome::Timeout).findings();
    assert_eq!(reproduced(&findings), [BufferReleased]);
    assert!(findings.notes[0].contains("no fault of it"), "{:?}", findings.notes);
}

#[test]
fn the_crashing_functions_must_agree() {
    assert_eq!(reproduced(&Recorded::open("invoke").findings()), [ClosedDuringUse]);

    let elsewhere = Recorded::open("invoke").with_report("impl::Interpreter::Invoke", "Subgraph::Invoke").findings();
    assert_eq!((reproduced(&elsewhere), ruled_out(&elsewhere)), (vec![], vec![]));
    assert_eq!(reason(&elsewhere, ClosedDuringUse), Some(Reason::Differs));
    assert_eq!(reason(&elsewhere, KernelFault), Some(Reason::NeedsModel));
}

#[test]
fn a_signal_and_a_phase_are_not_enough() {
    let unnamed = "?? () from /opt/lens/libtensorflowlite_c.so\n#1  0x00007ffff7c93000 in TfLiteInterpreterInvoke ()";
    let stripped = Recorded::open("invoke").with_report("#1  0x0000555", "#2  0x0000555");
    let findings = stripped.with_report("tflite::impl::Interpreter::Invoke() ()", unnamed).findings();
    assert_eq!(reproduced(&findings), []);
    assert_eq!(reason(&findings, ClosedDuringUse), Some(Reason::TooLittleToCompare));
}

#[test]
fn memory_that_a_deletion_freed_is_a_closed_interpreter_and_no_buffer_of_the_apps() {
    let findings = Recorded::open("freed").findings();
    assert_eq!(reproduced(&findings), [ClosedDuringUse]);
    assert_eq!(ruled_out(&findings).iter().map(|(id, _)| *id).collect::<Vec<_>>(), [BufferReleased, BufferTooSmall]);
}

#[test]
fn a_crash_that_nothing_ties_to_tflite_is_not_run() {
    let tied = Recorded::open("first-byte");
    assert!(models_to_try(&read(&tied.report), &[]).is_ok());
    let untied = tied.with_report("/lib/arm64/libtensorflowlite_c.so (TfLiteTensorCopyFromBuffer+44)", "/app/base.apk");
    assert_eq!(models_to_try(&read(&untied.report), &[]).err(), Some(Obstacle::NotTiedToTflite));
}
