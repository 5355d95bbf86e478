//! `--device`, against a real sshd and a real adbd in an arm64 guest with 16 KiB pages.

use std::process::Stdio;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use crate::support::guest::Guest;
use crate::support::{
    Args, KNOWN, SMALL, START, Scratch, checkout, json_of, model_bytes, regression, said, wait_until,
};

const SSH: &str = "GUEST_SSH";
const ADB: &str = "GUEST_ADB";

/// One test at a time has it, since they look at its processes and fill its disk.
fn guest() -> MutexGuard<'static, Guest> {
    static GUEST: LazyLock<Mutex<Guest>> = LazyLock::new(|| Mutex::new(Guest::boot("16k")));
    GUEST.lock().unwrap_or_else(PoisonError::into_inner)
}

#[track_caller]
fn is_the_guest(device: &Value) {
    assert_eq!(json!([device["architecture"], device["page_size"]]), json!(["aarch64", 16384]));
    assert!(device["kernel"].as_str().unwrap().starts_with("Linux 6."), "{device}");
    assert!(device["cpu_features"].as_array().unwrap().contains(&"asimddp".into()), "{device}");
}

#[test]
fn doctor_proves_the_detectors_and_names_the_one_that_this_kernel_rules_out() {
    let answer = json_of(3, &mut guest().command(ADB, &[&"doctor"]));
    let seen = answer["profiles"].as_array().unwrap().iter().map(|it| json!([it["name"], it["status"]]));
    let proven = ["arm64-asan", "arm64-hwasan", "arm64-guard"].map(|name| json!([name, "ok"]));
    assert_eq!(seen.take(3).collect::<Vec<_>>(), proven, "{answer:#}");
    assert_eq!(answer["profiles"][3]["detail"].as_str().unwrap().matches("TSan needs 39, 42 or 48").count(), 1);
    is_the_guest(&answer["device"]);
}

#[test]
fn tsan_runs_in_the_guest_with_small_pages() {
    let answer = json_of(0, &mut Guest::boot("4k").command(SSH, &[&"doctor", &"--profile=arm64-tsan"]));
    assert_eq!(json!([answer["profiles"][0]["status"], answer["device"]["page_size"]]), json!(["ok", 4096]));
}

/// A sample, since `tests/regressions.rs` replays the whole corpus on the same profiles under QEMU.
#[test]
fn each_way_that_a_case_can_end_comes_through_each_link() {
    let sample = [
        ("buffer-released", "crash"),
        ("buffer-released.fixed", "clean"),
        ("model-truncated", "crash"),
        ("refused-stride", "refused"),
        ("tflitec-copy-before-allocation", "crash"),
    ];
    for (link, profile) in [(SSH, "--profile=arm64-asan"), (ADB, "--profile=arm64-guard")] {
        let cases = sample.map(|(name, _)| regression(name));
        let answer = json_of(0, guest().command(link, &[&"run", &profile]).args(cases));
        for (index, (name, outcome)) in sample.into_iter().enumerate() {
            assert_eq!(answer["results"][index]["outcome"], outcome, "{name} over {link}");
            is_the_guest(&answer["results"][index]["device"]);
        }
    }
}

#[test]
fn an_apps_library_runs_on_the_device() {
    let (case, apk) = (regression("buffer-released"), crate::support::android::apk());
    let answer = json_of(0, &mut guest().command(ADB, &[&"run", &case, &"--runtime", &apk]));
    let result = &answer["results"][0];
    is_the_guest(&result["device"]);
    assert_eq!(json!([result["outcome"], result["runtime"]["version"]]), json!(["crash", "2.23.0"]));
}

#[test]
fn a_file_of_any_name_is_sent_once_and_again_if_it_was_cut_short() {
    let (guest, scratch) = (guest(), Scratch::new());
    let model = scratch.named("a \"b\" 'c' $(touch pwned);.tflite", &model_bytes(&[7]));
    let case = scratch.case(&model, &format!("{START}, Invoke(on: 0)"));
    for link in [SSH, ADB] {
        let run = || said(0, &mut guest.command(link, &[&"run", &case, &"--profile=arm64-guard"]));
        assert!(run().1.contains("sending a \"b\" 'c' $(touch pwned);.tflite"));
        let (result, progress) = run();
        assert!(result.contains("clean, as expected") && !progress.contains("sending"), "{result}{progress}");
        guest.shell(&format!("find /data -name {} -exec truncate -s 9 {{}} +", model.rsplit('"').nth(1).unwrap()));
        assert_eq!(run().1.matches("sending").count(), 1);
    }
    assert_eq!(guest.shell("find /data /tmp -name 'pwned*'"), "");
}

