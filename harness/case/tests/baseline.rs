//! Baselines of each version: what they accept, and what adding an entry leaves alone.

use case::baseline::{Accepted, Accepts, Baseline, Sighting, with_entry};
use case::{Check, Circumstances, CrashKey, Departure, FaultKind, Function, Location};

const LEARNT: &str = include_str!("frozen/known-v1-learnt.ron");

fn open(text: &str) -> Baseline {
    Baseline::from_bytes(text.as_bytes()).unwrap()
}

fn fault(kind: FaultKind, kernel: &str) -> CrashKey {
    CrashKey::Fault { kind, frames: vec![Function::new(Some("a.cc"), "Eval")], kernel: Some(kernel.into()), rule: None }
}

/// The id of the entry that accepts a fault at `FILE:FUNCTION`, line 1.
fn known_as(text: &str, key: &CrashKey, place: &str, model: &str, runtime: &str) -> Option<String> {
    let location =
        place.split_once(':').map(|(file, name)| Location { file: file.into(), function: name.into(), line: Some(1) });
    open(text).entry_for(&Sighting { key, location, model, runtime: Some(runtime) }).map(|entry| entry.id.clone())
}

#[test]
fn an_entry_of_version_1_accepts_its_place_on_its_runtimes() {
    let key = fault(FaultKind::Abort, "add");
    let on_both =
        |text, place| ["2.14", "current"].map(|runtime| known_as(text, &key, place, "ADD", runtime).is_some());
    assert_eq!(on_both(include_str!("frozen/known-v1.ron"), "tensorflow/lite/kernels/add.cc:Eval"), [true, false]);
    assert_eq!(on_both(include_str!("frozen/known-v1.ron"), "tensorflow/lite/kernels/sub.cc:Eval"), [false, false]);
    let of_xnnpack = "xnnpack/src/runtime.c:xnn_reshape_runtime";
    assert_eq!(on_both(include_str!("frozen/known-v1-runtimes.ron"), of_xnnpack), [false, true]);
}

#[test]
fn an_entry_of_version_1_for_a_read_does_not_hide_a_write_or_another_kernel() {
    let text = r#"(version: 1, faults: [(id: "read", about: "heap-buffer-overflow in Eval", cases: [], place: "a.cc:Eval",
        sites: [(runtime: "2.14", kind: bad_access, kernel: "one", line: 9)], when: [])])"#;
    let is_known = |kind, kernel| known_as(text, &fault(kind, kernel), "a.cc:Eval", "", "2.14").is_some();
    assert_eq!(
        [is_known(FaultKind::Read, "one"), is_known(FaultKind::Write, "one"), is_known(FaultKind::Read, "other")],
        [true, false, false]
    );
}

#[test]
fn an_entry_of_version_1_with_no_place_accepts_its_kernel_or_its_model() {
    assert_eq!(open(LEARNT).entries.len(), 6);
    let withheld = r#"(version: 1, faults: [(id: "withheld-some-kernel", about: "", cases: [], when: [])])"#;
    assert!(known_as(withheld, &fault(FaultKind::Write, "some_kernel"), "", "", "2.14").is_some());
    let on = Circumstances { model: String::new(), element: None, with: Departure::OtherSize, xnnpack: true };
    let key = CrashKey::WrongResult { check: Check::ReuseDiffers, on };
    assert_eq!(
        ["CONCATENATION", "PACK"].map(|model| known_as(LEARNT, &key, "", model, "current").is_some()),
        [true, false]
    );
}

#[test]
fn version_2_opens_whole_and_a_newer_one_is_named() {
    let text = include_str!("frozen/baseline-v2.ron");
    let stored = open(text);
    assert_eq!(stored.entries.len(), 7);
    let add = |text: String, entry: &Accepted| with_entry(text.as_bytes(), entry).unwrap();
    assert_eq!(open(&stored.entries.iter().fold(case::baseline::EMPTY.into(), add)), stored);
    let newer = Baseline::from_bytes(text.replace("version: 2", "version: 3").as_bytes());
    assert!(newer.unwrap_err().to_string().contains("version 3"));
}

#[test]
fn a_new_entry_leaves_the_comments_and_the_old_entries_as_they_were() {
    let entry =
        Accepted { id: "new".into(), accepts: Accepts::Key(CrashKey::Race), note: "\"], //".into(), case: None };
    for text in [
        LEARNT,
        "// Mine\r\n(version: 1, faults: [ // none ]\r\n])",
        "(faults: [(id: \"a\", accepts: key(race)) /* no comma */], version: 2) // End ]",
        "(version: 2, faults: [\n(id: \"a\", accepts: key(race)) // no comma\n])",
    ] {
        let edited = with_entry(text.as_bytes(), &entry).unwrap();
        assert_eq!(open(&edited).entries, [open(text).entries, vec![entry.clone()]].concat());
        let mut kept = edited.chars();
        let mut given = text.replacen("version: 1", "version: 2", 1).chars().collect::<Vec<_>>().into_iter();
        assert!(given.all(|letter| kept.any(|it| it == letter)), "{edited}");
    }
}
