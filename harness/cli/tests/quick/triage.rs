//! The `triage` command.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use serde_json::json;
use zip::CompressionMethod::Deflated;

use crate::support::{Scratch, checkout, json, program, said};

#[test]
fn reports_are_grouped_with_counts() {
    let answer = json(0, &[&"triage", &checkout("corpora/reports"), &checkout("corpora/reports/java-stride.txt")]);
    let has_both =
        |problem: &&serde_json::Value| problem["count"] == 2 && problem["reports"].as_array().unwrap().len() == 2;
    assert_eq!(answer["problems"].as_array().unwrap().iter().filter(has_both).count(), 1, "{answer}");
}

#[test]
fn standard_input_is_read_with_no_set_up_and_the_answer_fits_a_screen() {
    let mut command = program();
    command.args(["triage", "-"]).env("TFLITE_REPRO_KIT", "/nonexistent").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(&std::fs::read(checkout("corpora/reports/android-memcpy.txt")).unwrap())
        .unwrap();
    let text = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(text.lines().next().unwrap().contains("(buffer_released)") && text.lines().count() <= 24, "{text}");
}

#[test]
fn nothing_recognised_is_one_report_and_exit_status_2() {
    let scratch = Scratch::new();
    let answer = json(2, &[&"triage", &scratch.file("log", "all is well\n")]);
    assert_eq!(json!([answer["reports"][0]["kind"], answer["reports"][1]]), json!(["unrecognised", null]));
    std::fs::File::create(scratch.path("huge")).unwrap().set_len(triage::limits::FILE_BYTES + 1).unwrap();
    assert!(json(2, &[&"triage", &scratch.path("huge")])["error"].as_str().unwrap().contains("limit"));
}

#[test]
fn a_mapping_shows_which_way_the_copy_went() {
    let (scratch, report) = (Scratch::new(), checkout("corpora/reports/android-memcpy.txt"));
    for (method, best) in [("setTo", "buffer_released"), ("copyTo", "closed_during_use")] {
        let class = "org.tensorflow.lite.TensorImpl";
        let mapping =
            scratch.file("mapping.txt", format!("{class} -> {class}:\n    void {method}(java.nio.Buffer) -> a\n"));
        let hypotheses = json(0, &[&"triage", &report, &"--mapping", &mapping])["reports"][0]["hypotheses"].take();
        assert_eq!(hypotheses[0]["id"], best);
        assert_eq!(hypotheses.to_string().contains("stale_tensor"), method == "copyTo");
    }
}

const CLOSED: &str = "java.lang.IllegalStateException: Internal error: The Interpreter has already been closed.\n\
                      \tat com.example.birds.Song.classify(Song.kt:40)\n";

fn printed(report: &Path, format: &str) -> String {
    said(0, program().arg("triage").arg(report).args(["--format", format])).0
}

#[test]
fn an_export_gives_its_problems_with_the_noise_apart() {
    let scratch = Scratch::new();
    let rows = [("Must call allocateTensors().", "2.0"), (CLOSED, "2.0"), ("It feels slow.", "2.0"), (CLOSED, "2.1")];
    let lines = rows.map(|(stack, version)| format!("{}\n", json!({ "stack": stack, "app_version": version })));
    let export = scratch.file("week.jsonl", lines.concat());

    let answer = json(0, &[&"triage", &export]);
    let first = &answer["problems"][0];
    let found = json!([first["count"], first["app_frame"], first["reports"], answer["problems"][1]["reports"]]);
    assert_eq!(found, json!([2, "com.example.birds.Song.classify", [1, 2], [0]]));
    assert_eq!(json!([answer["problems"][2], answer["noise"][0]["title"]]), json!([null, "It feels slow."]));
    let text = printed(&export, "text");
    assert!(text.starts_with("2 problems in 3 reports") && text.contains("2.0 (1), 2.1 (1)"), "{text}");
    assert!(text.contains("1 x It feels slow."), "{text}");
}

#[test]
fn a_users_text_stays_text_in_a_spreadsheet_and_in_markdown() {
    let scratch = Scratch::new();
    let device = "=SUM(1,2);+3 | <b>[x](https://example.org)\n@kim";
    let export = scratch.file("week.jsonl", json!({ "stack": CLOSED, "device": device }).to_string());

    let table = printed(&export, "csv");
    let rows: Vec<csv::StringRecord> = csv::Reader::from_reader(table.as_bytes()).records().flatten().collect();
    assert_eq!((rows.len(), &rows[0][6]), (1, "'=SUM(1,2);'+3 | <b>[x](https://example.org) @kim (1)"));
    let page = printed(&export, "markdown");
    let inert = "| =SUM(1,2);+3 &#124; &lt;b&gt;\\[x\\](https\\://example.org) @\u{2060}kim (1) |";
    assert!(page.contains(inert), "{page}");
}

#[test]
fn a_compressed_log_and_a_bug_report_are_read() {
    let scratch = Scratch::new();
    let mut compressed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    compressed.write_all(CLOSED.as_bytes()).unwrap();
    let answer = json(0, &[&"triage", &scratch.file("log.gz", compressed.finish().unwrap())]);
    assert_eq!(answer["problems"][0]["hypothesis"], "closed_during_use");

    let tombstone = std::fs::read(checkout("corpora/reports/tombstone-truncated.txt")).unwrap();
    let entries = [
        ("bugreport-rook.txt", Deflated, 1, CLOSED.as_bytes()),
        ("FS/data/tombstones/tombstone_00", Deflated, 1, &tombstone),
        ("FS/data/tombstones/tombstone_00.pb", Deflated, 1, b"\x12 the same crash again"),
    ];
    let answer = json(0, &[&"triage", &scratch.archive("bugreport.zip", &entries)]);
    assert_eq!(answer["reports"].as_array().unwrap().len(), 2);
    assert!(answer["reports"][1]["file"].as_str().unwrap().ends_with("bugreport.zip!FS/data/tombstones/tombstone_00"));
}

#[test]
fn a_bad_file_in_a_folder_is_skipped_with_a_warning() {
    let scratch = Scratch::new();
    scratch.file("a.bin", b"\x12\xff\xff");
    scratch.file("b.txt", format!("{}\n{CLOSED}", "x".repeat(2 * triage::limits::LINE_BYTES as usize)));
    let (text, warnings) = said(0, program().arg("triage").arg(scratch.path("")));
    assert!(text.contains("(closed_during_use)"), "{text}");
    assert!(warnings.contains("a.bin") && warnings.contains("b.txt: Lines longer than"), "{warnings}");
}
