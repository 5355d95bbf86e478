//! `triage --symbols`, on the real library.

use serde_json::json;

use crate::support::{Scratch, json, regression, run};

#[test]
fn a_stripped_frame_is_named_by_its_build_id() {
    use object::Object;
    let scratch = Scratch::new();
    let real = run(0, &regression("copy-before-allocation"), "host-guard", &[&"--runtime=2.14"]);
    let frame = real["frames"].as_array().unwrap().iter().find(|it| it["function"] == "TfLiteTensorCopyFromBuffer");
    let library = std::fs::read(crate::support::host_library()).unwrap();
    let id = hex::encode(object::File::parse(&*library).unwrap().build_id().unwrap().unwrap());
    scratch.file("under another name", &library);
    let triaged = |id: &str| {
        let pc = frame.unwrap()["offset"].as_u64().unwrap();
        let text = format!("signal 11 (SIGSEGV)\nbacktrace:\n#00 pc {pc:016x} /data/app/base.apk (BuildId: {id})\n");
        json(0, &[&"triage", &scratch.file("log", text), &"--symbols", &scratch.path("")])["reports"][0].take()
    };
    let report = triaged(&id);
    let found = json!([report["frames"][0]["function"], report["frames"][0]["line"], report["phase"]]);
    assert_eq!(found, json!(["TfLiteTensorCopyFromBuffer", frame.unwrap()["line"], "copy"]));
    assert_eq!(triaged("00ff")["frames"][0]["function"], json!(null));
}
