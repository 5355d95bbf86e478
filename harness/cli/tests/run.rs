//! `run` and `doctor` on the real library.

mod support;

use serde_json::json;
use support::{PROFILES, SMALL, START, Scratch, checkout, host_library, json, model_bytes, program, regression, run};

const FEED: &str = "MakeBuffer(buffer: 0, size: Exact(0, Input(0))), CopyIn(buffer: 0, on: 0, input: 0)";

#[test]
fn doctor_proves_every_profile() {
    let answer = json(0, &[&"doctor"]);
    let seen: Vec<_> =
        answer["profiles"].as_array().unwrap().iter().map(|it| json!([it["name"], it["status"]])).collect();
    let all = ["host-asan", "host-guard", "host-noarena", "host-tsan", "arm64-asan", "arm64-hwasan", "arm64-guard"];
    assert_eq!(seen[..7], all.map(|name| json!([name, "ok"])));
    // The tests of devices prove it in a guest.
    let tsan = if cfg!(target_arch = "aarch64") { "ok" } else { "unavailable" };
    assert_eq!(seen[7..], [json!(["arm64-tsan", tsan])]);
}

#[test]
fn an_overflow_into_the_next_tensor_is_seen_only_without_the_arena() {
    let case = checkout("harness/cli/src/planted/neighbour.ron");
    assert_eq!(run(1, &case, "host-asan", &[])["outcome"], "survived");
    assert_eq!(run(0, &case, "host-noarena", &[])["class"], "heap-buffer-overflow");
}

#[test]
fn several_profiles_and_runtimes_make_a_table() {
    let mut command = program();
    command.arg("run").arg(regression("buffer-released")).args([
        "--profile=host-asan,arm64-guard",
        "--runtime=own",
        "--runtime",
    ]);
    let text = String::from_utf8(command.arg(host_library()).output().unwrap().stdout).unwrap();
    let row = text.lines().find(|line| line.starts_with("buffer-released.ron")).unwrap();
    assert_eq!(
        row.split_whitespace().skip(1).collect::<Vec<_>>(),
        ["heap-use-after-free", "SIGSEGV", "heap-use-after-free"]
    );
}

#[test]
fn doctor_fails_an_asan_profile_whose_library_is_not_instrumented() {
    let answer = json(3, &[&"doctor", &"--profile", &"host-asan", &"--runtime", &host_library()]);
    assert_eq!(answer["profiles"][0]["status"], "failed");
}

#[test]
fn every_synthesised_model_gives_its_known_outputs() {
    let scratch = Scratch::new();
    let graphs = [
        ("increment", "[3, 5]"),
        ("sum_and_max", "[3, 5]"),
        ("unique", "[40]"),
        ("conv", "[2, 5, 4, 3]"),
        ("constant", "[]"),
    ];
    for (graph, shape) in graphs {
        let feed = match graph {
            "constant" => String::new(),
            "sum_and_max" => format!("{FEED}, CopyIn(buffer: 0, on: 0, input: 1),"),
            _ => format!("{FEED},"),
        };
        for element in ["float32", "uint8", "int8", "int32"].into_iter().filter(|&it| (graph, it) != ("conv", "int32"))
        {
            let model = format!("Synthetic(graph: {graph}, element: {element}, shape: {shape})");
            let case = scratch.case(&model, &format!("{START}, {feed} Invoke(on: 0)"));
            for profile in ["host-asan", "arm64-guard"] {
                let result = run(0, &case, profile, &[]);
                assert_eq!(result["outcome"], "clean", "{model} on {profile}");
                assert!(result["values_checked"].as_u64() > Some(0), "{model} on {profile}");
            }
        }
    }
}

#[test]
fn the_convolution_really_starts_worker_threads() {
    let (scratch, path) = (Scratch::new(), checkout("corpora/seeds/threaded-convolution.ron"));
    let alone = scratch.file("alone.ron", std::fs::read_to_string(&path).unwrap().replace("threads: 4", "threads: 1"));
    let threads = |case| run(0, case, "host-guard", &[])["threads_seen"].as_u64().unwrap();
    assert_eq!(threads(&path), threads(&alone) + 3);
}

#[test]
fn every_result_says_whether_xnnpack_ran() {
    let scratch = Scratch::new();
    for (asked, profile, state) in
        [(true, "arm64-guard", "on"), (false, "arm64-guard", "off"), (true, "host-guard", "unavailable")]
    {
        let steps = START.replace("model: 0), Allocate", &format!("model: 0, threads: 2, xnnpack: {asked}), Allocate"));
        let result = run(0, &scratch.case(SMALL, &format!("{steps}, {FEED}, Invoke(on: 0)")), profile, &[]);
        assert_eq!((&result["xnnpack"], &result["values_checked"]), (&json!(state), &json!(4)));
        assert_eq!(result["log"].as_str().unwrap().contains("XNNPACK delegate"), state == "on");
    }
}

#[test]
fn a_crash_shows_its_step_signal_registers_frames_rule_and_blame() {
    let output =
        program().args(["run", "--profile", "host-guard"]).arg(regression("buffer-released")).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let facts = ["step 6", "SIGSEGV (SEGV_MAPERR), read at 0x", "registers", "#0 memcpy", "buffer_released", "caller"];
    for fact in facts.into_iter().chain(["TfLiteTensorCopyFromBuffer  tensorflow/lite/core/c/c_api.cc:260"]) {
        assert!(text.contains(fact), "no {fact} in:\n{text}");
    }
}

