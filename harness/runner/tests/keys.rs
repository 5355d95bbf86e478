//! The crash key, on the recorded crash of each case in the project's baseline. CONTRIBUTING.md says how to record them.

use std::path::Path;

use case::baseline::{Baseline, Sighting};
use case::{Case, Check, Circumstances, CrashKey, Rule};
use runner::Crash;
use serde::Deserialize;
use triage::Access;

#[derive(Deserialize)]
struct Recorded {
    /// Of its entry.
    id: String,
    rule: Option<Rule>,
    crash: Crash,
}

impl Recorded {
    fn all() -> impl Iterator<Item = Recorded> {
        include_str!("recorded/findings.jsonl").lines().map(|line| serde_json::from_str(line).unwrap())
    }

    fn named(id: &str) -> Recorded {
        Recorded::all().find(|it| it.id == id).unwrap()
    }

    fn key(&self) -> CrashKey {
        self.crash.key(Path::new("library.so"), self.rule)
    }

    /// The ids of the entries that accept it.
    fn known_as(&self, baseline: &Baseline) -> Vec<String> {
        let seen = Sighting { key: &self.key(), location: None, model: "", runtime: None };
        baseline.entries.iter().filter(|entry| entry.accepts_fault(&seen)).map(|entry| entry.id.clone()).collect()
    }
}

fn baseline() -> Baseline {
    Baseline::from_bytes(include_bytes!("../../../fuzz/known-faults.ron")).unwrap()
}

#[test]
fn each_finding_is_known_as_itself_and_as_no_other_whatever_its_lines_and_folders() {
    let baseline = baseline();
    assert!(Recorded::all().count() > 100);
    for mut finding in Recorded::all() {
        assert_eq!(finding.known_as(&baseline), [finding.id.clone()]);
        for frame in &mut finding.crash.frames {
            frame.line = frame.line.map(|line| line + 7);
            frame.file = frame.file.take().map(|file| format!("/another/build/{file}"));
        }
        assert_eq!(finding.known_as(&baseline), [finding.id.clone()]);
    }
}

#[test]
fn a_write_does_not_hide_behind_a_read() {
    let (baseline, mut finding) = (baseline(), Recorded::named("padv2-overflow"));
    assert_eq!(finding.crash.access.replace(Access::Write), Some(Access::Read));
    assert_eq!(finding.known_as(&baseline), [""; 0]);
}

#[test]
fn a_fault_inside_a_branch_belongs_to_the_inner_kernel() {
    let mut finding = Recorded::named("div-sigfpe");
    let alone = finding.key();
    let dispatch = finding.crash.frames.last_chunk::<2>().unwrap().clone();
    let (function, file) = ("tflite::ops::builtin::if_kernel::Eval", "tensorflow/lite/kernels/if.cc");
    let branch = common::Frame { function: Some(function.into()), file: Some(file.into()), ..dispatch[0].clone() };
    finding.crash.frames.extend([branch].into_iter().chain(dispatch));
    assert_eq!(finding.key(), alone);
    assert!(matches!(alone, CrashKey::Fault { kernel: Some(kernel), .. } if kernel == "div"));
}

#[test]
fn a_second_wrong_result_of_an_operator_is_not_the_first() {
    let text = include_str!("../../../corpora/regressions/fixed/conv-2d-xnnpack-differs.ron");
    let is_known = |check, from: &str, to: &str| {
        let case = Case::from_bytes(text.replace(from, to).as_bytes()).unwrap();
        let key = CrashKey::WrongResult { check, on: Circumstances::of(&case, &case.ports()) };
        baseline().entry_for(&Sighting { key: &key, location: None, model: "CONV_2D", runtime: None }).is_some()
    };
    assert!(is_known(Check::XnnpackDiffers, "", ""));
    assert!(!is_known(Check::ThreadsDiffer, "", ""));
    assert!(!is_known(Check::XnnpackDiffers, "float32", "int8"));
    assert!(!is_known(Check::XnnpackDiffers, "Allocate(on: 0)", "Resize(on: 0, input: 0, shape: [2, 3, 1, 1])"));
}
