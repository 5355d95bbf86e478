//! `cargo fuzz run interp_copy` itself, for a fixed seed and number of inputs.

use std::path::Path;
use std::process::Command;

use crate::support::fuzzer::{check_clean_and_useful, check_finds_the_segv, figure, fuzz};
use crate::support::{KNOWN, START, Scratch, builder, checkout, read, regression, said};

#[test]
fn as_typed_it_runs_clean_and_does_useful_work() {
    check_clean_and_useful(std::env::consts::ARCH, 5000);
}

fn fuzzer(target: &str) -> Command {
    Command::new(checkout(&format!(".kit/fuzzers/{}-{target}", std::env::consts::ARCH)))
}

/// An earlier release kept inputs on any shape and value, and inputs that had a guard lifted.
#[test]
fn an_old_corpus_does_not_turn_it_red() {
    let (corpus, scratch) = (Scratch::new(), Scratch::new());
    let out_of_range = format!("{START}, Invoke(on: 0, with: [[], [-1000000], [1]])");
    let kernels = corpus.case("Operator(form: \"SLICE\", element: float32)", &out_of_range);
    let mut allowed = read(&regression("tflitec-copy-before-allocation"));
    allowed.explore = Some(case::Explore { allow: vec![KNOWN.into()], ..Default::default() });
    let allowed = corpus.file("allowed", allowed.to_artifact().unwrap());
    corpus.file("no case", "text");
    let run = |path: &Path| {
        let mut command = fuzzer("interp_copy");
        command.env("TFLITE_REPRO_RUNTIME", "current").current_dir(scratch.path("")).arg("-runs=0").arg(path);
        command.output().unwrap().status.success()
    };
    assert_eq!([run(&kernels), run(&allowed), run(&corpus.path(""))], [false, false, true]);
}

#[test]
fn jobs_cmin_and_tmin_work_as_in_any_project() {
    let (scratch, corpus) = (Scratch::new(), tempfile::tempdir().unwrap());
    let target = format!("--target={}-unknown-linux-gnu", std::env::consts::ARCH);
    let cargo_fuzz = |words: &[&str]| {
        let mut command = builder("cargo");
        command.arg("fuzz").args(words).args([&target, "interp_copy"]);
        command
    };
    let inputs = || corpus.path().read_dir().unwrap().count();
    said(0, cargo_fuzz(&["run", "--jobs=2"]).arg(corpus.path()).args(["--", "-runs=300", "-seed=1"]));
    let before = inputs();
    assert!(before > 20, "{before}");
    said(0, cargo_fuzz(&["cmin"]).arg(corpus.path()));
    assert!((10..=before).contains(&inputs()), "{} of {before}", inputs());

    assert!(!fuzz(&scratch, std::env::consts::ARCH, KNOWN, 5000).0);
    // libFuzzer hands these paths to a shell as they are.
    let (artifact, small) = (corpus.path().join("artifact"), corpus.path().join("small"));
    std::fs::copy(scratch.path("artifact"), &artifact).unwrap();
    let mut tmin = cargo_fuzz(&["tmin", "--runs=100"]);
    said(0, tmin.arg(&artifact).args(["--", "-seed=11"]).arg(format!("-exact_artifact_path={}", small.display())));

    assert!(read(&small).steps.len() <= read(&artifact).steps.len());
    assert_eq!(crate::support::run(1, &small, "host-asan", &[])["blame"], "binding");
}

#[test]
fn with_the_switch_it_finds_the_segv_in_memcpy_from_an_empty_corpus() {
    check_finds_the_segv(std::env::consts::ARCH, "host-asan");
}

#[test]
fn a_misspelt_switch_is_refused() {
    let (clean, log) = fuzz(&Scratch::new(), std::env::consts::ARCH, "no-such-fault", 1);
    assert!(!clean && log.contains("no known fault is called \"no-such-fault\""), "{log}");
}

#[test]
fn the_variable_chooses_the_runtime_and_a_replay_takes_that_of_its_file() {
    let log = |status, runtime: &str, argument: &Path| {
        said(status, fuzzer("interp_copy").env("TFLITE_REPRO_RUNTIME", runtime).arg("-runs=1").arg(argument)).1
    };
    let (scratch, old) = (Scratch::new(), regression("div-sigfpe.fixed"));
    let (empty, library) =
        (scratch.path(""), format!(".kit/runtimes/2.14/{}-asan/libtensorflowlite_c.so", std::env::consts::ARCH));
    // The number of counters tells which library was really loaded.
    let counters = |log: String| figure(&log, " inline 8-bit counters");
    let (of_current, of_old) = (counters(log(0, "", &empty)), counters(log(0, "2.14", &empty)));
    assert!(of_current > of_old);
    assert_eq!(counters(log(0, "", &old)), of_old);
    assert_eq!(counters(log(0, "current", &old)), of_current);
    assert_eq!(counters(log(0, checkout(&library).to_str().unwrap(), &empty)), of_old);
    assert!(log(2, "2.15", &empty).contains("one of: 2.14, current"));
}
