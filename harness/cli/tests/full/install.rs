//! The command away from its checkout: installed by cargo, and from a release archive.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::support::{Scratch, builder, checkout, json_of, said};

const CLONE: &str = "tflite-repro-install-test";

fn report(scratch: &Scratch) -> PathBuf {
    scratch.file("report.txt", std::fs::read(checkout("corpora/reports/tombstone-truncated.txt")).unwrap())
}

fn commit() -> String {
    said(0, builder("git").args(["rev-parse", "--short=12", "HEAD"])).0.trim().into()
}

/// It installs the last commit, and so does not see a change that has not been committed.
#[test]
fn cargo_install_and_the_one_command_that_it_names() {
    // Cargo and the loader take no colon in a path.
    let (scratch, home) = (Scratch::new(), tempfile::TempDir::with_prefix("a home ").unwrap());
    let (clone, home) = (Path::new(env!("CARGO_TARGET_TMPDIR")).join(CLONE), home.path());
    let _ = std::fs::remove_dir_all(&clone);
    said(0, builder("git").args(["clone", "-q", "."]).arg(&clone));
    let anywhere = |program: &Path| {
        let mut command = builder(program);
        // The crates that have been compiled are shared, which saves minutes.
        command.env("CARGO_BUILD_BUILD_DIR", clone.ancestors().nth(2).unwrap()).env_remove("CARGO_TARGET_DIR");
        // Our own are then kept apart from the checkout's, which cargo could otherwise take them for.
        command.env("CARGO_INCREMENTAL", "1");
        command.env("XDG_DATA_HOME", home).current_dir(home);
        command
    };
    let mut install = anywhere("cargo".as_ref());
    install.args(["install", "--locked", "--git", &format!("file://{}", clone.display()), "tflite-repro"]);
    said(0, install.arg("--root").arg(home));
    let cargos = std::env::var_os("CARGO_HOME").map(PathBuf::from).unwrap().join("git");
    let copies = ["checkouts", "db"].into_iter().flat_map(|folder| cargos.join(folder).read_dir().unwrap().flatten());
    let copies = copies.filter(|it| it.file_name().to_string_lossy().starts_with(CLONE)).map(|it| it.path());
    copies.chain([clone.clone()]).try_for_each(std::fs::remove_dir_all).unwrap();

    let installed = || anywhere(&home.join("bin/tflite-repro"));
    assert!(said(0, installed().arg("--version")).0.contains(&commit()));
    assert!(said(0, installed().arg("triage").arg(report(&scratch))).0.contains("model_truncated"));
    let reproduce = |status| json_of(status, installed().arg("reproduce").arg(report(&scratch)).arg("--out=out"));
    let advice = reproduce(3)["error"].as_str().unwrap().split_once("Run: ").unwrap().1.to_owned();
    said(0, anywhere("sh".as_ref()).args(["-c", &advice]));
    assert_eq!(reproduce(0)["reproductions"][0]["verified"], true);
}

#[test]
fn a_release_archive_reproduces_a_crash_with_no_compiler() {
    let (scratch, unpacked) = (Scratch::new(), tempfile::TempDir::with_prefix("an archive ").unwrap());
    let (archive, _) = said(0, builder(checkout("scripts/release.sh")).arg(unpacked.path()));
    said(0, Command::new("tar").args(["--strip-components=1", "-xf", archive.trim(), "-C"]).arg(unpacked.path()));
    let top = unpacked.path();
    for entry in walkdir::WalkDir::new(top).into_iter().map(Result::unwrap).filter(|it| it.path_is_symlink()) {
        let is_inside = entry.path().read_link().unwrap().is_relative();
        assert!(is_inside || entry.file_name() == "jdk", "{}", entry.path().display());
    }
    for runtime in
        walkdir::WalkDir::new(top.join("kit/runtimes")).min_depth(2).max_depth(2).into_iter().map(Result::unwrap)
    {
        assert!(std::fs::read_to_string(runtime.path().join("LICENSES.txt")).unwrap().contains("Apache License"));
    }

    // All that a bundle's script takes to find that it has no compiler.
    std::fs::create_dir(top.join("path")).unwrap();
    for tool in ["sh", "bash", "env", "dirname", "uname", "mktemp", "rm", "cp", "realpath"] {
        std::os::unix::fs::symlink(Path::new("/bin").join(tool), top.join("path").join(tool)).unwrap();
    }
    let bare = || {
        let mut command = Command::new(top.join("bin/tflite-repro"));
        command.env_clear().env("HOME", top).env("PATH", top.join("path")).current_dir(scratch.path(""));
        command
    };
    assert!(said(0, bare().arg("triage").arg(report(&scratch))).0.contains("model_truncated"));
    let found = json_of(0, bare().arg("reproduce").arg(report(&scratch)).arg("--out=out"))["reproductions"][0].take();
    assert_eq!(json!([found["hypothesis"], found["verified"]]), json!(["model_truncated", false]));
    let profiles = "--profile=host-asan,host-guard,arm64-asan,arm64-guard";
    assert!(json_of(0, bare().args(["doctor", profiles]))["profiles"][3]["status"] == "ok");
    json_of(0, bare().args(["doctor", "--profile=host-asan,arm64-asan", "--runtime=current"]));
    let replayed = json_of(0, bare().args(["run", found["case"].as_str().unwrap(), "--profile=arm64-guard"]));
    assert!(Path::new(replayed["results"][0]["runtime"]["library"].as_str().unwrap()).starts_with(top));
}
