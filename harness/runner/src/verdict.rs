//! The verdict on a piece of work, which is the only way to its exit status.
//!
//! Green means that the work was done, and that nothing failed which the user has not accepted.

use case::baseline::{Baseline, Sighting};
use serde::Serialize;

/// What became of one part of the work.
#[derive(Clone, Debug)]
pub enum Work<'a> {
    /// Inputs or a case that ran, and showed nothing amiss.
    Passed,
    Fault(Sighting<'a>),
    /// A failure that no baseline can name: a broken expectation, or a crash that left no stack.
    Failed,
    ModelLeftOut {
        file_name: &'a str,
        sha256: &'a str,
    },
    /// An input that was set aside, a step that could not be made, or the rest of a run that was cut short.
    NotDone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Green,
    /// Nothing failed, but some of the work did not run, or none did.
    Incomplete,
    Red,
}

impl Verdict {
    pub fn exit_status(self) -> u8 {
        match self {
            Verdict::Green => 0,
            Verdict::Red => 1,
            Verdict::Incomplete => 3,
        }
    }
}

pub fn verdict(work: &[Work], baseline: &Baseline) -> Verdict {
    let (mut has_run, mut has_gap) = (false, false);
    for part in work {
        match part {
            Work::Passed => has_run = true,
            Work::Fault(seen) if baseline.entry_for(seen).is_some() => {}
            Work::Fault(_) | Work::Failed => return Verdict::Red,
            Work::ModelLeftOut { file_name, sha256 } => {
                has_gap |= baseline.entry_for_model(file_name, sha256).is_none()
            }
            Work::NotDone => has_gap = true,
        }
    }
    if has_run && !has_gap { Verdict::Green } else { Verdict::Incomplete }
}

#[cfg(test)]
mod tests {
    use case::{CrashKey, FaultKind, Function};

    use super::Verdict::{Green, Incomplete, Red};
    use super::*;

    const BASELINE: &str = r#"(version: 2, faults: [
    (id: "read", accepts: key(fault(kind: read, frames: ["pad.cc:Eval"]))),
    (id: "custom", accepts: left_out(model: "custom.tflite", sha256: "ab12")),
])"#;

    fn key(kind: FaultKind) -> CrashKey {
        CrashKey::Fault { kind, frames: vec![Function::new(Some("pad.cc"), "Eval")], kernel: None, rule: None }
    }

    fn fault(key: &CrashKey) -> Work<'_> {
        Work::Fault(Sighting { key, location: None, model: "mine.tflite", runtime: Some("current") })
    }

    /// With no baseline, and with the one above.
    fn verdicts(work: &[Work]) -> [Verdict; 2] {
        [Baseline::default(), Baseline::from_bytes(BASELINE.as_bytes()).unwrap()].map(|it| verdict(work, &it))
    }

    #[test]
    fn only_the_baseline_excuses_a_fault_and_only_that_fault() {
        assert_eq!(verdicts(&[Work::Passed]), [Green, Green]);
        assert_eq!(verdicts(&[Work::Passed, fault(&key(FaultKind::Read))]), [Red, Green]);
        assert_eq!(verdicts(&[Work::Passed, fault(&key(FaultKind::Write))]), [Red, Red]);
        assert_eq!(verdicts(&[Work::Passed, Work::Failed]), [Red, Red]);
    }

    #[test]
    fn work_that_did_not_run_is_never_green() {
        assert_eq!(verdicts(&[]), [Incomplete, Incomplete]);
        assert_eq!(verdicts(&[Work::Passed, Work::NotDone]), [Incomplete, Incomplete]);
        assert_eq!(verdicts(&[fault(&key(FaultKind::Read))]), [Red, Incomplete]);
        assert_eq!(verdicts(&[Work::NotDone, Work::Failed]), [Red, Red]);
    }

    #[test]
    fn a_baseline_accepts_that_one_model_is_left_out_if_another_ran() {
        let left_out = |file_name, sha256| Work::ModelLeftOut { file_name, sha256 };
        assert_eq!(verdicts(&[Work::Passed, left_out("custom.tflite", "ab12")]), [Incomplete, Green]);
        assert_eq!(verdicts(&[left_out("custom.tflite", "ab12")]), [Incomplete, Incomplete]);
        assert_eq!(verdicts(&[Work::Passed, left_out("custom.tflite", "cd34")]), [Incomplete, Incomplete]);
        assert_eq!(verdicts(&[Work::Passed, left_out("other.tflite", "ab12")]), [Incomplete, Incomplete]);
    }
}
