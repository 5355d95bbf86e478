//! A native crash or a sanitizer's report, against a run.

use runner::{Crash, Outcome, Run};
use triage::{Architecture, Frame, Kind, Phase, Report, Signal};

use super::fields::{Agreement, Field, FieldName, Resemblance, Weight};
use super::{Offsets, stack};

/// A memcpy moves blocks, and reads ahead. So the first byte that it faults on may lie this far from the first bad one.
const COPY_BLOCK: u64 = 256;

pub(super) fn compare(report: &Report, run: &Run) -> Resemblance {
    let crash = run.crash.as_ref().filter(|_| run.outcome == Outcome::Crash);
    let mut fields = Resemblance::default();
    let offsets = Offsets::of(report, run);
    if let Some(offsets) = &offsets {
        let all = format!("{0} of {0}", offsets.of);
        fields.add(Field::new(FieldName::Offsets, Weight::Telling, Some(all), Some(offsets)));
    }
    if report.kind == Kind::Sanitizer && report.signal.is_none() {
        compare_sanitizers(&mut fields, report, crash);
    } else {
        compare_signals(&mut fields, report, crash);
    }
    compare_copies(&mut fields, report, crash);
    // An asynchronous fault is reported wherever the thread happens to be. Offsets say all that names and phases would.
    if report.stack_shows_fault() && offsets.is_none() {
        compare_stacks(&mut fields, report, crash);
        fields.add(Field::new(FieldName::Phase, Weight::Common, report.phase, crash.and(stack::phase(run))));
        let direction = report.is_input.map(stack::direction);
        fields.add_if_given(Field::new(FieldName::Direction, Weight::Common, direction, stack::direction_of(run)));
    }
    fields
}

fn compare_sanitizers(fields: &mut Resemblance, report: &Report, crash: Option<&Crash>) {
    // Sanitizers have words of their own for the same fault, so only its kind is compared.
    let kind = |class: &str| {
        ["use-after-free", "buffer-overflow", "double-free"].into_iter().find(|kind| class.contains(kind))
    };
    let (theirs, ours) = (report.message.as_deref().unwrap_or_default(), crash.map(|crash| crash.class.to_string()));
    let mut class = Field::new(FieldName::Class, Weight::Common, report.message.as_ref(), ours.as_ref());
    if kind(theirs).is_some() && kind(theirs) == ours.as_deref().and_then(kind) {
        class.verdict = Agreement::Match;
    }
    fields.add(class);

    let who = |frames: &[Frame]| stack::freed_in(frames).map_or("the app".into(), |phase| phase.to_string());
    let is_named = stack::site(&report.freed_at).is_some_and(|frame| frame.function.is_some());
    let ours: Vec<Frame> = crash.iter().flat_map(|crash| &crash.freed_at).map(stack::as_reported).collect();
    // The app frees many things, but what an interpreter frees in one phase is all of one kind.
    let weight = if stack::freed_in(&report.freed_at).is_some() { Weight::Telling } else { Weight::Common };
    let (theirs, ours) = (is_named.then(|| who(&report.freed_at)), (!ours.is_empty()).then(|| who(&ours)));
    fields.add_if_given(Field::new(FieldName::FreedIn, weight, theirs, ours));
}

fn compare_signals(fields: &mut Resemblance, report: &Report, crash: Option<&Crash>) {
    // Where a misaligned access is allowed, SIGBUS has one cause: a mapped file that has become too short.
    let has_one_cause = report.signal == Some(Signal::Bus) && report.architecture != Some(Architecture::Arm);
    let weight = if has_one_cause { Weight::Telling } else { Weight::Common };
    fields.add(Field::new(FieldName::Signal, weight, report.signal, crash.and_then(|crash| crash.signal)));

    // Apple's kernel has codes of its own. Each code of SIGBUS has one cause, and the allocator decides that of SIGSEGV.
    let is_of = |prefix, code: Option<&String>| code.is_some_and(|code| code.starts_with(prefix));
    let theirs = report.code.as_ref().filter(|&code| is_of("SEGV_", Some(code)) || is_of("BUS_", Some(code)));
    let ours = crash.and_then(|crash| crash.code.as_ref());
    let weight = if is_of("BUS_", theirs) { Weight::Telling } else { Weight::Common };
    fields.add(
        Field::new(FieldName::Code, weight, theirs, ours).excused_if(is_of("SEGV_", theirs) && is_of("SEGV_", ours)),
    );

    // A copy from or to a null pointer may touch its far end first.
    let null_below = report.copy.map_or(0, |copy| copy.length).max(4096);
    let kind = |is_null| if is_null { "null" } else { "non-null" };
    let theirs = report.address().map(|address| kind(address < null_below));
    let ours = crash.and_then(|crash| {
        let address = crash.fault_address?.0;
        Some(kind(address < 4096 || crash.copy.is_some_and(|copy| copy.offset == address)))
    });
    // Only a fault in memory has an address that means anything.
    if matches!(report.signal, None | Some(Signal::Segv | Signal::Bus)) {
        fields.add(Field::new(FieldName::Address, Weight::Common, theirs, ours));
    }
}

