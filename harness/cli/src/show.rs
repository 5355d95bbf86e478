//! A run, for people.

use std::fmt::Write;
use std::path::Path;

use scenario::{Blame, Case, Reply, Skip};

use crate::crash::Crash;
use crate::outcome::{Outcome, Run};
use crate::symbols::Frame;

fn file_name(path: &Path) -> impl std::fmt::Display {
    path.file_name().unwrap_or_default().display()
}

/// Adds one labelled entry. Its later lines are indented under the first.
pub(crate) fn row(text: &mut String, label: &str, value: impl std::fmt::Display) {
    let _ = writeln!(text, "  {label:<10} {}", value.to_string().replace('\n', &format!("\n{:13}", "")));
}

/// The frames down to the call that the harness made.
fn stack(text: &mut String, label: &str, frames: &[Frame], most: usize) {
    let is_ours = |frame: &Frame| frame.file.as_ref().is_some_and(|file| file.contains("harness/exec/"));
    let is_std = |frame: &&Frame| {
        frame.inlined && frame.file.as_ref().is_some_and(|it| it.contains("/c++/") || it.contains("/library/"))
    };
    let end = frames.iter().position(is_ours).map_or(frames.len(), |index| index + 1);
    let line = |(index, frame): (usize, &Frame)| {
        let place = match (&frame.file, frame.line) {
            (Some(file), Some(line)) if file.starts_with("tensorflow/") => format!("{file}:{line}"),
            (Some(file), Some(line)) => format!("{}:{line}", file_name(file.as_ref())),
            _ => format!("{}+{:#x}", file_name(&frame.module), frame.offset),
        };
        format!("#{index} {}  {place}", frame.function.as_deref().unwrap_or("?"))
    };
    let lines: Vec<String> =
        frames[..end].iter().filter(|frame| !is_std(frame)).take(most).enumerate().map(line).collect();
    if !lines.is_empty() {
        row(text, label, lines.join("\n"));
    }
}

pub(crate) fn crash(crash: &Crash) -> String {
    let mut text = String::new();
    let parts = [
        Some(crash.class.clone()),
        crash.code.as_ref().map(|code| format!(" ({code})")),
        crash.access.map(|access| format!(", {access}")),
        crash.fault_address.map(|address| format!(" at {address}")),
        crash.message.as_ref().map(|message| format!(": {message}")),
    ];
    row(&mut text, "fault", parts.into_iter().flatten().collect::<String>());
    if let Some(copy) = &crash.copy {
        row(
            &mut text,
            "copy",
            format_args!("byte {} of the {}, in a copy of {} bytes", copy.offset, copy.side, copy.length),
        );
    }
    stack(&mut text, "frames", &crash.frames, 12);
    stack(&mut text, "freed", &crash.freed_at, 6);
    stack(&mut text, "allocated", &crash.allocated_at, 6);
    let mut registers: Vec<_> = crash.registers.iter().collect();
    registers.sort_by_key(|(name, _)| name[1..].parse().unwrap_or(u8::MAX));
    let cells: Vec<String> = registers.iter().map(|(name, value)| format!("{name:>3} {value}")).collect();
    if !cells.is_empty() {
        row(&mut text, "registers", cells.chunks(4).map(|line| line.join("  ")).collect::<Vec<_>>().join("\n"));
    }
    text
}

pub(crate) fn reason(blame: Blame) -> &'static str {
    match blame {
        Blame::Caller => "the calls break a rule of the API",
        Blame::Binding => "its safe API let this happen",
        Blame::Runtime => "the calls keep the contract",
        Blame::Model => "the fault needs it short or misaligned, or it crashes in the plainest use too",
    }
}

/// The library, its XNNPACK setting and the device, on one line.
pub(crate) fn runtime(run: &Run) -> String {
    let device = run.device.as_ref().map(|it| format!(", on {} with {} KiB pages", it.kernel, it.page_size / 1024));
    let (version, library) = (&run.runtime.version, file_name(&run.runtime.library));
    format!("TFLite {version} ({library}), XNNPACK {}{}", run.xnnpack, device.unwrap_or_default())
}

/// Everything below a run's headline.
pub(crate) fn details(case: &Case, run: &Run) -> String {
    let mut text = String::new();
    match run.step {
        Some(number) => row(&mut text, &format!("step {number}"), &case.steps[number - 1]),
        None if run.outcome.is_fault() => row(&mut text, "step", "the clean-up after the last one"),
        None => {}
    }
    match (run.outcome, run.step.and_then(|number| run.steps[number - 1].reply.as_ref())) {
        (Outcome::Unsupported, Some(Reply::Unsupported(why))) => row(&mut text, "because", why),
        (Outcome::Refused, _) if run.exception.is_some() => {
            run.exception.iter().for_each(|exception| row(&mut text, "threw", exception))
        }
        (Outcome::Refused, _) => match run.tensor_bytes.zip(run.buffer_bytes) {
            Some((tensor, buffer)) => {
                row(&mut text, "sizes", format_args!("tensor {tensor} bytes, buffer {buffer} bytes"))
            }
            None => run
                .log
                .lines()
                .filter(|it| it.starts_with("ERROR"))
                .take(2)
                .for_each(|it| row(&mut text, "library", it)),
        },
        (Outcome::Timeout, _) => row(&mut text, "fault", "it hung, and was stopped; --timeout sets the limit"),
        (Outcome::OutOfMemory, _) => {
            row(&mut text, "fault", "it ran out of memory, and was stopped; --memory-limit sets the limit")
        }
        (Outcome::Survived, _) => row(&mut text, "note", "this breaks a rule, and this profile saw no fault"),
        _ => {}
    }
    if let Some(rule) = run.rule {
        row(&mut text, "rule", format_args!("{rule}: {}\n({})", rule.demand(), rule.source()));
    }
    if let Some(blame) = run.blame {
        row(&mut text, "blame", format_args!("{blame}: {}", reason(blame)));
    }
    text.extend(run.crash.as_ref().map(crash));
    for (index, record) in run.steps.iter().enumerate() {
        if let Some(Skip::KnownFault(id)) = &record.skipped {
            row(&mut text, "skipped", format_args!("step {}, as the known fault {id}", index + 1));
        }
    }
    text
}
