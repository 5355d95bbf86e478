//! The ways in which the app may have made its interpreter, where a report's own library is at hand.
//!
//! Each gives other offsets, so the right one has to be found. What the library tells of the stack puts it first.

use case::{Cores, InterpreterOptions};
use triage::Report;

use crate::trial::Scene;

/// More take the same paths, and only make it rarer that a given one is the first to crash.
const SEVERAL_THREADS: i32 = 2;

fn is_in_xnnpack(report: &Report) -> bool {
    report.operator.as_deref() == Some(symbols::XNNPACK_DELEGATE)
        || report.frames.iter().any(|frame| frame.is_part_of("XNNPACK") || frame.is_part_of("xnn_"))
}

/// A thread that the library has started has no frame of the app's, or of the interpreter's.
fn is_on_worker(report: &Report) -> bool {
    let outermost = report.frames.iter().rposition(|frame| frame.in_library.is_some());
    let callers = outermost.map_or(&[][..], |place| &report.frames[place + 1..]);
    let is_in_libc = |frame: &triage::Frame| frame.module.as_ref().is_some_and(|module| module.starts_with("libc.so"));
    !callers.is_empty() && callers.iter().all(is_in_libc)
}

/// The likeliest first.
pub(crate) fn of<'a>(scene: &Scene<'a>) -> Vec<Scene<'a>> {
    let report = scene.report;
    let is_in_operator = report.operator.is_some() || !report.operator_candidates.is_empty();
    let as_usual = scene.binding.uses_xnnpack(scene.options.xnnpack);
    // An operator's own kernel runs with XNNPACK too, if XNNPACK has not taken that operator.
    let xnnpack = match (is_in_xnnpack(report), is_in_operator || is_on_worker(report)) {
        (true, _) => vec![true],
        (false, true) => vec![false, true],
        (false, false) => vec![as_usual, !as_usual],
    };
    let threads = match (is_on_worker(report), is_in_operator) {
        (true, _) => vec![SEVERAL_THREADS],
        (false, true) => vec![1, SEVERAL_THREADS],
        (false, false) => vec![1],
    };
    let options = |threads| xnnpack.iter().map(move |&on| InterpreterOptions { threads, xnnpack: on.then_some(true) });
    let mut scenes: Vec<Scene> =
        threads.into_iter().flat_map(options).map(|options| Scene { options, ..scene.clone() }).collect();
    // XNNPACK and ruy have kernels of their own for little cores.
    if is_in_xnnpack(report) || report.frames.iter().any(|frame| frame.is_part_of("ruy")) {
        scenes.extend(scenes[0].on_phone(|phone| phone.cores = Cores::OfTwoKinds));
    }
    scenes
}
