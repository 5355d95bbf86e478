//! The python and compiled_model bindings, on the newest of Google's wheels.

use crate::support::bundle::export;
use crate::support::{Scratch, checkout, count, json, regression, run};

fn stored(name: &str) -> std::path::PathBuf {
    checkout(&format!("corpora/{name}.ron"))
}

#[test]
fn the_stored_cases_hold_and_pythons_refusals_are_in_its_own_words() {
    let answer = json(0, &[&"run", &checkout("corpora/python"), &checkout("corpora/compiled_model")]);
    let results = answer["results"].as_array().unwrap();
    let of = |name| results.iter().find(|it| it["case"] == stored(name).to_str().unwrap()).unwrap();
    assert!(results.iter().all(|result| result["profile"] == "host-guard" && result["xnnpack"] == "on"));
    assert!(
        count(&of("python/clean")["values_checked"]) > 0 && count(&of("compiled_model/clean")["values_checked"]) > 0
    );
    assert_eq!(count(&of("python/scalar")["values_checked"]), 1);
    for (name, words) in [
        (
            "python/wrong-shape",
            "ValueError: Cannot set tensor: Dimension mismatch. Got 5 but expected 4 for dimension 1",
        ),
        ("python/wrong-rank", "ValueError: Cannot set tensor: Dimension mismatch. Got 1 but expected 2 for input 0"),
        ("python/wrong-type", "ValueError: Cannot set tensor: Got value of type FLOAT64 but expected type FLOAT32"),
        ("python/held-reference", "RuntimeError: There is at least 1 reference to internal data"),
        ("python/not-ready", "RuntimeError: Invoke called on model that is not ready"),
    ] {
        assert!(of(name)["exception"].as_str().unwrap().starts_with(words), "{}", of(name));
        assert!(of(name)["log"].as_str().unwrap().contains("Traceback"));
    }
}

#[test]
fn xnnpack_can_be_turned_off() {
    for name in ["python/clean", "compiled_model/clean"] {
        assert_eq!(run(0, &stored(name), "host-guard", &[&"--xnnpack", &"off"])["xnnpack"], "off");
    }
}

#[test]
fn a_case_for_the_c_api_runs_on_a_wheel_through_python_and_keeps_xnnpack_off() {
    let newest = runner::RuntimeId::newest_wheel().to_string();
    let result = run(1, &regression("div-sigfpe"), "host-asan", &[&"--runtime", &newest]);
    assert_eq!((&result["outcome"], &result["xnnpack"]), (&"refused".into(), &"off".into()));
    assert!(result["exception"].as_str().unwrap().starts_with("RuntimeError"));
}

#[test]
fn a_refusal_of_pythons_gets_a_verified_bundle_with_a_twin() {
    let scratch = Scratch::new();
    let (bundle, _) = export(&scratch, &stored("python/held-reference"), "host-guard", &[]);
    assert!(std::fs::read_to_string(bundle.join("requirements.txt")).unwrap().contains("ai-edge-litert==2."));
}
