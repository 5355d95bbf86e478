//! `run` on the real library.

use serde_json::json;

use crate::support::endings::{check_exception_from_a_kernel, check_runaway_allocation};
use crate::support::{SMALL, START, Scratch, checkout, json, model_bytes, regression, run};

const FEED: &str = "MakeBuffer(buffer: 0, size: Exact(0, Input(0))), CopyIn(buffer: 0, on: 0, input: 0)";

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
    let threads = |case| run(0, case, "host-asan", &[])["threads_seen"].as_u64().unwrap();
    assert_eq!(threads(&path), threads(&alone) + 3);
}

#[test]
fn every_result_says_whether_xnnpack_ran() {
    let scratch = Scratch::new();
    for (asked, profile, state) in
        [(true, "arm64-guard", "on"), (false, "arm64-guard", "off"), (true, "host-asan", "unavailable")]
    {
        let steps = START.replace("model: 0), Allocate", &format!("model: 0, threads: 2, xnnpack: {asked}), Allocate"));
        let result = run(0, &scratch.case(SMALL, &format!("{steps}, {FEED}, Invoke(on: 0)")), profile, &[]);
        assert_eq!((&result["xnnpack"], &result["values_checked"]), (&json!(state), &json!(4)));
        assert_eq!(result["log"].as_str().unwrap().contains("XNNPACK delegate"), state == "on");
    }
}

#[test]
fn a_position_and_a_guard_page_place_the_fault_exactly() {
    let (scratch, size) = (Scratch::new(), "Exact(0, Input(0))");
    let buffer = format!("MakeBuffer(buffer: 0, size: {size}, capacity: {size}, position: 4, backing: Guarded)");
    let copy =
        |claim| scratch.case(SMALL, &format!("{START}, {buffer}, CopyIn(buffer: 0, on: 0, input: 0, claim: {claim})"));
    let result = run(1, &copy("Capacity"), "arm64-guard", &[]);
    assert_eq!((&result["code"], &result["rule"]), (&json!("SEGV_ACCERR"), &json!("buffer_too_small")));
    assert_eq!(result["copy"], json!({ "length": 16, "side": "source", "offset": 12 }));
    assert_eq!(run(0, &copy("Size"), "arm64-guard", &[])["outcome"], "refused");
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
        assert_eq!(run(3, &scratch.file("case.ron", text), "host-asan", &[&"--runs=1"])["outcome"], "unsupported");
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
        run(1, &scratch.case(&model, &format!("{steps}, TruncateModel(model: 0), Invoke(on: 0)")), "arm64-guard", &[]);
    assert_eq!((&result["signal"], &result["rule"]), (&json!("SIGBUS"), &json!("model_truncated")));
    assert_eq!(std::fs::read(scratch.path("my model.tflite")).unwrap(), bytes);
}

#[test]
fn a_model_that_crashes_at_its_own_shapes_is_blamed() {
    let scratch = Scratch::new();
    let steps = format!("{START}, Invoke(on: 0)");
    let model = scratch.named("rank7.tflite", &model_bytes(&[2; 7]));
    assert_eq!(run(1, &scratch.case(&model, &steps), "host-asan", &[])["blame"], "model");
    let model = scratch.named("rank1.tflite", &model_bytes(&[1]));
    let resized = steps.replace("Allocate", "Resize(on: 0, input: 0, shape: [2, 2, 2, 2, 2, 2, 2]), Allocate");
    assert_eq!(run(1, &scratch.case(&model, &resized), "host-asan", &[])["blame"], "runtime");
}

#[test]
fn a_model_that_is_cut_short_is_refused() {
    let scratch = Scratch::new();
    let result =
        run(0, &scratch.case(SMALL, &START.replacen("model: 0", "model: 0, length: Bytes(100)", 1)), "host-asan", &[]);
    assert_eq!((&result["outcome"], &result["step"]), (&json!("refused"), &json!(1)));
}

#[test]
fn a_runaway_allocation_is_stopped_and_named() {
    check_runaway_allocation(&["host-asan", "arm64-guard"]);
}

#[test]
fn an_exception_from_a_kernel_is_an_abort_in_that_kernel() {
    check_exception_from_a_kernel(&["host-asan"]);
}

#[test]
fn a_run_in_which_no_case_applies_is_not_green() {
    let result = run(3, &regression("div-sigfpe"), "arm64-guard", &[]);
    assert_eq!(json!([result["outcome"], result["as_expected"]]), json!(["not_applicable", false]));
}

#[test]
fn guard_pages_run_on_a_library_of_googles_on_both_architectures() {
    for profile in ["host-guard", "arm64-guard"] {
        let result = run(0, &regression("buffer-released"), profile, &[]);
        assert!(result["runtime"]["name"].as_str().unwrap().starts_with("litert-"), "{result}");
    }
    json(0, &[&"doctor", &"--profile=host-guard"]);
}
