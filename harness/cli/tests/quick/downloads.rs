//! Set-up's second source, against a mirror and a snapshot service in folders of the test's own.

use std::process::Command;

use sha2::Digest;

use crate::support::{Scratch, checkout, said};

const PINNED: &str = "the pinned bytes";
/// What the snapshot service calls the file. It stands for a SHA-1.
const NAME_IN_SNAPSHOT: &str = "0123abcd";

/// Set-up's log, and the file that it fetched from sources with these contents.
fn fetch(status: i32, in_mirror: Option<&str>, in_snapshot: &str) -> (String, Option<String>) {
    // A URL cannot hold the name of a `Scratch` as it is.
    let (sources, scratch) = (tempfile::tempdir().unwrap(), Scratch::new());
    for (path, text) in
        [("mirror/pool/a.deb".into(), in_mirror), (format!("snapshot/file/{NAME_IN_SNAPSHOT}"), Some(in_snapshot))]
    {
        let path = sources.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        text.inspect(|text| std::fs::write(path, text).unwrap());
    }
    let hash = hex::encode(sha2::Sha256::digest(PINNED));
    let mut bash = Command::new("bash");
    bash.args(["-euc", r#". "$0" && fetch $(pins group)"#]).arg(checkout("scripts/setup/common.sh"));
    bash.env("TFLITE_REPRO_PINS", scratch.file("pins.txt", format!("group {hash} pool/a.deb {NAME_IN_SNAPSHOT}\n")));
    bash.env("TFLITE_REPRO_MIRROR", format!("file://{}/mirror", sources.path().display()));
    bash.env("TFLITE_REPRO_SNAPSHOT", format!("file://{}/snapshot", sources.path().display()));
    let (_, log) = said(status, bash.env("TFLITE_REPRO_CACHE", scratch.path("cache")));
    (log, std::fs::read_to_string(scratch.path("cache/downloads/a.deb")).ok())
}

#[test]
fn a_file_that_the_mirror_has_lost_or_changed_comes_from_the_second_source() {
    for in_mirror in [None, Some("other bytes")] {
        let (log, file) = fetch(0, in_mirror, PINNED);
        assert!(file.as_deref() == Some(PINNED) && log.contains("/snapshot/"), "{log}");
    }
    assert!(!fetch(0, Some(PINNED), "other bytes").0.contains("/snapshot/"));
}

#[test]
fn the_second_source_is_held_to_the_same_hash() {
    let (log, file) = fetch(3, None, "other bytes");
    assert!(file.is_none() && log.contains("no source has a.deb"), "{log}");
}
