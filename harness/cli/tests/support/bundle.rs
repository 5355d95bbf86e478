//! Writes bundles, and opens them as the reader of a bug report would.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{Args, Scratch, checkout, json, regression};

#[track_caller]
pub(crate) fn export(scratch: &Scratch, case: &Path, profile: &str, more: Args) -> (PathBuf, Value) {
    let out = scratch.path("bundle");
    let args: Args = &[&"export", &case, &"--profile", &profile, &"--out", &out];
    let answer = json(0, &[args, more].concat());
    assert_eq!((&answer["verified"], &answer["twin_verified"]), (&true.into(), &true.into()), "{answer}");
    (out, answer)
}

/// The exit status of `run.sh`, from another folder and with nothing of ours in its environment but QEMU.
pub(crate) fn replay(bundle: &Path, args: &[&Path], library: Option<&Path>) -> i32 {
    let mut command = Command::new(bundle.join("run.sh"));
    let path = std::env::join_paths([Path::new("/usr/bin"), Path::new("/bin"), &checkout(".kit/qemu")]).unwrap();
    command.env_clear().env("PATH", path).current_dir("/").args(args);
    command.envs(library.map(|path| ("TFLITE_LIBRARY", path))).output().unwrap().status.code().unwrap()
}

pub(crate) fn unzipped(bundle: &Path, scratch: &Scratch) -> PathBuf {
    zip::ZipArchive::new(std::fs::File::open(bundle.join("repro.zip")).unwrap())
        .unwrap()
        .extract(scratch.path("moved"))
        .unwrap();
    scratch.path("moved/repro")
}

/// The names of the files below a folder that hold these bytes.
pub(crate) fn holding(folder: &Path, wanted: &[u8]) -> Vec<String> {
    let pattern = regex::bytes::Regex::new(&format!(
        "(?-u){}",
        wanted.iter().map(|it| format!("\\x{it:02x}")).collect::<String>()
    ))
    .unwrap();
    let files = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|it| !it.file_type().is_dir());
    files
        .filter(|it| pattern.is_match(&std::fs::read(it.path()).unwrap()))
        .map(|it| it.file_name().display().to_string())
        .collect()
}

/// Exports a regression case from a folder where it is alone, so that its corrected twin has to be worked out.
pub(crate) fn export_alone(name: &str, profile: &str) {
    let scratch = Scratch::new();
    export(&scratch, &scratch.file("case.ron", std::fs::read(regression(name)).unwrap()), profile, &[]);
}
