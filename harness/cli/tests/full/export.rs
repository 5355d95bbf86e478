//! Bundles of `host-guard`, in Rust, and of faults of the runtime.

use std::path::Path;

use serde_json::Value;

use crate::support::bundle::{export, export_alone, holding, replay};
use crate::support::{START, Scratch, checkout, host_library, model_bytes, regression, run};

#[test]
fn a_fault_of_tflitec_is_verified_in_safe_rust() {
    let scratch = Scratch::new();
    let (bundle, _) = export(&scratch, &regression("tflitec-copy-before-allocation"), "host-guard", &[]);
    assert!(
        std::fs::read_to_string(bundle.join("src/src/bin/repro.rs")).unwrap().starts_with("#![forbid(unsafe_code)]")
    );
    assert!(holding(&bundle.join("src"), b"tflite-repro").is_empty());
}

#[test]
fn a_users_model_library_and_paths_stay_out_unless_asked_for() {
    let (scratch, bytes) = (Scratch::new(), model_bytes(&[5000]));
    let model = scratch.named("secret-app.tflite", &bytes);
    let steps =
        "MakeBuffer(buffer: 0, size: Exact(0, Input(0))), ReleaseBuffer(buffer: 0), CopyIn(buffer: 0, on: 0, input: 0)";
    let case = scratch.case(&model, &format!("{START}, {steps}"));
    let library = host_library();
    let (bundle, _) = export(&scratch, &case, "host-guard", &[&"--runtime", &library]);
    let home = checkout("").canonicalize().unwrap().display().to_string();
    for private in [&bytes[..], b"secret-app", b"$test", home.as_bytes(), b".cache"] {
        assert_eq!(holding(&bundle, private), [""; 0]);
    }
    // A small model stands in for the user's, and nothing does for the library.
    assert_eq!(replay(&bundle, &[], Some(&library)), 0);
    assert_eq!(replay(&bundle, &[], None), 2);
    assert_eq!(replay(&bundle, &[&scratch.path("secret-app.tflite")], Some(&library)), 2);

    let second = Scratch::new();
    let (bundle, _) = export(&second, &case, "host-guard", &[&"--include-model"]);
    assert_eq!(replay(&bundle, &[], None), 0);
    assert_eq!(holding(&bundle, home.as_bytes()), [""; 0]);
    assert_eq!(run(0, &bundle.join("case.ron"), "host-guard", &[])["outcome"], "crash");
}

#[test]
fn a_stored_bundle_of_version_1_still_opens_and_keeps_its_fields() {
    let (scratch, frozen) = (Scratch::new(), checkout("harness/cli/tests/frozen/bundle-v1"));
    let (bundle, _) = export(&scratch, &frozen.join("case.ron"), "host-guard", &[]);
    let manifest =
        |folder: &Path| serde_json::from_slice::<Value>(&std::fs::read(folder.join("bundle.json")).unwrap()).unwrap();
    let (old, new) = (manifest(&frozen), manifest(&bundle));
    for (name, value) in old.as_object().unwrap().iter().filter(|(name, _)| *name != "versions") {
        assert_eq!(&new[name], value, "{name}");
    }
    assert!(old["versions"].as_object().unwrap().keys().all(|name| new["versions"][name].is_string()));
}

#[test]
fn a_signal_a_race_and_a_refusal_are_verified_in_c() {
    for name in ["model-truncated", "two-threads", "refused-stride"] {
        export_alone(name, "host-guard");
    }
}
