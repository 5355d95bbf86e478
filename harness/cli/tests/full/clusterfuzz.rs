//! The folder that `.clusterfuzzlite/build.sh` leaves, under ClusterFuzz's own engine.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{KNOWN, Scratch, builder, checkout, count, json, said};

#[test]
fn from_a_moved_copy_it_fuzzes_reproduces_and_parses_and_minimize_takes_its_case() {
    // A colon would split the loader's path.
    let (scratch, elsewhere) = (Scratch::new(), tempfile::tempdir().unwrap());
    said(0, builder(checkout(".clusterfuzzlite/build.sh")).env("OUT", scratch.path("built")));
    let moved = elsewhere.path().join("moved");
    std::fs::rename(scratch.path("built"), &moved).unwrap();
    let (libraries, _) = said(0, Command::new("ldd").env_remove("LD_LIBRARY_PATH").arg(moved.join("interp_copy")));
    assert!(libraries.contains("moved/lib/libtflite-runtime.so") && !libraries.contains(".kit"), "{libraries}");

    let mut python = Command::new("python3");
    python.arg("-B").arg(checkout("harness/cli/tests/drive_engine.py"));
    python.args([moved.join("interp_copy"), elsewhere.path().join("work")]).arg("300").current_dir(&elsewhere);
    python.env("PYTHONPATH", checkout(".kit/clusterfuzz")).env("TFLITE_REPRO_ALLOW_KNOWN", KNOWN);
    let seen: Value = serde_json::from_str(said(0, &mut python).0.lines().last().unwrap()).unwrap();
    assert_eq!(json!([seen["targets"], seen["seeds"]]), json!([["interp_copy", "interp_operators", "model_load"], 4]));
    assert!(seen["executions"].as_u64() > Some(4) && seen["status"].as_i64().unwrap() != 0, "{seen}");
    assert!(
        seen["type"].as_str().unwrap().ends_with("WRITE") && seen["state"].to_string().contains("tflitec"),
        "{seen}"
    );

    let answer = json(0, &[&"minimize", &seen["testcase"].as_str().unwrap(), &"--out", &scratch.path("case.ron")]);
    assert!(answer["blame"] == "binding" && count(&answer["steps_after"]) <= 8, "{answer}");
}
