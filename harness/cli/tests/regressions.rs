//! One named test for each stored case on each profile, and for what the corpus promises about its cases.
//!
//! Each name starts with the test's tier, as in the other test programs.

mod support;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Trial};
use scenario::{Blame, Case, Expect, Explore, KnownFault};
use support::{Scratch, checkout, json, known_faults, read, regression, run};

const NOARENA: &str = "host-noarena";
const PROFILES: [&str; 4] = ["host-asan", "host-guard", "arm64-asan", "arm64-guard"];

/// The first tier that sets a profile up.
fn tier_of(profile: &str) -> &'static str {
    if ["host-asan", "arm64-guard"].contains(&profile) { "default" } else { "full" }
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

fn replays(path: &Path, profile: &str, runtime: &str) {
    // The fault of a race has to show once, and one run at a time is soonest done. A clean race must hold every time.
    let case = read(path);
    let tries = if case.has_race() && case.expect.is_fault() { 20 } else { 0 };
    let flags = ["run", "--runs=1", "--profile", profile, "--runtime", runtime];
    let once = || support::program().args(flags).arg(path).output().unwrap();
    if !(0..tries).any(|_| once().status.success()) {
        assert_ne!(run(0, path, profile, &[&"--runtime", &runtime])["outcome"], "not_applicable");
    }
}

fn is_minimal(path: &Path, profile: &str) {
    let scratch = Scratch::new();
    let answer = json(0, &[&"minimize", &path, &"--out", &scratch.path("out.ron"), &"--profile", &profile]);
    assert_eq!(answer["steps_after"], answer["steps_before"]);
}

/// The fuzzer skips the fault under its own name, and still runs every step of the neighbouring case.
/// On a runtime that does not have the fault, it skips nothing.
fn is_skipped_narrowly(fault: &KnownFault, name: &str, runtime: &str) {
    let skips = |name: &str| {
        let (mut case, scratch) = (read(&regression(name)), Scratch::new());
        let others = known_faults().iter().map(|it| it.id.clone()).filter(|id| *id != fault.id);
        (case.explore, case.expect) =
            (Some(Explore { allow: others.collect(), ..Explore::default() }), Expect::NoFault);
        case.expect_on.clear();
        let artifact = scratch.file("artifact", case.to_artifact().unwrap());
        let result = run(0, &artifact, profile_of(&case), &[&"--runtime", &runtime]);
        let skips = result["steps"].as_array().unwrap().iter().map(|step| step["skipped"].clone());
        skips.filter(|skip| !skip.is_null()).collect::<Vec<_>>()
    };
    if !fault.holds_on(Some(runtime)) {
        // It may refuse to load the model, and then has no handles for the later steps.
        assert!(skips(name).iter().all(|skip| skip.get("known_fault").is_none()));
        return;
    }
    assert_eq!(skips(name), [serde_json::json!({ "known_fault": fault.id })]);
    assert!(skips(&format!("{name}.fixed")).is_empty());
}

/// No conditions cover this fault narrowly. The fuzzer runs into it, and must know it again by where or how it fails.
fn is_known_again(fault: &KnownFault, name: &str, runtime: &str) {
    let path = regression(name);
    let result = run(0, &path, profile_of(&read(&path)), &[&"--runtime", &runtime]);
    match &fault.place {
        Some(place) => assert_eq!(result["place"], **place),
        None if result["blame"] == "binding" => is_skipped_narrowly(fault, name, runtime),
        // Any comparison may show a wrong result.
        None if result["step_kind"] == "compare" => assert!(fault.about.contains(" compare "), "{result}"),
        None => assert_eq!(result["signature"], fault.about),
    }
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
    for (name, path) in cases("corpora/regressions").into_iter().chain(cases("corpora/seeds")) {
        let case = read(&path);
        for profile in PROFILES
            .into_iter()
            .chain(case.only_on.contains(&NOARENA.into()).then_some(NOARENA))
            .filter(|it| applies(&case, it))
        {
            let path = path.clone();
            trials.push(trial(format!("{}::{profile}::{name}", tier_of(profile)), move || {
                replays(&path, profile, "own")
            }));
        }
        if applies(&case, "host-asan") {
            let path = path.clone();
            trials.push(trial(format!("default::current::{name}"), move || replays(&path, "host-asan", "current")));
        }
        if let Expect::Crash { blame, .. } = case.expect {
            // Those on operator models come from a campaign, which has minimised them.
            if applies(&case, "host-asan") && !matches!(case.model, scenario::Model::Operator(_)) {
                let profile = if case.has_race() { "host-guard" } else { "host-asan" };
                trials
                    .push(trial(format!("{}::minimal::{name}", tier_of(profile)), move || is_minimal(&path, profile)));
            }
            trials.push(trial(format!("quick::accounted_for::{name}"), move || match blame {
                Some(Blame::Caller) => assert_eq!(read(&regression(&format!("{name}.fixed"))).expect, Expect::Clean),
                _ => assert!(known_faults().iter().any(|fault| fault.cases.contains(&name))),
            }));
        }
    }
    for fault in known_faults() {
        for name in &fault.cases {
            let tier = tier_of(profile_of(&read(&regression(name))));
            for runtime in ["2.14", "current"] {
                let title = format!("{tier}::known::{runtime}::{name}");
                // `promote` adds a case of a lower reach to an entry, whether or not its conditions cover it.
                let shows_reach = ["-values", "-declared"].iter().any(|ending| name.ends_with(ending));
                if !fault.when.is_empty() && !shows_reach {
                    trials.push(trial(title, move || is_skipped_narrowly(fault, name, runtime)));
                } else if fault.holds_on(Some(runtime)) && (!shows_reach || runtime == "current") {
                    trials.push(trial(title, move || is_known_again(fault, name, runtime)));
                }
            }
        }
    }
    for name in ["buffer-released", "deleted-between-view-and-copy"] {
        trials.push(trial(format!("default::tombstone::{name}"), move || faults_on_the_first_source_byte(name)));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
