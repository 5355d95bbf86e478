//! The list of runtimes, and what happens to a wheel that is not there.

use crate::support::{builder, checkout, json, refused, regression, said};

#[test]
fn every_runtime_is_listed_and_none_is_set_up_in_an_empty_kit() {
    let answer = json(0, &[&"runtimes"]);
    let runtimes = answer["runtimes"].as_array().unwrap();
    for name in ["2.14", "current", "tflite-2.14.0", "litert-1.0.0", "litert-2.0.3"] {
        assert!(runtimes.iter().any(|runtime| runtime["name"] == name), "no {name}");
    }
    assert!(runtimes.iter().all(|runtime| runtime["set_up"] == false));
}

#[test]
fn each_wheel_has_a_hash_for_each_of_its_architectures() {
    let pins = std::fs::read_to_string(checkout("scripts/setup/pins.txt")).unwrap();
    for runtime in runner::RuntimeId::all().filter(|runtime| runtime.is_wheel()) {
        let pin = pins.lines().find_map(|line| line.strip_prefix(&format!("{runtime} "))).unwrap();
        let (hashes, requirement) = pin.split_once(' ').unwrap();
        assert_eq!(Some(requirement.replace("==", " ")), runtime.wheel_name());
        assert_eq!(hashes.split(',').count(), runtime.targets().count(), "{runtime}");
    }
}

#[test]
fn an_unknown_runtime_gets_the_list_of_names() {
    refused(&[&"run", &regression("div-sigfpe"), &"--runtime", &"litert-9.9.9"], "litert-1.4.0");
}

#[test]
fn versions_says_what_to_set_up_and_what_it_cannot_run() {
    let error = json(3, &[&"versions", &checkout("corpora/python/clean.ron")])["error"].take();
    assert!(error.as_str().unwrap().ends_with(" python"), "{error}");
    let java = checkout("corpora/java").read_dir().unwrap().next().unwrap().unwrap().path();
    refused(&[&"versions", &java], "cannot run a java case");
}

/// Set-up runs before the command is built, and so has the rule a second time.
#[test]
fn set_up_and_the_command_choose_the_same_default() {
    for profile in runner::Profile::all() {
        let script =
            format!("root=.; host=$(uname -m); . scripts/setup/targets.sh; read_target {profile} ''; echo $runtime");
        let chosen = said(0, builder("bash").args(["-c", &script])).0;
        let target = profile.ideal_target(runner::Job::through(case::Binding::C)).unwrap();
        assert_eq!(chosen.trim(), target.runtime.to_string(), "{profile}");
    }
}
