//! A crash, for people.

use std::path::Path;

use common::Frame;
use common::text::row;

use super::crash::Crash;

pub(crate) fn file_name(path: &Path) -> impl std::fmt::Display {
    path.file_name().unwrap_or_default().display()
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
            (Some(file), Some(line)) if file.starts_with("tensorflow/") || file.starts_with("xnnpack/") => {
                format!("{file}:{line}")
            }
            (Some(file), Some(line)) => format!("{}:{line}", file_name(file.as_ref())),
            _ => format!("{}+{:#x}", file_name(&frame.module), frame.offset),
        };
        format!("#{index} {}  {place}", frame.description())
    };
    let lines: Vec<String> =
        frames[..end].iter().filter(|frame| !is_std(frame)).take(most).enumerate().map(line).collect();
    if !lines.is_empty() {
        row(text, label, lines.join("\n"));
    }
}

pub(crate) fn describe(crash: &Crash) -> String {
    let mut text = String::new();
    let parts = [
        Some(crash.class.to_string()),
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
    crash.operator.iter().for_each(|operator| row(&mut text, "operator", format_args!("{operator} (inferred)")));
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
