//! What a stack says, in terms that hold across builds, debuggers and architectures.

use case::StepKind;
use runner::Run;
use triage::{Frame, Phase, phase_of};

use crate::operators::kernel_namespace;

/// A frame of a run, as a report would give it.
pub(super) fn as_reported(frame: &common::Frame) -> Frame {
    let mut reported = Frame::default();
    let inferred = frame.inferred.as_ref().and_then(|name| name.function.name.clone());
    reported.function = frame.function.clone().or(inferred);
    reported.file.clone_from(&frame.file);
    reported.module = frame.module.file_name().map(|name| name.to_string_lossy().into_owned());
    reported
}

/// The innermost frame that is not the system's, such as an abort's, a memcpy's or a C++ container's.
pub(super) fn site(frames: &[Frame]) -> Option<&Frame> {
    frames.iter().find(|frame| !frame.is_system())
}

/// The same for a run, with the functions that it is inlined into. Another build may show any one of them.
/// Empty when the crash is in the harness's own code, which stands for the app's.
pub(super) fn sites_of(frames: &[common::Frame]) -> Vec<Frame> {
    let mut sites = Vec::new();
    for frame in frames {
        let reported = as_reported(frame);
        if frame.file.as_ref().is_some_and(|file| file.contains("harness/exec/")) {
            break;
        }
        if !reported.is_system() {
            sites.push(reported);
        }
        if !frame.inlined && !sites.is_empty() {
            break;
        }
    }
    sites
}

/// Releases differ in an `impl` namespace, and in whether the work is in `Invoke` or in `InvokeImpl`.
fn steady_name(frame: &Frame) -> Option<String> {
    Some(frame.bare_function()?.replace("::impl::", "::").trim_end_matches("Impl").to_owned())
}

pub(super) fn is_same_function(one: &Frame, other: &Frame) -> bool {
    let (Some(first), Some(second)) = (steady_name(one), steady_name(other)) else { return false };
    if first.contains("::") && second.contains("::") {
        return first == second;
    }
    // A debugger that has only line tables gives a name with no scope. Many kernels have an `Eval`, so the file decides.
    let file_name = |frame: &Frame| Some(frame.file.as_deref()?.rsplit('/').next()?.to_owned());
    let is_other_file = file_name(one).zip(file_name(other)).is_some_and(|(one, other)| one != other);
    first.rsplit("::").next() == second.rsplit("::").next() && !is_other_file
}

/// The kernel that a stack passes through, such as `div`.
pub(super) fn kernel(frames: &[Frame]) -> Option<String> {
    frames.iter().filter_map(Frame::bare_function).find_map(|name| Some(kernel_namespace(&name)?.to_owned()))
}

/// Whether a stack ends in an operator's code, or in a library of arithmetic that operators call.
pub(crate) fn is_inside_kernel(frames: &[Frame]) -> bool {
    let signs = ["ops::", "ruy::", "xnn_", "gemmlowp::", "Eigen", "tensor_utils::", "cpu_backend"];
    let has_sign =
        |frame: &Frame| frame.bare_function().is_some_and(|name| signs.iter().any(|sign| name.contains(sign)));
    frames.iter().any(|frame| has_sign(frame) || frame.file.as_ref().is_some_and(|file| file.contains("lite/kernels/")))
}

/// The phase in which an interpreter freed some memory. Deleting one frees its arena too, so that decides first.
pub(crate) fn freed_in(frames: &[Frame]) -> Option<Phase> {
    let phases: Vec<Phase> = frames.iter().filter_map(|frame| phase_of(frame.function.as_deref()?)).collect();
    if phases.contains(&Phase::Close) { Some(Phase::Close) } else { phases.first().copied() }
}

/// The phase of the step that failed. A race has none of its own, and its frames must tell.
pub(super) fn phase(run: &Run) -> Option<Phase> {
    match run.step_kind {
        Some(StepKind::MapModel | StepKind::CreateInterpreter) => Some(Phase::Load),
        Some(StepKind::Resize | StepKind::Allocate) => Some(Phase::Allocate),
        Some(StepKind::CopyIn | StepKind::CopyOut | StepKind::ReadView | StepKind::WriteView) => Some(Phase::Copy),
        Some(StepKind::Invoke) => Some(Phase::Invoke),
        Some(StepKind::Delete) | None => Some(Phase::Close),
        Some(_) => run.crash.as_ref()?.frames.iter().find_map(|frame| phase_of(frame.function.as_deref()?)),
    }
}

pub(super) fn direction(is_input: bool) -> &'static str {
    if is_input { "in" } else { "out" }
}

pub(super) fn direction_of(run: &Run) -> Option<&'static str> {
    let kind = run.step_kind.filter(|&kind| kind != StepKind::Race && phase(run) == Some(Phase::Copy))?;
    Some(direction(kind.copies_in()))
}
