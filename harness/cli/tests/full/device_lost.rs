//! A device that goes away in mid-run. That is never a finding, and what was done before it stays.

use std::fs::File;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use crate::support::guest::Guest;
use crate::support::{Args, Scratch, checkout, count, json, wait_until};

struct Started(Child, Scratch);

impl Started {
    /// Starts a command, and waits until its progress has this word so often.
    fn until(guest: &Guest, link: &str, args: Args, word: &str, times: usize) -> Started {
        let (scratch, mut command) = (Scratch::new(), guest.command(link, args));
        command.arg("--json").stdout(Stdio::piped()).stderr(File::create(scratch.path("log")).unwrap());
        let mut started = Started(command.spawn().unwrap(), scratch);
        wait_until(|| started.log().matches(word).count() >= times || started.0.try_wait().unwrap().is_some());
        started
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.1.path("log")).unwrap()
    }

    #[track_caller]
    fn lost(self) -> Value {
        let output = self.0.wait_with_output().unwrap();
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(3), "{answer}");
        assert!(answer["error"].as_str().unwrap().contains("has been lost"), "{answer}");
        answer
    }
}

fn replay(guest: &Guest, link: &str) -> Started {
    let args: Args = &[&"run", &crate::support::regression("buffer-released"), &"--profile=arm64-guard", &"--runs=1"];
    let again = crate::support::regression("buffer-released.fixed");
    Started::until(guest, link, &[args, &[&again as _; 1000]].concat(), " on arm64-guard", 3)
}

#[track_caller]
fn kept_its_results(replay: Started) {
    let answer = replay.lost();
    let results = answer["results"].as_array().unwrap();
    assert!(results.len() >= 2 && results.iter().all(|it| it["as_expected"] == true), "{answer}");
}

#[test]
fn the_guest_is_pulled_away() {
    let (guest, scratch) = (Guest::boot("4k"), Scratch::new());
    let (out, smaller) = (scratch.path("out"), scratch.path("smaller.ron"));
    let fuzz: Args =
        &[&"fuzz", &"--time=3600", &"--jobs=1", &"--seed=1", &"--no-operators", &"--reach=declared", &"--out", &out];
    let campaign = Started::until(&guest, "GUEST_SSH", fuzz, " inputs, ", 1);
    wait_until(|| out.join("corpus").read_dir().unwrap().count() >= 10);
    let replay = replay(&guest, "GUEST_ADB");
    let sixty = checkout("harness/cli/tests/cases/sixty-steps.ron");
    let minimize: Args = &[&"minimize", &sixty, &"--profile=arm64-guard", &"--out", &smaller];
    let minimize = Started::until(&guest, "GUEST_ADB", minimize, " steps\n", 1);
    kill(Pid::from_raw(guest.variable("GUEST_PID").parse().unwrap()), Signal::SIGKILL).unwrap();

    kept_its_results(replay);
    assert!(count(&minimize.lost()["steps_after"]) < 60);
    assert_eq!(crate::support::run(0, &smaller, "arm64-guard", &[])["outcome"], "crash");
    let answer = campaign.lost();
    assert_eq!(json!([answer["findings"], answer["device"]["page_size"]]), json!([[], 4096]));
    let kept: Vec<_> = out.join("corpus").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    let resumed = json(
        0,
        &[&"fuzz", &"--time=15", &"--no-operators", &"--reach=declared", &"--profile=arm64-asan", &"--out", &out],
    );
    assert!(count(&resumed["executions"]) > count(&answer["executions"]));
    assert!(kept.iter().all(|input| input.exists()) && resumed["timeline"][0] == answer["timeline"][0], "{resumed}");
}

#[test]
fn the_guest_reboots() {
    let guest = Guest::boot("4k");
    let replay = replay(&guest, "GUEST_SSH");
    guest.shell("(sleep 1; reboot -f) >/dev/null 2>&1 &");
    kept_its_results(replay);
}
