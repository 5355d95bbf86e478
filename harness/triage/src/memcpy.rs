//! Recovers a memcpy's arguments from the registers of a crash. Routines differ, and change their registers as they
//! go, so each reading counts only where the registers agree with each other and with the fault address.

use crate::report::untagged;
use crate::{CopyFault, Report, Side};

/// A forward copy aligns its cursors, and reads a block ahead of them.
const SLACK: u64 = 256;
/// The processor's own copy instructions can fault this far ahead of their cursors.
const PAGE: u64 = 4096;

struct Ranges {
    source: u64,
    destination: u64,
    length: u64,
}

pub(crate) fn recover(report: &Report) -> Option<CopyFault> {
    let fault = report.address()?;
    let register = |name: &str| report.registers.get(name).copied();
    let function = report.frames.first().and_then(|frame| frame.function.as_deref()).unwrap_or("");
    // Any function's arguments can look like a memcpy's. A stripped libc counts only on the very first byte.
    let is_in_libc =
        report.frames.first().and_then(|it| it.module.as_ref()).is_some_and(|it| it.starts_with("libc.so"));
    let could_be_memcpy = |ranges: &Ranges| {
        report.is_in_memcpy()
            || (is_in_libc && function.is_empty() && [ranges.source, ranges.destination].contains(&fault))
    };
    let Ranges { source, destination, length } = if function.contains("_mops") {
        arm_instructions(register, fault)?
    } else if register("rax").is_some() {
        x86_string_move(register, fault).or_else(|| x86_start(register).filter(could_be_memcpy))?
    } else {
        arm_loop(register)?
    };
    [(Side::Source, source), (Side::Destination, destination)].into_iter().find_map(|(side, start)| {
        let offset = fault.checked_sub(start).filter(|&offset| offset < length && length < 1 << 32)?;
        Some(CopyFault { length, side, offset, source, destination })
    })
}

/// Arm's routines, which Android and glibc use. x0 is the destination and never changes. x1 and x2 start as the source
/// and the count, and x4 and x5 hold the two ends. A long forward copy then moves x1 and x3 along the two ranges, and
/// counts x2 down.
fn arm_loop(register: impl Fn(&str) -> Option<u64>) -> Option<Ranges> {
    let x = |name| register(name).map(untagged);
    let (destination, cursor, count, source_end) = (x("x0")?, x("x1")?, x("x2")?, x("x4")?);
    let length = x("x5")?.checked_sub(destination)?;
    let source = source_end.checked_sub(length)?;

    let at_start = cursor == source && count == length;
    let lead = |x3: u64| cursor.wrapping_sub(source).wrapping_sub(x3.wrapping_sub(destination));
    let in_step = x("x3").is_some_and(|x3| lead(x3) <= SLACK && lead(x3).is_multiple_of(16));
    let remaining = source_end.checked_sub(cursor).filter(|&remaining| remaining <= length + SLACK);
    let under_way = in_step && remaining.is_some_and(|remaining| remaining.abs_diff(count) <= SLACK || count > 1 << 48);
    (at_start || under_way).then_some(Ranges { source, destination, length })
}

/// The copy instructions of Armv8.8 (MOPS), with the destination kept in x0. A processor has two ways to use the rest.
/// Either x3 and x1 are cursors and x2 is what remains, or they are the two ends and x2 is that count negated.
fn arm_instructions(register: impl Fn(&str) -> Option<u64>, fault: u64) -> Option<Ranges> {
    let x = |name| register(name).map(untagged);
    let (destination, count) = (x("x0")?, register("x2")?.cast_signed());
    let advanced = x("x3")?.checked_sub(destination)?;
    let source = x("x1")?.checked_sub(advanced)?;
    let length = advanced.checked_add(count.max(0).unsigned_abs())?;
    let done = length.checked_sub(count.unsigned_abs())?;
    let ranges = Ranges { source, destination, length };
    is_at_cursor(&ranges, done, fault).then_some(ranges)
}

/// `rep movsb` on x86-64: rdi and rsi are the cursors, and rcx is what remains. The destination stays in rax, and the
/// count in rdx.
fn x86_string_move(register: impl Fn(&str) -> Option<u64>, fault: u64) -> Option<Ranges> {
    let (destination, length) = (register("rax")?, register("rdx")?);
    let done = register("rdi")?.checked_sub(destination)?;
    let ranges = Ranges { source: register("rsi")?.checked_sub(done)?, destination, length };
    (done.checked_add(register("rcx")?) == Some(length) && is_at_cursor(&ranges, done, fault)).then_some(ranges)
}

/// The first accesses on x86-64, while rdi, rsi and rdx are still the arguments. A forward loop moves rdi. A backward
/// loop leaves it, but moves rsi, with rcx as its cursor in the destination.
fn x86_start(register: impl Fn(&str) -> Option<u64>) -> Option<Ranges> {
    let (destination, length) = (register("rdi")?, register("rdx")?);
    let is_backward = register("rcx")?.wrapping_sub(destination) < length;
    (register("rax")? == destination && !is_backward).then_some(Ranges {
        source: register("rsi")?,
        destination,
        length,
    })
}

fn is_at_cursor(ranges: &Ranges, done: u64, fault: u64) -> bool {
    [ranges.source, ranges.destination].iter().any(|start| fault.wrapping_sub(start.wrapping_add(done)) < PAGE)
}