#[test]
fn a_report_is_reproduced_and_its_bundle_names_the_device() {
    let (scratch, report) = (Scratch::new(), checkout("corpora/reports/tombstone-truncated.txt"));
    let answer = json_of(0, &mut guest().command(SSH, &[&"reproduce", &report, &"--out", &scratch.path("out")]));
    is_the_guest(&answer["device"]);
    let bundle = std::path::Path::new(answer["reproductions"][0]["bundle"].as_str().unwrap());
    let read = |name| std::fs::read_to_string(bundle.join(name)).unwrap();
    is_the_guest(&serde_json::from_str::<Value>(&read("bundle.json")).unwrap()["device"]);
    assert!(read("ISSUE.md").contains("16384") && !read("ISSUE.md").contains("127.0.0.1"));
}

/// `device_lost` takes the other link for each.
#[test]
fn a_campaign_finds_a_known_fault_and_minimize_keeps_it() {
    let (guest, scratch) = (guest(), Scratch::new());
    let args: Args =
        &[&"fuzz", &"--time=600", &"--jobs=1", &"--seed=1", &"--no-operators", &"--reach=declared", &"--stop-at-first"];
    let answer = json_of(1, guest.command(ADB, args).args(["--allow-known", KNOWN, "--out"]).arg(scratch.path("out")));
    let found = &answer["findings"][0];
    assert_eq!(json!([answer["profile"], found["cause"]]), json!(["arm64-asan", "tflitec: not_allocated"]));
    is_the_guest(&answer["device"]);
    wait_until(|| !guest.runs_our_program());
    assert_eq!(guest.shell("find /data -name 'campaign-*'"), "");
    let args: Args = &[&"minimize", &found["case"].as_str().unwrap(), &"--out", &scratch.path("case.ron")];
    assert_eq!(json_of(0, &mut guest.command(SSH, args))["signature"], found["signature"]);
}

#[test]
fn a_hang_is_a_timeout_and_nothing_outlives_a_killed_command() {
    let (guest, scratch) = (guest(), Scratch::new());
    let race = "Race(left: [Invoke(on: 0)], right: [], rounds: 1000000)";
    let case =
        scratch.case("Synthetic(graph: conv, element: float32, shape: [1, 64, 64, 8])", &format!("{START}, {race}"));
    for link in [SSH, ADB] {
        let run = |timeout| guest.command(link, &[&"run", &case, &"--profile=arm64-guard", &"--runs=1", &timeout]);
        assert_eq!(json_of(1, &mut run("--timeout=4"))["results"][0]["outcome"], "timeout");
        assert!(!guest.runs_our_program());
        let mut child = run("--timeout=3600").stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| guest.shell("cat /proc/*/maps; true").contains("model.tflite"));
        assert!(guest.runs_our_program());
        child.kill().and_then(|()| child.wait()).unwrap();
        wait_until(|| !guest.runs_our_program());
    }
}

#[test]
fn a_full_disk_is_no_finding_and_keeps_the_results_before_it() {
    let (guest, scratch) = (guest(), Scratch::new());
    let (first, other) = (regression("buffer-released"), Scratch::new());
    let second = scratch.case(&scratch.named("m.tflite", &model_bytes(&[11])), START);
    let run = |link| guest.command(link, &[&"run", &first, &second, &"--profile=arm64-guard"]);
    for link in [SSH, ADB] {
        json_of(0, &mut guest.command(link, &[&"run", &other.case(SMALL, START), &"--profile=arm64-guard"]));
        guest.shell("mount -o remount,size=$(df -k /data | awk 'NR == 2 { print $3 }')k /data");
        let output = run(link).arg("--json").output().unwrap();
        guest.shell("mount -o remount,size=1g /data");
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(json!([output.status.code(), answer["results"][0]["outcome"]]), json!([3, "crash"]), "{answer}");
        assert!(answer["error"].as_str().unwrap().contains("No space left"), "{answer}");
        json_of(0, &mut run(link));
    }
}

#[test]
fn adbd_is_reached_only_through_a_folder_that_is_the_users_alone() {
    let guest = guest();
    let socket = std::path::Path::new(guest.variable(ADB).strip_prefix("adb://localfilesystem:").unwrap());
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&socket.parent().unwrap().metadata().unwrap()) & 0o077, 0);
    let forwarded = std::fs::read_to_string(socket.with_file_name("monitor")).unwrap();
    let ports =
        forwarded.lines().filter(|line| line.contains("HOST_FORWARD")).map(|line| line.split_whitespace().nth(5));
    assert_eq!(Vec::from_iter(ports), [Some("22")]);
}