#[test]
fn a_position_and_a_guard_page_place_the_fault_exactly() {
    let (scratch, size) = (Scratch::new(), "Exact(0, Input(0))");
    let buffer = format!("MakeBuffer(buffer: 0, size: {size}, capacity: {size}, position: 4, backing: Guarded)");
    let copy =
        |claim| scratch.case(SMALL, &format!("{START}, {buffer}, CopyIn(buffer: 0, on: 0, input: 0, claim: {claim})"));
    let result = run(1, &copy("Capacity"), "host-guard", &[]);
    assert_eq!((&result["code"], &result["rule"]), (&json!("SEGV_ACCERR"), &json!("buffer_too_small")));
    assert_eq!(result["copy"], json!({ "length": 16, "side": "source", "offset": 12 }));
    assert_eq!(run(0, &copy("Size"), "host-guard", &[])["outcome"], "refused");
}

#[test]
fn a_broken_expectation_exits_1() {
    let scratch = Scratch::new();
    let text = std::fs::read_to_string(regression("buffer-released")).unwrap();
    for (from, to) in [("blame: caller", "blame: runtime"), ("ReleaseBuffer(buffer: 0),", "")] {
        assert_eq!(run(1, &scratch.file("case.ron", text.replace(from, to)), "host-asan", &[])["as_expected"], false);
    }
}

#[test]
fn a_step_that_safe_rust_cannot_make_is_unsupported() {
    let scratch = Scratch::new();
    for name in ["buffer-released", "deleted-between-view-and-copy", "model-unmapped", "two-threads"] {
        let text = std::fs::read_to_string(regression(name)).unwrap().replace("binding: c", "binding: tflitec");
        assert_eq!(run(1, &scratch.file("case.ron", text), "host-asan", &[&"--runs=1"])["outcome"], "unsupported");
    }
}

#[test]
fn a_users_model_and_data_run_and_truncation_leaves_them_alone() {
    let (scratch, bytes) = (Scratch::new(), model_bytes(&[4]));
    let (model, data) = (scratch.named("my model.tflite", &bytes), scratch.named("frame.bin", &[1; 16]));
    let steps = format!("{START}, {}", FEED.replace("Input(0))", &format!("Input(0)), contents: {data}")));
    assert_eq!(
        run(0, &scratch.case(&model, &format!("{steps}, Invoke(on: 0)")), "arm64-guard", &[])["outcome"],
        "clean"
    );
    let result =
        run(1, &scratch.case(&model, &format!("{steps}, TruncateModel(model: 0), Invoke(on: 0)")), "host-guard", &[]);
    assert_eq!((&result["signal"], &result["rule"]), (&json!("SIGBUS"), &json!("model_truncated")));
    assert_eq!(std::fs::read(scratch.path("my model.tflite")).unwrap(), bytes);
}

#[test]
fn a_model_that_crashes_at_its_own_shapes_is_blamed() {
    let scratch = Scratch::new();
    let steps = format!("{START}, Invoke(on: 0)");
    let model = scratch.named("rank7.tflite", &model_bytes(&[2; 7]));
    assert_eq!(run(1, &scratch.case(&model, &steps), "host-guard", &[])["blame"], "model");
    let model = scratch.named("rank1.tflite", &model_bytes(&[1]));
    let resized = steps.replace("Allocate", "Resize(on: 0, input: 0, shape: [2, 2, 2, 2, 2, 2, 2]), Allocate");
    assert_eq!(run(1, &scratch.case(&model, &resized), "host-guard", &[])["blame"], "runtime");
}

#[test]
fn a_model_that_is_cut_short_is_refused() {
    let scratch = Scratch::new();
    let result =
        run(0, &scratch.case(SMALL, &START.replacen("model: 0", "model: 0, length: Bytes(100)", 1)), "host-asan", &[]);
    assert_eq!((&result["outcome"], &result["step"]), (&json!("refused"), &json!(1)));
}

#[test]
fn a_users_runtime_is_the_one_that_both_bindings_load() {
    let scratch = Scratch::new();
    let folder = host_library().parent().unwrap().to_owned();
    for entry in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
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
    let scratch = Scratch::new();
    let case =
        scratch.case(SMALL, &START.replace("Allocate", "Resize(on: 0, input: 0, shape: [65536, 16384]), Allocate"));
    for profile in PROFILES {
        let result = run(1, &case, profile, &[]);
        assert_eq!((&result["outcome"], &result["step"]), (&json!("out_of_memory"), &json!(4)), "{profile}");
    }
}

#[test]
fn an_exception_from_a_kernel_is_an_abort_in_that_kernel() {
    let scratch = Scratch::new();
    let steps =
        format!("{START}, Resize(on: 0, input: 0, shape: [0, 5]), Allocate(on: 0), Invoke(on: 0, with: [[], [-3]])");
    let case = scratch.case("Operator(form: \"TOPK_V2\", element: float32)", &steps);
    for profile in ["host-asan", "host-guard", "arm64-asan"] {
        let result = run(1, &case, profile, &[]);
        assert_eq!(json!([result["signal"], result["blame"]]), json!(["SIGABRT", "runtime"]));
        assert!(result["frames"].to_string().contains("topk_v2.cc"), "{result:#}");
    }
}