fn compare_copies(fields: &mut Resemblance, report: &Report, crash: Option<&Crash>) {
    let (theirs, ours) = (report.copy, crash.and_then(|crash| crash.copy));
    // Only a copy between a buffer and a tensor has ranges that the harness knows.
    if report.phase.is_some_and(|phase| phase != Phase::Copy) {
        return;
    }
    fields.add(Field::new(FieldName::Side, Weight::Common, report.faulted_side(), ours.map(|copy| copy.side)));
    let offsets = theirs.zip(ours).map(|(theirs, ours)| (theirs.offset, ours.offset));
    let is_near = offsets.is_some_and(|(theirs, ours)| theirs > 0 && ours > 0 && theirs.abs_diff(ours) < COPY_BLOCK);
    let offset =
        Field::new(FieldName::Offset, Weight::Telling, theirs.map(|copy| copy.offset), ours.map(|copy| copy.offset));
    fields.add(offset.excused_if(is_near));
    fields.add(Field::new(
        FieldName::Length,
        Weight::Telling,
        theirs.map(|copy| copy.length),
        ours.map(|copy| copy.length),
    ));
}

fn compare_stacks(fields: &mut Resemblance, report: &Report, crash: Option<&Crash>) {
    let frames = crash.map_or(&[][..], |crash| &crash.frames);
    let sites = stack::sites_of(frames);
    let our_name = sites.iter().find_map(Frame::bare_function);
    let is_in_memcpy = crash.is_some_and(|crash| crash.copy.is_some())
        || frames
            .first()
            .and_then(|frame| frame.function.as_ref())
            .is_some_and(|name| name.contains("memcpy") || name.contains("memmove"));

    // Between a buffer and a tensor, a copy routine is what crashes, whichever binding has called it. That may be a
    // JVM's own, or one with no name in a stripped C library or sanitizer.
    let is_copy = report.phase == Some(Phase::Copy);
    let is_routine = |frame: &Frame| frame.is_system() || (frame.function.is_none() && report.kind == Kind::Sanitizer);
    let is_in_routine = report.is_in_memcpy() || (is_copy && report.frames.first().is_some_and(is_routine));
    if is_in_routine && (is_copy || report.phase.is_none()) {
        // Every mistake with a buffer or a tensor crashes there. With no phase it may also be any other memcpy.
        let says_more = report.address().is_some() || report.faulted_side().is_some() || report.kind == Kind::Sanitizer;
        let weight = if is_copy && says_more { Weight::Telling } else { Weight::Common };
        let ours = if is_in_memcpy { Some("memcpy".into()) } else { our_name };
        fields.add(Field::new(FieldName::Function, weight, Some("memcpy"), ours));
        return;
    }
    if let Some(theirs) = stack::site(&report.frames) {
        let mut function =
            Field::new(FieldName::Function, Weight::Telling, theirs.bare_function(), our_name).or_unknown();
        if function.verdict != Agreement::Unknown {
            let is_same = sites.iter().any(|ours| stack::is_same_function(theirs, ours));
            function.verdict = if is_same { Agreement::Match } else { Agreement::Mismatch };
        }
        fields.add_if_given(function);
    }
    // Many kernels share one helper, so the kernel that called it has to be the same too.
    let ours: Vec<Frame> = frames.iter().map(stack::as_reported).collect();
    let kernel = Field::new(FieldName::Operator, Weight::Common, stack::kernel(&report.frames), stack::kernel(&ours));
    fields.add_if_given(kernel.or_unknown());
}
