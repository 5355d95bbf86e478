//! One named test for each stored case on each profile, and for what the corpus promises about its cases.
//!
//! Each name starts with the test's tier, as in the other test programs.

mod support;

use std::path::{Path, PathBuf};

use case::baseline::Baseline;
use case::{Blame, Case, Expect, Explore, Guard};
use libtest_mimic::{Arguments, Trial};
use runner::disclosure::{NewestRelease, disclosure};
use runner::releases::{self, Extent};
use runner::{Arch, Kit, Run, Settings};
use strum::VariantArray;
use support::{KINDS, Scratch, checkout, json, project_baseline, read, regression, run};

const NOARENA: &str = "host-noarena";
const PROFILES: [&str; 4] = ["host-asan", "host-guard", "arm64-asan", "arm64-guard"];

/// The first tier that sets a profile up.
fn tier_of(profile: &str) -> &'static str {
    if ["host-asan", "host-guard", "arm64-guard"].contains(&profile) { "default" } else { "full" }
}

fn trial(name: String, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, move || {
        test();
        Ok(())
    })
}

fn cases(folder: &str) -> Vec<(String, PathBuf)> {
    let paths = std::fs::read_dir(checkout(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut cases: Vec<_> = paths.map(|path| (path.file_stem().unwrap().display().to_string(), path)).collect();
    cases.sort();
    cases
}

fn applies(case: &Case, profile: &str) -> bool {
    profile.parse::<runner::Profile>().unwrap().applies_to(case)
}

/// The profile on which a case was found.
fn profile_of(case: &Case) -> &'static str {
    if applies(case, "host-asan") { "host-asan" } else { NOARENA }
}

fn replays(path: &Path, profile: &str, more: &[&str]) {
    // The fault of a race has to show once, and one run at a time is soonest done. A clean race must hold every time.
    let case = read(path);
    let tries = if case.has_race() && case.expect.is_fault() { 20 } else { 0 };
    let command = || {
        let mut command = support::program();
        command.args(["run", "--profile", profile]).args(more).arg(path);
        command
    };
    if !(0..tries).any(|_| command().arg("--runs=1").output().unwrap().status.success()) {
        support::said(0, &mut command());
    }
}

fn is_minimal(path: &Path, profile: &str) {
    let scratch = Scratch::new();
    let answer = json(0, &[&"minimize", &path, &"--out", &scratch.path("out.ron"), &"--profile", &profile]);
    assert_eq!(answer["steps_after"], answer["steps_before"]);
}

/// The fuzzer skips the fault under the guard's name, and still runs every step of the neighbouring case.
fn is_guarded_narrowly(guard: Guard, name: &str) {
    let skips = |name: &str| {
        let (mut case, scratch) = (read(&regression(name)), Scratch::new());
        (case.explore, case.expect) = (Some(Explore { sound: true, ..Explore::default() }), Expect::NoFault);
        case.expect_on.clear();
        let result = run(0, &scratch.file("artifact", case.to_artifact().unwrap()), profile_of(&case), &[]);
        let skips = result["steps"].as_array().unwrap().iter().map(|step| step["skipped"].clone());
        skips.filter(|skip| !skip.is_null()).collect::<Vec<_>>()
    };
    assert_eq!(skips(name), [serde_json::json!({ "known_fault": guard })]);
    assert!(skips(&format!("{name}.fixed")).is_empty());
}

/// The case lies in the folder that its blame and its disclosure give, and the baseline has its key.
fn is_in_its_place(kind: &str, path: &Path, baseline: &Baseline) {
    let case = read(path);
    let run: Run = serde_json::from_value(run(0, path, profile_of(&case), &[])).unwrap();
    let Some(key) = &run.key else { return assert_eq!(kind, "callers") };

    let on_newest = || {
        let kit = Kit { folders: vec![checkout(".kit")], ..Kit::default() };
        releases::compare(&case, Arch::HOST, &Settings::new(kit), Extent::Newest).unwrap()
    };
    match kind {
        "callers" => return assert_eq!(run.blame, Some(Blame::Caller)),
        "bindings" => assert_eq!(run.blame, Some(Blame::Binding)),
        _ => {
            let answer = on_newest();
            let newest = if answer.newest_refuses(&case, &run) {
                NewestRelease::RefusesTheCase
            } else {
                NewestRelease::MayHaveIt
            };
            assert!(disclosure(key, run.blame, case.reach(&case.ports()), newest).may_be_published());
            assert_eq!(answer.releases[0].outcome.is_fault(), kind == "open", "{}", answer.table());
        }
    }
    assert!(baseline.entries.iter().any(|entry| entry.accepts == case::baseline::Accepts::Key(key.clone())), "{key}");
}

/// As in a phone's tombstone: the fault address is x1, and x2 and both end registers give the length.
fn faults_on_the_first_source_byte(name: &str) {
    let result = run(0, &regression(name), "arm64-guard", &[]);
    let number = |value: &serde_json::Value| u64::from_str_radix(&value.as_str().unwrap()[2..], 16).unwrap();
    let x = |index: u8| number(&result["registers"][format!("x{index}")]);
    assert_eq!((&result["signal"], &result["code"]), (&"SIGSEGV".into(), &"SEGV_MAPERR".into()));
    assert_eq!(result["frames"][0]["function"], "memcpy");
    assert_eq!(number(&result["fault_address"]), x(1));
    assert_eq!([x(2), x(4) - x(1), x(5) - x(0)], [200_704; 3]);
    assert_eq!(result["copy"], serde_json::json!({ "length": 200_704, "side": "source", "offset": 0 }));
}

fn main() {
    let mut trials = Vec::new();
    let baseline: &Baseline =
        Box::leak(Baseline::from_bytes(&std::fs::read(project_baseline()).unwrap()).unwrap().into());
    let regressions = KINDS
        .into_iter()
        .flat_map(|kind| cases(&format!("corpora/regressions/{kind}")).into_iter().map(move |it| (kind, it)));
    for (kind, (name, path)) in regressions.chain(cases("corpora/seeds").into_iter().map(|it| ("seeds", it))) {
        let case = read(&path);
        let profiles = PROFILES.into_iter().chain(case.only_on.contains(&NOARENA.into()).then_some(NOARENA));
        for profile in profiles.filter(|it| applies(&case, it)) {
            let path = path.clone();
            trials
                .push(trial(format!("{}::{profile}::{name}", tier_of(profile)), move || replays(&path, profile, &[])));
        }
        // 2.14 has no XNNPACK to compare.
        if applies(&case, "host-asan") && !(case.has_comparison() && case.uses_xnnpack()) {
            let (path, other) =
                (path.clone(), if case.runtime.as_deref() == Some("2.14") { "current" } else { "2.14" });
            trials.push(trial(format!("default::{other}::{name}"), move || {
                replays(&path, "host-asan", &["--runtime", other])
            }));
        }
        if case.expect.is_fault() && !case.has_race() {
            let (path, tier) = (path.clone(), tier_of(profile_of(&case)));
            trials.push(trial(format!("{tier}::in_its_place::{name}"), move || is_in_its_place(kind, &path, baseline)));
        }
        if let Expect::Crash { .. } = case.expect {
            // The others come from a campaign, which has minimised them.
            if applies(&case, "host-asan") && ["callers", "bindings"].contains(&kind) {
                let profile = if case.has_race() { "host-guard" } else { "host-asan" };
                trials
                    .push(trial(format!("{}::minimal::{name}", tier_of(profile)), move || is_minimal(&path, profile)));
            }
            let fixed = format!("{name}.fixed");
            trials.push(trial(format!("quick::has_a_twin::{name}"), move || {
                assert!(!read(&regression(&fixed)).expect.is_fault())
            }));
        }
    }
    for &guard in Guard::VARIANTS {
        let entry = baseline.entries.iter().find(|entry| entry.id == guard.to_string());
        trials.push(trial(format!("default::guard::{guard}"), move || {
            let case = entry.and_then(|entry| entry.case.as_ref()).expect("the baseline has a case of each guard");
            is_guarded_narrowly(guard, case.file_stem().unwrap().to_str().unwrap());
        }));
    }
    for name in ["buffer-released", "deleted-between-view-and-copy"] {
        trials.push(trial(format!("default::tombstone::{name}"), move || faults_on_the_first_source_byte(name)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
