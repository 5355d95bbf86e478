//! What the fuzzer does for speed hides no fault. Each fault here is planted around the real library.

use std::collections::BTreeSet;
use std::process::Command;

use case::{Binding, Case};
use models::{Element, Graph, Model, Synthetic};
use runner::{Detector, Execute, Job, Kit, Outcome, Profile, Runner, RuntimeChoice, Settings};
use serde_json::json;

use crate::support::campaign::fuzz;
use crate::support::{Scratch, checkout, count, model_bytes, planted_from, planted_in};

const ARCH: &str = std::env::consts::ARCH;

/// Whether `interp_copy` ended cleanly, and its log.
fn fuzz_on(fault: &str) -> (bool, String) {
    let scratch = Scratch::new();
    let mut command = Command::new(checkout(&format!(".kit/fuzzers/{ARCH}-interp_copy")));
    let real = checkout(&format!(".kit/runtimes/current/{ARCH}-asan/libtflite-runtime.so"));
    command.env("TFLITE_REPRO_RUNTIME", planted_from("planted.c", &scratch, fault, ARCH, &real));
    command.env("ASAN_OPTIONS", "symbolize=0");
    let output = command.current_dir(scratch.path("")).args(["-seed=1", "-runs=500"]).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn the_quick_heap_is_poisoned_just_around_its_blocks() {
    let (is_clean, log) = fuzz_on("heap_control");
    assert!(is_clean && log.matches("checked a block of the quick heap").count() > 200, "{log}");
}

#[test]
fn faults_in_the_quick_heap_are_reported() {
    for (fault, class) in [
        ("heap_overflow", "heap-buffer-overflow"),
        ("heap_use_after_free", "heap-use-after-free"),
        ("heap_double_free", "attempting free on address which was not malloc()-ed"),
    ] {
        let (is_clean, log) = fuzz_on(fault);
        assert!(!is_clean && log.contains(&format!("AddressSanitizer: {class}")), "{log}");
        assert!(!log.contains("allocated by thread"), "the block was ASan's own:\n{log}");
    }
}

#[test]
fn a_worker_survives_a_failed_check_and_the_finding_has_the_whole_report() {
    let scratch = Scratch::new();
    let library = planted_in(&scratch, "failed_check_with_process", ARCH, "asan");
    let (model, out) = (scratch.file("m.tflite", model_bytes(&[3])), scratch.path("out"));
    let answer = fuzz(1, &out, &[&"--time=6", &"--runtime", &library, &"--model", &model]);
    let [found] = &answer["findings"].as_array().unwrap()[..] else { panic!("{answer}") };
    assert_eq!(json!([found["key"]["fault"]["kind"], answer["unreproduced"]]), json!(["read", []]));
    assert!(found["details"].as_str().unwrap().contains("heap-buffer-overflow"), "{found}");

    let crashes = std::fs::read_to_string(out.join("processes")).unwrap();
    let processes: BTreeSet<&str> = crashes.lines().collect();
    assert!(crashes.lines().count() > processes.len() && count(&found["times_met"]) > 1, "{crashes}");
}

#[test]
fn a_spare_takes_over_from_a_crash_that_holds_much_memory() {
    let scratch = Scratch::new();
    let library = planted_in(&scratch, "failed_check_holding_memory", ARCH, "asan");
    let (model, out) = (scratch.file("m.tflite", model_bytes(&[3])), scratch.path("out"));
    fuzz(1, &out, &[&"--time=8", &"--runtime", &library, &"--model", &model]);

    let crashes = std::fs::read_to_string(out.join("processes")).unwrap();
    let processes: BTreeSet<&str> = crashes.lines().collect();
    assert!(processes.len() > 1 && crashes.lines().count() == processes.len(), "{crashes}");
}

#[test]
fn a_case_inherits_nothing_once_the_process_is_no_longer_shared() {
    /// The planted fault is in the next invoke of a process.
    const CLEAN_INVOKES: usize = 499;
    let scratch = Scratch::new();
    let runtime = Some(RuntimeChoice::Library(planted_in(&scratch, "crash_in_a_long_process", ARCH, "asan")));
    let settings = Settings { runtime, ..Settings::new(Kit { folders: vec![checkout(".kit")], ..Kit::default() }) };
    let mut runner =
        Runner::new(Profile::of_host(Detector::Asan).unwrap(), &settings, Job::through(Binding::C)).unwrap();
    let case = Case::plain_use(&Model::Synthetic(Synthetic::new(Graph::Increment, Element::Float32, vec![1])));

    for (keeps_sharing, last) in [(true, Outcome::Crash), (false, Outcome::Clean)] {
        runner.share_process();
        (0..CLEAN_INVOKES).for_each(|_| assert_eq!(runner.run(&case).unwrap().outcome, Outcome::Clean));
        if !keeps_sharing {
            runner.stop_sharing();
        }
        assert_eq!(runner.run(&case).unwrap().outcome, last);
    }
}
