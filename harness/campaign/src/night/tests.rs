use super::answers::{Examined, Found, Fuzzed, Replayed};
use super::*;

fn answered<T>(found: T) -> Answer<T> {
    Answer { error: None, found }
}

fn replayed(case: &str, outcome: &str, as_expected: bool) -> Replayed {
    Replayed { case: case.into(), outcome: outcome.into(), signature: None, as_expected }
}

fn found(id: &str, known_as: Option<&str>) -> Found {
    Found {
        id: id.into(),
        signature: "SIGSEGV in Eval".into(),
        reach: scenario::Reach::Any,
        known_as: known_as.map(Into::into),
    }
}

/// A night in which every step ran, and the one finding is known.
fn green() -> Answers {
    let fuzzed = Fuzzed {
        executions: 900,
        seconds: 60,
        edges: 7000,
        findings: vec![found("add", Some("add-rank"))],
        ..Fuzzed::default()
    };
    Answers {
        doctor: answered(Doctor { profiles: vec![Examined { status: "ok".into(), detail: "all seen".into() }] }),
        regressions: answered(Replay {
            results: vec![replayed("cases/a.ron", "crash", true), replayed("cases/b.ron", "not_applicable", true)],
        }),
        shards: vec![Shard { name: "shard-1".into(), fuzzed: answered(fuzzed), bundled: Vec::new() }],
        pruned: answered(Pruned { inputs_before: 30, inputs_after: 20 }),
    }
}

fn green_but(change: impl FnOnce(&mut Answers)) -> Night {
    let mut answers = green();
    change(&mut answers);
    Night::judge(&answers)
}

#[test]
fn a_known_fault_alone_is_green() {
    let night = Night::judge(&green());
    assert_eq!(night.verdict(), NightVerdict::Green);
    let lines = [
        "## Green",
        "",
        "    ok      doctor: all seen",
        "    ok      regressions: 1 cases",
        "    ok      shard-1: 900 inputs in 60 s, 7000 edges",
        "    known   shard-1 add: known as add-rank; reach any",
        "    ok      corpus: 30 inputs pruned to 20",
    ];
    assert_eq!(night.summary().lines().collect::<Vec<_>>(), lines);
}

#[test]
fn a_step_that_did_no_work_makes_the_night_incomplete() {
    type Change = fn(&mut Answers);
    let changes: [(&str, Change); 6] = [
        ("doctor", |answers| answers.doctor.found.profiles.clear()),
        ("doctor", |answers| answers.doctor.found.profiles[0].status = "failed".into()),
        ("regressions", |answers| answers.regressions.found.results[0].outcome = "not_applicable".into()),
        ("regressions: device lost", |answers| answers.regressions.error = Some("device lost".into())),
        ("shard-1", |answers| answers.shards[0].fuzzed.found.executions = 0),
        ("corpus", |answers| answers.pruned.found.inputs_after = 0),
    ];
    for (step, change) in changes {
        let night = green_but(change);
        assert_eq!(night.verdict(), NightVerdict::Incomplete, "{step}");
        assert!(night.summary().contains(&format!("NOT RUN {step}")), "{}", night.summary());
    }
}

#[test]
fn a_new_finding_is_a_fault_even_if_its_shard_then_died() {
    let night = green_but(|answers| {
        let shard = &mut answers.shards[0];
        shard.fuzzed.found.findings = vec![found("pad", None), found("tile", None)];
        shard.fuzzed.error = Some("a worker died".into());
        shard.bundled = vec!["pad".into()];
    });
    assert_eq!(night.verdict(), NightVerdict::Fault);
    let summary = night.summary();
    assert!(summary.contains("FAULT   shard-1 pad: NEW: SIGSEGV in Eval; shard-1/bundles/pad.zip"), "{summary}");
    assert!(summary.contains("FAULT   shard-1 tile: NEW: SIGSEGV in Eval; no bundle was verified"), "{summary}");
    let junit = night.junit().unwrap();
    assert!(junit.contains(r#"<testsuite name="shard-1" tests="3" skipped="0" errors="1" failures="2">"#), "{junit}");
}

#[test]
fn a_changed_case_is_a_fault_and_its_name_stays_text() {
    let night = green_but(|answers| answers.regressions.found.results[0] = replayed("x/<a>&\n# b.ron", "clean", false));
    assert_eq!(night.verdict(), NightVerdict::Fault);
    assert!(night.summary().contains("\n    FAULT   regressions <a>& # b.ron: it has changed, and is now: clean\n"));
    assert!(night.junit().unwrap().contains(r#"name="&lt;a&gt;&amp; # b.ron""#));
}

#[test]
fn answers_that_are_missing_empty_or_cut_short_count_as_not_run() {
    let results = tempfile::tempdir().unwrap();
    std::fs::write(results.path().join("doctor.json"), "").unwrap();
    std::fs::write(results.path().join("regressions.json"), r#"{ "results": ["#).unwrap();
    std::fs::write(results.path().join("prune.json"), r#"{ "error": "no input ran", "version": 1 }"#).unwrap();
    let summary = Night::read(results.path(), 1).summary();
    for line in [
        "doctor: it left no result",
        "regressions: its result cannot be read",
        "shard-1: it left no result",
        "corpus: no input ran",
    ] {
        assert!(summary.contains(&format!("NOT RUN {line}")), "{summary}");
    }
}
