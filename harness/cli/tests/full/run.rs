//! `run` and `doctor` on the profiles that the default tier leaves out.

use serde_json::json;

use crate::support::endings::{check_exception_from_a_kernel, check_runaway_allocation};
use crate::support::{Scratch, checkout, host_library, json, program, regression, run};

#[test]
fn doctor_proves_every_profile() {
    let answer = json(0, &[&"doctor"]);
    let seen: Vec<_> =
        answer["profiles"].as_array().unwrap().iter().map(|it| json!([it["name"], it["status"]])).collect();
    let all = ["host-asan", "host-guard", "host-noarena", "host-tsan", "arm64-asan", "arm64-hwasan", "arm64-guard"];
    assert_eq!(seen[..7], all.map(|name| json!([name, "ok"])), "{answer:#}");
    // The tests of devices prove it in a guest.
    let tsan = if cfg!(target_arch = "aarch64") { "ok" } else { "unavailable" };
    assert_eq!(seen[7], json!(["arm64-tsan", tsan]));
}

#[test]
fn an_overflow_into_the_next_tensor_is_seen_only_without_the_arena() {
    let case = checkout("harness/runner/src/doctor/planted/neighbour.ron");
    assert_eq!(run(1, &case, "host-asan", &[])["outcome"], "survived");
    assert_eq!(run(0, &case, "host-noarena", &[])["class"], "heap-buffer-overflow");
}

#[test]
fn several_profiles_and_runtimes_make_a_table() {
    let mut command = program();
    command.arg("run").arg(regression("buffer-released")).args([
        "--profile=host-asan,host-guard",
        "--runtime=2.14",
        "--runtime",
    ]);
    let text = String::from_utf8(command.arg(host_library()).output().unwrap().stdout).unwrap();
    let row = text.lines().find(|line| line.starts_with("buffer-released.ron")).unwrap();
    assert_eq!(
        row.split_whitespace().skip(1).collect::<Vec<_>>(),
        ["heap-use-after-free", "SIGSEGV", "heap-use-after-free", "SIGSEGV"]
    );
}

#[test]
fn doctor_fails_an_asan_profile_whose_library_is_not_instrumented() {
    let answer = json(3, &[&"doctor", &"--profile", &"host-asan", &"--runtime", &host_library()]);
    assert_eq!(answer["profiles"][0]["status"], "failed");
}

#[test]
fn a_crash_shows_its_step_signal_registers_frames_rule_and_blame() {
    let output = program()
        .args(["run", "--profile", "host-guard", "--runtime", "2.14"])
        .arg(regression("buffer-released"))
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let facts = ["step 6", "SIGSEGV (SEGV_MAPERR), read at 0x", "registers", "#0 memcpy", "buffer_released", "caller"];
    for fact in facts.into_iter().chain(["TfLiteTensorCopyFromBuffer  tensorflow/lite/core/c/c_api.cc:260"]) {
        assert!(text.contains(fact), "no {fact} in:\n{text}");
    }
}

#[test]
fn a_users_runtime_is_the_one_that_both_bindings_load() {
    let scratch = Scratch::new();
    let folder = host_library().parent().unwrap().to_owned();
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|it| it.path().is_file()) {
        let name = entry.file_name().into_string().unwrap().replace("libtensorflowlite_c", "my build");
        std::fs::copy(entry.path(), scratch.path(&name)).unwrap();
    }
    for name in ["copy-before-allocation", "tflitec-copy-before-allocation"] {
        let result = run(0, &regression(name), "host-guard", &[&"--runtime", &scratch.path("my build.so")]);
        assert_eq!(result["runtime"]["library"], json!(scratch.path("my build.so")));
        assert_eq!(result["frames"][1]["module"], result["runtime"]["library"]);
    }
}

#[test]
fn a_runaway_allocation_is_stopped_and_named() {
    check_runaway_allocation(&["host-guard", "arm64-asan"]);
}

#[test]
fn an_exception_from_a_kernel_is_an_abort_in_that_kernel() {
    check_exception_from_a_kernel(&["host-guard", "arm64-asan"]);
}

/// With random tags, a fault goes unseen in one run of 255, and `doctor` then calls the profile failed.
#[test]
fn hwasan_gives_a_case_the_same_tags_in_each_run() {
    let case = checkout("harness/runner/src/doctor/planted/overrun.ron");
    let tags = || {
        let result = run(0, &case, "arm64-hwasan", &[]);
        let after = result["log"].as_str().unwrap().split_once(" tags: ").unwrap().1;
        after.split_once(" (ptr/mem)").unwrap().0.to_owned()
    };
    assert_eq!(tags(), tags());
}
